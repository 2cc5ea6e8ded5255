"""The format of a case, and whether its operations make sense in their order."""

import re

from conformance.runner.canonical import Record, Value, is_canonical
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require, require_same
from conformance.runner.judges.run_records import shapes
from conformance.runner.judges.run_records.family import root_of
from conformance.runner.judges.trace import lint_script

_UNKNOWN = "$unknown"
_ALIAS = re.compile(r"[a-z][a-z0-9_]*")
_ON_A_RUN = "expect", "entries", "payloads"
_KEYS = {
    **dict.fromkeys(("start", "advance"), (("run",), ("at", "expect"))),
    **dict.fromkeys(("evict", "forget"), (("run",), ("refusal",))),
    "reduce": (("run", "classes"), ("refusal", *_ON_A_RUN)),
    "list": (("members",), ("workflow",)),
    "get-run": (("run",), ("refusal", *_ON_A_RUN)),
    "get-step": (("run", "path"), ("refusal", "expect", "payloads")),
}
"""By operation, the required and the optional keys."""


def lint(case: Case) -> None:
    required = "requirements", "why", "capability", "workflows", "runs", "operations"
    data = closed(case.data, "the case", required, ("requires_profiles", "validator_claims", "files"))
    require_same(data["capability"], "wf.run-records", "capability")
    shapes.checked(data.get("requires_profiles", []), [str], "requires_profiles")
    for key in ("workflows", "runs"):
        require(isinstance(data[key], dict) and data[key], f"{key} is a map that is not empty")
        shapes.checked(list(data[key]), [_ALIAS], f"the aliases of {key}")
    for alias, document in data["workflows"].items():
        require(isinstance(document, dict | str), f"workflow {alias} is no Workfile")
        require(
            f"{alias}.yaml" not in data.get("files", ()), f"files has {alias}.yaml, which is a workflow's"
        )
    for alias, run in data["runs"].items():
        _lint_run(run, f"run {alias}", data)
    require(isinstance(data["operations"], list), "operations is not a list")
    for operation in data["operations"]:
        require(isinstance(operation, dict), "an operation is not a map")
        try:
            _lint_operation(operation, data)
        except Mismatch as mismatch:
            raise Mismatch(f"operation {operation.get('id')}: {mismatch}") from None
    _require_distinct([each["id"] for each in data["operations"]], str, "the IDs of the operations")
    _lint_order(data["operations"], data["runs"])


def _lint_run(run: Record, what: str, data: Record) -> None:
    own = ("parent",) if isinstance(run, dict) and "parent" in run else ("inputs", "dry_run", "actions")
    closed(run, what, ("workflow",), ("definition", *own))
    require(run["workflow"] in data["workflows"], f"{what} has an unknown workflow")
    require(
        "definition" not in run or run["definition"] in data.get("files", ()), f"{what} has an unknown file"
    )
    for key, kind in {"inputs": dict, "dry_run": bool, "actions": list}.items():
        require(isinstance(run.get(key, kind()), kind), f"{what} has {key} of the wrong shape")
    lint_script(run)
    if "parent" in run:
        shapes.checked(run["parent"], {"run": tuple(data["runs"]), "path": str}, f"the parent of {what}")
        twins = [each for each in data["runs"].values() if each.get("parent") == run["parent"]]
        require(len(twins) == 1, f"{what} shares its call with another")


