"""What a case expects of one operation, or of a window over several."""

from conformance.runner.canonical import Record, encode, same
from conformance.runner.comparing import Mismatch, require, require_members, require_same, require_subset

_CHANGES = "state", "remove", "output-start", "outputs"


def check(expect: Record, observation: Record) -> None:
    for key in ("status", "reason", "diagnostic"):
        if key in expect:
            require_same(observation.get(key), expect[key], f"the {key}")
    for area, entries in expect.get("snapshot", {}).items():
        require_members(observation["snapshot"][area], entries, area)
    for area, keys in expect.get("absent", {}).items():
        for key in keys:
            require(key not in observation["snapshot"][area], f"{area} has {key}, which must be absent")
    if expect.get("unchanged"):
        for event in observation["events"]:
            require(event["kind"] not in _CHANGES, f"nothing may change, but there is {encode(event)}")
    _check_counts(expect.get("counts", []), observation["events"])
    if "retained" in expect:
        require_subset(observation["retained"], expect["retained"], "retained")


def check_window(window: Record, observations: list[Record]) -> None:
    ids = [each["id"] for each in observations]
    chosen = observations[ids.index(window["from"]) : ids.index(window["through"]) + 1]
    events = [event for each in chosen for event in each["events"]]
    try:
        if "after" in window:
            events = events[_first(window["after"], events, "the marker `after`") + 1 :]
        if "before" in window:
            events = events[: _first(window["before"], events, "the marker `before`")]
        _check_counts(window.get("counts", []), events)
        for matcher in window.get("ordered", ()):
            events = events[_first(matcher, events, "the next in order") + 1 :]
    except Mismatch as mismatch:
        raise Mismatch(f"the window from {window['from']} through {window['through']}: {mismatch}") from None


def _check_counts(counts: list[Record], events: list[Record]) -> None:
    for count in counts:
        found = sum(_matches(count["match"], each) for each in events)
        holds = found == count["exactly"] if "exactly" in count else found >= count["at_least"]
        wanted = count["exactly"] if "exactly" in count else f"at least {count['at_least']}"
        require(holds, f"expected {wanted} of {encode(count['match'])}, got {found}")


def _first(matcher: Record, events: list[Record], what: str) -> int:
    found = [index for index, each in enumerate(events) if _matches(matcher, each)]
    require(found, f"{what}, {encode(matcher)}, is not observed")
    return found[0]


def _matches(matcher: Record, event: Record) -> bool:
    return all(
        key in event and (_matches(value, event[key]) if key == "work" else same(value, event[key]))
        for key, value in matcher.items()
    )
