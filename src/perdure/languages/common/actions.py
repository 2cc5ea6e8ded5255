"""Builds the request for an action of the catalog, in any form, and interprets its result."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import semantics
from perdure.engine.catalog import PYTHON, SHELL, Actions, Contract
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.semantics import Rule
from perdure.engine.unknown_outcome import AMBIGUOUS, perform
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report

STREAMS = "stdout", "stderr"

_SHOWN_STDERR = 2000


def split(reference: str) -> tuple[str, str] | None:
    """Splits an action's name into the provider's ID and the rest. None if it lacks either."""
    provider_id, _, name = (part.strip() for part in reference.rpartition("."))
    return (provider_id, name) if provider_id and name else None


def find(reference: str, actions: Actions, report: Report) -> Contract:
    """Looks an action up by name. Raises WorkflowCandidateError if there is none."""
    if (parts := split(reference)) is None:
        message = f"{reference!r} must name a provider and one of its actions, as shell.run does"
        raise WorkflowCandidateError("node.provider.reference.invalid", message)
    if (provider := actions.provider(parts[0])) is None:
        near = report.suggestion(parts[0], (known.id for known in actions.providers()))
        message = f"no provider {parts[0]} is installed{near}; `perdure providers` lists those that are"
        raise WorkflowCandidateError("node.provider.unavailable", message)
    if parts[1] not in provider.actions:
        near = report.suggestion(parts[1], provider.actions) or f"; it has {', '.join(provider.actions)}"
        raise WorkflowCandidateError(
            "node.provider.node_type.unknown", f"{provider.id} has no {parts[1]}{near}"
        )
    return provider.actions[parts[1]]


def faults(contract: Contract, given: JsonObject, report: Report) -> Iterator[tuple[str, str, str]]:
    """For each argument that is missing, unknown or invalid: which of these, its name, and a message."""
    for name, parameter in contract.parameters.items():
        has_argv = contract.name == SHELL and "argv" in given
        if parameter.required and name not in given and not has_argv:
            yield "missing", name, f"{contract.name} needs the parameter {name}"
        elif name in given and (fault := parameter.fault(given[name])):
            yield "invalid", name, f"the parameter {name} of {contract.name} is not usable: {fault}"
    for name in () if contract.is_open else given:
        if name not in contract.parameters:
            near = report.suggestion(name, contract.parameters)
            yield "unknown", name, f"{contract.name} has no parameter {name}{near}"


def variable(prefix: str, name: str) -> str:
    """The environment variable that carries an input or an artifact of that name."""
    return f"{prefix}_{re.sub('[^A-Za-z0-9]', '_', name).upper()}"


def request(
    step: StepId,
    contract: Contract,
    given: JsonObject,
    position: Position | None,
    streams: dict[str, str],
    extra: JsonObject,
) -> Action:
    """`streams` has the mode of each stream. `extra` has more arguments, left out where empty."""
    if contract.name == SHELL:
        script = given.get("script", 'exec "$@"')
        kind, name, captured = "exec", script[:40].replace("\n", " "), _captured(streams)
        extra = extra | {key: given.get(key) for key in ("argv", "lax")}
        extra["environment"] = (extra.get("environment") or {}) | given.get("env", {})
        arguments: JsonObject = {"command": ["bash", "-c", script]}
    else:
        kind, captured = "call", ("value", "report") if contract.is_foreign else ("value",)
        name = f"{contract.name} {given['function']}" if contract.name == PYTHON else contract.name
        arguments = {"call": contract.name, "with": given}
    arguments |= {"streams": streams} | {key: value for key, value in extra.items() if value}
    action = Action(step, kind, f"{kind}:{name}", arguments, contract.effect, position, captured=captured)
    return replace(action, key_lifetime=key_lifetime(contract)) if contract.uses_key else action


def key_lifetime(contract: Contract) -> float | None:
    """How long the action's key is good for. python.call only passes it on, so there the function decides."""
    return limits.KEY_SECONDS if contract.uses_key and contract.name != PYTHON else None


def carry_out(
    action: Action, in_doubt: Callable[[Action], None], *, quoting: bool = True
) -> Program[JsonObject]:
    """Returns {"value": …}, with a "report" from a provider of FreshForge's, or raises StepError.

    With `quoting`, the failure of a command repeats the end of its standard error.
    """
    result: JsonObject = yield from perform(action, in_doubt)
    if action.type == "exec":
        if result["exitCode"]:
            message = command_failure("Command failed", action, result, quoting=quoting)
            raise StepError("shell.exit", message, action.position).of(action.step)
        value = {"exit_code": 0} | {stream: result[stream] for stream in action.captured}
        return {"value": value} | {
            key: result[key] for key in ("tools", "unkeyed", "unusable") if key in result
        }
    if error := result.get("error"):
        may_have_acted = action.effect == "write" and error["code"] in (AMBIGUOUS, "action.result")
        if may_have_acted and (yield from semantics.applies(Rule.SPOILT_RESULT)):
            in_doubt(action)
        raise StepError(error["code"], error["message"], action.position).of(action.step)
    return result


def command_failure(headline: str, action: Action, result: JsonObject, *, quoting: bool) -> str:
    """The message for a command that has exited with a code other than 0."""
    message = f"{headline} (exit {result['exitCode']})"
    if (stderr := result.get("tails", {}).get("stderr", result["stderr"]).strip()) and quoting:
        message += ": " + (stderr if len(stderr) <= _SHOWN_STDERR else "…" + stderr[-_SHOWN_STDERR:])
    if "signal" in result:
        message += f"\nIt was ended by {result['signal']}, and may have taken effect."
    is_strict = action.arguments["command"][0] == "bash" and "lax" not in action.arguments
    if is_strict and (result["exitCode"] == 141 or result.get("signal") == "SIGPIPE"):
        message += "\nA pipe was closed early, as `head` does. "
        message += "If that is intended, add the `lax` modifier or parameter."
    return message


def refusal(report: Json) -> str | None:
    """Why a provider of FreshForge's counts as having failed, where its report says so."""
    errors = (found["message"] for found in report.get("diagnostics", ()) if found["severity"] == "error")
    status = report.get("status", "success")
    return next(errors, None if status == "success" else f"the provider reported the status {status}")


def _captured(streams: dict[str, str]) -> tuple[str, ...]:
    return tuple(stream for stream, mode in streams.items() if mode == "capture")