def _lint_operation(operation: Record, data: Record) -> None:
    name, runs = str(operation.get("operation")), data["runs"]
    require(name in _KEYS, f"{name} is no operation")
    closed(operation, "it", ("id", "operation", *_KEYS[name][0]), _KEYS[name][1])
    choices = {
        "run": (*runs, _UNKNOWN),
        "workflow": (*data["workflows"], _UNKNOWN),
        "at": ("started", "settled"),
        "path": str,
        "members": [tuple(runs)],
    }
    for key in choices.keys() & operation.keys():
        shapes.checked(operation[key], choices[key], key)
    if name == "reduce":
        _require_distinct(operation["classes"], shapes.CLASSES, "classes")
    if operation.get("members"):
        _require_distinct(operation["members"], str, "members")
    for key in _ON_A_RUN & operation.keys():
        require("refusal" not in operation, f"a refusal has no {key}")
        require(
            operation[key] and isinstance(operation[key], dict if key == "expect" else list),
            f"{key} is empty or of the wrong shape",
        )
    shape = dict.fromkeys(runs, shapes.SUMMARY) if name in ("start", "advance") else shapes.RESULTS[name]
    _lint_pattern(operation.get("expect"), shape, "expect")
    _lint_pattern(operation.get("entries"), [shapes.ENTRY], "entries")
    for asserted in operation.get("payloads", ()):
        _lint_payload(asserted, shape)


def _lint_pattern(pattern: Value, shape: Value, what: str) -> None:
    if pattern is None:
        return
    require(shape is not shapes.SLOT, f"{what} is a payload, which is asserted under payloads")
    if not isinstance(shape, dict | list):
        shapes.checked(pattern, shape, what)
        return
    require(type(pattern) is type(shape), f"{what} has the wrong shape")
    for key, each in pattern.items() if isinstance(pattern, dict) else enumerate(pattern):
        require(inner := shapes.member_of(shape, key), f"{what} has the unknown key {key}")
        _lint_pattern(each, inner, f"{what}[{key}]")


def _lint_payload(asserted: Record, shape: Value) -> None:
    closed(asserted, "a payload", ("path", "states"), ("value",))
    for key in asserted["path"] if isinstance(asserted["path"], list) else ():
        shape = shapes.member_of(shape, key)
    require(shape is shapes.SLOT, f"{asserted['path']} leads to no payload")
    _require_distinct(asserted["states"], shapes.STATES, "states")
    require("not-recorded" in asserted["states"], "states must admit not-recorded")
    if "value" in asserted:
        require("present" in asserted["states"], "a value goes with the state present")
        require(is_canonical(asserted["value"]), "a value is canonical JSON text")


def _lint_order(operations: list[Record], runs: Record) -> None:
    fates: dict[str, str] = {}
    """By root: retained, or the refusal that a lookup gets."""
    read: set[str] = set()
    for operation in (each for each in operations if "run" in each):
        alias, name, what = operation["run"], operation["operation"], f"operation {operation['id']}"
        root = alias if alias == _UNKNOWN else root_of(runs, alias)
        if name == "start":
            require(root not in fates, f"{what} starts {root} again")
        fate = "run-not-found" if alias == _UNKNOWN else "retained" if name == "start" else fates.get(root)
        require(fate, f"{what} comes before the start of {root}")
        refusals = _refusals(name, str(fate), is_root=alias == root)
        require(
            operation.get("refusal") in refusals, f"{what} cannot have the refusal {operation.get('refusal')}"
        )
        if "refusal" not in operation:
            require(name != "reduce" or alias in read, f"{what} needs a get-run since its run last moved")
            read = read | {alias} if name == "get-run" else read - {alias} if name == "advance" else read
            fates[root] = {"evict": "run-not-retained", "forget": "run-not-found"}.get(name, "retained")
    for alias in runs:
        require(root_of(runs, alias) in fates, f"run {alias} is never started")


def _refusals(name: str, fate: str, *, is_root: bool) -> tuple[str | None, ...]:
    """Those that the operation may expect. None is a success."""
    if fate != "retained":
        return (None,) if (name, fate, is_root) == ("forget", "run-not-retained", True) else (fate,)
    if name in ("get-run", "get-step"):
        return (None,) if name == "get-run" else (None, "step-not-found", "invalid-request")
    return (None, "invalid-request") if is_root and name != "forget" else ("invalid-request",)


def _require_distinct(items: Value, shape: Value, what: str) -> None:
    shapes.checked(items, [shape], what)
    require(items and len(set(items)) == len(items), f"{what} must be distinct, and at least one")
