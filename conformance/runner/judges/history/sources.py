"""The captured history: it must be whole in itself, and be that of the run which the response describes."""

from conformance.runner.canonical import Record, Value, decode, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_members, require_same
from conformance.runner.judges.history import pins, shapes
from conformance.runner.judges.timeline.shapes import (
    SUCCESSES,
    check_entry,
    check_work,
    is_count,
    is_name,
    listed,
    without,
)

_DISPATCHES = "not-dispatched", "ambiguous", "failed", "succeeded"
_MEMBERS = {
    "timers": ("identity", "active", "deadline", "delay_ms"),
    "subscriptions": ("identity", "active", "accepted"),
    "children": ("identity", "active", "run"),
    "contexts": (
        *("kind", "operation", "artifact", "connection", "dry_run"),
        *("timeout_ms", "attempt_timeout_ms", "attempts", "runs_on"),
    ),
}


def judge(case: Case, response: Record) -> None:
    members = "boundary", "run_id", "metadata", "pins", "facts", "payloads"
    source, at = closed(response["history"]["source"], "the source", members), case.data["history"]["at"]
    require_same(source["boundary"], at, "the source's boundary")
    require(is_name(source["run_id"]), "the source has no run_id")
    shapes.check_text(source["metadata"], "the source's metadata")
    about = {"id": source["run_id"], "dry_run": case.data.get("dry_run", False)}
    require_members(decode(source["metadata"]), about, "the source's metadata")
    check_state(source, about["dry_run"])
    pins.judge(case, source["pins"], source["facts"]["contexts"])
    for key, entry in source["payloads"].items():
        require("removed" not in entry, f"the source has lost {key} before any reduction")
    if at == "terminal":
        _judge_ending(source, response)
    if "timeline" in case.data:
        observed = response["timeline"]["observations"]
        _judge_snapshot(
            source, next((each for each in observed if each["id"] == at), observed[-1])["snapshot"]
        )


def check_state(state: Record, is_dry: bool) -> None:
    facts, payloads = (
        closed(state["facts"], "facts", shapes.FACTS),
        shapes.mapping(state["payloads"], "payloads"),
    )
    _check_facts(facts)
    for key, entry in payloads.items():
        shapes.check_payload(key, entry)
        if (primary := entry.get("occurrence")) is not None:
            is_primary = primary in payloads and "occurrence" not in payloads[primary]
            require(is_primary, f"the alias {key} names no primary payload")
            require_same(without(entry, "occurrence"), payloads[primary], f"the alias {key}")
    for key, is_due in _due(facts).items():
        require((key in payloads) == is_due, f"payloads {'lacks' if is_due else 'cannot have'} {key}")
    for boundary, context in facts["contexts"].items():
        require_same(context["dry_run"], is_dry, f"the dry-run mode of {boundary}")


def _check_facts(facts: Record) -> None:
    for name in shapes.FACTS:
        (listed if name == "superseded" else shapes.mapping)(facts[name], f"the fact {name}")
    for area in ("runs", "steps", "generations", "suppression"):
        for value in facts[area].values():
            check_entry(area, value)
    require("root" in facts["runs"] and "root" in facts["generations"], "the facts lack the root run")
    for path, outcome in facts["runs"].items():
        require((path in facts["stops"]) == (outcome == "stopped"), f"stops disagrees with the run {path}")
    for boundary, dispatch in facts["dispatch"].items():
        shapes.check_boundary(boundary, shapes.INVOCATION, "an invocation")
        require(dispatch in _DISPATCHES, f"{boundary} has no known dispatch")
        require(dispatch != "failed" or facts["codes"].get(boundary), f"{boundary} failed without a code")
    require_same(sorted(facts["contexts"]), sorted(facts["dispatch"]), "the boundaries of contexts")
    require(set(facts["superseded"]) <= set(facts["dispatch"]), "something superseded was never invoked")
    for name, members in _MEMBERS.items():
        for key, entry in facts[name].items():
            _check_member(shapes.mapping(entry, f"{name}[{key}]"), members, f"{name}[{key}]")


def _check_member(entry: Record, members: tuple[str, ...], what: str) -> None:
    for member in members:
        require(member in entry, f"{what} lacks {member}")
    if "identity" in members:
        check_work(entry["identity"], 2)
        require(isinstance(entry["active"], bool), f"{what} does not say whether it is active")
    if "deadline" in members:
        require(is_count(entry["deadline"]) and is_count(entry["delay_ms"]), f"{what} has no times")


def _due(facts: Record) -> dict[str, bool]:
    """Whether the facts call for a payload, or rule it out."""
    due = {"input:root": True, "output:root": facts["runs"]["root"] in SUCCESSES}
    due |= {f"binding:{path}": False for path, outcome in facts["steps"].items() if outcome != "succeeded"}
    due |= {f"event:{each}": True for entry in facts["subscriptions"].values() for each in entry["accepted"]}
    for boundary, dispatch in facts["dispatch"].items():
        if facts["contexts"][boundary]["kind"] == "action":
            due[f"arguments:{boundary}"] = True
            due |= {f"result:{boundary}": True} if dispatch == "succeeded" else {}
    return due


def _judge_ending(source: Record, response: Record) -> None:
    facts = source["facts"]
    outcome = "active" if response["outcome"] == "waiting" else response["outcome"]
    require_same(facts["runs"]["root"], outcome, "the source's outcome")
    # The ordinary response has each step's last ending, superseded or not, and no step that is active.
    redone = tuple(root + mark for root in facts["recovery"].get("redo", ()) for mark in ".[")
    is_open = outcome in ("active", "held")
    ended = {path: each for path, each in facts["steps"].items() if each != "active" or not is_open}
    due = {p: each for p, each in response["steps"].items() if p in ended or not f"{p}.".startswith(redone)}
    require_same(ended, due, "the source's steps")
    failed = {path: code for path, code in response["codes"].items() if facts["steps"].get(path) == "failed"}
    require_members(facts["codes"], failed, "the source's codes")
    if "outputs" in response:
        _judge_value(source, "output:root", response["outputs"])


def _judge_snapshot(source: Record, snapshot: Record) -> None:
    facts = source["facts"]
    for area in ("runs", "decisions", "generations", "suppression"):
        require_same(facts[area], snapshot[area], f"the source's {area}")
    steps = {
        path: each for path, each in snapshot["steps"].items() if each != "active" or path in facts["steps"]
    }
    require_same(facts["steps"], steps, "the source's steps")
    for path, value in snapshot["bindings"].items():
        _judge_value(source, f"binding:{path}", value)
    for boundary, attempt in snapshot["attempts"].items():
        require_members(
            facts["dispatch"], {boundary: shapes.DISPATCH_OF[attempt["outcome"]]}, "the source's dispatch"
        )
        if "result" in attempt:
            _judge_value(source, f"result:{boundary}", attempt["result"])


def _judge_value(source: Record, key: str, value: Value) -> None:
    require(key in source["payloads"], f"the source lacks {key}")
    if "withheld" not in (entry := source["payloads"][key]):
        require_same(entry["value"], encode(value), f"the source's {key}")
