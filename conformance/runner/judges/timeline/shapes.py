"""The forms of identities, events and entries, which cases and transcripts share."""

import re

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import closed, require

DURABLE = "durable-execution"
AMBIGUOUS = "flow.action_ambiguous"
SUCCESSES = "completed", "stopped"
ENDINGS = *SUCCESSES, "failed", "cancelled"

_AREAS = "runs", "steps", "bindings", "attempts", "decisions"
AREAS = {1: _AREAS, 2: (*_AREAS, "generations", "suppression")}

_CONTROLS = "await", "deliver", "expire", "cancel", "settle"
CONTROLS = {
    1: _CONTROLS,
    2: (*_CONTROLS, "resolve", "recover", "storage", "await_fence", "release_fence", "interrupt", "restore"),
}
COMMITTING = "deliver", "expire", "cancel", "resolve", "recover"
"""The controls that are pending while storage is unavailable."""
STATUSES = {
    "await": ("reached",),
    "deliver": ("applied", "late"),
    "expire": ("applied", "late"),
    "cancel": ("applied",),
    "settle": ("settled",),
    "resolve": ("applied", "refused"),
    "recover": ("applied", "refused"),
    "storage": ("applied",),
    "await_fence": ("reached",),
    "release_fence": ("applied",),
    "interrupt": ("interrupted",),
    "restore": ("restored", "refused"),
}
REASONS = {"resolve": ("unauthorized", "not-held", "invalid-result"), "recover": ("unauthorized", "not-held")}

_EVENTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("start", "release"), ("work",)),
    **dict.fromkeys(("step-start", "cancel-requested", "cancel-effective", "output-start"), ("path",)),
    **dict.fromkeys(("outputs", "history"), ("path", "value")),
    "state": ("area", "path", "value"),
}
_LATER_EVENTS = {
    "remove": ("area", "path"),
    "recovery": ("phase", "scope", "from", "to", "redo"),
    "resolution": ("to", "actor", "outcome"),
    "recovery-authorization": ("scope", "actor", "authorized"),
    "prepared": ("work",),
}
_PHASES = "decision", "supersede", "begin"

_WORK = {
    "action": ("attempt",),
    "child": (),
    "timer": ("purpose", "occurrence"),
    "subscription": ("occurrence",),
}
_PURPOSES = "attempt-timeout", "construct-timeout", "retry", "wait", "subscription-timeout"
_PATH = re.compile(r"\w+(\[\d+\]|\.\(\w+\)|\.[^.\[\]()@~#]+)*")
_STATES = {
    "runs": ("active", "held", *ENDINGS),
    "steps": ("active", "succeeded", "failed", "skipped", "suppressed", "cancelled"),
}


def listed(value: Value, what: str) -> list[Value]:
    require(isinstance(value, list), f"{what} is not a list")
    return list(value)


def is_count(value: Value, least: int = 0) -> bool:
    return type(value) is int and value >= least


def is_name(value: Value) -> bool:
    return isinstance(value, str) and bool(value)


def control_of(operation: Record) -> str:
    return next(key for key in operation if key in STATUSES)


def check_work(work: Value, version: int) -> None:
    require(isinstance(work, dict) and work.get("kind") in _WORK, f"{encode(work)} is of no kind of work")
    fields = [*_WORK[work["kind"]], *["attempt"] * (work.get("purpose") == "attempt-timeout")]
    closed(work, f"the work {encode(work)}", ["kind", "path", *fields, *["generation"] * (version > 1)])
    _check_work_fields(work, version)


def _check_work_fields(work: Record, version: int) -> None:
    for key, value in work.items():
        fits = {
            "kind": value in list(_WORK),
            "path": isinstance(value, str) and _PATH.fullmatch(value),
            "purpose": value in _PURPOSES or (value == "recovery" and version > 1),
            "attempt": is_count(value, 1),
            "occurrence": is_count(value, 1),
            "generation": is_count(value) and version > 1,
        }
        require(fits.get(key), f"the work {encode(work)} cannot have this {key}")


def check_event(event: Value, version: int, *, is_matcher: bool = False) -> None:
    kinds = _EVENTS | _LATER_EVENTS if version > 1 else _EVENTS
    require(isinstance(event, dict) and event.get("kind") in kinds, f"{encode(event)} is of no kind of event")
    fields = kinds[kind := event["kind"]]
    optional = [*fields, *("result", "code", "details") * (kind == "resolution")]
    closed(event, f"a {kind} event", ("kind",) if is_matcher else ("kind", *fields), optional)
    require(event.get("area", "runs") in AREAS[version], f"{encode(event)} is of no area")
    require(event.get("phase", "begin") in _PHASES, f"{encode(event)} is of no phase")
    require(is_name(event.get("path", "root")), f"{encode(event)} has no path")
    if "work" in event:
        require(isinstance(event["work"], dict), f"{encode(event)} has no work")
        (_check_work_fields if is_matcher else check_work)(event["work"], version)
    if kind == "state" and "area" in event and "value" in event:
        check_entry(event["area"], event["value"])


def check_entry(area: str, value: Value) -> None:
    what = f"{encode(value)} is no entry of {area}"
    if area in _STATES:
        require(value in _STATES[area], what)
    elif area == "generations":
        require(is_count(value), what)
    elif area == "attempts":
        check_answer(value, "an attempt")
    elif area == "suppression":
        require(isinstance(value, list) and value and value == sorted(set(value)), what)
        require(all(re.fullmatch(r"(/([^~/]|~[01])*)*", each) for each in value), what)
        require(not any(inner.startswith(f"{outer}/") for inner in value for outer in value), what)


def check_answer(answer: Value, what: str) -> None:
    """An action's, as it is delivered and as it is selected."""
    outcome = closed(answer, what, ("outcome",), ("result", "code", "details"))["outcome"]
    require(outcome in ("success", "failure", "unknown"), f"{what} has no known outcome")
    if outcome == "success":
        closed(answer, what, ("outcome", "result"))
    else:
        require(
            is_name(closed(answer, what, ("outcome", "code"), ("details",))["code"]), f"{what} lacks code"
        )
        require(outcome == "failure" or answer["code"] == AMBIGUOUS, f"{what} that is unknown is {AMBIGUOUS}")


def without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}
