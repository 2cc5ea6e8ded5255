"""Takes the place of the world under the production executor. Nothing happens on it unless it is made to."""

import os
from collections.abc import Sequence

from perdure.definition.canonical_json import JsonObject
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Outcome, Step, StepId, Timer, Unknown, Wait
from perdure.errors import PerdureError
from perdure.execution.host import Host
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.languages.options import Options
from perdure.runs import decisions
from perdure.runs.decisions import Operator
from perdure.runs.lifecycle import Invocation
from perdure.runs.open_run import OpenRun
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message, about_child
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter.deployment import member_of
from perdure.testing.scenario import START_TIME, Scenario, run_metadata

_NO_OPTIONS = Options()


class Stage(Host):
    """A subclass says in `cue` what happens next. One stage may see a run through several executions."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.run_id = ""
        self.clock = START_TIME.timestamp()
        self.progress = Progress()
        """Of what is committed."""
        self.dispatched: list[Action] = []
        self._outcomes: list[tuple[Action, Outcome | Up]] = []
        self._let_fire: set[StepId] = set()

    def invocation(self, options: Options = _NO_OPTIONS) -> Invocation:
        return Invocation(self, os.environ, "suite", options=options, director=self.open)

    def open(self, run: OpenRun) -> "Stage":
        """An execution begins."""
        self.run_id, self.progress = run.record.run_id, Progress(run.database.events())
        times = (each.facts.at for each in run.database.events() if each.facts and each.facts.step)
        self.clock = max(self.clock, *map(seconds_of, times), 0)
        return self

    def cue(self, pending: Sequence[Step]) -> bool:
        """False, if it has made nothing happen, ends the execution."""
        return False

    def committed(self, event: Event) -> None:
        pass

    # What can be made to happen

    def deliver(self, action: Action, outcome: Outcome) -> None:
        self._outcomes.append((action, outcome))

    def fire(self, timer: StepId) -> None:
        self._let_fire.add(timer)
        if running := self.progress.timers.get(timer):
            self.clock = max(self.clock, running.due or 0)

    def answer(self, wait: Wait, value: str) -> None:
        (request,) = (e for e in self.progress.waits.values() if e.facts and e.facts.step_id == wait.step)
        with decisions.deciding(self.store, self.run_id) as (database, _):
            decisions.retain_answers(database, [(request, value)], self.operator().by)

    def cancel(self, child: str | None = None) -> None:
        """What `perdure cancel` posts. The command would also wait for the executor, which is this thread."""
        subject = CANCEL if child is None else about_child(self.progress.watch_of(child))
        Inbox(self.store.files(self.run_id)).post(subject, Message(self.operator().by))

    def operator(self, actor: str = "suite", reason: str | None = None) -> Operator:
        return Operator(Decider(actor, timestamp(self.clock), reason), {})

    # For the executor

    def recorded(self, event_id: str, record: str) -> None:
        last = self.progress.last
        event = codec.decode(last.sequence + 1 if last else 0, event_id, record, last.root if last else "")
        self.progress.add(event)
        self.committed(event)

    def direct(self, pending: Sequence[Step]) -> bool:
        return bool(self._outcomes) or self.cue(pending)

    def holds_back(self, step: Step) -> bool:
        return isinstance(step, Timer) and step.step not in self._let_fire

    def now(self) -> float:
        return self.clock

    def reserve(self, action: Action) -> bool:
        return True

    def check(self, action: Action) -> None:
        pass

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if action.type == "run":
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


class CannedStage(Stage):
    """Plays a trace's `actions`, `agents`, `events`, `deadlines` and `cancel_after`."""

    def __init__(self, store: Store, case: JsonObject) -> None:
        super().__init__(store)
        scripts = "actions", "agents", "events", "deadlines", "cancel_after"
        self._cues = Scenario(member_of({key: each for key, each in case.items() if key in scripts}))

    def cue(self, pending: Sequence[Step]) -> bool:
        try:
            cue = self._cues.next_move(pending)
        except PerdureError:
            # The executor would otherwise wait for ever for what is under way.
            for action in (each for each in pending if isinstance(each, Action)):
                self.cut(action, "signal")
            raise
        match cue:
            case None:
                return False
            case "cancel":
                self.cancel()
            case Action() as action, outcome:
                self.deliver(action, outcome)
            case Wait() as wait, _ if wait.background:
                self.cancel(wait.step.untried.removesuffix(".$child"))
            case Wait() as wait, Done() as done:
                self.answer(wait, done.value)
            case timer, _:
                self.fire(timer.step)
        return True
