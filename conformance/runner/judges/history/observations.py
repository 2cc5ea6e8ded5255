"""What holds of an operation's observation, whatever its case asserts."""

from conformance.runner.canonical import Record, decode
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_same
from conformance.runner.judges.history import continuations, outcomes, pins, shapes, sources
from conformance.runner.judges.history.views import require_copy
from conformance.runner.judges.timeline.shapes import is_name

_ALWAYS = (
    *("id", "operation", "status", "input", "source_after", "run_id", "pins"),
    *("evaluations", "effects", "decisions"),
)


def judge(case: Case, operation: Record, told: Record, source: Record, given: Record) -> None:
    """`given` is the view of the source that the operation was to have."""
    _judge_status(operation["expect"], told)
    has_state = told["status"] not in shapes.STATELESS
    is_successor = has_state and "definition" in operation
    echoed = [key for key in shapes.ECHOED if key in operation]
    required = *_ALWAYS, *echoed, *["state"] * has_state, *["lineage"] * is_successor
    closed(told, "the observation", required, ("diagnostic", "compatibility"))
    for key in ("operation", *echoed):
        require_same(told[key], operation[key], f"the acknowledged {key}")
    shapes.check_outcome(told, operation["operation"])
    require_copy(told["input"], given, "its input")
    require_copy(told["source_after"], source, "the source afterwards")
    _judge_evaluations(told)
    if has_state:
        _judge_state(operation, told)
    if is_successor:
        require(
            is_name(told["run_id"]) and told["run_id"] != source["run_id"], "a successor needs its own ID"
        )
        require_same(told["lineage"], {"parent": source["run_id"], "boundary": source["boundary"]}, "lineage")
        pins.judge(case, told["pins"], told["state"]["facts"]["contexts"], operation)
    else:
        require_same(told["run_id"], source["run_id"], "run_id")
        require_copy(told["pins"], source["pins"], "pins")


def _judge_status(expect: Record, told: Record) -> None:
    """First, since a wrong status explains whatever else is wrong."""
    admitted = sorted({each["status"] for each in expect.get("any_of", [expect])})
    why = f" ({told['diagnostic']})" if "diagnostic" in told else ""
    require(
        told["status"] in admitted, f"status: expected {' or '.join(admitted)}, got {told['status']}{why}"
    )


def _judge_evaluations(told: Record) -> None:
    for key in ("evaluations", "effects"):
        counts = [*(each["after"] for each in told[key]), len(told["decisions"])]
        require(counts == sorted(counts), f"the {key} do not follow the order of the decisions")
    if told["status"] not in ("reconstructed", "refused"):
        first = [each["boundary"] for each in told["evaluations"][:1]]
        require(first == ["root.inputs"], "the evaluations do not begin at root.inputs")


def _judge_state(operation: Record, told: Record) -> None:
    state, given = closed(told["state"], "the state", ("facts", "payloads")), told["input"]
    if operation["operation"] == "continue":
        mode: Record = decode(given["metadata"]) | operation.get("context", {})
        sources.check_state(state, mode["dry_run"])
        continuations.judge(operation, told)
        outcomes.judge(operation, told)
        return
    require_copy(state, {key: given[key] for key in ("facts", "payloads")}, "the state")
    if told["status"] == "matched":
        _judge_match(told)
    for key, entry in state["payloads"].items():
        is_spare = told["status"] == "reconstructed" and entry["class"] == "arguments"
        require("removed" not in entry or is_spare, f"it is {told['status']}, though {key} was removed")


def _judge_match(told: Record) -> None:
    """Each request that stands was evaluated, and to what is recorded."""
    facts, payloads = told["input"]["facts"], told["input"]["payloads"]
    values = {each["boundary"]: each["value"] for each in told["evaluations"]}
    for boundary in continuations.standing(facts):
        require(boundary in values, f"it matched without evaluating {boundary}")
        if recorded := payloads.get(f"arguments:{boundary}", {}).get("value"):
            require_same(values[boundary], recorded, f"it matched, but the evaluation of {boundary}")
    require(facts["runs"]["root"] != "stopped" or "root.outputs" not in values, "a stop evaluates no outputs")
