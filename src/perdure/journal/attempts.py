"""What the records of one attempt say: what it asked for, on what terms, and how it ended."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from perdure.definition import printed, workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import notes
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.journal import payload_slots
from perdure.journal.boundaries import Boundary
from perdure.journal.payload_slots import Slot
from perdure.journal.records import (
    ActionEnded,
    ActionOpening,
    ChildStarted,
    Noted,
    Opening,
    Record,
    StepDropped,
)

_CODES_OF_OUTCOMES = {"cancelled": "flow.cancelled", "suppressed": "flow.suppressed"}
_CONTEXT = "artifact", "connection", "timeout_ms", "attempt_timeout_ms", "attempts", "runs_on"


def dispatch_of(kind: str, closed: Record | None, *, had_intent: bool) -> tuple[str, str | None]:
    """Return what is known to have become of an action, a timer or a wait, and the code of its failure."""
    if isinstance(closed, StepDropped):
        return "not-dispatched", None
    if kind != "action":
        return "succeeded" if closed else "pending", None
    if not isinstance(closed, ActionEnded):
        return "ambiguous", AMBIGUOUS
    if closed.cause in ("timeout", "limit") and not had_intent:
        return "failed", f"flow.{closed.cause}"
    if closed.cause or closed.died:
        return "ambiguous", AMBIGUOUS
    return "failed" if closed.code else "succeeded", closed.code


def dispatch(boundary: Boundary) -> tuple[str, str | None]:
    """Return the same for a boundary, which may also be a child run or an agent."""
    if boundary.kind in ("action", "timer", "wait"):
        return dispatch_of(boundary.kind, boundary.closed, had_intent=isinstance(boundary.begun, Opening))
    ending = boundary.closed if boundary.kind == "child" else boundary.ending
    if not (isinstance(ending, Noted) and isinstance(ending.note, notes.StepEnded | notes.ChildEnded)):
        return "ambiguous", AMBIGUOUS
    code = ending.note.code or _CODES_OF_OUTCOMES.get(ending.note.outcome)
    return "failed" if code else "succeeded", code


def operation(boundary: Boundary) -> str:
    begun = boundary.begun
    return (
        begun.operation if isinstance(begun, ActionOpening | ActionEnded | ChildStarted) else "step_dropped"
    )


def context(boundary: Boundary, *, dry_run: bool) -> JsonObject:
    """Return the terms of a Workfile's invocation. Other forms have only a kind and an operation."""
    begun = boundary.begun
    known = {"kind": boundary.kind, "operation": operation(boundary), "dry_run": dry_run}
    recorded: JsonObject = begun.payload.terms.get("context", {})
    key = getattr(begun, "idempotency_key", None)
    return known | dict.fromkeys(_CONTEXT) | recorded | ({"key": key} if key else {})


def request_text(kind: str, asked: Mapping[str, Json]) -> str | None:
    """Return the arguments of a request or of its record as a Workfile's value, if they are one."""
    if kind == "agent" and "prompt" in asked:
        names = "prompt", "instructions", "model"
        return workfile_json.encode({name: asked[name] for name in names if asked[name] is not None})
    text = asked.get("with")
    return text if isinstance(text, str) else None


def arguments(boundary: Boundary) -> Slot:
    slot = payload_slots.arguments(boundary.begun)
    if boundary.kind not in ("child", "agent") or not slot.value:
        return slot
    text = request_text(boundary.kind, boundary.begun.payload.arguments)
    return Slot(slot.state, text) if text else payload_slots.NOT_RECORDED


def result(boundary: Boundary) -> tuple[Slot, Record] | None:
    """Return the result of an attempt that succeeded or was resolved as done, and its record."""
    record: Record
    if (decided := boundary.resolved) and decided.decision == "done":
        record = decided
    elif dispatch(boundary)[0] == "succeeded" and boundary.closed:
        record = boundary.closed
    else:
        return None
    value = record.value
    if boundary.kind == "child":
        return payload_slots.binding(record), record
    if boundary.kind == "agent" and value and "result" not in record.missing:
        return payload_slots.present(workfile_json.decode(value["value"]).get("result")), record
    if isinstance(record, ActionEnded) and record.has_terms and isinstance(value, dict) and "now" in value:
        now = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=value["now"])
        return payload_slots.present(now), record
    return given(boundary, record) or payload_slots.NOT_RECORDED, record


def given(boundary: Boundary, record: Record) -> Slot | None:
    """Return what a closing record holds, with a command's members under the names that a Workfile uses."""
    slot, value = payload_slots.result(record), record.value
    if slot and slot.value and operation(boundary) == "shell.run" and "exitCode" in (value or ()):
        names = (name for name in value if name != printed.LOGGED)
        return payload_slots.present(
            {"exit_code" if name == "exitCode" else name: value[name] for name in names}
        )
    return slot


def details(boundary: Boundary) -> tuple[Slot, Record] | None:
    """Return the details of an action's failure and their record. An operator's come before its own."""
    if boundary.kind != "action":
        return None
    for record in filter(None, (boundary.resolved, boundary.closed)):
        ended = record if isinstance(record, ActionEnded) else None
        value = record.value if isinstance(record.value, dict) else {}
        error = value.get("error", value if ended and ended.cause else None)
        text = error.get("details", "null") if isinstance(error, dict) else "null"
        if text != "null" or (ended and ended.code == "shell.exit"):
            slot = given(boundary, record) or payload_slots.NOT_RECORDED
            return Slot("present", text) if slot.value and text != "null" else slot, record
    return None


def tool_calls(agent: Boundary) -> Slot | None:
    """Return an agent's calls of tools, from the history that its last turn was given."""
    turn = agent.events[-1]
    if not (history := turn.payload.arguments.get("history")):
        return None
    if turn.missing.get("digest") == "withheld":
        return payload_slots.WITHHELD
    if "history" in payload_slots.clipped(turn):
        return payload_slots.NOT_RECORDED
    if isinstance(history, str):
        return payload_slots.REMOVED
    return payload_slots.present(
        [
            {"tool": call["tool"]}
            | {name: workfile_json.decode(call[name]) for name in ("arguments", "result")}
            for call in history
        ]
    )
