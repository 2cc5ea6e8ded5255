"""Directs a timeline's run. Whenever the executor can do no more, it reports and takes the next operation."""

import copy
from collections.abc import Collection, Sequence
from multiprocessing.connection import Connection

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Outcome, Step, StepId
from perdure.runs.open_run import OpenRun
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter.director import CaseDirector
from perdure.testing.adapter.timeline.controls import Controls, DeferredStatus, status
from perdure.testing.adapter.timeline.milestones import MilestoneFinder
from perdure.testing.adapter.timeline.observer import TimelineObserver
from perdure.testing.adapter.timeline.retained import read_database, read_store

_COMMITTING_CONTROLS = "deliver", "expire", "cancel", "resolve", "recover"


class TimelineDirector(CaseDirector):
    def __init__(
        self,
        store: Store,
        timeline: JsonObject,
        fences: Collection[str],
        pipe: Connection,
        *,
        is_restore: bool,
    ) -> None:
        """Operations come in through `pipe`, and observations go out."""
        super().__init__(store)
        self._timeline = timeline
        self._pipe = pipe
        self._is_restore = is_restore
        self._fences = {name: timeline["handles"][name] for name in fences}
        self._unfenced: set[StepId] = set()
        """The actions that share a path with a fence, and have turned out to be other work."""
        self._prepared: set[StepId] = set()
        self._seen = 0
        """How many records and milestones the observer has seen."""
        self._unseen_dispatches: list[Action] = []
        """A read may be dispatched before the records that led to it are committed. It is seen later."""
        self._status: DeferredStatus | None = None
        """That of the operation which is still to be reported."""
        self._is_storage_blocked = False
        self._deferred: list[JsonObject] = []
        """The operations that wait for the storage."""

    def open(self, run: OpenRun) -> "TimelineDirector":
        super().open(run)
        self._writer = run.writer
        run.database.connection.set_trace_callback(self._before_statement)
        self._milestones = MilestoneFinder(run.database)
        self._observer = TimelineObserver(self._timeline)
        if self._is_restore:
            self._seen = len(self._milestones.among(self.journal))
            self._observer, retained = read_database(run.database, self._timeline)
            lifecycle = copy.deepcopy({"restored": self._observer.snapshot, "retained": retained})
            self._status = status("restored", lifecycle=lifecycle)
        self._controls = Controls(self, self._observer, self._timeline["handles"])
        return self

    def make_move(self, pending: Sequence[Step]) -> bool:
        self._update_observer()
        if self._deferred and not self._is_storage_blocked:
            self._controls.apply(self._deferred.pop(0))
        elif not self._check_fences(pending):
            self._next_operation()
        return True

    def serve_ended_run(self) -> None:
        """Takes the remaining operations. No executor is left to receive what they deliver."""
        while self.make_move(()):
            self.poll(None)

    def holds_back(self, step: Step) -> bool:
        if isinstance(step, Action) and step.step not in self._unfenced:
            return any(fence["path"] == step.step.untried for fence in self._fences.values())
        return super().holds_back(step)

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if (outcome := super().start(action, idempotency_key)) is None:
            self._controls.add_dispatch(action)
            self._unseen_dispatches.append(action)
            if action.effect != "read" or not self._writer.batch:
                self._update_observer()
        return outcome

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        self._controls.add_dispatch(action)
        self._observer.see([action])
        self._observer.take_events()  # The process that was lost has reported this dispatch.
        return super().recover(action, idempotency_key)

    def _update_observer(self) -> None:
        history = self._milestones.among(self.journal)
        self._observer.see([*history[self._seen :], *self._unseen_dispatches])
        self._seen, self._unseen_dispatches = len(history), []

    def _check_fences(self, pending: Sequence[Step]) -> bool:
        """Reports the actions that have reached a fence. Returns True if it lets another action begin.

        An action's identity is known only now that the records before it are committed.
        """
        held_back = (step for step in pending if isinstance(step, Action) and self.holds_back(step))
        for action in held_back:
            if self._controls.is_dispatched(action):
                continue
            identity = self._observer.work.next_attempt(action.step)
            if identity not in self._fences.values():
                self._unfenced.add(action.step)
                return True
            if action.step not in self._prepared:
                self._prepared.add(action.step)
                self._observer.report("prepared", work=identity)
        return False

    def _before_statement(self, statement: str) -> None:
        """While the storage is unavailable, this keeps the executor from beginning a transaction."""
        while self._is_storage_blocked and statement.startswith("BEGIN IMMEDIATE"):
            self._update_observer()
            self._next_operation()

    def _next_operation(self) -> None:
        if self._status:
            self._send_observation(self._status())
        self._status = self._apply(self._pipe.recv())

    def _send_observation(self, status: JsonObject) -> None:
        observation = status | {
            "events": self._observer.take_events(),
            "snapshot": self._observer.snapshot,
            "retained": read_store(self.store, self._timeline)[1],
        }
        # An action's other fields may hold functions, which cannot be pickled.
        dispatched = [
            Action(action.step, action.type, action.name, action.arguments, action.effect)
            for action in self.dispatched
        ]
        self.dispatched.clear()
        self._pipe.send((observation, dispatched))

    def _apply(self, operation: JsonObject) -> DeferredStatus:
        if "storage" in operation:
            self._is_storage_blocked = not operation["storage"]["available"]
            return status("applied", storage=operation["storage"])
        if "release_fence" in operation:
            self._fences.pop(operation["release_fence"], None)
            return status("applied")
        if not operation.keys() & _COMMITTING_CONTROLS:
            return status("settled")
        if "cancel" in operation:
            self._observer.report("cancel-requested", path=operation["cancel"])
        if not self._is_storage_blocked:
            return self._controls.apply(operation)
        # An action's outcome or a timer reaches the executor. An operator's command needs the storage itself.
        name = operation.get("deliver", {}).get("to") or operation.get("expire")
        if name and self._timeline["handles"][name]["kind"] != "subscription":
            self._controls.apply(operation)
        else:
            self._deferred.append(operation)
        return status("pending")
