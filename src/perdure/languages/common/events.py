"""Which events a wait takes. Its request lists them, so that a sender needs only the journal."""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.languages.common import types
from perdure.languages.common.equality import equal


def taker(subscriptions: list[JsonObject], event: str, payload: Value) -> tuple[str | None, str | None]:
    """The name of the first subscription that takes the event, or else why one that is for it does not."""
    why = None
    for each in (subscription for subscription in subscriptions if subscription["event"] == event):
        try:
            types.conform(payload, types.from_json(each["type"]), "the event", closed=False)
        except types.Misfit as misfit:
            why = f"refuses it: {misfit}"
            continue
        if matches(workfile_json.decode(each["match"]), payload):
            return each["name"], None
        why = f"wants one that matches {each['match']}"
    return None, why


def delivery(name: str, payload: Value) -> str:
    """The answer to the wait."""
    return workfile_json.encode({"name": name, "payload": payload})


def example(subscription: JsonObject) -> str:
    """A payload that it would take."""
    shape, match = (
        types.sample(types.from_json(subscription["type"])),
        workfile_json.decode(subscription["match"]),
    )
    return workfile_json.encode((shape or {}) | match if isinstance(shape, dict | None) else shape)


def matches(wanted: Value, value: Value) -> bool:
    """A map matches one that has at least its members."""
    if isinstance(wanted, dict):
        return not wanted or (
            isinstance(value, dict)
            and all(key in value and matches(wanted[key], value[key]) for key in wanted)
        )
    return equal(wanted, value)
