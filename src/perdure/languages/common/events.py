"""Matches events against a wait's subscriptions. The wait's request lists them, so a
sender needs only the journal.
"""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.languages.common import types
from perdure.languages.common.equality import equal


def taker(subscriptions: list[JsonObject], event: str, payload: Value) -> tuple[str | None, str | None]:
    """Returns the name of the first subscription that takes the event, or else why one
    for that event does not.
    """
    why = None
    for wanted in (subscription for subscription in subscriptions if subscription["event"] == event):
        try:
            types.conform(payload, types.from_json(wanted["type"]), "the event", closed=False)
        except types.Misfit as misfit:
            why = f"refuses it: {misfit}"
            continue
        if matches(workfile_json.decode(wanted["match"]), payload):
            return wanted["name"], None
        why = f"wants one that matches {wanted['match']}"
    return None, why


def delivery(name: str, payload: Value) -> str:
    """Returns the answer that delivers an event to a wait."""
    return workfile_json.encode({"name": name, "payload": payload})


def example(subscription: JsonObject) -> str:
    """Returns a payload that the subscription would take."""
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
