"""Compares a request with the one that a boundary recorded, dimension by dimension."""

from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Step, Timer
from perdure.engine.run_dirs import RunFolders
from perdure.execution import recorded_requests
from perdure.journal import attempts
from perdure.journal.boundaries import INVOCATIONS, Boundary
from perdure.journal.records import TimerStarted
from perdure.languages.common import types
from perdure.runs.replay.evaluation_trace import members_of, text_of, timer_text

_TERMS = {
    "artifact": ("operation", "artifact"),
    "connection": ("connection",),
    "timeout": ("timeout_ms", "attempt_timeout_ms"),
    "attempts": ("attempts",),
    "profile-inputs": ("runs_on",),
}
"""For each dimension that the context of a request decides, the members of the context that it compares."""
_ORDER = (
    "generation",
    "artifact",
    "connection",
    "arguments",
    "dry-run",
    "timeout",
    "attempts",
    "profile-inputs",
    "result",
)


def dimensions(request: Step, boundary: Boundary, *, is_same_mode: bool) -> dict[str, bool]:
    """Says for each dimension whether the request is compatible with its record."""
    recorded, current = boundary.begun.payload.terms, _terms(request)
    old, new = recorded.get("context", {}), current.get("context", {})
    found = {name: all(old.get(key) == new.get(key) for key in keys) for name, keys in _TERMS.items()}
    found |= {
        "generation": not boundary.superseded,
        "arguments": not differs(request, boundary) and _has_same_digest(request, boundary),
        "dry-run": is_same_mode,
        "result": _result_fits(boundary, recorded, current),
    }
    return {name: found[name] for name in _ORDER}


def findings(boundary: Boundary, found: dict[str, bool]) -> list[JsonObject]:
    return [
        {"boundary": boundary.name, "dimension": name, "compatible": is_compatible}
        for name, is_compatible in found.items()
    ]


def recorded_text(boundary: Boundary) -> str | None:
    """Returns the boundary's request as JSON text, if the journal has all of it."""
    begun = boundary.begun
    if boundary.purpose == "wait" and isinstance(begun, TimerStarted):
        return timer_text(begun.delay_ms or 0, begun.due if begun.delay_ms is None else None)
    if boundary.kind in INVOCATIONS and attempts.request_text(boundary.kind, begun.payload.arguments):
        slot = attempts.arguments(boundary)
        return slot.value if slot.state == "present" else None
    return None


def differs(request: Step, boundary: Boundary) -> bool:
    """Compares a request that is recorded as text. Any other is left to its digest, as in every replay."""
    if (recorded := recorded_text(boundary)) is None:
        return False
    current = text_of(request, boundary)
    return recorded != current and not withheld.origin(current)


def _has_same_digest(request: Step, boundary: Boundary) -> bool:
    """Compares a command by its digest, since its arguments are not recorded as a value."""
    if boundary.kind != "action" or "with" in members_of(request):
        return True
    recorded = boundary.begun.payload.digests.get("digest")
    current = recorded_requests.digests(request, RunFolders("/", "/"))
    return not (recorded and current) or recorded == current["digest"]


def _terms(request: Step) -> JsonObject:
    if isinstance(request, Action):
        return request.terms or {}
    return {} if isinstance(request, Timer) else members_of(request).get("terms", {})


def _result_fits(boundary: Boundary, recorded: Mapping[str, Json], current: JsonObject) -> bool:
    """Says whether the recorded result conforms to the type that the step now declares."""
    old, new = (terms.get("gives", terms.get("result")) for terms in (recorded, current))
    result = attempts.result(boundary)
    if old == new or new is None or not result or result[0].value is None:
        return True
    try:
        types.conform(workfile_json.decode(result[0].value), types.from_json(new), "the result", closed=False)
    except (types.Misfit, ValueError):
        return False
    return True
