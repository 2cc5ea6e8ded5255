"""Turns a run's committed records, milestones and dispatches into a timeline's events and snapshot."""

from collections.abc import Sequence
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.dry_run import SUPPRESSED, is_suppressed, nulled, suppressed_members
from perdure.engine.milestones import Milestone, OutputsBegan, OutputsSelected, RouteTaken, StepBegan
from perdure.engine.notes import ChildEnded, Note, Recovering, StepEnded
from perdure.engine.requests import Action, StepId
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import RESOLVED_AS_FAILED
from perdure.journal import records
from perdure.journal.records import Closing, OfStep, Opening, Record
from perdure.testing import stubs
from perdure.testing.adapter import UnsupportedCase
from perdure.testing.adapter.timeline.work import ROOT, WorkItem, WorkTable, subscriptions_of

Happening: TypeAlias = Record | Milestone | Action
"""An `Action` stands for its dispatch."""

_AREAS = "runs", "steps", "bindings", "attempts", "decisions"
_AREAS_OF_VERSION_2 = *_AREAS, "generations", "suppression"


class TimelineObserver:
    def __init__(self, timeline: JsonObject) -> None:
        self._handles = timeline["handles"]
        self._is_version_2 = timeline["version"] > 1
        self.work = WorkTable(timeline["version"])
        self._events: list[JsonObject] = []
        areas = _AREAS_OF_VERSION_2 if self._is_version_2 else _AREAS
        self.snapshot: dict[str, JsonObject] = {area: {} for area in areas}
        self.terminal: dict[str, JsonObject] = {}
        """How each run that has ended did so."""
        self.last_recovery: JsonObject = {}
        self.last_resolution: JsonObject = {}
        self.deliveries: dict[str, JsonObject] = {}
        """The last event that each subscription got, by its path."""
        self._holds: set[StepId] = set()
        self._results: dict[str, JsonObject] = {}
        """The results that are selected, for the runs whose end is still to come."""
        self._run_began(ROOT)

    @classmethod
    def after(cls, timeline: JsonObject, history: Sequence[Happening]) -> "TimelineObserver":
        """Returns one that has seen `history` and has nothing to report. An intent counts as a dispatch."""
        observer = cls(timeline)
        observer.see(history)
        for work in observer.work.items:
            work.is_started = True
        observer.take_events()
        return observer

    def see(self, happenings: Sequence[Happening]) -> None:
        for index, happening in enumerate(happenings):
            match happening:
                case Action():
                    self._dispatched(happening)
                case Milestone():
                    self._reached(happening)
                case OfStep():
                    self._step_recorded(happening, happenings[index + 1 :])
                case records.Noted():
                    self._noted(happening.note, happening.value)
                case records.CancelRequested():
                    self.report("cancel-effective", path=ROOT)
                case records.RunClosed():
                    self._run_ended(ROOT, happening.outcome, happening.code)

    def report(self, kind: str, **fields: Value) -> None:
        self._events.append({"kind": kind} | fields)

    def take_events(self) -> list[JsonObject]:
        """Returns the events that have been reported since the last call."""
        events, self._events = self._events, []
        return events

    # Milestones and notes

    def _reached(self, milestone: Milestone) -> None:
        path = step_path.untried(milestone.path) or ROOT
        match milestone:
            case StepBegan():
                self.work.step_began(path, waits_for_event=milestone.waits_for_event)
                self.report("step-start", path=path)
                self._set("steps", path, "active")
            case RouteTaken():
                self._set("decisions", path, milestone.branch)
            case OutputsBegan():
                self.report("output-start", path=path)
            case OutputsSelected():
                self._outputs_selected(path, milestone)

    def _outputs_selected(self, run: str, selected: OutputsSelected) -> None:
        outputs = selected.outputs
        if not selected.path:
            # The root does not give out part of an output.
            outputs = outputs | {name: SUPPRESSED for name in outputs if is_suppressed(outputs[name])}
        result = self._results[run] = {"result": nulled(outputs)}
        self.report("outputs", path=run, value=result["result"])
        if pointers := list(suppressed_members(outputs)):
            result["suppression"] = pointers
            self._set("suppression", f"{run}.outputs", pointers)
        if selected.stopped_at:
            result["stop"] = {"path": selected.stopped_at, "reason": selected.stop_reason}

    def _noted(self, note: Note, value: str | None) -> None:
        match note:
            case StepEnded():
                if value is not None:
                    self._set("bindings", note.name, workfile_json.decode(value))
                if pointers := [""] if note.outcome == "suppressed" else list(note.suppressed):
                    self._set("suppression", note.name, pointers)
                self._set("steps", note.name, note.outcome)
            case Recovering(phase="decision"):
                self._recovery_decided(note)
            case Recovering():
                self._recovery_begun(note)
            case ChildEnded():
                self._run_ended(note.name, note.outcome, note.code)
                # Without a code it was the caller that was cancelled, and no notice follows.
                if note.outcome == "cancelled" and not note.code:
                    calls = [
                        work for work in self.work.items if (work.kind, work.path) == ("child", note.name)
                    ]
                    self._release(calls[-1])

    # Work

    def _dispatched(self, action: Action) -> None:
        work = self.work.action(action.step)
        self._start(work)
        if action.timeout and not work.is_released:
            self._start(self.work.add_attempt_timeout(work))

    def _step_recorded(self, record: OfStep, later: Sequence[Happening]) -> None:
        if record.step.role == Role.RUN:
            return
        match record:
            case records.Intent():
                self._action_intended(record)
            case Closing(kind="action"):
                self._action_closed(record)
            case OfStep(kind="hold"):
                self._hold_changed(record)
            case records.ChildStarted():
                self._start(self.work.add_child(record.step, record.name), record)
                self._run_began(record.name)
            case records.ChildCancelled():
                self.report("cancel-effective", path=record.name)
            case records.TimerStarted() if record.step.role != Role.NOTICE:
                self._start(self.work.add_timer(record.step), record)
            case Closing(kind="timer"):
                for work in self.work.ended_by(record.step, "timer", "child"):
                    self._release(work, record)
            case records.WaitOpened():
                self._wait_opened(record)
            case Closing(kind="wait", background=False):
                self._wait_closed(record, later)

    def _action_intended(self, intent: records.Intent) -> None:
        work = self.work.action(intent.step)
        work.opening = intent
        if self._is_version_2 and intent.step.role == Role.UNDO:
            value = {"arguments": stubs.arguments_of(intent.payload.arguments)}
            self.report("history", path=f"{work.key}.intent", value=value)

    def _action_closed(self, closing: Closing) -> None:
        work = self.work.action(closing.step)
        if isinstance(closing, records.StepDropped) and not work.is_started:
            self.work.items.remove(work)
            return
        self._start(work)
        for ended in self.work.ended_by(work.step, "action", "timer"):
            self._release(ended, closing)
        if entry := work.attempt_entry:
            self._set("attempts", work.key, entry)
            if self._is_version_2 and closing.step.role == Role.UNDO and entry["outcome"] != "unknown":
                value = {key: entry[key] for key in entry if key != "details"}
                self.report("history", path=f"{work.key}.result", value=value)

    def _wait_opened(self, wait: records.WaitOpened) -> None:
        """A state that has turned an event down listens again, and that is still the same work."""
        subscriptions = (work for work in self.work.items if work.kind == "subscription")
        if earlier := [work for work in subscriptions if work.step.path == wait.step.path]:
            for work in earlier:
                work.step, work.opening = wait.step, wait
            return
        for subscription in subscriptions_of(wait):
            self._start(self.work.add_subscription(wait.step, subscription["name"]), wait)

    def _wait_closed(self, closing: Closing, later: Sequence[Happening]) -> None:
        subscriptions = self.work.ended_by(closing.step, "subscription")
        if closing.value is not None and closing.by:
            delivery = workfile_json.decode(closing.value)
            (path,) = (
                work.path for work in subscriptions if step_path.last(work.path).text == delivery["name"]
            )
            self.deliveries[path] = {"payload": delivery["payload"], "delivery": closing.by.reason}
        # A state that turns an event down listens again within the same commit.
        if not any(isinstance(record, OfStep) and record.step.path == closing.step.path for record in later):
            for work in subscriptions:
                self._release(work, closing)

    def _start(self, work: WorkItem, opening: Opening | None = None) -> None:
        work.opening = work.opening or opening
        if not work.is_started:
            work.is_started = True
            self.report("start", work=work.identity)

    def _release(self, work: WorkItem, closing: Closing | None = None) -> None:
        work.closing = closing
        if not work.is_released:
            work.is_released = True
            self.report("release", work=work.identity)

    # Holds and recoveries

    def _hold_changed(self, record: OfStep) -> None:
        if isinstance(record, Opening):
            self._holds.add(record.step)
        else:
            self._holds.discard(record.step)
        if isinstance(record, records.Resolved) and record.by:
            self._resolved(record, record.by.actor)
        for run, state in list(self.snapshot["runs"].items()):
            is_held = any(run == ROOT or run in step_path.above(hold.untried) for hold in self._holds)
            if state == ("active" if is_held else "held"):
                self._set("runs", run, "held" if is_held else "active")

    def _resolved(self, record: records.Resolved, actor: str) -> None:
        if record.step.role == Role.RECOVER and record.decision == "again":
            self.report("recovery-authorization", scope=scope_of(record.step), actor=actor, authorized=True)
        elif self._is_version_2:
            identity = self.work.action(record.step).identity
            handle = next((name for name in self._handles if self._handles[name] == identity), None)
            self.last_resolution = {"to": handle, "actor": actor} | _decision_of(record)
            self.report("resolution", **self.last_resolution)

    def _recovery_decided(self, note: Recovering) -> None:
        if not self._is_version_2:
            raise UnsupportedCase("version 1 cannot observe a recovery")
        fields = _recovery_fields(note, *self.work.recovery_decided(note.name, note.redo))
        self.last_recovery = fields | {"automatic_count": note.automatic}
        for phase in ("decision", "supersede"):
            self.report("recovery", phase=phase, **fields)
        for work in self.work.items:
            work.is_superseded |= step_path.is_within(work.path, *note.redo)
        for area, entries in self.snapshot.items():
            for key in list(entries):
                is_root_run = key == ROOT and area in ("runs", "generations")
                is_redone = not is_root_run and step_path.is_within(key.partition("@")[0], *note.redo)
                if is_redone or (area, key) == ("steps", note.name):
                    del entries[key]
                    self.report("remove", area=area, path=key)
        self.terminal = {run: end for run, end in self.terminal.items() if run in self.snapshot["runs"]}

    def _recovery_begun(self, note: Recovering) -> None:
        source, target = self.work.recovery_begun(note.name)
        self.report("recovery", phase="begin", **_recovery_fields(note, source, target))
        self._set("generations", self.work.run_of(note.name), target)

    # Runs

    def _run_began(self, run: str) -> None:
        self.work.run_began(run)
        self.terminal.pop(run, None)
        self._set("runs", run, "active")
        self._set("generations", run, 0)

    def _run_ended(self, run: str, outcome: str, code: str | None) -> None:
        result = self._results.pop(run, {})
        end: JsonObject = {"outcome": outcome}
        if outcome == "completed":
            end = {"outcome": "stopped" if "stop" in result else outcome} | result
        elif outcome == "failed":
            end["code"] = code
        self.terminal[run] = end
        self._set("runs", run, end["outcome"])

    def _set(self, area: str, path: str, value: Value) -> None:
        """Does nothing for an area that this version of the protocol lacks."""
        if area in self.snapshot:
            self.snapshot[area][path] = value
            self.report("state", area=area, path=path, value=value)


def scope_of(hold: StepId) -> str:
    """The path of the body that has the step whose recoveries are used up."""
    return step_path.parent(hold.owner) or ROOT


def _recovery_fields(note: Recovering, source: int, target: int) -> JsonObject:
    return {"scope": note.scope, "from": source, "to": target, "redo": list(note.redo)}


def _decision_of(record: records.Resolved) -> JsonObject:
    value = record.value or {}
    if record.decision == "done":
        return {"outcome": "success", "result": workfile_json.decode(value["value"])}
    error, decision = value.get("error", {}), {"outcome": "failure"}
    if error.get("code", RESOLVED_AS_FAILED) != RESOLVED_AS_FAILED:
        decision["code"] = error["code"]
    if "details" in error:
        decision["details"] = workfile_json.decode(error["details"])
    return decision
