"""What became of each step of a run, from its journal alone.

Facts are always there. A payload is in a slot, which is present, withheld, removed, cut or not-recorded.
"""

from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical import Json, JsonObject, plain
from perdure.engine.requests import StepId
from perdure.languages.workfile import STEP_NOTE
from perdure.store.records import FACTS, POSITION, Event, Facts
from perdure.store.rows import Decider

# The members of a record's description that are not what its step asked for.
_NOT_ASKED = (
    "type",
    "name",
    "action",
    "terms",
    "printed",
    "digest",
    "portableDigest",
    "maskedDigest",
    FACTS,
    POSITION,
)
_OUTCOMES = {"succeeded": "succeeded", "failed": "failed", "not-dispatched": "cancelled"}


class Slot(Struct, frozen=True, omit_defaults=True):
    state: str
    value: str | None = None
    """JSON text, in which a Workfile's numbers keep their kinds."""


class Attempt(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    boundary: str
    """PATH@GENERATION#ATTEMPT"""
    generation: int
    attempt: int
    action: str
    dispatch: str
    """not-dispatched, ambiguous, failed or succeeded; or, for a wait or a timer, also pending."""
    code: str | None = None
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
    endings: list[Ending] = []
    """A Workfile's step has one for each time that it ended."""
    attempts: list[Attempt] = []


class RunRecord:
    def __init__(self, events: Iterable[Event]) -> None:
        self.steps: dict[str, StepRecord] = {}
        """By path, without the marks of retries and redos."""
        self.recoveries: list[JsonObject] = []
        self.superseded: list[str] = []
        """The boundaries of the attempts that a recovery has taken back."""
        self._attempts: dict[StepId, Attempt] = {}
        self._standing: dict[str, list[Attempt]] = {}
        for event in events:
            if facts := event.facts:
                self._add(event, facts)

    def _add(self, event: Event, facts: Facts) -> None:
        if event.type == STEP_NOTE:
            self._ended(event, facts)
        elif event.type == "recovery" and event.description.get("phase") == "decision":
            self._recovered(event.description)
        elif facts.step and not facts.background:
            step = self._step(facts.step_id.untried.removesuffix(".$recover"))
            if facts.opens == "hold":
                step.outcome, step.code = "held", facts.code
            elif facts.closes == "hold":
                self._resolved(step, event, facts)
            else:
                self._attempted(step, event, facts)

    def _step(self, path: str) -> StepRecord:
        return self.steps.setdefault(path, StepRecord(path=path, outcome="active"))

    def _ended(self, event: Event, facts: Facts) -> None:
        step, told = self._step(event.name), event.description
        step.outcome, step.code, step.branch = told["outcome"], told.get("code"), told.get("branch")
        step.endings.append(Ending(told.get("generation", 0), step.outcome, facts.at, step.code))
        step.binding = _slot(event.value, facts, "results", "value") if step.outcome == "succeeded" else None

    def _recovered(self, told: JsonObject) -> None:
        self.recoveries.append({key: told[key] for key in ("scope", "from", "to", "redo", "automatic")})
        roots = tuple(root + mark for root in told["redo"] for mark in ".[")
        for step in (each for path, each in self.steps.items() if f"{path}.".startswith(roots)):
            self.superseded += (each.boundary for each in self._standing.pop(step.path, ()))
            step.outcome, step.code, step.binding = "superseded", None, None

    def _attempted(self, step: StepRecord, event: Event, facts: Facts) -> None:
        if (attempt := self._attempts.get(facts.step_id)) is None:
            told, number = event.description, 1 + sum(a.generation == facts.generation for a in step.attempts)
            attempt = self._attempts[facts.step_id] = Attempt(
                boundary=f"{step.path}@{facts.generation}#{number}",
                generation=facts.generation,
                attempt=number,
                action=str(told.get("call") or told.get("action") or facts.opens or event.type),
                dispatch="ambiguous" if facts.opens == "action" else "pending",
                key=facts.key,
                started_at=facts.at,
                arguments=_arguments(event, facts),
            )
            step.attempts.append(attempt)
            self._standing.setdefault(step.path, []).append(attempt)
        if facts.closes:
            attempt.ended_at, attempt.resolved_by = facts.at, facts.by
            attempt.dispatch, attempt.code = _dispatch(event, facts)
            attempt.result = None if event.status == "cancelled" else _result(event, facts)
        step.outcome, step.code = _OUTCOMES.get(attempt.dispatch, "active"), attempt.code

    def _resolved(self, step: StepRecord, event: Event, facts: Facts) -> None:
        step.outcome, step.code = (
            {"done": "succeeded", "fail": "failed"}.get(facts.decision or "", "active"),
            None,
        )
        if attempt := self._attempts.get(facts.step_id):
            attempt.resolved_by = facts.by
            attempt.result = _result(event, facts) if facts.decision == "done" else attempt.result


def _dispatch(event: Event, facts: Facts) -> tuple[str, str | None]:
    """From facts alone where it can, since the result may have been removed."""
    value = event.value if isinstance(event.value, dict) and facts.closes == "action" else {}
    if event.status == "cancelled":
        return "not-dispatched", None
    if facts.cause or "signal" in value or value.get("cutOff"):
        return "ambiguous", "flow.action_ambiguous"
    return "failed" if facts.code else "succeeded", facts.code


def _arguments(event: Event, facts: Facts) -> Slot:
    told = {key: value for key, value in event.description.items() if key not in _NOT_ASKED}
    text = told["with"] if isinstance(told.get("with"), str) else plain(told)
    slot = _slot(text, facts, "arguments", "digest")
    return Slot("cut", text) if slot.value and facts.clipped else slot


def _result(event: Event, facts: Facts) -> Slot:
    value: Json = event.record["result"].get("error", event.value)
    is_text = isinstance(value, dict) and isinstance(value.get("value"), str) and event.type != "eval"
    is_exact = is_text and (event.type != "call" or not event.name.startswith("call:"))
    return _slot(
        value["value"] if is_exact else plain(value),
        facts,
        "events" if facts.closes == "wait" else "results",
        "result",
    )


def _slot(text: str | None, facts: Facts, kind: str, member: str) -> Slot:
    """`member` is the name under which the record says that some of it is withheld."""
    if facts.payloads.get(member) == "withheld":
        return Slot("withheld")
    if facts.payloads.get(kind) == "removed" or (text is None and "removed" in facts.payloads.values()):
        return Slot("removed")
    return Slot("not-recorded") if text is None else Slot("present", text)
