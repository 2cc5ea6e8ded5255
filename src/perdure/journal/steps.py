"""What became of each step of a run, and in which order, from its journal alone."""

from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.engine.unknown_outcome import EXHAUSTED, RESOLVED_AS_FAILED
from perdure.journal import attempts as invocations
from perdure.journal import payload_slots
from perdure.journal.boundaries import Boundaries, Boundary, facts_of
from perdure.journal.codec import Facts
from perdure.journal.models import Decider
from perdure.journal.payload_slots import Slot
from perdure.journal.records import Event
from perdure.journal.recovered_paths import Paths
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE

_OUTCOMES = {"succeeded": "succeeded", "failed": "failed", "not-dispatched": "cancelled"}


class Attempt(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    boundary: str
    """PATH@GENERATION#ATTEMPT"""
    generation: int
    attempt: int
    action: str
    dispatch: str
    """not-dispatched, ambiguous, failed or succeeded; or, for a wait or a timer, also pending."""
    code: str | None = None
    superseded: bool = False
    key: str | None = None
    started_at: str
    ended_at: str | None = None
    resolved_by: Decider | None = None
    queue: str | None = None
    worker: str | None = None
    arguments: Slot
    result: Slot | None = None


class Ending(Struct, frozen=True, omit_defaults=True):
    generation: int
    outcome: str
    at: str
    code: str | None = None


class StepRecord(Struct, kw_only=True, omit_defaults=True):
    path: str
    outcome: str
    code: str | None = None
    branch: str | None = None
    binding: Slot | None = None
    suppressed: list[str] = []
    """JSON Pointers into what it binds."""
    endings: list[Ending] = []
    """A Workfile's step has one for each time that it ended."""
    attempts: list[Attempt] = []


class Entry(Struct, frozen=True, omit_defaults=True):
    """One thing that happened to a step. It has no payload."""

    kind: str
    step: str
    event: str
    at: str
    generation: int | None = None
    attempt: int | None = None
    outcome: str | None = None
    code: str | None = None


class StepRecords:
    def __init__(self, events: Iterable[Event], boundaries: Boundaries, sealed_at: int | None) -> None:
        self.steps: dict[str, StepRecord] = {}
        """By path, without the marks of retries and redos."""
        self.entries: list[Entry] = []
        self.recoveries: list[JsonObject] = []
        self.standing: dict[str, Event] = {}
        """By path, the note that ended a Workfile's step, unless it has begun again since."""
        self._attempts, self._sealed_at, self._paths = boundaries.attempts, sealed_at, Paths()
        for event in events:
            if facts := event.facts:
                self._add(event, facts)

    def _add(self, event: Event, facts: Facts) -> None:
        if facts.step and not facts.abandoned:
            self.standing.pop(facts.step_id.untried.removesuffix(".$child"), None)
        if event.type == STEP_NOTE:
            self._ended(event, facts)
        elif event.type == RECOVERY_NOTE:
            self.standing.pop(event.name, None)
            if event.description["phase"] == "decision":
                self._recovered(event, facts)
        elif event.type in (CHILD_START, CHILD_END):
            self._called(event, facts)
        elif facts.step and not facts.background:
            step = self._step(facts.step_id.untried.removesuffix(".$recover"))
            if facts.opens == "hold":
                step.outcome, step.code = "held", facts.code
                self.entries.append(Entry("hold", step.path, event.id, facts.at, code=facts.code))
            elif facts.closes == "hold":
                self._resolved(step, event, facts)
            elif attempt := self._attempts.get((facts.opens or facts.closes or "action", facts.step_id)):
                self._attempted(step, attempt, event, facts)

    def _step(self, path: str) -> StepRecord:
        self._paths.add(path)
        if path not in self.steps:
            self.steps[path] = StepRecord(path=path, outcome="active")
        # A failed attempt has not ended a step whose delay or handler is under way.
        owners = path.removesuffix(".$retry"), path.rpartition(".(catch).")[0]
        for owner in (self.steps[each] for each in owners if each != path and each in self.steps):
            owner.outcome, owner.code = "active", None
        return self.steps[path]

    def _ended(self, event: Event, facts: Facts) -> None:
        step, told = self._step(event.name), event.description
        self.standing[step.path] = event
        step.outcome, step.code, step.branch = told["outcome"], told.get("code"), told.get("branch")
        step.binding = payload_slots.binding(event, facts) if step.outcome == "succeeded" else None
        step.suppressed = [""] if step.outcome == "suppressed" else told.get("suppressed", [])
        generation = told.get("generation", 0)
        step.endings.append(Ending(generation, step.outcome, facts.at, step.code))
        self.entries.append(
            Entry("ending", step.path, event.id, facts.at, generation, None, step.outcome, step.code)
        )

    def _recovered(self, event: Event, facts: Facts) -> None:
        told = event.description
        self.recoveries.append({key: told[key] for key in ("scope", "from", "to", "redo", "automatic")})
        self.entries.append(Entry("recovery", event.name, event.id, facts.at, told["to"]))
        for step in map(self.steps.__getitem__, self._paths.take(told["redo"])):
            self.standing.pop(step.path, None)
            step.outcome, step.suppressed = "superseded", []
            step.code = step.binding = step.branch = None

    def _called(self, event: Event, facts: Facts) -> None:
        step, outcome = self._step(event.name), event.description.get("outcome")
        step.outcome = "succeeded" if outcome == "completed" else outcome or "active"
        step.code, kind = event.description.get("code"), "return" if outcome else "call"
        self.entries.append(Entry(kind, step.path, event.id, facts.at, code=step.code))

    def _attempted(self, step: StepRecord, attempt: Boundary, event: Event, facts: Facts) -> None:
        where = step.path, event.id, facts.at, attempt.generation, attempt.number
        step.outcome, step.code = "active", None
        if event is attempt.events[0]:
            step.attempts.append(_attempt(attempt, self._sealed_at))
            self.entries.append(Entry("attempt", *where))
        if facts.closes:
            dispatch, step.code = invocations.dispatch(attempt)
            step.outcome = _OUTCOMES.get(dispatch, "active")
            self.entries.append(Entry("result", *where, dispatch, step.code))

    def _resolved(self, step: StepRecord, event: Event, facts: Facts) -> None:
        held_for, step.code = step.code, None
        step.outcome = {"done": "succeeded", "fail": "failed"}.get(facts.decision or "", "active")
        if held_for == EXHAUSTED and facts.decision != "again" and step.endings:
            step.outcome, step.code = "failed", step.endings[-1].code
        elif facts.decision == "fail":
            step.code = (event.value or {}).get("error", {}).get("code", RESOLVED_AS_FAILED)
        if facts.decision:
            self.entries.append(Entry("resolution", step.path, event.id, facts.at, outcome=facts.decision))


def _attempt(boundary: Boundary, sealed_at: int | None) -> Attempt:
    begun, closed, (dispatch, code) = boundary.begun, boundary.closed, invocations.dispatch(boundary)
    last, remote = boundary.resolved or closed, (closed and facts_of(closed).remote) or facts_of(begun).remote
    return Attempt(
        boundary=boundary.name,
        generation=boundary.generation,
        attempt=boundary.number,
        action=invocations.operation(boundary) if boundary.kind == "action" else boundary.kind,
        dispatch=dispatch,
        code=code,
        superseded=boundary.superseded,
        key=facts_of(begun).key,
        started_at=facts_of(begun).at,
        ended_at=facts_of(closed).at if closed else None,
        resolved_by=facts_of(last).by if last else None,
        queue=remote.queue if remote else None,
        worker=remote.worker if remote else None,
        arguments=payload_slots.computed(invocations.arguments(boundary), begun, sealed_at),
        result=_result(boundary),
    )


def _result(boundary: Boundary) -> Slot | None:
    """That of a failure too. None where the attempt gave nothing."""
    if (held := invocations.result(boundary)) and held[0] != payload_slots.NOT_RECORDED:
        return payload_slots.received(*held)
    if (closed := boundary.closed) and not held and (slot := invocations.given(boundary, closed)):
        return payload_slots.received(slot, closed)
    return None
