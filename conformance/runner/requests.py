"""What an implementation is told of a case: all but what is expected of it."""

import copy

from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case

_EXPECTED = {
    "validation": ["expect", "expect_results", "expect_warnings"],
    "digest": ["canonical", "digest"],
    "expression": ["result", "fault"],
    "cron": ["next", "invalid"],
    "trace": [
        *("expect", "timeline.windows", "timeline.operations.expect"),
        *("history.expect", "history.operations.expect", "history.reductions.refusal"),
    ],
    "run-records": [f"operations.{key}" for key in ("expect", "members", "refusal", "entries", "payloads")],
}


def protocol_of(case: Case) -> str | None:
    """The one that the case negotiates."""
    if case.kind == "run-records":
        return "workfile.run-records/1"
    if "history" in case.data:
        return "workfile.history/1"
    return f"workfile.timeline/{case.data['timeline']['version']}" if "timeline" in case.data else None


def request_for(case: Case) -> Record:
    given = {key: copy.deepcopy(each) for key, each in case.data.items() if not key.startswith("x-")}
    for way in ("why", "requirements", *_EXPECTED[case.kind]):
        _remove(given, way.split("."))
    request: Record = {"id": case.name, "kind": case.kind, "suite": str(case.suite), "path": case.path}
    request |= {"requirements": case.requirements, "case": given}
    return request | ({"observation_protocol": protocol} if (protocol := protocol_of(case)) else {})


def _remove(holder: Value, way: list[str]) -> None:
    if isinstance(holder, list):
        for each in holder:
            _remove(each, way)
    elif isinstance(holder, dict) and len(way) > 1:
        _remove(holder.get(way[0]), way[1:])
    elif isinstance(holder, dict):
        holder.pop(way[0], None)
