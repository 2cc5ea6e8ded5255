"""A trace: how a run ends, and what its steps did. protocols/traces.md has the format."""

import re

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_same, require_subset
from conformance.runner.judges import dispatches

_SUCCESSES = "completed", "stopped"
_OUTCOMES = *_SUCCESSES, "failed", "cancelled", "held", "waiting"
_STEP_OUTCOMES = "succeeded", "failed", "skipped", "suppressed", "cancelled"

_SCRIPT = "actions", "agents", "events", "deadlines", "cancel_after"
_OPTIONAL: Record = {
    **dict.fromkeys(("actions", "agents", "events", "deadlines", "manifests", "overlays", "reduce"), list),
    **dict.fromkeys(("inputs", "files", "connections", "trigger", "timeline", "history"), dict),
    "capability": str,
    "validator_claims": dict,
    "dry_run": bool,
    "cancel_after": (str, dict),
}
_MISHAP = "code", "message", "details", "retry_after_ms"
_ENTRIES: dict[str, dict[str, tuple[tuple[str, ...], tuple[str, ...]]]] = {
    "actions": {
        "success": ((), ("result",)),
        "failure": (("code",), _MISHAP),
        "unknown": ((), _MISHAP),
    },
    "events": {"received": (("event",), ()), "timeout": ((), ())},
}
"""By section and outcome, the required and the optional keys of an entry."""
_EXPECTED_MAPS = "steps", "codes", "bindings", "dispatched"
_BINDING = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[\d+\])*")
_ACCESS = re.compile(r"\[(\d+)\]|([^.\[\]]+)")


def lint(case: Case) -> None:
    required = "requirements", "why", "requires_profiles", "workfile", "expect"
    data = closed(case.data, "the case", required, _OPTIONAL)
    for key, kind in {**_OPTIONAL, "workfile": (dict, str), "requires_profiles": list}.items():
        require(key not in data or isinstance(data[key], kind), f"{key} has the wrong shape")
    for key in _SCRIPT:
        require("timeline" not in data or key not in data, f"a timeline takes the place of {key}")
    require("reduce" not in data or "history" in data, "reduce needs a history")
    lint_script(data)
    _lint_expect(data["expect"])


def lint_script(data: Record) -> None:
    for section, endings in _ENTRIES.items():
        for entry in data.get(section, ()):
            what = f"an entry of {section}"
            require(
                isinstance(entry, dict) and entry.get("outcome") in endings, f"{what} has no known outcome"
            )
            needed, allowed = endings[entry["outcome"]]
            closed(entry, what, ("step", "outcome", *needed), allowed)
    for agent in data.get("agents", ()):
        proposals = closed(agent, "an entry of agents", ("step", "proposals"))["proposals"]
        require(isinstance(proposals, list) and proposals, "an agent has no proposals")
        for each in proposals:
            is_last = isinstance(each, dict) and "result" in each and each is proposals[-1]
            closed(each, "a proposal", ("result",) if is_last else ("tool", "arguments"))
    if "trigger" in data:
        closed(data["trigger"], "trigger", ("binding", "payload"))
    if isinstance(cancel := data.get("cancel_after"), dict):
        require_same(closed(cancel, "cancel_after", ("at", "only"))["only"], "callee", "cancel_after.only")


def _lint_expect(expect: Record) -> None:
    outcome = closed(expect, "expect", ("outcome",), (*_EXPECTED_MAPS, "outputs", "code", "held_at"))[
        "outcome"
    ]
    require(outcome in _OUTCOMES, f"{outcome} is no outcome of a run")
    for key in _EXPECTED_MAPS:
        require(isinstance(expect.get(key, {}), dict), f"expect.{key} is not a map")
    for key, outcomes in {"outputs": _SUCCESSES, "code": ("failed",), "held_at": ("held",)}.items():
        require(key not in expect or outcome in outcomes, f"a run that is {outcome} has no {key}")
    if outcome == "held":
        for hold in _listed(expect.get("held_at") or None):
            closed(hold, "expect.held_at", ("step", "code"))
    for path, admitted in expect.get("steps", {}).items():
        known = [each in (*_STEP_OUTCOMES, "not_run") for each in _listed(admitted)]
        require(known and all(known), f"step {path} has no known outcome")
    for path in expect.get("bindings", ()):
        require(_BINDING.fullmatch(path), f"{path} is no path into the bindings")
    for path, attempts in expect.get("dispatched", {}).items():
        is_count = type(attempts) is int and attempts >= 0
        is_list = isinstance(attempts, list) and all(isinstance(each, dict) for each in attempts)
        require(is_count or is_list, f"dispatched[{path}] is neither a count nor a list of arguments")


def judge(case: Case, response: Record) -> None:
    expect = case.data["expect"]
    require_same(response["outcome"], expect["outcome"], f"the outcome (code {encode(response.get('code'))})")
    _judge_coherence(response)
    for path, admitted in expect.get("steps", {}).items():
        actual = response["steps"].get(path, "not_run")
        wanted = _listed(admitted)
        require(actual in wanted, f"step {path}: expected {' or '.join(wanted)}, got {actual}")
    for path, code in expect.get("codes", {}).items():
        require_same(response["codes"].get(path), code, f"the code of step {path}")
    for path, value in expect.get("bindings", {}).items():
        require_same(_bound(response["bindings"], path), value, f"the binding {path}")
    for key in ("outputs", "code"):
        if key in expect:
            require_same(response[key], expect[key], f"the run's {key}")
    if holds := expect.get("held_at"):
        require_same(sorted(response["held_at"], key=encode), sorted(_listed(holds), key=encode), "held_at")
    for path, attempts in expect.get("dispatched", {}).items():
        _judge_attempts(response["dispatched"].get(path, []), attempts, path)
    dispatches.judge(case, response)


def _judge_coherence(response: Record) -> None:
    """What holds of every response, whatever its case asserts."""
    outcome = response["outcome"]
    for path, ended in response["steps"].items():
        require(ended in _STEP_OUTCOMES, f"step {path} has the unknown outcome {ended}")
        require(ended != "failed" or response["codes"].get(path), f"step {path} failed without a code")
    for key, has, should in (
        ("outputs", "outputs" in response, outcome in _SUCCESSES),
        ("code", response.get("code") is not None, outcome == "failed"),
        ("held_at", bool(response.get("held_at")), outcome == "held"),
    ):
        require(has == should, f"a run that is {outcome} {'must' if should else 'cannot'} have {key}")


def _judge_attempts(actual: list[Record], expected: int | list[Record], path: str) -> None:
    require(isinstance(actual, list), f"dispatched[{path}] is not a list")
    subsets = [{}] * expected if isinstance(expected, int) else expected
    require_same(len(actual), len(subsets), f"the dispatches of step {path}")
    for number, (arguments, subset) in enumerate(zip(actual, subsets, strict=True), 1):
        if subset:
            require_subset(arguments, subset, f"the arguments of dispatch {number} of step {path}")


def _bound(value: Value, path: str) -> Value:
    for index, key in _ACCESS.findall(path):
        has_key = isinstance(value, dict) and key in value
        has_index = isinstance(value, list) and index and int(index) < len(value)
        require(has_index if index else has_key, f"the binding {path} is absent")
        value = value[int(index) if index else key]
    return value


def _listed(admitted: Value) -> list[Value]:
    return admitted if isinstance(admitted, list) else [admitted]
