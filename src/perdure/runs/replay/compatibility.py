"""Whether a request is the one that a boundary recorded, dimension by dimension."""

from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Step, Timer
from perdure.engine.run_dirs import Places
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
_ORDER = "generation artifact connection arguments dry-run timeout attempts profile-inputs result"


def dimensions(request: Step, boundary: Boundary, *, is_same_mode: bool) -> dict[str, bool]:
    then, now = boundary.begun.payload.terms, _terms(request)
    old, new = then.get("context", {}), now.get("context", {})
    found = {name: all(old.get(k) == new.get(k) for k in keys) for name, keys in _TERMS.items()}
    found |= {
        "generation": not boundary.superseded,
        "arguments": not differs(request, boundary) and _has_same_digest(request, boundary),
        "dry-run": is_same_mode,
        "result": _result_fits(boundary, then, now),
    }
    return {name: found[name] for name in _ORDER.split()}


def findings(boundary: Boundary, found: dict[str, bool]) -> list[JsonObject]:
    return [
        {"boundary": boundary.name, "dimension": name, "compatible": each} for name, each in found.items()
    ]


def recorded_text(boundary: Boundary) -> str | None:
    """Returns its request as a value, where the journal has that whole."""
    begun = boundary.begun
    if boundary.purpose == "wait" and isinstance(begun, TimerStarted):
        return timer_text(begun.delay_ms or 0, begun.due if begun.delay_ms is None else None)
    if boundary.kind in INVOCATIONS and attempts.request_text(boundary.kind, begun.payload.arguments):
        slot = attempts.arguments(boundary)
        return slot.value if slot.state == "present" else None
    return None


def differs(request: Step, boundary: Boundary) -> bool:
    """Any other request is compared by its digest, as in every replay."""
    if (then := recorded_text(boundary)) is None:
        return False
    return then != (now := text_of(request, boundary)) and not withheld.origin(now)


def _has_same_digest(request: Step, boundary: Boundary) -> bool:
    """For a command, whose arguments are not recorded as a value."""
    if boundary.kind != "action" or "with" in members_of(request):
        return True
    then, now = (
        boundary.begun.payload.digests.get("digest"),
        recorded_requests.digests(request, Places("/", "/")),
    )
    return not (then and now) or then == now["digest"]


def _terms(request: Step) -> JsonObject:
    if isinstance(request, Action):
        return request.terms or {}
    return {} if isinstance(request, Timer) else members_of(request).get("terms", {})


def _result_fits(boundary: Boundary, then: Mapping[str, Json], now: JsonObject) -> bool:
    old, new = (each.get("gives", each.get("result")) for each in (then, now))
    held = attempts.result(boundary)
    if old == new or new is None or not held or held[0].value is None:
        return True
    try:
        types.conform(workfile_json.decode(held[0].value), types.from_json(new), "the result", closed=False)
    except (types.Misfit, ValueError):
        return False
    return True
