"""`expect`, `entries` and `payloads`."""

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import Mismatch, require, require_same


def check(operation: Record, result: Value) -> None:
    if "expect" in operation:
        _require_match(result, operation["expect"], "the result")
    entries = iter(result["entries"] if "entries" in operation else ())
    for pattern in operation.get("entries", ()):
        require(
            any(_matches(each, pattern) for each in entries), f"no further entry matches {encode(pattern)}"
        )
    for asserted in operation.get("payloads", ()):
        slot, what = _at(result, asserted["path"]), f"the payload {encode(asserted['path'])}"
        require(slot["state"] in asserted["states"], f"{what} is {slot['state']}")
        if slot["state"] == "present" and "value" in asserted:
            require_same(slot["value"], asserted["value"], what)


def _require_match(actual: Value, pattern: Value, what: str) -> None:
    """A document has no null, so in a pattern that stands for an absent member."""
    if isinstance(pattern, dict) and pattern and isinstance(actual, dict):
        for key, each in pattern.items():
            _require_match(actual.get(key), each, f"{what}[{key}]")
    elif isinstance(pattern, list) and isinstance(actual, list):
        require_same(len(actual), len(pattern), f"the length of {what}")
        for position, each in enumerate(pattern):
            _require_match(actual[position], each, f"{what}[{position}]")
    else:
        require_same(actual, pattern, what)


def _matches(entry: Record, pattern: Record) -> bool:
    try:
        _require_match(entry, pattern, "an entry")
    except Mismatch:
        return False
    return True


def _at(document: Value, path: list[Value]) -> Value:
    for key in path:
        keys = range(len(document)) if isinstance(document, list) else document
        require(key in keys, f"there is no payload at {encode(path)}")
        document = document[key]
    return document
