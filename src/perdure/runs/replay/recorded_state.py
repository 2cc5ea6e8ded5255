"""A run's state, from its journal alone: facts, which no reduction changes, and payloads."""

from collections import Counter
from functools import cached_property

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.engine import notes, step_path
from perdure.journal import attempts
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary
from perdure.journal.payloads import KeyedPayload, inventory
from perdure.journal.records import Answered, Conclusion, OfStep, TimerStarted, is_note, with_endings
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.journal.step_records import suppressed_parts
from perdure.journal.steps import StepNode, StepTree
from perdure.journal.timestamps import seconds_of
from perdure.store.sqlite.database import RunDatabase

_OF_XMD = Settings(semantics=0, nonce="", generated_id=False, secret_detection=True)


class _StepFacts(Struct, frozen=True):
    path: str
    outcome: str
    code: str | None = None
    branch: str | None = None
    suppressed: list[str] = []


class State:
    def __init__(self, database: RunDatabase) -> None:
        self.run = database.record
        self.events = list(database.events())
        self.progress = Progress(self.events)
        self.settings = self.progress.settings or _OF_XMD
        self.dry_run = bool(self.settings.options.get("dryRun"))
        self._conclusion = self.progress.close.conclusion if self.progress.close else Conclusion()

    @cached_property
    def boundaries(self) -> Boundaries:
        return Boundaries(self.events)

    @cached_property
    def payloads(self) -> dict[str, KeyedPayload]:
        return inventory(self.events, self.run.props, self.progress, self.boundaries, self._tree)

    def to_json(self) -> JsonObject:
        metadata = {"id": self.run.run_id, "dry_run": self.dry_run, "started_at": self.run.created_at}
        return {
            "runId": self.run.run_id,
            "metadata": metadata | {"name": self.settings.name},
            "pins": self.settings.pins,
            "facts": self.facts(),
            "payloads": {key: payload.to_json() for key, payload in self.payloads.items()},
        }

    def facts(self) -> JsonObject:
        steps, boundaries = self._steps(), self.boundaries.all
        invoked = [boundary for boundary in boundaries if boundary.kind in INVOCATIONS]
        dispatches = {boundary.name: attempts.dispatch(boundary) for boundary in invoked}
        children = {call.path: call for call in invoked if call.kind == "child" and not call.superseded}
        codes = {step.path: step.code for step in steps if step.code and step.outcome in ("failed", "held")}
        return {
            "runs": {"root": self._outcome()}
            | {path: self._child_outcome(call) for path, call in children.items()},
            "steps": {step.path: "active" if step.outcome == "held" else step.outcome for step in steps},
            "codes": codes | {name: code for name, (_, code) in dispatches.items() if code},
            "decisions": {step.path: step.branch for step in steps if step.branch is not None},
            "generations": self._generations(children),
            "suppression": self._suppression(steps, children),
            "dispatch": {name: dispatch for name, (dispatch, _) in dispatches.items()},
            "superseded": [boundary.name for boundary in invoked if boundary.superseded],
            "stops": self._stops(children),
            "timers": dict(self._timer(boundary) for boundary in boundaries if boundary.purpose),
            "subscriptions": self._subscriptions(),
            "children": {path: self._child(call) for path, call in children.items()},
            "recovery": self._recovery(),
            "contexts": {
                boundary.name: attempts.context(boundary, dry_run=self.dry_run) for boundary in invoked
            },
        }

    @cached_property
    def _tree(self) -> StepTree:
        return StepTree(self.events)

    @cached_property
    def _last_endings(self) -> dict[str, notes.StepEnded]:
        endings = (record for record in with_endings(self.events) if is_note(record, notes.StepEnded))
        return {record.name: record.note for record in endings}

    def _steps(self) -> list[_StepFacts]:
        steps = [step for step in self._tree.listed.values() if step.outcome != "superseded"]
        if not self.settings.pins:
            return [self._as_recorded(step) for step in steps if step.start is not None]
        return [self._as_ended(step) for step in steps if step.endings or _is_workfile_step(step.path)]

    def _as_recorded(self, step: StepNode) -> _StepFacts:
        suppressed = suppressed_parts(self._last_endings[step.path]) if step.bound else []
        return _StepFacts(step.path, step.outcome or "active", step.code, step.branch, suppressed)

    def _as_ended(self, step: StepNode) -> _StepFacts:
        """A Workfile's step may have more to do when its attempt or its child has ended."""
        if step.standing:
            ending = self._last_endings[step.path]
            return _StepFacts(step.path, ending.outcome, ending.code, step.branch, suppressed_parts(ending))
        if self.progress.close:
            return _StepFacts(step.path, "cancelled")
        return (
            _StepFacts(step.path, "held", step.code)
            if step.outcome == "held"
            else _StepFacts(step.path, "active")
        )

    def _is_held(self, call: str | None = None) -> bool:
        """Whether the run, or the child run at the tried path `call`, has a step in doubt."""
        doubts = list(self.progress.doubts)
        if self.run.status != "running":
            doubts += (step.path for step, intent in self.progress.intents.items() if intent.would_be_held)
        return not self.progress.close and any(call is None or path.startswith(f"{call}.") for path in doubts)

    def _outcome(self) -> str:
        if self._conclusion.stop:
            return "stopped"
        return self.progress.ending() or ("held" if self._is_held() else "active")

    def _child_outcome(self, child: Boundary) -> str:
        if is_note(end := child.closed, notes.ChildEnded):
            return "stopped" if self._stopped_at(child.path) else end.note.outcome
        if self.progress.close:
            return "cancelled"
        assert isinstance(child.begun, OfStep)
        return "held" if self._is_held(step_path.parent(child.begun.step.path)) else "active"

    def _stopped_at(self, call: str) -> str | None:
        """A retry of a cancelled child may have the child's end without its start."""
        child = self.progress.child_runs.get(call)
        return child.stopped_at if child else None

    def _child(self, child: Boundary) -> JsonObject:
        identity = {"kind": "child", "path": child.path, "generation": child.generation}
        is_active = not (child.ending or self.progress.close)
        return {"identity": identity, "active": is_active, "run": f"{self.run.run_id}/{child.path}"}

    def _recovery(self) -> JsonObject:
        if (note := self._tree.last_recovery) is None:
            return {}
        return {
            "scope": note.scope,
            "from": note.from_generation,
            "to": note.to_generation,
            "redo": list(note.redo),
        }

    def _generations(self, children: dict[str, Boundary]) -> dict[str, int]:
        found = {"root": 0} | dict.fromkeys(children, 0)
        for record in self.events:
            if is_note(record, notes.Recovering) and record.note.phase == "begin":
                if (call := self.progress.caller_of(record.name)) is None:
                    found["root"] = record.note.to_generation
                elif call in children and record.sequence > children[call].begun.sequence:
                    found[call] = record.note.to_generation - children[call].generation
        return found

    def _suppression(self, steps: list[_StepFacts], children: dict[str, Boundary]) -> JsonObject:
        found = {step.path: step.suppressed for step in steps if step.suppressed}
        found |= {f"{path}.outputs": found[path] for path in children if path in found}
        if self._conclusion.suppressed:
            found["root.outputs"] = list(self._conclusion.suppressed)
        return found

    def _stops(self, children: dict[str, Boundary]) -> JsonObject:
        found = {}
        if stop := self._conclusion.stop:
            is_withheld = stop.reason and self.progress.has_seals and not self._conclusion.literal_reason
            found["root"] = {"path": stop.step, "reason": "[withheld]" if is_withheld else stop.reason}
        for call in children:
            if stopped_at := self._stopped_at(call):
                ending = self._last_endings.get(path := step_path.join(call, stopped_at))
                found[call] = {"path": path, "reason": ending.reason if ending else None}
        return found

    def _timer(self, timer: Boundary) -> tuple[str, JsonObject]:
        name, purpose, started = timer.name, timer.purpose, timer.begun
        if purpose == "construct-timeout" and (timer.path, timer.generation) in self.boundaries.listened:
            name, purpose = name.replace("#construct", "#subscription"), "subscription-timeout"
        identity = {"kind": "timer", "path": timer.path, "purpose": purpose, "occurrence": timer.number}
        if purpose == "attempt-timeout":
            identity["attempt"] = timer.number
        due, delay_ms = (started.due, started.delay_ms) if isinstance(started, TimerStarted) else (0, None)
        deadline = round(due * 1000)
        return name, {
            "identity": identity | {"generation": timer.generation},
            "active": not (timer.closed or self.progress.close),
            "deadline": deadline,
            "delay_ms": deadline - round(seconds_of(started.at) * 1000) if delay_ms is None else delay_ms,
        }

    def _subscriptions(self) -> JsonObject:
        found, listened = {}, self.boundaries.listened
        generations = Counter(path for path, _ in listened)
        for (path, generation), own in listened.items():
            name = path if generations[path] == 1 else f"{path}@{generation}"
            taken = (wait.name for wait in own if wait.events and isinstance(wait.events[-1], Answered))
            found[name] = {
                "identity": {"kind": "subscription", "path": path, "occurrence": 1, "generation": generation},
                "active": bool(own[-1].events) and not (own[-1].closed or self.progress.close),
                "accepted": list(dict.fromkeys(taken)),
            }
        return found


def _is_workfile_step(path: str) -> bool:
    """Sources, undos, tool calls and states have records too, but a Workfile does not count them as steps."""
    last = step_path.last(path)
    return not last.is_handler and last.index is None
