"""A payload as a reader is given it: its value, or the reason why there is none."""

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json
from perdure.journal import records
from perdure.journal.records import ActionEnded, ActionOpening, ChildStarted, Record


class Slot(Struct, frozen=True, omit_defaults=True):
    state: str
    """present, cut, withheld, removed or not-recorded"""
    value: str | None = None
    """Canonical JSON, in which a Workfile's numbers keep their kinds."""


WITHHELD, REMOVED, NOT_RECORDED = Slot("withheld"), Slot("removed"), Slot("not-recorded")


def present(value: Json) -> Slot:
    return Slot("present", workfile_json.encode(value))


def clipped(record: Record) -> tuple[str, ...]:
    """Return the names of the arguments of which a record has only the beginning."""
    return record.clipped if isinstance(record, ActionOpening | ActionEnded | ChildStarted) else ()


def arguments(record: Record) -> Slot:
    if isinstance(record, records.TimerStarted):
        return NOT_RECORDED
    asked = record.payload.arguments
    text = asked["with"] if isinstance(asked.get("with"), str) else workfile_json.encode(dict(asked))
    slot = _slot(text, record, "arguments", "digest")
    return Slot("cut", text) if slot.value and clipped(record) else slot


def result(record: Record) -> Slot | None:
    """Return what a closing record holds, or None if its attempt gave nothing."""
    ended, is_answer = record if isinstance(record, ActionEnded) else None, isinstance(record, records.Answer)
    value: Json = record.value
    if ended and ended.did_no_work:
        value = {"message": record.payload.error, "name": ended.code}
    payload_class = "events" if is_answer else "results"
    if isinstance(record, records.StepDropped) or not (value or is_answer or payload_class in record.missing):
        return None
    # A Workfile's action gives canonical JSON as text. A runbook's code gives a value of its own.
    is_code = ended and (
        ended.action == "eval" or (ended.action == "call" and ended.name.startswith("call:"))
    )
    is_exact = not is_code and isinstance(value, dict) and isinstance(value.get("value"), str)
    return _slot(value["value"] if is_exact else workfile_json.encode(value), record, payload_class, "result")


def inputs_of_child(start: ChildStarted) -> Slot:
    return _slot(start.payload.arguments.get("with"), start, "arguments", "digest")


def binding(note: Record) -> Slot:
    return _slot(note.value, note, "results", "value")


def computed(slot: Slot, record: Record, sealed_at: int | None) -> Slot:
    """Withhold what the workflow has worked out after a result held a secret, since no mask would find a
    secret that an expression has changed."""
    is_later = sealed_at is not None and record.sequence > sealed_at
    return WITHHELD if is_later and slot != NOT_RECORDED else slot


def received(slot: Slot, record: Record) -> Slot:
    """Withhold what came from outside if it held a secret itself."""
    return WITHHELD if isinstance(record, records.WithResult) and record.seals else slot


def _slot(text: str | None, record: Record, payload_class: str, member: str) -> Slot:
    """`member` is the name under which the record says that some of this payload is withheld."""
    missing = record.missing
    if missing.get(member) == "withheld":
        return WITHHELD
    if missing.get(payload_class) == "removed" or (text is None and "removed" in missing.values()):
        return REMOVED
    return NOT_RECORDED if text is None else Slot("present", text)
