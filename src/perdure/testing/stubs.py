"""A case's entries, as the outcomes that the world would have given."""

from collections import defaultdict, deque
from collections.abc import Iterable

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import types
from perdure.languages.common.types import ANY, literal
from perdure.languages.common.yaml.members import Member

_WHY = dict.fromkeys(("reason", "limit"), "the case says so")
# So that an entry for a built-in action need only give what matters to its case.
_RESPONSE: JsonObject = {"status": 200, "headers": {}, "body": "", "json": None}
_DEFAULTS: dict[str, JsonObject] = {
    "http.get": _RESPONSE,
    "http.request": _RESPONSE,
    "shell.run": {"exit_code": 0, "stdout": "", "stderr": ""},
}


class Entries:
    """By step, in the order in which they are used up."""

    def __init__(self, section: Member, inner: str | None = None) -> None:
        self._left: dict[str, deque[Member]] = defaultdict(deque)
        for entry in section.items():
            self._left[entry["step"].string() or ""] += entry[inner].items() if inner else [entry]

    @property
    def left(self) -> list[Member]:
        return [entry for entries in self._left.values() for entry in entries]

    def peek(self, path: str) -> Member | None:
        return self._left[path][0] if self._left.get(path) else None

    def take(self, path: str) -> Member | None:
        return self._left[path].popleft() if self._left.get(path) else None


def outcome(entry: Member, action: Action) -> Outcome:
    _check_arguments(entry, action)
    ending, delay = entry["outcome"].string(), literal(entry["retry_after_ms"].value)
    told = {
        "details": workfile_json.encode(given(entry["details"])),
        "retry_after": delay / 1000 if isinstance(delay, int | float) else None,
    }
    if ending == "unknown":
        return Unknown("limit" if entry["code"].string() == "flow.limit" else "lost", _WHY | told)
    if ending == "failure":
        code, message = (
            entry["code"].string() or "action.failed",
            entry["message"].spelling() or "The case says so",
        )
        is_unsent = code == "http.transport" or (action.terms is None and action.type != "call")
        return (
            Failed(code, message) if is_unsent else Done({"error": {"code": code, "message": message} | told})
        )
    value = given(entry["result"], types.from_json(action.terms["result"]) if action.terms else ANY)
    if (defaults := _DEFAULTS.get("shell.run" if action.type == "exec" else action.name)) and isinstance(
        value, dict | None
    ):
        value = defaults | (value or {})
    if action.type == "exec" and isinstance(value, dict) and (value["exit_code"] or not action.terms):
        return Done(
            {"exitCode": value["exit_code"], "stdout": str(value["stdout"]), "stderr": str(value["stderr"])}
        )
    if action.terms:
        return Done({"value": workfile_json.encode(value)})
    return Done({"value": value} if action.type == "call" else value)


def proposal(entry: Member) -> Outcome:
    call = {"id": "call", "tool": entry["tool"].string() or "", "arguments": given(entry["arguments"]) or {}}
    return Done(
        {
            "value": workfile_json.encode(
                {"result": given(entry["result"])} if "result" in entry else {"calls": [call]}
            )
        }
    )


def given(member: Member, wanted: types.Type = ANY) -> Value:
    return None if member.is_absent else literal(member.value, wanted)


def arguments_of(asked: JsonObject) -> Value:
    """As the step gave them, from an action's request or its record."""
    told = asked.get("with", asked)
    if isinstance(told, str):
        return workfile_json.decode(told)
    if "command" not in told:
        return told
    given = {"script": told["command"][-1], "env": told.get("environment")}
    return {key: each for key, each in (given | {k: told.get(k) for k in ("argv", "lax")}).items() if each}


def dispatches(actions: Iterable[Action]) -> dict[str, list[Value]]:
    """By path, the arguments of each attempt. The engine's own, such as an agent's turns, are left out."""
    found: dict[str, list[Value]] = {}
    for action in (each for each in actions if "$" not in each.step.path):
        found.setdefault(action.step.untried, []).append(arguments_of(action.arguments))
    return found


def _check_arguments(entry: Member, action: Action) -> None:
    arguments = arguments_of(action.arguments)
    for name, member in entry["with"].entries():
        if (actual := workfile_json.encode(arguments.get(name))) != (
            expected := workfile_json.encode(given(member))
        ):
            message = f"step {action.step.untried} was given {name}: {actual}, and not {expected}"
            raise WorkflowCandidateError("case.failed", message, member.position)
