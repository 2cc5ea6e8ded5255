"""Turns the entries of a trace case into the outcomes that real actions would have had."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.requests import Action, Cause, Done, Failed, Outcome, Unknown
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import types
from perdure.languages.common.types import ANY, literal
from perdure.languages.common.yaml.members import Member

_CUT_OFF_REASONS = dict.fromkeys(("reason", "limit"), "the case says so")
# With these defaults, an entry for a built-in action need only give what matters to its case.
_RESPONSE: JsonObject = {"status": 200, "headers": {}, "body": "", "json": None}
_DEFAULTS: dict[str, JsonObject] = {
    "http.get": _RESPONSE,
    "http.request": _RESPONSE,
    "shell.run": {"exit_code": 0, "stdout": "", "stderr": ""},
}


class StubQueue:
    """The entries of one section of a case. Each step takes its own in their written order."""

    def __init__(self, section: Member, inner: str | None = None) -> None:
        """With `inner`, each entry holds a list of stubs under that key."""
        self._by_step: dict[str, deque[Member]] = defaultdict(deque)
        for entry in section.items():
            self._by_step[entry["step"].string() or ""] += entry[inner].items() if inner else [entry]

    @property
    def remaining(self) -> list[Member]:
        return [entry for entries in self._by_step.values() for entry in entries]

    def peek(self, path: str) -> Member | None:
        return self._by_step[path][0] if self._by_step.get(path) else None

    def take(self, path: str) -> Member | None:
        return self._by_step[path].popleft() if self._by_step.get(path) else None


def outcome(entry: Member, action: Action) -> Outcome:
    _check_arguments(entry, action)
    ending, delay = entry["outcome"].string(), literal(entry["retry_after_ms"].value)
    particulars = {
        "details": workfile_json.encode(value_of(entry["details"])),
        "retry_after": delay / 1000 if isinstance(delay, int | float) else None,
    }
    if ending == "unknown":
        cause: Cause = "limit" if entry["code"].string() == "flow.limit" else "lost"
        return Unknown(cause, _CUT_OFF_REASONS | particulars)
    if ending == "failure":
        return _failure(entry, action, particulars)
    return _success(entry, action)


def _failure(entry: Member, action: Action, particulars: JsonObject) -> Outcome:
    code = entry["code"].string() or "action.failed"
    message = entry["message"].spelling() or "The case says so"
    if code == "http.transport" or (action.terms is None and action.type != "call"):
        return Failed(code, message)
    return Done({"error": {"code": code, "message": message} | particulars})


def _success(entry: Member, action: Action) -> Outcome:
    value = value_of(entry["result"], types.from_json(action.terms["result"]) if action.terms else ANY)
    defaults = _DEFAULTS.get("shell.run" if action.type == "exec" else action.name)
    if defaults and isinstance(value, dict | None):
        value = defaults | (value or {})
    if action.type == "exec" and isinstance(value, dict) and (value["exit_code"] or not action.terms):
        streams = {name: str(value[name]) for name in ("stdout", "stderr")}
        return Done({"exitCode": value["exit_code"]} | streams)
    if action.terms:
        return Done({"value": workfile_json.encode(value)})
    return Done({"value": value} if action.type == "call" else value)


def proposal(entry: Member) -> Outcome:
    """The outcome of one turn of an agent, which is its result or a call of a tool."""
    if "result" in entry:
        reply = {"result": value_of(entry["result"])}
    else:
        tool, arguments = entry["tool"].string() or "", value_of(entry["arguments"]) or {}
        reply = {"calls": [{"id": "call", "tool": tool, "arguments": arguments}]}
    return Done({"value": workfile_json.encode(reply)})


def value_of(member: Member, wanted: types.Type = ANY) -> Value:
    return None if member.is_absent else literal(member.value, wanted)


def arguments_of(request: Mapping[str, Json]) -> Value:
    """The arguments as the step's author gave them, taken from an action's request or from its record."""
    arguments = request.get("with", request)
    if isinstance(arguments, str):
        return workfile_json.decode(arguments)
    if "command" not in arguments:
        return arguments
    shell_arguments = {
        "script": arguments["command"][-1],
        "env": arguments.get("environment"),
        "argv": arguments.get("argv"),
        "lax": arguments.get("lax"),
    }
    return {name: value for name, value in shell_arguments.items() if value}


def dispatches(actions: Iterable[Action]) -> dict[str, list[Value]]:
    """The arguments of each attempt, by step path. Helpers, such as an agent's turns, are left out."""
    attempts: dict[str, list[Value]] = {}
    for action in actions:
        if not step_path.is_helper(action.step.path):
            attempts.setdefault(action.step.untried, []).append(arguments_of(action.arguments))
    return attempts


def _check_arguments(entry: Member, action: Action) -> None:
    arguments = arguments_of(action.arguments)
    for name, member in entry["with"].entries():
        actual, expected = workfile_json.encode(arguments.get(name)), workfile_json.encode(value_of(member))
        if actual != expected:
            message = f"step {action.step.untried} was given {name}: {actual}, and not {expected}"
            raise WorkflowCandidateError("case.failed", message, member.position)
