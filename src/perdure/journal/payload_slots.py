"""A payload as a report has it: there, or else with the reason why it is not."""

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json
from perdure.journal.codec import FACTS, POSITION, Facts
from perdure.journal.records import Event

NOT_ASKED = frozenset({"type", "name", "action", "terms", "printed", FACTS, POSITION})
"""The members of a record's description that say nothing of what its step asked for."""

DIGESTS = "digest", "portableDigest", "maskedDigest"
"""Those that stand for all that it asked for."""


class Slot(Struct, frozen=True, omit_defaults=True):
    state: str
    """present, cut, withheld, removed or not-recorded"""
    value: str | None = None
    """Canonical JSON, in which a Workfile's numbers keep their kinds."""


WITHHELD, REMOVED, NOT_RECORDED = Slot("withheld"), Slot("removed"), Slot("not-recorded")


def present(value: Json) -> Slot:
    return Slot("present", workfile_json.encode(value))


def arguments(event: Event, facts: Facts) -> Slot:
    if facts.opens == "timer":
        return NOT_RECORDED
    told = {k: value for k, value in event.description.items() if k not in NOT_ASKED and k not in DIGESTS}
    text = told["with"] if isinstance(told.get("with"), str) else workfile_json.encode(told)
    slot = _slot(text, facts, "arguments", "digest")
    return Slot("cut", text) if slot.value and facts.clipped else slot


def result(event: Event, facts: Facts) -> Slot | None:
    """None where the attempt gave nothing."""
    value: Json = event.record["result"].get("error", event.value)
    kind = "events" if facts.closes == "wait" else "results"
    is_empty = not value and event.type != "suspension_answer" and kind not in facts.payloads
    if event.status == "cancelled" or is_empty:
        return None
    is_text = isinstance(value, dict) and isinstance(value.get("value"), str) and event.type != "eval"
    is_exact = is_text and (event.type != "call" or not event.name.startswith("call:"))
    return _slot(value["value"] if is_exact else workfile_json.encode(value), facts, kind, "result")


def inputs_of_child(start: Event, facts: Facts) -> Slot:
    return _slot(start.description.get("with"), facts, "arguments", "digest")


def binding(note: Event, facts: Facts) -> Slot:
    return _slot(note.value, facts, "results", "value")


def computed(slot: Slot, record: Event, sealed_at: int | None) -> Slot:
    """As it is shown, where the workflow has worked it out. No mask would find a secret that an expression
    has worked on."""
    is_later = sealed_at is not None and record.sequence > sealed_at
    return WITHHELD if is_later and slot != NOT_RECORDED else slot


def received(slot: Slot, record: Event) -> Slot:
    """As it is shown, where it came from outside."""
    return WITHHELD if record.facts and record.facts.seals else slot


def _slot(text: str | None, facts: Facts, kind: str, member: str) -> Slot:
    """`member` is the name under which the record says that some of it is withheld."""
    if facts.payloads.get(member) == "withheld":
        return WITHHELD
    if facts.payloads.get(kind) == "removed" or (text is None and "removed" in facts.payloads.values()):
        return REMOVED
    return NOT_RECORDED if text is None else Slot("present", text)
