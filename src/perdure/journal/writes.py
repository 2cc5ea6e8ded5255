"""What became of each write in a journal, and which of that a new run would not know."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import UNSET, Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path
from perdure.engine.notes import StepEnded
from perdure.engine.requests import StepId
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS, SIGNALLED, is_undecided
from perdure.journal.records import (
    ActionEnded,
    HoldOpened,
    Intent,
    OfStep,
    Record,
    Resolved,
    StepDropped,
    is_note,
    with_endings,
)


class Write(Struct):
    """One step's write, through all its attempts."""

    intent: Intent
    """That of its last attempt."""
    fate: Literal["done", "in doubt", "nothing"] = "in doubt"
    was_in_doubt: bool = False
    """An earlier attempt was in doubt. The last may fail without saying what became of that one."""
    is_reconciling: bool = False
    is_refused: bool = False
    """A service has answered the last attempt by turning the request down for good."""

    @property
    def step(self) -> StepId:
        return self.intent.step

    @property
    def is_safe(self) -> bool:
        return self.intent.effect == "safe"

    @property
    def undoes(self) -> str | None:
        """The path of the step that it has, or may have, taken back."""
        path = self.step.path
        return (
            step_path.parent(path) if step_path.role(path) is Role.UNDO and self.fate != "nothing" else None
        )


def writes(journal: Iterable[Record]) -> list[Write]:
    """Lists them in the order in which they began."""
    by_path: dict[str, Write] = {}
    unended: dict[str, Write] = {}
    """By untried path, the latest write of each step that has not ended."""
    for record in with_endings(journal):
        # A step that is issued again for its withheld value is no further step of the program's.
        if not record.coroutine.startswith("root"):
            continue
        if isinstance(record, OfStep):
            path = record.step.untried
        elif is_note(record, StepEnded):
            path = record.name
        else:
            continue
        if reconciled := unended.get(step_path.before(path, Role.RECONCILE) or ""):
            reconciled.is_reconciling = True
        if isinstance(record, Intent) and not record.background:
            earlier = by_path.get(record.step.path)
            was_in_doubt = bool(earlier and earlier.fate == "in doubt" and record.effect == "safe")
            by_path[record.step.path] = unended[path] = Write(record, was_in_doubt=was_in_doubt)
        elif isinstance(record, OfStep):
            if write := by_path.get(record.step.path):
                _follow(write, record)
        elif is_note(record, StepEnded) and (write := unended.pop(path, None)):
            _end(write, record.note)
    return list(by_path.values())


def in_doubt(journal: Iterable[Record]) -> list[Write]:
    """Leaves out those that the run has made again since, which took an operator's decision or was safe."""
    latest = {write.step.untried: write for write in writes(journal)}
    return [write for write in latest.values() if write.fate == "in doubt"]


def keys(chosen: Iterable[Write]) -> dict[str, str]:
    """Their idempotency keys, by path."""
    return {write.step.path: key for write in chosen if (key := write.intent.idempotency_key)}


def refused_keys(every: Sequence[Write]) -> set[str]:
    """The idempotency keys whose last write was refused, and under which no write may have taken effect."""
    last = {write.intent.idempotency_key: write for write in every}
    used = {write.intent.idempotency_key for write in every if write.fate != "nothing"}
    return {key for key, write in last.items() if key and write.is_refused and key not in used}


def of_handlers(every: Iterable[Write]) -> list[Intent]:
    """The intents of the writes that a Workfile has, or may have, made in answer to a failure."""
    made = (write for write in every if write.fate != "nothing")
    return [
        write.intent for write in made if step_path.has_role(write.step.path, Role.CATCH, Role.ON_EXHAUSTED)
    ]


def is_unknown(record: Record) -> bool:
    """Whether it closes an attempt or a hold, and does not say what came of the step."""
    if isinstance(record, ActionEnded):
        return bool(record.cause) or record.died or record.exit_code in SIGNALLED
    return isinstance(record, StepDropped) and record.kind == "hold"


def forgotten_undos(every: Iterable[Write], kept: Sequence[Record]) -> list[tuple[OfStep, Intent]]:
    """For each step that is kept though its undo is not, its first record and the intent of the undo."""
    if not (undos := [(write.undoes, write.intent) for write in every if write.undoes]):
        return []
    ids = {record.id for record in kept}
    first = {record.step.path: record for record in reversed(kept) if isinstance(record, OfStep)}
    return [(first[path], undo) for path, undo in undos if path in first and undo.id not in ids]


def forgotten_effects(journal: Sequence[Record], kept: Sequence[Record]) -> list[Write]:
    """The writes that took effect and are not kept, apart from those that were undone and their undos."""
    ids = {record.id for record in kept}
    left = [write for write in writes(journal) if write.fate == "done" and write.intent.id not in ids]
    undone = {write.undoes for write in left}
    return [write for write in left if not write.undoes and write.step.path not in undone]


def _follow(write: Write, record: OfStep) -> None:
    if isinstance(record, HoldOpened):
        write.fate, write.is_reconciling = "in doubt", False
    elif isinstance(record, Resolved):
        write.fate = "done" if record.decision == "done" else "nothing"
    elif record.key != ("action", write.step):
        return  # An attempt that had no intent never began.
    elif isinstance(record, ActionEnded) and not record.did_no_work:
        _judge(write, record)
    elif isinstance(record, ActionEnded | StepDropped):
        write.fate = "in doubt" if write.was_in_doubt else "nothing"


def _judge(write: Write, ended: ActionEnded) -> None:
    if is_unknown(ended) or ended.code == AMBIGUOUS:
        write.fate = "in doubt"
        return
    if ended.code in (None, "action.result") or (error := _error_of(ended)).get("took_effect"):
        write.fate = "done"
        return
    details = _details(error)
    status = details.get("status") if isinstance(details, dict) else None
    # Semantics 1 recorded a redirect as a failure, though it may follow a write.
    is_redirect = isinstance(status, int) and 300 <= status < 400
    says_nothing = details is UNSET or is_redirect or is_undecided(details)
    write.fate = "in doubt" if write.was_in_doubt and says_nothing else "nothing"
    write.is_refused = not says_nothing and isinstance(status, int) and 400 <= status < 500


def _error_of(ended: ActionEnded) -> JsonObject:
    value = ended.value
    return value["error"] if isinstance(value, dict) and isinstance(value.get("error"), dict) else {}


def _details(error: JsonObject) -> Json:
    """UNSET where they are withheld or removed."""
    try:
        return workfile_json.decode(error.get("details", "null"))
    except ValueError:
        return UNSET


def _end(write: Write, ending: StepEnded) -> None:
    """What a `reconcile` found is recorded only in how the step ends."""
    if write.is_reconciling and write.fate == "in doubt" and ending.outcome != "cancelled":
        write.fate = "done" if ending.outcome == "succeeded" else "nothing"
