"""The handler of an agent step's turns, each of which is one request to an OpenAI-compatible API.

The model only asks for tools. The engine checks and carries out each call, and checks the result.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, groupby

import msgspec
from msgspec import Struct

from perdure.connectors.handler import ActionHandler, Description, Mobility
from perdure.connectors.http import exchanges
from perdure.connectors.threads import timeout_on_thread
from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.definition.workfile_json import Value
from perdure.engine.requests import Action, Done, Failed, Outcome
from perdure.secrets.masking import Secrets

DEFAULT_SECONDS = 300

_FINISH = "finish"
_GUIDANCE = f"When you have the final result, call the tool {_FINISH} with it, and no other tool beside it."
_NAME_LENGTH = 64
_QUOTED = 500
# OpenAI's reasons for a turn that has ended as the model meant it to, and other servers' words for the same.
_NORMAL_ENDS = (
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "stop_sequence",
    "end_turn",
    "tool_use",
)


class _Function(Struct):
    name: str
    arguments: str | JsonObject | None = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None
    error: Json = None


class _Completion(Struct):
    choices: list[_Choice]
    error: Json = None


class _TurnError(Exception):
    """The model could not be asked, or its answer cannot be used."""


class AgentHandler(ActionHandler):
    open_files = 2

    def start(self, action: Action, idempotency_key: str) -> None:
        arguments = _without_declared_secrets(action.arguments, self.context.secrets)
        environment, timeout = self.context.environment, timeout_on_thread(action)
        self.context.threads.start(
            action,
            lambda is_wanted: turn(arguments, environment=environment, timeout=timeout, is_wanted=is_wanted),
        )

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description("asks a model", action.arguments["prompt"])

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        return "on_request"

    @classmethod
    def arguments_for_worker(cls, action: Action, secrets: Secrets) -> JsonObject:
        """The worker may not know the values of the declared secrets, and so could not mask them."""
        return _without_declared_secrets(action.arguments, secrets)


def _without_declared_secrets(arguments: JsonObject, secrets: Secrets) -> JsonObject:
    """A tool's result may echo a secret, and the model's host is not among those that it is meant for."""
    declared = Secrets(secrets.declared, guessing=False)
    history = [call | {"result": declared.mask(call["result"])} for call in arguments["history"]]
    return arguments | {"history": history}


def turn(
    asked: JsonObject, *, environment: Mapping[str, str], timeout: float | None, is_wanted: Callable[[], bool]
) -> Outcome:
    """Asks the model, and blocks. The result has `value`, the canonical text of {calls} or {result}, or
    `error`."""
    names = _wire_names(
        [*(tool["name"] for tool in asked["tools"]), *(call["tool"] for call in asked["history"])]
    )
    request: JsonObject = {}
    further: JsonObject = {}
    try:
        request = _request(asked, names, environment)
        seconds = DEFAULT_SECONDS if timeout is None else timeout
        outcome = exchanges.exchange(
            request, writes=False, key="", environment=environment, timeout=seconds, is_wanted=is_wanted
        )
        if isinstance(outcome, Failed):
            raise _TurnError(f"The model could not be asked. {outcome.message}")
        assert isinstance(outcome, Done)
        status, body = outcome.value["status"], outcome.value["body"]
        if not 200 <= status < 300:
            further = {key: value for key, value in outcome.value.items() if key == "retry_after"}
            raise _TurnError(f"The model's server answered with status {status}{_error_detail(body)}")
        return Done({"value": workfile_json.encode(_decision(body, asked, names))})
    except _TurnError as error:
        # Masked before it is cut, or half of a key could be left.
        message = exchanges.masked(str(error), request, environment)[:_QUOTED]
        return Done({"error": {"code": "agent.runtime", "message": message} | further})


def _wire_names(tools: Iterable[str]) -> dict[str, str]:
    """Maps each tool's name to one that the API accepts, which allows only letters, digits, _ and -."""
    names: dict[str, str] = {}
    for tool in dict.fromkeys(tools):
        stem = re.sub(r"[^A-Za-z0-9_-]", "__", tool) or "_"
        suffixes = chain([""], (f"_{number}" for number in count(2)))
        candidates = (stem[: _NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
        names[tool] = next(name for name in candidates if name != _FINISH and name not in names.values())
    return names


def _request(asked: JsonObject, names: dict[str, str], environment: Mapping[str, str]) -> JsonObject:
    runtime = asked["runtime"]
    base = runtime.get("base_url") or {"env": "OPENAI_BASE_URL"}
    if "env" in base and not environment.get(base["env"], "").strip():
        raise _TurnError(
            f"No model can be asked: set {base['env']} to the base URL of an OpenAI-compatible API"
        )
    if not (model := asked.get("model") or runtime.get("model") or environment.get("OPENAI_MODEL")):
        raise _TurnError("No model is named: give the step or its connection a model, or set OPENAI_MODEL")
    variable = runtime.get("api_key")
    if runtime.get("default"):
        variable = "OPENAI_API_KEY" if environment.get("OPENAI_API_KEY", "").strip() else None
    wrapper = {"type": "object", "properties": {"result": asked["output"]}, "required": ["result"]}
    functions = [
        {
            "name": names[tool["name"]],
            "description": tool.get("description") or "",
            "parameters": tool["parameters"],
        }
        for tool in asked["tools"]
    ] + [{"name": _FINISH, "description": "Ends the task with its final result.", "parameters": wrapper}]
    body = {
        "model": model,
        "messages": list(_messages(asked, names)),
        "tools": [{"type": "function", "function": function} for function in functions],
    }
    return {
        "method": "POST",
        "base": base,
        "url": "/chat/completions",
        "headers": {"content-type": "application/json"},
        "body": plain(body),
    } | ({"auth": {"scheme": "bearer", "variables": [variable]}} if variable else {})


def _messages(asked: JsonObject, names: dict[str, str]) -> Iterator[JsonObject]:
    yield {"role": "system", "content": "\n\n".join(filter(None, [asked.get("instructions"), _GUIDANCE]))}
    yield {"role": "user", "content": asked["prompt"]}
    for _, group in groupby(asked["history"], lambda call: call["turn"]):
        calls = list(group)
        made = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": names[call["tool"]], "arguments": call["arguments"]},
            }
            for call in calls
        ]
        yield {"role": "assistant", "content": None, "tool_calls": made}
        yield from ({"role": "tool", "tool_call_id": call["id"], "content": call["result"]} for call in calls)


