"""Turns a run's committed records, and the dispatches between them, into a timeline's events."""

from collections.abc import Sequence

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.milestones import Milestone, OutputsBegan, OutputsSelected, RouteTaken, StepBegan
from perdure.engine.requests import Action, StepId, is_within
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import RESOLVED_AS_FAILED
from perdure.journal.codec import Facts
from perdure.journal.records import Event
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE
from perdure.languages.workfile.interpreter import frames
from perdure.languages.workfile.interpreter.failures import SUPPRESSED
from perdure.testing import stubs
from perdure.testing.adapter import Unsupported
from perdure.testing.adapter.timeline.works import ROOT, Work, Works

_AREAS = "runs", "steps", "bindings", "attempts", "decisions"
_AREAS_OF_2 = "generations", "suppression"


class Observer:
    def __init__(self, timeline: JsonObject) -> None:
        self._handles, self._is_2 = timeline["handles"], timeline["version"] > 1
        self.works = Works(timeline["version"])
        self.events: list[JsonObject] = []
        self.snapshot: dict[str, JsonObject] = {area: {} for area in _AREAS + _AREAS_OF_2 * self._is_2}
        self.terminal: dict[str, JsonObject] = {}
        self.recovery: JsonObject = {}
        self.operator: JsonObject = {}
        self.deliveries: dict[str, JsonObject] = {}
        """By the path of a subscription, the last event that it got."""
        self._holds: set[StepId] = set()
        self._results: dict[str, JsonObject] = {}
        self._began(ROOT)

    @classmethod
    def after(cls, timeline: JsonObject, journal: Sequence[Event | Milestone]) -> "Observer":
        """One that has seen this much, with nothing left to report. An intent counts as a dispatch."""
        observer = cls(timeline)
        observer.see(journal)
        for work in observer.works.all:
            work.is_started = True
        observer.events = []
        return observer

    def see(self, heard: Sequence[Event | Milestone | Action]) -> None:
        for index, each in enumerate(heard):
            if isinstance(each, Action):
                self.dispatched(each)
            elif isinstance(each, Milestone):
                self._reached(each)
            elif each.is_root_close:
                self._root_closed(each)
            elif each.facts and each.facts.step:
                self._of_a_step(each, each.facts, heard[index + 1 :])
            else:
                self._noted(each)

    def dispatched(self, action: Action) -> None:
        work = self.works.action(action.step)
        self._start(work)
        if action.timeout and not work.is_released:
            self._start(self.works.attempt_timeout(work))

    def tell(self, kind: str, **fields: Value) -> None:
        self.events.append({"kind": kind} | fields)

    def _noted(self, event: Event) -> None:
        told = event.description
        if event.type == STEP_NOTE:
            if event.value is not None:
                self._set("bindings", event.name, workfile_json.decode(event.value))
            if pointers := [""] if told["outcome"] == "suppressed" else told.get("suppressed"):
                self._set("suppression", event.name, pointers)
            self._set("steps", event.name, told["outcome"])
        elif event.type == RECOVERY_NOTE:
            (self._decided if told["phase"] == "decision" else self._begun)(event.name, told)
        elif event.type == CHILD_END:
            self._ended(event.name, told["outcome"], told.get("code"))
            # Without a code it is its caller that was cancelled, and no notice follows.
            if told["outcome"] == "cancelled" and not told.get("code"):
                self._release([w for w in self.works.all if (w.kind, w.path) == ("child", event.name)][-1])
        elif event.type == "cancel_request":
            self.tell("cancel-effective", path=ROOT)

    def _reached(self, milestone: Milestone) -> None:
        path = step_path.untried(milestone.path) or ROOT
        match milestone:
            case StepBegan():
                self.works.step_began(path, listens=milestone.waits_for_event)
                self.tell("step-start", path=path)
                self._set("steps", path, "active")
            case RouteTaken():
                self._set("decisions", path, milestone.branch)
            case OutputsBegan():
                self.tell("output-start", path=path)
            case OutputsSelected():
                self._outputs_selected(path, milestone)

    def _outputs_selected(self, run: str, selected: OutputsSelected) -> None:
        outputs = selected.outputs
        if not selected.path:
            # The root does not give out part of an output.
            outputs = {
                name: SUPPRESSED if frames.is_suppressed(value) else value for name, value in outputs.items()
            }
        result = self._results[run] = {"result": frames.nulled(outputs)}
        self.tell("outputs", path=run, value=result["result"])
        if pointers := list(frames.suppressed_members(outputs)):
            result["suppression"] = pointers
            self._set("suppression", f"{run}.outputs", pointers)
        if selected.stopped_at:
            result["stop"] = {"path": selected.stopped_at, "reason": selected.stop_reason}

    def _of_a_step(self, event: Event, facts: Facts, later: Sequence[Event | Action]) -> None:
        step, kind = facts.step_id, facts.opens or facts.closes
        if step.path.endswith("$run"):
            return
        if kind == "action":
            self._acted(event, self.works.action(step), opens=bool(facts.opens))
        elif kind == "hold":
            self._held(event, facts)
        elif event.type == CHILD_START:
            notice = replace(step, path=step_path.parent(step.path)).helper(Role.NOTICE)
            self._start(self.works.child(notice, event.name), event)
            self._began(event.name)
        elif event.type == "child_cancel":
            self.tell("cancel-effective", path=event.name)
        elif facts.opens == "timer" and step.role != Role.NOTICE:
            self._start(self.works.timer(step), event)
        elif facts.closes == "timer":
            for work in self.works.of(step, "timer", "child"):
                self._release(work, event)
        elif kind == "wait" and not facts.background:
            (self._listens if facts.opens else self._heard)(event, step, later)

    def _acted(self, event: Event, work: Work, *, opens: bool) -> None:
        is_undo = self._is_2 and work.path.endswith(".(undo)")
        if opens:
            work.opening = event
            if is_undo:
                value = {"arguments": stubs.arguments_of(event.description)}
                self.tell("history", path=f"{work.key}.intent", value=value)
            return
        if event.status == "cancelled" and not work.is_started:
            self.works.all.remove(work)
            return
        self._start(work)
        for each in self.works.of(work.step, "action", "timer"):
            self._release(each, event)
        if selected := work.selected:
            self._set("attempts", work.key, selected)
            if is_undo and selected["outcome"] != "unknown":
                value = {key: each for key, each in selected.items() if key != "details"}
                self.tell("history", path=f"{work.key}.result", value=value)

    def _listens(self, event: Event, step: StepId, later: Sequence[Event | Action]) -> None:
        kept = [w for w in self.works.all if w.step.path == step.path and w.kind == "subscription"]
        for work in kept:
            work.step, work.opening = step, event
        for each in () if kept else event.description["request"]["events"]:
            self._start(self.works.subscription(step, each["name"]), event)

    def _heard(self, event: Event, step: StepId, later: Sequence[Event | Action]) -> None:
        works = self.works.of(step, "subscription")
        if event.value is not None and event.facts and event.facts.by:
            delivery = workfile_json.decode(event.value)
            (path,) = (w.path for w in works if w.path.rpartition(".")[2] == delivery["name"])
            self.deliveries[path] = {"payload": delivery["payload"], "delivery": event.facts.by.reason}
        # A state that turns an event down listens again, within the same commit.
        if not any(isinstance(e, Event) and e.facts and e.facts.step == step.path for e in later):
            for work in works:
                self._release(work, event)

    def _held(self, event: Event, facts: Facts) -> None:
        step = facts.step_id
        (self._holds.add if facts.opens else self._holds.discard)(step)
        if facts.by and step.path.endswith("$recover") and facts.decision == "again":
            self.tell("recovery-authorization", scope=scope_of(step), actor=facts.by.actor, authorized=True)
        elif facts.by and self._is_2:
            identity, value = self.works.action(step).identity, event.value or {}
            name = next((name for name, each in self._handles.items() if each == identity), None)
            self.operator = {"to": name, "actor": facts.by.actor} | _decision(facts.decision, value)
            self.tell("resolution", **self.operator)
        for run, state in list(self.snapshot["runs"].items()):
            is_held = any(run == ROOT or each.untried.startswith(f"{run}.") for each in self._holds)
            if state == ("active" if is_held else "held"):
                self._set("runs", run, "held" if is_held else "active")

    def _decided(self, step: str, told: JsonObject) -> None:
        source, target = self.works.recovery_decided(step, redo := told["redo"])
        fields = {"scope": told["scope"], "from": source, "to": target, "redo": redo}
        self.recovery = fields | {"automatic_count": told["automatic"]}
        if not self._is_2:
            raise Unsupported("version 1 cannot observe a recovery")
        for phase in ("decision", "supersede"):
            self.tell("recovery", phase=phase, **fields)
        for work in self.works.all:
            work.is_superseded |= is_within(work.path, *redo)
        for area, entries in self.snapshot.items():
            for key in list(entries):
                path, is_root = key.partition("@")[0], key == ROOT and area in ("runs", "generations")
                if (is_within(path, *redo) and not is_root) or (area, key) == ("steps", step):
                    del entries[key]
                    self.tell("remove", area=area, path=key)
        self.terminal = {run: each for run, each in self.terminal.items() if run in self.snapshot["runs"]}

    def _begun(self, step: str, told: JsonObject) -> None:
        source, target = self.works.recovery_begun(step)
        self.tell(
            "recovery", phase="begin", scope=told["scope"], redo=told["redo"], to=target, **{"from": source}
        )
        self._set("generations", self.works.run_of(step), target)

    def _began(self, run: str) -> None:
        self.works.run_began(run)
        self.terminal.pop(run, None)
        self._set("runs", run, "active")
        self._set("generations", run, 0)

    def _root_closed(self, event: Event) -> None:
        failure = (event.value or {}).get("error")
        outcome = "cancelled" if event.status == "cancelled" else "failed" if failure else "completed"
        self._ended(ROOT, outcome, failure and failure["name"])

    def _ended(self, run: str, outcome: str, code: str | None) -> None:
        result = self._results.pop(run, {})
        told = result if outcome == "completed" else {"code": code} if outcome == "failed" else {}
        self.terminal[run] = {"outcome": "stopped" if "stop" in told else outcome} | told
        self._set("runs", run, self.terminal[run]["outcome"])

    def _start(self, work: Work, opening: Event | None = None) -> None:
        work.opening = work.opening or opening
        if not work.is_started:
            work.is_started = True
            self.tell("start", work=work.identity)

    def _release(self, work: Work, closing: Event | None = None) -> None:
        work.closing = closing
        if not work.is_released:
            work.is_released = True
            self.tell("release", work=work.identity)

    def _set(self, area: str, path: str, value: Value) -> None:
        if area in self.snapshot:
            self.snapshot[area][path] = value
            self.tell("state", area=area, path=path, value=value)


def scope_of(hold: StepId) -> str:
    return hold.owner.rpartition(".")[0] or ROOT


def _decision(decision: str | None, value: JsonObject) -> JsonObject:
    if decision == "done":
        return {"outcome": "success", "result": workfile_json.decode(value["value"])}
    error = value.get("error", {})
    told = {"code": error["code"]} if error.get("code", RESOLVED_AS_FAILED) != RESOLVED_AS_FAILED else {}
    return (
        {"outcome": "failure"}
        | told
        | ({"details": workfile_json.decode(error["details"])} if "details" in error else {})
    )
