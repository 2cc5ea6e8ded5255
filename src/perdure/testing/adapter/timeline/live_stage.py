"""The stage of a timeline. Whenever the executor can do no more, it reports and takes the next operation."""

import copy
from collections.abc import Collection, Sequence
from multiprocessing.connection import Connection

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Outcome, Step, StepId
from perdure.journal.records import Event
from perdure.runs.open_run import OpenRun
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter.stage import Stage
from perdure.testing.adapter.timeline.controls import Controls, Verdict, status
from perdure.testing.adapter.timeline.milestones import MilestoneFinder
from perdure.testing.adapter.timeline.observer import Observer
from perdure.testing.adapter.timeline.retained import retained, retained_in

_STORED = "deliver", "expire", "cancel", "resolve", "recover"


class TimelineStage(Stage):
    def __init__(self, store: Store, timeline: JsonObject, fences: Collection[str], pipe: Connection) -> None:
        super().__init__(store)
        self.is_replacement = False
        self._timeline = timeline
        self._pipe = pipe
        self._fences = {name: timeline["handles"][name] for name in fences}
        self._let_start: set[StepId] = set()
        self._prepared: set[StepId] = set()
        self._early: list[Action] = []
        """The reads that were dispatched before the commit of the records that led to them."""
        self._verdict: Verdict | None = None
        self._is_blocked = False
        self._deferred: list[JsonObject] = []

    def open(self, run: OpenRun) -> "TimelineStage":
        super().open(run)
        self._batch = run.writer.batch
        run.database.connection.set_trace_callback(self._before_statement)
        self._observer = Observer(self._timeline)
        self._milestones = MilestoneFinder(run.database)
        self._journal = list(run.database.events())
        self._seen = 0
        """How many events and milestones the observer has seen."""
        if self.is_replacement:
            self._seen = len(list(self._milestones.among(self._journal)))
            self._observer, kept = retained_in(run.database, self._timeline)
            read = copy.deepcopy({"restored": self._observer.snapshot, "retained": kept})
            self._verdict = status("restored", lifecycle=read)
        self._controls = Controls(self, self._observer, self._timeline["handles"])
        return self

    def cue(self, pending: Sequence[Step]) -> bool:
        self._catch_up()
        if self._deferred and not self._is_blocked:
            self._controls.apply(self._deferred.pop(0))
        elif not self._pass_fences(pending):
            self._next_operation()
        return True

    def after_the_end(self) -> None:
        """There is no executor left to present anything to."""
        while self.cue(()):
            self.poll(None)

    def committed(self, event: Event) -> None:
        self._journal.append(event)

    def holds_back(self, step: Step) -> bool:
        if isinstance(step, Action) and step.step not in self._let_start:
            return any(each["path"] == step.step.untried for each in self._fences.values())
        return super().holds_back(step)

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if (outcome := super().start(action, idempotency_key)) is None:
            self._controls.actions[action.step] = action, self.clock
            self._early.append(action)
            if action.effect != "read" or not self._batch:
                self._catch_up()
        return outcome

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        self._controls.actions[action.step] = action, self.clock
        self._observer.dispatched(action)
        self._observer.events.clear()  # The process that was lost has reported that.
        return super().recover(action, idempotency_key)

    def _catch_up(self) -> None:
        unseen = list(self._milestones.among(self._journal))[self._seen :]
        self._seen += len(unseen)
        early, self._early = self._early, []
        self._observer.see([*unseen, *early])

    def _pass_fences(self, pending: Sequence[Step]) -> bool:
        """Which work an action is can be told only now that the records before it are committed."""
        for action in (each for each in pending if isinstance(each, Action) and self.holds_back(each)):
            if action.step in self._controls.actions:
                continue
            if (identity := self._observer.works.next_attempt(action.step)) not in self._fences.values():
                self._let_start.add(action.step)
                return True
            if action.step not in self._prepared:
                self._prepared.add(action.step)
                self._observer.tell("prepared", work=identity)
        return False

    def _before_statement(self, statement: str) -> None:
        """While storage is unavailable, no transaction of the executor's gets to begin."""
        while self._is_blocked and statement.startswith("BEGIN IMMEDIATE"):
            self._catch_up()
            self._next_operation()

    def _next_operation(self) -> None:
        if self._verdict:
            observer, dispatched, self.dispatched = self._observer, self.dispatched, []
            told = {"events": observer.events, "snapshot": observer.snapshot}
            told |= {"retained": retained(self.store, self._timeline)[1]}
            plain = [Action(a.step, a.type, a.name, a.arguments, a.effect) for a in dispatched]
            self._pipe.send((self._verdict() | told, plain))
            observer.events = []
        self._verdict = self._apply(self._pipe.recv())

    def _apply(self, operation: JsonObject) -> Verdict:
        if "storage" in operation:
            self._is_blocked = not operation["storage"]["available"]
            return status("applied", storage=operation["storage"])
        if "release_fence" in operation:
            self._fences.pop(operation["release_fence"], None)
            return status("applied")
        if not operation.keys() & _STORED:
            return status("settled")
        if "cancel" in operation:
            self._observer.tell("cancel-requested", path=operation["cancel"])
        if not self._is_blocked:
            return self._controls.apply(operation)
        # An operator's command needs the storage itself. An action's answer and a timer reach the executor.
        handle = self._timeline["handles"].get(
            operation.get("deliver", {}).get("to") or operation.get("expire")
        )
        if handle and handle["kind"] != "subscription":
            self._controls.apply(operation)
        else:
            self._deferred.append(operation)
        return status("pending")