def _error_detail(body: str) -> str:
    message = _parsed(body)
    for key in ("error", "message"):
        message = message.get(key, message) if isinstance(message, dict) else message
    return (
        f": {' '.join(words)}" if (words := (message if isinstance(message, str) else body).split()) else ""
    )


def _decision(body: str, asked: JsonObject, names: dict[str, str]) -> JsonObject:
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        choice = completion.choices[0]
    except (msgspec.DecodeError, IndexError, RecursionError):
        raise _TurnError(f"The model's answer is no chat completion{_error_detail(body)}") from None
    message = choice.message
    error = choice.error or completion.error
    # Some servers give no reason at all for an answer that is whole.
    reason = "error" if error else choice.finish_reason or "stop"
    if reason.lower() not in _NORMAL_ENDS:
        detail = _error_detail(msgspec.json.encode(error).decode()) if error else ""
        raise _TurnError(f"The model's answer was cut short ({reason}){detail}")
    if message.refusal:
        raise _TurnError(f"The model refused: {message.refusal}")
    calls = message.tool_calls or []
    # A result given beside other calls was made up before their answers were seen.
    if others := [call for call in calls if call.function.name != _FINISH]:
        return {"calls": list(_calls(others, asked["history"], names))}
    if calls:
        given = _arguments(calls[0])
        if isinstance(given, str) and given == calls[0].function.arguments:
            raise _TurnError("The model's result is cut short, or is not JSON that can be kept exactly")
        return {"result": given.get("result", given) if isinstance(given, dict) else given}
    content = message.content or ""
    if not (
        text := (content if isinstance(content, str) else "".join(part.text for part in content)).strip()
    ):
        raise _TurnError("The model's answer is empty")
    return {"result": _final(text, asked["output"])}


def _calls(calls: list[_Call], history: list[JsonObject], names: dict[str, str]) -> Iterator[JsonObject]:
    tools, taken = {wire: tool for tool, wire in names.items()}, {earlier["id"] for earlier in history}
    spare = (name for n in count(1) if (name := f"call_{n}") not in taken)
    for call in calls:
        # Some servers give no ids, or the same one every time.
        taken.add(name := call.id if call.id and call.id not in taken else next(spare))
        yield {
            "id": name,
            "tool": tools.get(call.function.name, call.function.name),
            "arguments": _arguments(call),
        }


def _arguments(call: _Call) -> Value:
    given = call.function.arguments or {}
    return _parsed(given if isinstance(given, str) else msgspec.json.encode(given).decode())


def _final(text: str, output: Json) -> Value:
    if output.get("type") in ("string", ["string", "null"]):
        return value if isinstance(value := _parsed(text), str) else text
    fenced = re.search(r"^```\w*\s(.*)```", text, re.DOTALL | re.MULTILINE)
    return _parsed(fenced[1] if fenced else text)


def _parsed(text: str) -> Value:
    """What is no JSON stays text, for the engine to refuse as a value of the wrong type."""
    try:
        return workfile_json.decode(text)
    except ValueError:
        return text
