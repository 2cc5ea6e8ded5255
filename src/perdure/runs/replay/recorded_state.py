"""A run's state, from its journal alone: facts, which no reduction changes, and payloads."""

from collections import Counter
from functools import cached_property

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.journal import attempts
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary, facts_of
from perdure.journal.codec import FACTS
from perdure.journal.payloads import Payload, inventory
from perdure.journal.records import Event
from perdure.journal.settings import Settings
from perdure.journal.state import Progress, would_be_held
from perdure.journal.steps import StepRecord, StepRecords
from perdure.journal.timestamps import seconds_of
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE
from perdure.store.sqlite.database import RunDatabase

_OF_XMD = Settings(semantics=0, nonce="", generated_id=False, secret_detection=True)


class State:
    def __init__(self, database: RunDatabase) -> None:
        self.run = database.record
        self.events = list(database.events())
        self.progress = Progress(self.events)
        self.settings = self.progress.settings or _OF_XMD
        self.dry_run = bool(self.settings.options.get("dryRun"))
        self._closing: JsonObject = self.progress.closing_value().get(FACTS, {})

    @cached_property
    def boundaries(self) -> Boundaries:
        return Boundaries(self.events)

    @cached_property
    def payloads(self) -> dict[str, Payload]:
        standing = {each.id for each in self._record.standing.values()}
        return inventory(self.events, self.run.props, self.progress, self.boundaries, standing)

    def to_json(self) -> JsonObject:
        metadata = {"id": self.run.run_id, "dry_run": self.dry_run, "started_at": self.run.created_at}
        return {
            "runId": self.run.run_id,
            "metadata": metadata | {"name": self.settings.name},
            "pins": self.settings.pins,
            "facts": self.facts(),
            "payloads": {key: each.to_json() for key, each in self.payloads.items()},
        }

    def facts(self) -> JsonObject:
        steps, every = self._steps(), self.boundaries.all
        invoked = [each for each in every if each.kind in INVOCATIONS]
        endings = {each.name: attempts.dispatch(each) for each in invoked}
        children = {each.path: each for each in invoked if each.kind == "child" and not each.superseded}
        codes = {each.path: each.code for each in steps if each.code and each.outcome in ("failed", "held")}
        recovery = self._record.recoveries[-1:]
        return {
            "runs": {"root": self._outcome()}
            | {path: self._child_outcome(each) for path, each in children.items()},
            "steps": {each.path: "active" if each.outcome == "held" else each.outcome for each in steps},
            "codes": codes | {name: code for name, (_, code) in endings.items() if code},
            "decisions": self._decisions(steps),
            "generations": self._generations(children),
            "suppression": self._suppression(steps, children),
            "dispatch": {name: dispatch for name, (dispatch, _) in endings.items()},
            "superseded": [each.name for each in invoked if each.superseded],
            "stops": self._stops(children),
            "timers": dict(self._timer(each) for each in every if each.purpose),
            "subscriptions": self._subscriptions(),
            "children": {path: self._child(each) for path, each in children.items()},
            "recovery": {key: told[key] for told in recovery for key in ("scope", "from", "to", "redo")},
            "contexts": {each.name: attempts.context(each, dry_run=self.dry_run) for each in invoked},
        }

    @cached_property
    def _record(self) -> StepRecords:
        return StepRecords(self.events, self.boundaries, self.progress.sealed_at)

    def _steps(self) -> list[StepRecord]:
        steps = [each for each in self._record.steps.values() if each.outcome != "superseded"]
        if not self.settings.pins:
            return [each for each in steps if each.endings or "$" not in each.path]
        # Sources, undos, tool calls and states have records, and are no steps.
        own = (
            each for each in steps if each.endings or not ("$" in each.path or each.path.endswith((")", "]")))
        )
        is_over = bool(self.progress.close)
        return [_as_ended(each, self._record.standing.get(each.path), is_over=is_over) for each in own]

    def _is_held(self, under: str = "") -> bool:
        doubts = list(self.progress.doubts)
        if self.run.status != "running":
            doubts += (step.path for step, each in self.progress.intents.items() if would_be_held(each))
        return not self.progress.close and any(path.startswith(under) for path in doubts)

    def _outcome(self) -> str:
        if self._closing.get("stop"):
            return "stopped"
        return self.progress.ending() or ("held" if self._is_held() else "active")

    def _child_outcome(self, child: Boundary) -> str:
        if child.closed:
            return "stopped" if child.path in self.progress.stops else child.closed.description["outcome"]
        if self.progress.close:
            return "cancelled"
        return (
            "held" if self._is_held(facts_of(child.begun).step_id.path.removesuffix("$child")) else "active"
        )

    def _child(self, child: Boundary) -> JsonObject:
        identity = {"kind": "child", "path": child.path, "generation": child.generation}
        is_active = not (child.ending or self.progress.close)
        return {"identity": identity, "active": is_active, "run": f"{self.run.run_id}/{child.path}"}

    def _decisions(self, steps: list[StepRecord]) -> JsonObject:
        """Only an observed run notes a route's branch before its body has run."""
        gone = {path for path, each in self._record.steps.items() if each.outcome == "superseded"}
        routed = (each for each in self.events if each.description.get("sign") == "routed")
        early = {each.name: each.description["branch"] for each in routed if each.name not in gone}
        return early | {each.path: each.branch for each in steps if each.branch is not None}

    def _generations(self, children: dict[str, Boundary]) -> dict[str, int]:
        found = {"root": 0} | dict.fromkeys(children, 0)
        for note in self.events:
            if note.type == RECOVERY_NOTE and note.description["phase"] == "begin":
                if (call := self.progress.caller_of(note.name)) is None:
                    found["root"] = note.description["to"]
                elif call in children and note.sequence > children[call].begun.sequence:
                    found[call] = note.description["to"] - children[call].generation
        return found

    def _suppression(self, steps: list[StepRecord], children: dict[str, Boundary]) -> JsonObject:
        found = {each.path: each.suppressed for each in steps if each.suppressed}
        found |= {f"{path}.outputs": found[path] for path in children if path in found}
        return found | ({"root.outputs": lost} if (lost := self._closing.get("suppressed")) else {})

    def _stops(self, children: dict[str, Boundary]) -> JsonObject:
        stop = self._closing.get("stop")
        found = {"root": {"path": stop["step"], "reason": stop["reason"]}} if stop else {}
        if stop and stop["reason"] and self.progress.has_seals and not self._closing.get("literalReason"):
            found["root"]["reason"] = "[withheld]"
        reasons = {e.name: e.description.get("reason") for e in self.events if e.type == STEP_NOTE}
        for call in children.keys() & self.progress.stops.keys():
            path = f"{call}.{self.progress.stops[call]}"
            found[call] = {"path": path, "reason": reasons.get(path)}
        return found

    def _timer(self, timer: Boundary) -> tuple[str, JsonObject]:
        name, purpose, facts = timer.name, timer.purpose, facts_of(timer.begun)
        if purpose == "construct-timeout" and (timer.path, timer.generation) in self.boundaries.listened:
            name, purpose = name.replace("#construct", "#subscription"), "subscription-timeout"
        identity = {"kind": "timer", "path": timer.path, "purpose": purpose, "occurrence": timer.number}
        identity |= {"attempt": timer.number} if purpose == "attempt-timeout" else {}
        deadline = round((facts.due or 0) * 1000)
        return name, {
            "identity": identity | {"generation": timer.generation},
            "active": not (timer.closed or self.progress.close),
            "deadline": deadline,
            "delay_ms": timer.begun.description.get("delayMs", deadline - round(seconds_of(facts.at) * 1000)),
        }

    def _subscriptions(self) -> JsonObject:
        found, listened = {}, self.boundaries.listened
        generations = Counter(path for path, _ in listened)
        for (path, generation), own in listened.items():
            name = path if generations[path] == 1 else f"{path}@{generation}"
            taken = (each.name for each in own if each.events and each.events[-1].type == "suspension_answer")
            found[name] = {
                "identity": {"kind": "subscription", "path": path, "occurrence": 1, "generation": generation},
                "active": bool(own[-1].events) and not (own[-1].closed or self.progress.close),
                "accepted": list(dict.fromkeys(taken)),
            }
        return found


def _as_ended(step: StepRecord, note: Event | None, *, is_over: bool) -> StepRecord:
    """The end of an attempt or of a child is not yet that of its step, which may have more to do."""
    if note:
        return replace(step, outcome=note.description["outcome"], code=note.description.get("code"))
    if is_over:
        return replace(step, outcome="cancelled", code=None)
    return step if step.outcome == "held" else replace(step, outcome="active", branch=None, suppressed=[])
