"""`agent` steps. The model only proposes: a turn is a recorded read, and a tool call a step of its own."""

from perdure.definition import unusable, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.requests import Action, Program, StepId
from perdure.languages.common import types
from perdure.languages.common.types import ANY, STRING, Misfit, Type
from perdure.languages.workfile.interpreter.actions import invoke
from perdure.languages.workfile.interpreter.attempts import Attempts
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import Failure
from perdure.languages.workfile.interpreter.frames import Frame, encoded
from perdure.languages.workfile.interpreter.terms import context
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.syntax import Agent, Step

_PROPOSAL = Type("map", items=ANY)
# What a tool's author may say of it, and a model may not.
_NOT_THE_MODELS = ("idempotent",)
# Nor may a model have an http action read or replace a file, or say what is safe to send again.
_NOT_THE_MODELS_IN_HTTP = *_NOT_THE_MODELS, "save_to", "body_file", "refused", "key_lifetime"


def agent(step: Step, kind: Agent, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    at = step.member.position
    takes = {name: _offered(tool) for name, tool in kind.tools.items()}
    asked: JsonObject = {
        "runtime": kind.runtime,
        "model": frame.value(kind.model, STRING) if kind.model else None,
        "instructions": frame.value(kind.instructions, STRING) if kind.instructions else None,
        "prompt": frame.value(kind.prompt, STRING),
        "tools": [
            {"name": name, "description": tool.description, "parameters": types.json_schema(takes[name])}
            for name, tool in kind.tools.items()
        ],
        "output": types.json_schema(kind.output),
    }

    def fitted(value: Value, wanted: Type, what: str, code: str, turn: StepId) -> Value:
        try:
            return types.conform(value, wanted, what, filling=wanted is kind.output)
        except Misfit as misfit:
            raise Failure(code, f"The agent's answer is of no use: {misfit}", at).of(turn) from None

    history: list[JsonObject] = []
    terms = {"context": context(step, deadline, "agent"), "gives": types.to_json(kind.output)}
    for number in range(kind.max_turns):
        turn = StepId(f"{path}.$turn[{number}]")
        action = Action(
            turn,
            "agent",
            "agent",
            asked | {"history": list(history)},
            "read",
            at,
            captured=("value", "error"),
            terms=terms,
            runs_on=frame.runs_on,
        )
        proposal = yield from Attempts(action, _PROPOSAL, step, frame).run(deadline)
        if "result" in proposal:
            return fitted(proposal["result"], kind.output, "the result", "agent.invalid_result", turn)
        for call in proposal["calls"]:
            if (name := call["tool"]) not in kind.tools:
                message = f"The agent asked for {name!r}, which is none of its tools"
                raise Failure("agent.tool_denied", message, at).of(turn)
            arguments = fitted(
                call["arguments"], takes[name], f"the call of {name}", "agent.invalid_arguments", turn
            )
            result = yield from invoke(
                kind.tools[name], arguments, step, f"{path}[{len(history)}]", frame, deadline
            )
            told = {
                "arguments": workfile_json.encode(call["arguments"]),
                "result": encoded(unusable.described(result), "a tool's result", at),
            }
            history.append({"id": call["id"], "tool": name, "turn": number} | told)
    raise Failure("agent.max_turns", f"The agent did not finish in {kind.max_turns:,} turns", at)


def _offered(tool: Operation) -> Type:
    arguments = tool.arguments
    kept_back = _NOT_THE_MODELS_IN_HTTP if tool.name in ("http.get", "http.request") else _NOT_THE_MODELS
    fields = arguments.fields and {
        name: each for name, each in arguments.fields.items() if name not in kept_back
    }
    return Type("map", items=arguments.items, fields=fields)
