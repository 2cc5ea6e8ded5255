"""The state that a continuation leaves has what it evaluated and issued, and the answers to that."""

from conformance.runner.canonical import Record
from conformance.runner.comparing import require, require_members, require_same
from conformance.runner.judges.history import continuations, shapes
from conformance.runner.judges.timeline import paths


def judge(operation: Record, told: Record) -> None:
    answers = {each["boundary"]: each for each in operation.get("actions", ())}
    issued = {each["boundary"]: each for each in told["effects"] if each["kind"] in shapes.INVOKING}
    for boundary, effect in issued.items():
        _judge_issued(effect, answers.get(boundary), told)
    _judge_keys(told, list(issued))
    _judge_steps(told["state"], list(issued))
    _judge_ends(operation, told)


def _judge_issued(effect: Record, answer: Record | None, told: Record) -> None:
    boundary, state = effect["boundary"], told["state"]
    facts = state["facts"]
    dispatch = facts["dispatch"].get(boundary)
    is_answered = dispatch in ("succeeded", "failed")
    if not is_answered and facts["steps"].get(paths.path_of(boundary)) == "cancelled":
        answer = None
    if answer:
        require_same(dispatch, shapes.DISPATCH_OF[answer["outcome"]], f"the dispatch of {boundary}")
        code = shapes.AMBIGUOUS if dispatch == "ambiguous" else answer.get("code")
        require_same(facts["codes"].get(boundary), code, f"the code of {boundary}")
    elif effect["kind"] not in ("child", "agent", "clock"):
        require(not is_answered, f"{boundary} has {dispatch}, though it was given no answer")
    if dispatch:
        _require_value(state, f"arguments:{boundary}", effect["arguments"])
    resolved = (each for each in told["decisions"] if each["kind"] == "resolve")
    given = next((each for each in resolved if each["boundary"] == boundary), answer or {})
    if "result" in given:
        _require_value(state, f"result:{boundary}", given["result"])
    elif dispatch != "succeeded":
        require(f"result:{boundary}" not in state["payloads"], f"{boundary} has a result from nowhere")


def _judge_keys(told: Record, issued: list[str]) -> None:
    """A service would take the write for the earlier one. A step that has not succeeded keeps its key."""
    before, after = told["input"]["facts"], told["state"]["facts"]["contexts"]
    for boundary in issued:
        key = after.get(boundary, {}).get("key")
        for earlier in (each for each, context in before["contexts"].items() if context.get("key") == key):
            is_own = _step(earlier) == _step(boundary) and before["dispatch"][earlier] != "succeeded"
            require(key is None or is_own, f"{boundary} is issued with the key that {earlier} has used")


def _judge_steps(state: Record, issued: list[str]) -> None:
    facts = state["facts"]
    standing = [*continuations.standing(facts), *(each for each in issued if each not in facts["superseded"])]
    last = {paths.path_of(each): each for each in sorted(standing, key=_order)}
    for path, boundary in last.items():
        if not paths.is_step(path):
            continue
        outcome, has_succeeded = facts["steps"].get(path), facts["dispatch"].get(boundary) == "succeeded"
        is_over = has_succeeded or facts["runs"]["root"] not in ("active", "held")
        require(not is_over or outcome not in (None, "active"), f"{path} was dispatched, and has no outcome")
        result = state["payloads"].get(f"result:{boundary}", {})
        is_action = facts["contexts"].get(boundary, {}).get("kind") == "action"
        if outcome == "succeeded" and is_action and "value" in result:
            _require_value(state, f"binding:{path}", result["value"])


def _judge_ends(operation: Record, told: Record) -> None:
    """A successor may give its inputs other defaults."""
    state, given = told["state"], told["input"]["payloads"]
    kept = "trigger:root", *["input:root"] * ("definition" not in operation)
    require_members(
        state["payloads"], {key: given[key] for key in kept if key in given}, "the state's payloads"
    )
    values = {each["boundary"]: each["value"] for each in told["evaluations"]}
    _require_value(state, "input:root", values["root.inputs"])
    if "root.outputs" in values and state["facts"]["runs"]["root"] == "completed":
        _require_value(state, "output:root", values["root.outputs"])


def _require_value(state: Record, key: str, text: str) -> None:
    require(key in state["payloads"], f"the state lacks {key}")
    if "withheld" not in (entry := state["payloads"][key]):
        require_same(entry.get("value"), text, f"the state's {key}")


def _step(boundary: str) -> str:
    return boundary.partition("#")[0]


def _order(boundary: str) -> list[int]:
    return [int(each) for each in boundary.partition("@")[2].split("#") if each.isdigit()]
