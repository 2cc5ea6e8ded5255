"""Drivers that take the place of the world under the executor. Nothing happens unless they make it happen."""

import os
from collections.abc import Sequence

from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Outcome, Step, StepId, Timer, Unknown, Wait
from perdure.engine.step_path import Role
from perdure.errors import PerdureError
from perdure.execution.host import Host
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import OfStep, Record
from perdure.journal.state import Progress
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.languages.options import Options
from perdure.runs import decisions
from perdure.runs.decisions import Operator
from perdure.runs.invocation import Invocation
from perdure.runs.open_run import OpenRun
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message, about_child
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter.deployment import member_of
from perdure.testing.scenario import START_TIME, Scenario, run_metadata

_NO_OPTIONS = Options()
_ACTOR = "suite"
_SCENARIO_KEYS = "actions", "agents", "events", "deadlines", "cancel_after"


class CaseDirector(Host):
    """The driver and the host of a case's run. It may serve several executions of that run in turn.

    A subclass decides in `make_move` what happens next.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.run_id = ""
        self.clock = START_TIME.timestamp()
        self.journal: list[Record] = []
        """The records that are committed."""
        self.progress = Progress()
        """The fold of those records."""
        self.dispatched: list[Action] = []
        self._outcomes: list[tuple[Action, Outcome | Up]] = []
        self._fired: set[StepId] = set()

    def invocation(self, options: Options = _NO_OPTIONS) -> Invocation:
        return Invocation(self, os.environ, _ACTOR, options=options, director=self.open)

    def open(self, run: OpenRun) -> "CaseDirector":
        """Is called when an execution begins."""
        self.run_id = run.record.run_id
        self.journal = list(run.database.events())
        self.progress = Progress(self.journal)
        step_times = [seconds_of(record.at) for record in self.journal if isinstance(record, OfStep)]
        self.clock = max([self.clock, *step_times])
        return self

    def make_move(self, pending: Sequence[Step]) -> bool:
        """Returns whether it has made something happen. If it has not, the execution ends."""
        return False

    def committed(self, record: Record) -> None:
        pass

    # The moves

    def deliver(self, action: Action, outcome: Outcome) -> None:
        self._outcomes.append((action, outcome))

    def fire(self, timer: StepId) -> None:
        self._fired.add(timer)
        if started := self.progress.timers.get(timer):
            self.clock = max(self.clock, started.due)

    def answer(self, wait: Wait, value: str) -> None:
        (question,) = (record for record in self.progress.waits.values() if record.step == wait.step)
        with decisions.deciding(self.store, self.run_id) as (database, _):
            decisions.retain_answers(database, [(question, value)], self.operator().by)

    def cancel(self, call: str | None = None) -> None:
        """Posts what `perdure cancel` posts, for the run or for the child run of `call`.

        The command itself would also wait for the executor, which is this thread.
        """
        subject = CANCEL if call is None else about_child(self.progress.watch_of(call))
        Inbox(self.store.files(self.run_id)).post(subject, Message(self.operator().by))

    def operator(self, actor: str = _ACTOR, reason: str | None = None) -> Operator:
        return Operator(Decider(actor, timestamp(self.clock), reason), {})

    # What the executor calls

    def recorded(self, event_id: str, record: str) -> None:
        last = self.progress.last
        decoded = codec.decode(last.sequence + 1 if last else 0, event_id, record, last.root if last else "")
        self.journal.append(decoded)
        self.progress.add(decoded)
        self.committed(decoded)

    def direct(self, pending: Sequence[Step]) -> bool:
        return bool(self._outcomes) or self.make_move(pending)

    def holds_back(self, step: Step) -> bool:
        return isinstance(step, Timer) and step.step not in self._fired

    def now(self) -> float:
        return self.clock

    def reserve(self, action: Action) -> bool:
        return True

    def check(self, action: Action) -> None:
        pass

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if action.step.role == Role.RUN:
            return run_metadata(self.run_id)
        self.dispatched.append(action)
        return None

    def cut(self, action: Action, cause: Cause) -> None:
        self.deliver(action, Unknown(cause))

    def poll(self, until: float | None) -> list[tuple[Action, Outcome | Up]]:
        outcomes, self._outcomes = self._outcomes, []
        return outcomes

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        return Unknown("crash")

    def forget(self, action: Action, outcome: Outcome) -> None:
        pass


class TraceDirector(CaseDirector):
    """Makes the moves of a trace case's `Scenario`."""

    def __init__(self, store: Store, case: JsonObject) -> None:
        super().__init__(store)
        self._scenario = Scenario(member_of({key: case[key] for key in case if key in _SCENARIO_KEYS}))

    def make_move(self, pending: Sequence[Step]) -> bool:
        try:
            move = self._scenario.next_move(pending)
        except PerdureError:
            # The executor would otherwise wait for ever for the actions that are under way.
            for step in pending:
                if isinstance(step, Action):
                    self.cut(step, "signal")
            raise
        match move:
            case None:
                return False
            case "cancel":
                self.cancel()
            case Action() as action, outcome:
                self.deliver(action, outcome)
            case Wait() as wait, _ if wait.background:
                self.cancel(step_path.without(wait.step.untried, Role.CHILD))
            case Wait() as wait, Done() as done:
                self.answer(wait, done.value)
            case timer, _:
                self.fire(timer.step)
        return True
