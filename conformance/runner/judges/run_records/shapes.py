"""The members that each document has.

A shape is a type, a pattern, a tuple of choices, a list of one shape, or a map of shapes. In a map, a key
that ends in ? is optional, and * stands for any key.
"""

import re
from collections.abc import Iterator

from conformance.runner.canonical import Record, Value, is_canonical
from conformance.runner.comparing import closed, require

SUCCESSES = "completed", "stopped"
ENDED = *SUCCESSES, "failed", "cancelled"
CLASSES = "inputs", "arguments", "results", "events", "outputs"
STATES = "present", "cut", "withheld", "not-recorded", "removed"

_NAME = re.compile(r".+")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
_POINTERS = [re.compile(r"(/([^~/]|~[01])*)*")]
_ENDINGS = "succeeded", "failed", "skipped", "suppressed", "cancelled"
_DISPATCHES = "not-dispatched", "ambiguous", "failed", "succeeded", "pending"

SLOT: Record = {"state": STATES, "value?": str}
SUMMARY = {
    "runId": _NAME,
    "workflow": _NAME,
    "name?": _NAME,
    "outcome": ("active", "held", "suspended", *ENDED),
    "code?": _NAME,
    "dryRun": bool,
    "startedAt": _TIME,
    "endedAt?": _TIME,
    "parent?": {"runId": _NAME, "step": _NAME},
}
_ATTEMPT = {
    "boundary": _NAME,
    "generation": int,
    "attempt": int,
    "action": _NAME,
    "dispatch": _DISPATCHES,
    "code?": _NAME,
    "superseded?": bool,
    "key?": _NAME,
    "startedAt": _TIME,
    "endedAt?": _TIME,
    "durationMs?": int,
    "resolvedBy?": {"actor": str, "at": _TIME, "reason?": str},
    "arguments": SLOT,
    "result?": SLOT,
}
STEP = {
    "path": _NAME,
    "outcome": ("active", "held", "superseded", *_ENDINGS),
    "state?": _NAME,
    "item?": str,
    "startedAt?": _TIME,
    "endedAt?": _TIME,
    "durationMs?": int,
    "code?": _NAME,
    "branch?": str,
    "binding?": SLOT,
    "suppressed?": _POINTERS,
    "endings?": [{"generation": int, "outcome": _ENDINGS, "at": _TIME, "code?": _NAME}],
    "attempts?": [_ATTEMPT],
}
ENTRY = {
    "kind": ("attempt", "result", "ending", "hold", "resolution", "recovery", "call", "return"),
    "step": _NAME,
    "event": _NAME,
    "at": _TIME,
    "generation?": int,
    "attempt?": int,
    "outcome?": (*_ENDINGS, *_DISPATCHES, "done", "fail", "again"),
    "code?": _NAME,
}
RUN = {
    "summary": SUMMARY,
    "pins?": {"*": re.compile(r"sha256:[0-9a-f]{64}")},
    "generation": int,
    "children": {"*": SUMMARY},
    "inputs": SLOT,
    "outputs?": SLOT,
    "suppressed?": _POINTERS,
    "stop?": {"step": _NAME, "reason?": SLOT},
    "message?": SLOT,
    "removed?": [CLASSES],
    "steps": {"*": STEP},
    "entries": [ENTRY],
}
EFFECTS = [{"kind": _NAME, "step?": _NAME}]
RESULTS: Record = {
    **dict.fromkeys(("start", "advance"), {"*": SUMMARY}),  # noqa: RUF024
    **dict.fromkeys(("reduce", "get-run"), RUN),
    **dict.fromkeys(("evict", "forget"), type(None)),
    "list": [SUMMARY],
    "get-step": STEP,
}


def checked(value: Value, shape: Value, what: str) -> Value:
    """The value without its extensions."""
    if isinstance(shape, list):
        require(isinstance(value, list), f"{what} is not a list")
        return [checked(each, shape[0], f"{what}[{n}]") for n, each in enumerate(value)]
    if isinstance(shape, dict):
        return _checked_map(value, shape, what)
    if isinstance(shape, re.Pattern):
        fits = isinstance(value, str) and bool(shape.fullmatch(value))
    else:
        fits = value in shape if isinstance(shape, tuple) else type(value) is shape
    require(fits, f"{what} cannot be {value!r}")
    return value


def _checked_map(value: Value, shape: Record, what: str) -> Record:
    require(isinstance(value, dict), f"{what} is not a map")
    if "*" not in shape:
        required = [key for key in shape if not key.endswith("?")]
        known = closed(value, what, required, [key.removesuffix("?") for key in shape])
        value = {key: each for key, each in known.items() if not key.startswith("x-")}
    members = {key: checked(each, member_of(shape, key), f"{what}[{key}]") for key, each in value.items()}
    if shape is SLOT:
        state = members["state"]
        require(
            ("value" in members) == (state in ("present", "cut")), f"{what} is {state}, against its value"
        )
        require(
            state != "present" or is_canonical(members["value"]), f"{what} has a value that is not canonical"
        )
    return members


def member_of(shape: Value, key: Value) -> Value:
    """The shape of a member or an item, or None if there can be none."""
    if isinstance(shape, list):
        return shape[0] if type(key) is int and key >= 0 else None
    if isinstance(shape, dict) and isinstance(key, str):
        return shape.get("*") or shape.get(key) or shape.get(f"{key}?")
    return None


def payloads(document: Value, shape: Value) -> Iterator[tuple[str, Record]]:
    """Each slot, after its class."""
    if isinstance(document, list | dict):
        for key, each in document.items() if isinstance(document, dict) else enumerate(document):
            if (inner := member_of(shape, key)) is not SLOT:
                yield from payloads(each, inner)
            else:
                yield _class_of(str(key), document), each


def _class_of(key: str, holder: Value) -> str:
    if "parent" in holder.get("summary", ()):
        return "arguments" if key == "inputs" else "results"
    if key == "result" and holder["action"] == "wait":
        return "events"
    return key if key in CLASSES else "results"
