"""Records that xmd wrote. They name no step, and belong to the effects in the order in which those come."""

from typing import TypeGuard

from perdure.engine.requests import Action, Done, Failed, Outcome, Step, Wait
from perdure.journal.records import Record, XmdAnswer, XmdRecord

EFFECTS = ("exec", "eval", "workspace_file", "fetch", "suspension_request", "suspension_answer")

CLOCK = Done({"now": 0, "seed": 0})
"""xmd did not record the clock, so every replay of its part of a run reads the same."""


def is_effect(record: Record) -> TypeGuard[XmdRecord]:
    """Whether it is xmd's record of something that is a step here."""
    return isinstance(record, XmdRecord) and record.effect in EFFECTS


def is_of(record: XmdRecord, request: Step) -> bool:
    recorded = record.payload.arguments
    if isinstance(request, Wait):
        return isinstance(record, XmdAnswer) or recorded.get("request") == request.request
    if not isinstance(request, Action) or request.type != record.effect:
        return False
    asked = request.arguments
    if record.effect == "workspace_file":
        if (operation := record.name.partition(":")[0]) != request.name.partition(":")[0]:
            return False
        keys = ("include", "exclude") if operation == "glob" else ("path",)
        return all((recorded.get(key) or []) == asked[key] for key in keys)
    if record.effect == "fetch":
        return all(recorded.get("input", {}).get(key) == asked["input"][key] for key in ("url", "method"))
    return bool(request.work) if record.effect == "eval" else recorded.get("command") == asked["command"]


def outcome(record: XmdRecord) -> Outcome:
    if record.outcome == "ok":
        return Done(record.value)
    return Failed(record.code or "Error", record.payload.error or "The step was cancelled")


def has_failed(record: XmdRecord) -> bool:
    value = record.value if isinstance(record.value, dict) and not isinstance(record, XmdAnswer) else {}
    return record.outcome == "err" or bool(value.get("exitCode")) or value.get("kind") == "refused"


def is_write(record: XmdRecord) -> bool:
    return record.effect == "exec" or record.name.startswith(("write:", "delete:"))
