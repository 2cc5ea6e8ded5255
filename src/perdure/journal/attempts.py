"""What the records of one invocation say: what it asked for, on what terms, and how it ended."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.journal import payload_slots
from perdure.journal.boundaries import Boundary, facts_of
from perdure.journal.payload_slots import Slot
from perdure.journal.records import Event

_CUT_SHORT = {"cancelled": "flow.cancelled", "suppressed": "flow.suppressed"}
_CONTEXT = "artifact", "connection", "timeout_ms", "attempt_timeout_ms", "attempts", "runs_on"


def dispatch(boundary: Boundary) -> tuple[str, str | None]:
    """With its code. From facts alone."""
    if boundary.kind in ("timer", "wait"):
        status = boundary.closed.status if boundary.closed else ""
        return {"ok": "succeeded", "cancelled": "not-dispatched"}.get(status, "pending"), None
    if boundary.kind != "action":
        note = boundary.closed if boundary.kind == "child" else boundary.ending
        told = note.description if note else {}
        if code := told.get("code") or _CUT_SHORT.get(told.get("outcome", "")):
            return "failed", code
        return ("succeeded", None) if told else ("ambiguous", AMBIGUOUS)
    if (closed := boundary.closed) is None:
        return "ambiguous", AMBIGUOUS
    facts, value = facts_of(closed), closed.value if isinstance(closed.value, dict) else {}
    if closed.status == "cancelled":
        return "not-dispatched", None
    if facts.cause in ("timeout", "limit") and not facts_of(boundary.begun).opens:
        return "failed", f"flow.{facts.cause}"
    if facts.cause or "signal" in value or value.get("cutOff"):
        return "ambiguous", AMBIGUOUS
    return "failed" if facts.code else "succeeded", facts.code


def operation(boundary: Boundary) -> str:
    begun = boundary.begun
    told = begun.description
    named = told.get("terms", {}).get("context", {}).get("operation")
    return str(named or told.get("call") or told.get("workflow") or told.get("action") or begun.type)


def context(boundary: Boundary, *, dry_run: bool) -> JsonObject:
    """A step of another form has only its kind and operation."""
    told, key = boundary.begun.description, facts_of(boundary.begun).key
    known = {"kind": boundary.kind, "operation": operation(boundary), "dry_run": dry_run}
    known |= dict.fromkeys(_CONTEXT)
    recorded: JsonObject = told.get("terms", {}).get("context", {})
    return known | recorded | ({"key": key} if key else {})


def request_text(kind: str, asked: Mapping[str, Json]) -> str | None:
    """Of a request or of its record, where it is a Workfile's value."""
    if kind == "agent" and "prompt" in asked:
        return workfile_json.encode(
            {k: asked[k] for k in ("prompt", "instructions", "model") if asked[k] is not None}
        )
    text = asked.get("with")
    return text if isinstance(text, str) else None


def arguments(boundary: Boundary) -> Slot:
    begun = boundary.begun
    slot, text = (
        payload_slots.arguments(begun, facts_of(begun)),
        request_text(boundary.kind, begun.description),
    )
    if boundary.kind not in ("child", "agent") or not slot.value:
        return slot
    return Slot(slot.state, text) if text else payload_slots.NOT_RECORDED


def result(boundary: Boundary) -> tuple[Slot, Event] | None:
    """With the record that holds it."""
    decided = boundary.resolved
    if decided and facts_of(decided).decision == "done":
        record = decided
    elif dispatch(boundary)[0] == "succeeded" and boundary.closed:
        record = boundary.closed
    else:
        return None
    facts, value = facts_of(record), record.value
    if boundary.kind == "child":
        return payload_slots.binding(record, facts), record
    if boundary.kind == "agent" and value and "result" not in facts.payloads:
        return payload_slots.present(workfile_json.decode(value["value"]).get("result")), record
    if "terms" in record.description and isinstance(value, dict) and "now" in value:
        return payload_slots.present(
            datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=value["now"])
        ), record
    return given(boundary, record) or payload_slots.NOT_RECORDED, record


def given(boundary: Boundary, record: Event) -> Slot | None:
    """What a record of its ending holds, under the names that a Workfile has for it."""
    slot, value = payload_slots.result(record, facts_of(record)), record.value
    if slot and slot.value and operation(boundary) == "shell.run" and "exitCode" in (value or ()):
        return payload_slots.present(
            {"exit_code" if k == "exitCode" else k: each for k, each in value.items()}
        )
    return slot


def details(boundary: Boundary) -> tuple[Slot, Event] | None:
    """Those of an action's failure, an operator's before its own."""
    for record in filter(None, (boundary.resolved, boundary.closed) if boundary.kind == "action" else ()):
        facts, value = facts_of(record), record.value if isinstance(record.value, dict) else {}
        error = value.get("error", value if facts.cause else None)
        text = error.get("details", "null") if isinstance(error, dict) else "null"
        if text != "null" or facts.code == "shell.exit":
            slot = given(boundary, record) or payload_slots.NOT_RECORDED
            return Slot("present", text) if slot.value and text != "null" else slot, record
    return None


def tool_calls(agent: Boundary) -> Slot | None:
    """As its last turn was told of them."""
    turn = agent.events[-1]
    if not (history := turn.description.get("history")):
        return None
    if facts_of(turn).payloads.get("digest") == "withheld":
        return payload_slots.WITHHELD
    if "history" in facts_of(turn).clipped:
        return payload_slots.NOT_RECORDED
    if isinstance(history, str):
        return payload_slots.REMOVED
    decoded = ({key: workfile_json.decode(each[key]) for key in ("arguments", "result")} for each in history)
    return payload_slots.present(
        [{"tool": each["tool"]} | told for each, told in zip(history, decoded, strict=True)]
    )
