"""What became of each step of a run, and in which order, from its journal alone."""

from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical import JsonObject
from perdure.engine.policy import AMBIGUOUS
from perdure.engine.requests import StepId, is_within
from perdure.evidence import slots
from perdure.evidence.slots import Slot as Slot
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE
from perdure.store.records import Event, Facts
from perdure.store.rows import Decider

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


class RunRecord:
    def __init__(self, events: Iterable[Event]) -> None:
        self.steps: dict[str, StepRecord] = {}
        """By path, without the marks of retries and redos."""
        self.entries: list[Entry] = []
        self.recoveries: list[JsonObject] = []
        self.superseded: list[str] = []
        """The boundaries of the attempts that a recovery has taken back."""
        self._attempts: dict[StepId, Attempt] = {}
        for event in events:
            if facts := event.facts:
                self._add(event, facts)

    def _add(self, event: Event, facts: Facts) -> None:
        if event.type == STEP_NOTE:
            self._ended(event, facts)
        elif event.type == RECOVERY_NOTE and event.description.get("phase") == "decision":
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
            else:
                self._attempted(step, event, facts)

    def _step(self, path: str) -> StepRecord:
        if path not in self.steps:
            self.steps[path] = StepRecord(path=path, outcome="active")
        # A failed attempt has not ended a step whose delay or handler is under way.
        owners = path.removesuffix(".$retry"), path.rpartition(".(catch).")[0]
        for owner in (self.steps[each] for each in owners if each != path and each in self.steps):
            owner.outcome, owner.code = "active", None
        return self.steps[path]

    def _ended(self, event: Event, facts: Facts) -> None:
        step, told = self._step(event.name), event.description
        step.outcome, step.code, step.branch = told["outcome"], told.get("code"), told.get("branch")
        step.binding = slots.binding(event, facts) if step.outcome == "succeeded" else None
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
        for step in (each for path, each in self.steps.items() if is_within(path, *told["redo"])):
            for attempt in (each for each in step.attempts if not each.superseded):
                attempt.superseded = True
                self.superseded.append(attempt.boundary)
            step.outcome, step.suppressed = "superseded", []
            step.code = step.binding = step.branch = None

    def _called(self, event: Event, facts: Facts) -> None:
        step, outcome = self._step(event.name), event.description.get("outcome")
        step.outcome = "succeeded" if outcome == "completed" else outcome or "active"
        step.code, kind = event.description.get("code"), "return" if outcome else "call"
        self.entries.append(Entry(kind, step.path, event.id, facts.at, code=step.code))

    def _attempted(self, step: StepRecord, event: Event, facts: Facts) -> None:
        where = step.path, event.id, facts.at, facts.generation
        if (attempt := self._attempts.get(facts.step_id)) is None:
            attempt = self._attempts[facts.step_id] = _begun(step, event, facts)
            step.attempts.append(attempt)
            self.entries.append(Entry("attempt", *where, attempt.attempt))
        if facts.closes:
            attempt.ended_at, attempt.resolved_by = facts.at, facts.by
            attempt.dispatch, attempt.code = _dispatch(event, facts)
            attempt.result = slots.result(event, facts)
            self.entries.append(Entry("result", *where, attempt.attempt, attempt.dispatch, attempt.code))
        step.outcome, step.code = _OUTCOMES.get(attempt.dispatch, "active"), attempt.code

    def _resolved(self, step: StepRecord, event: Event, facts: Facts) -> None:
        step.outcome = {"done": "succeeded", "fail": "failed"}.get(facts.decision or "", "active")
        step.code = None
        if facts.decision:
            self.entries.append(Entry("resolution", step.path, event.id, facts.at, outcome=facts.decision))
        if attempt := self._attempts.get(facts.step_id):
            attempt.resolved_by = facts.by
            attempt.result = slots.result(event, facts) if facts.decision == "done" else attempt.result


def _begun(step: StepRecord, event: Event, facts: Facts) -> Attempt:
    told, number = event.description, 1 + sum(each.generation == facts.generation for each in step.attempts)
    return Attempt(
        boundary=f"{step.path}@{facts.generation}#{number}",
        generation=facts.generation,
        attempt=number,
        action=str(told.get("call") or told.get("action") or facts.opens or event.type),
        dispatch="ambiguous" if facts.opens == "action" else "pending",
        key=facts.key,
        started_at=facts.at,
        arguments=slots.arguments(event, facts),
    )


def _dispatch(event: Event, facts: Facts) -> tuple[str, str | None]:
    """From facts alone where it can, since the result may have been removed."""
    value = event.value if isinstance(event.value, dict) and facts.closes == "action" else {}
    if event.status == "cancelled":
        return "not-dispatched", None
    if facts.cause or "signal" in value or value.get("cutOff"):
        return "ambiguous", AMBIGUOUS
    return "failed" if facts.code else "succeeded", facts.code
