"""`agent` steps. The model only proposes: each turn is a recorded read, and each tool call is a step."""

from perdure.definition import unusable, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.requests import Action, Program, StepId
from perdure.engine.step_path import Role
from perdure.engine.timeout import Deadline
from perdure.languages.common import types
from perdure.languages.common.types import ANY, STRING, Misfit, Type
from perdure.languages.workfile.interpreter import actions, terms
from perdure.languages.workfile.interpreter.action_requests import RequestBuilder
from perdure.languages.workfile.interpreter.attempts import ActionAttempts, on_unknown_of
from perdure.languages.workfile.interpreter.failures import Failure
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.interpreter.recorded_values import encoded
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.syntax import Agent, Step

_PROPOSAL = Type("map", items=ANY)
# Only a tool's author may say that it is idempotent.
_NOT_OFFERED = ("idempotent",)
# Nor may a model have an http action read or replace a file, or say what is safe to send again.
_NOT_OFFERED_IN_HTTP = *_NOT_OFFERED, "save_to", "body_file", "refused", "key_lifetime"


def run_agent(
    step: Step, kind: Agent, path: str, frame: BodyFrame, deadline: Deadline | None
) -> Program[Value]:
    at, on_unknown = step.member.position, on_unknown_of(step)
    offered = {name: _offered_arguments(tool) for name, tool in kind.tools.items()}
    request: JsonObject = {
        "runtime": kind.runtime,
        "model": frame.value(kind.model, STRING) if kind.model else None,
        "instructions": frame.value(kind.instructions, STRING) if kind.instructions else None,
        "prompt": frame.value(kind.prompt, STRING),
        "tools": [
            {"name": name, "description": tool.description, "parameters": types.json_schema(offered[name])}
            for name, tool in kind.tools.items()
        ],
        "output": types.json_schema(kind.output),
    }
    turn_terms = {
        "context": terms.context(step, deadline, "agent"),
        "gives": types.to_json(kind.output),
        "result": types.to_json(_PROPOSAL),
    }

    def conforming(value: Value, wanted: Type, what: str, code: str, turn: StepId) -> Value:
        try:
            return types.conform(value, wanted, what, filling=wanted is kind.output)
        except Misfit as misfit:
            raise Failure(code, f"The agent's answer is of no use: {misfit}", at).of(turn) from None

    history: list[JsonObject] = []
    for number in range(kind.max_turns):
        turn = StepId(step_path.indexed(step_path.join(path, Role.TURN), number))
        action = Action(
            turn,
            "agent",
            "agent",
            request | {"history": list(history)},
            "read",
            at,
            timeout=step.retry.timeout if step.retry else None,
            captured=("value", "error"),
            terms=turn_terms,
            halts=on_unknown == "halt",
            runs_on=frame.runs_on,
        )
        proposal = yield from ActionAttempts(action, _PROPOSAL, step, on_unknown, frame).settle(deadline)
        if "result" in proposal:
            return conforming(proposal["result"], kind.output, "the result", "agent.invalid_result", turn)
        for call in proposal["calls"]:
            if (name := call["tool"]) not in kind.tools:
                message = f"The agent asked for {name!r}, which is none of its tools"
                raise Failure("agent.tool_denied", message, at).of(turn)
            what = f"the call of {name}"
            arguments = conforming(call["arguments"], offered[name], what, "agent.invalid_arguments", turn)
            builder = RequestBuilder(kind.tools[name], step, on_unknown, frame.run.options)
            call_path = step_path.indexed(path, len(history))
            result = yield from actions.issue(
                builder.build(arguments, deadline), builder, step, call_path, frame, deadline
            )
            history.append(
                {
                    "id": call["id"],
                    "tool": name,
                    "turn": number,
                    "arguments": workfile_json.encode(call["arguments"]),
                    "result": encoded(unusable.described(result), "a tool's result", at),
                }
            )
    raise Failure("agent.max_turns", f"The agent did not finish in {kind.max_turns:,} turns", at)


def _offered_arguments(tool: Operation) -> Type:
    """The type of the arguments that the model may give to a tool."""
    arguments = tool.arguments
    kept_back = _NOT_OFFERED_IN_HTTP if tool.name in ("http.get", "http.request") else _NOT_OFFERED
    fields = arguments.fields and {
        name: field for name, field in arguments.fields.items() if name not in kept_back
    }
    return Type("map", items=arguments.items, fields=fields)
