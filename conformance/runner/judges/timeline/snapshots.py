"""The state that a timeline's events add up to."""

from conformance.runner.canonical import Record, Value
from conformance.runner.comparing import closed, require, require_members
from conformance.runner.judges.timeline.shapes import AREAS


def empty(version: int) -> Record:
    return {area: {} for area in AREAS[version]}


def apply(snapshot: Record, event: Record) -> None:
    if event["kind"] == "state":
        snapshot[event["area"]][event["path"]] = event["value"]
    elif event["kind"] == "remove":
        entries, path = snapshot[event["area"]], event["path"]
        require(path in entries, f"{event['area']}[{path}] is removed, but is not there")
        del entries[path]


def require_equal(reported: Value, snapshot: Record, what: str) -> None:
    closed(reported, what, snapshot)
    for area, entries in snapshot.items():
        require_members(reported[area], entries, f"{what}.{area}")
        for path in reported[area]:
            require(path in entries, f"{what}.{area} has {path}, which no event assigned")
