"""What holds of any continuation: nothing recorded is lost or done again, and nothing is done too early."""

from conformance.runner.canonical import Record
from conformance.runner.comparing import require, require_members, require_same
from conformance.runner.judges.history.shapes import INVOKING, TIMER
from conformance.runner.judges.timeline.shapes import without


def judge(operation: Record, told: Record) -> None:
    decisions = told["decisions"]
    reused = [each["boundary"] for each in decisions if each["kind"] == "reuse"]
    discarded = [boundary for each in decisions for boundary in each.get("discarded", ())]
    require("definition" in operation or not discarded, "only a successor invalidates anything")
    _judge_partition(told["input"]["facts"], reused, discarded)
    _judge_live(operation, told)
    _judge_holds(operation, told)
    for boundary in reused:
        _judge_reused(boundary, told, discarded)
    issued = [each["boundary"] for each in told["effects"] if each["kind"] in INVOKING]
    require(len(set(issued)) == len(issued), "an invocation is issued twice")
    for boundary in told["state"]["facts"]["dispatch"]:
        require(
            boundary not in discarded or boundary in issued, f"{boundary} was discarded, and is still there"
        )
    for boundary in standing(told["state"]["facts"]):
        require(boundary in reused or boundary in issued, f"{boundary} is in the state, and was never issued")


def standing(facts: Record) -> list[str]:
    """The invocations that were dispatched, and that no recovery has taken back."""
    dispatched = (boundary for boundary, how in facts["dispatch"].items() if how != "not-dispatched")
    return [boundary for boundary in dispatched if boundary not in facts["superseded"]]


def _judge_partition(facts: Record, reused: list[str], discarded: list[str]) -> None:
    decided = [*reused, *discarded]
    recorded = [*standing(facts), *filter(TIMER.fullmatch, facts["timers"])]
    subscribed = tuple(f"{each['identity']['path']}@" for each in facts["subscriptions"].values())
    for boundary in decided:
        require(
            boundary not in facts["superseded"], f"{boundary} is superseded, and is decided on all the same"
        )
        require(boundary in recorded or boundary.startswith(subscribed), f"{boundary} was never recorded")
        require(decided.count(boundary) == 1, f"{boundary} is decided on twice")
    for boundary in recorded:
        require(boundary in decided, f"{boundary} is neither reused nor discarded")


def _judge_live(operation: Record, told: Record) -> None:
    decisions, effects = told["decisions"], told["effects"]
    kinds = [each["kind"] for each in decisions]
    resolved = [without(each, "kind") for each in decisions if each["kind"] == "resolve"]
    require_same(resolved, operation.get("resolve", []), "the resolutions")
    if not (effects or resolved):
        require("live" not in kinds, "it goes live with nothing to do")
        return
    require(kinds.count("live") == 1, "there is live work, and not exactly one live decision")
    live = kinds.index("live")
    is_ordered = "resolve" not in kinds[:live] and set(kinds[live + 1 :]) <= {"resolve"}
    require(is_ordered, "reuse and invalidation come before the live decision, and resolutions after it")
    for each in effects:
        require(each["after"] > live, f"{each['boundary']} comes before the live decision")
    first = effects[0] if effects and effects[0]["after"] == live + 1 else resolved[0]
    require_same(decisions[live]["boundary"], first["boundary"], "the live boundary")


def _judge_holds(operation: Record, told: Record) -> None:
    facts, effects = told["state"]["facts"], told["effects"]
    is_held = facts["runs"]["root"] == "held"
    require(
        is_held == (told["status"] == "held"), f"it is {told['status']}, and its run {facts['runs']['root']}"
    )
    if is_held and effects:
        last = effects[-1]
        is_cause = last["kind"] == "reconciliation" or facts["dispatch"].get(last["boundary"]) != "succeeded"
        require(is_cause, f"{last['boundary']} is done while the run is held")
    if told["input"]["facts"]["runs"]["root"] == "held" and "definition" not in operation:
        for each in effects:
            is_freed = any(made["kind"] == "resolve" for made in told["decisions"][: each["after"]])
            require(is_freed, f"{each['boundary']} is done while the run is held")


def _judge_reused(boundary: str, told: Record, discarded: list[str]) -> None:
    before, after = told["input"]["facts"], told["state"]["facts"]
    if boundary in before["timers"]:
        kept = without(before["timers"][boundary], "active")
        require_members(after["timers"].get(boundary), kept, f"the reused timer {boundary}")
    if boundary not in before["dispatch"]:
        _judge_event(boundary, told)
        return
    is_issued = any(each["boundary"] == boundary for each in told["effects"])
    require(not is_issued, f"{boundary} is reused, and issued again")
    made = told["decisions"].index({"kind": "reuse", "boundary": boundary})
    is_evaluated = any(each["boundary"] == boundary and each["after"] <= made for each in told["evaluations"])
    require(is_evaluated, f"{boundary} is reused before its request is evaluated")
    dispatch, context = before["dispatch"][boundary], before["contexts"][boundary]
    require_members(after["contexts"], {boundary: context}, "the state's contexts")
    inside = tuple(boundary.partition("@")[0] + mark for mark in ".[")
    if context["kind"] != "action" and any(each.startswith(inside) for each in discarded):
        return  # It goes on from what is invalidated inside it, and may end otherwise.
    if dispatch != "ambiguous" or context["kind"] == "action":
        require_members(after["dispatch"], {boundary: dispatch}, "the state's dispatch")
        require_same(after["codes"].get(boundary), before["codes"].get(boundary), f"the code of {boundary}")
    payloads = told["input"]["payloads"]
    keys = (f"{kind}:{boundary}" for kind in ("arguments", "result", "details"))
    kept = {key: payloads[key] for key in keys if key in payloads}
    require_members(told["state"]["payloads"], kept, "the state's payloads")
    if dispatch == "ambiguous" and "key" in context:
        _judge_key(boundary, context["key"], after["contexts"])


def _judge_event(boundary: str, told: Record) -> None:
    given = told["input"]
    for entry in given["facts"]["subscriptions"].values():
        for number, delivery in enumerate(entry["accepted"], 1):
            if boundary == "{path}@{generation}#".format(**entry["identity"]) + str(number):
                kept = {f"event:{delivery}": given["payloads"][f"event:{delivery}"]}
                require_members(told["state"]["payloads"], kept, "the state's payloads")


def _judge_key(boundary: str, key: str | None, contexts: Record) -> None:
    step, _, attempt = boundary.partition("#")
    if (again := f"{step}#{int(attempt) + 1}") in contexts:
        require_same(contexts[again].get("key"), key, f"the idempotency key of {again}")
