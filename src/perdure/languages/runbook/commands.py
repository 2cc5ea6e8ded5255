"""Builds the requests for commands, daemons and services, and interprets their results."""

import contextlib
import posixpath

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Program, StepError
from perdure.engine.unknown_outcome import perform
from perdure.languages.common.actions import command_failure
from perdure.languages.common.bash.quoting import Script
from perdure.languages.runbook import outcomes, oversized_values, scripts
from perdure.languages.runbook.expansion import write
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import SHELLS, Command
from perdure.languages.runbook.partial_results import bindable
from perdure.languages.runbook.scopes import declare_live, keep_running
from perdure.languages.runbook.start_checks import NO_TIMEOUT

_INTERPRETERS = {
    **dict.fromkeys(SHELLS, ("bash", "-c")),
    **dict.fromkeys(["python", "py"], ("python", "-c")),
    **dict.fromkeys(["js", "javascript", "node"], ("node", "-e")),
}


def execute(command: Command, frame: Frame) -> Program[None]:
    if command.directory:
        frame = frame.within(posixpath.normpath(posixpath.join(frame.directory, command.directory)))
    if command.terminal != "exec":
        yield from _daemon(command, frame)
        return
    modes = shown_streams(command, frame)
    is_rendered = frame.capturing and not command.binding and "silent" not in command.flags
    if command.binding:
        modes = dict.fromkeys(modes, "capture")
    elif is_rendered:
        modes["stdout"] = "capture"
    action = replace(
        _action(command, frame, _INTERPRETERS.get(command.language.lower(), (command.language, "-c")), modes),
        timeout=timeout_of(command, frame) or frame.session.options.exec_timeout,
        captured=tuple(stream for stream, mode in modes.items() if mode == "capture"),
    )
    if frame.shell:
        action = frame.shell.entered(action, command)
    result = yield from perform(action, frame.in_doubt)
    # Only a block that never ran has no output. Skipping a README's is routine, and just changes nothing.
    if frame.shell and not (command.is_plain and withheld.origin(result["stdout"])):
        frame.shell.take(result.get("shell"), command)
    at, name = command.position, command.binding
    has_failed = result["exitCode"] and not withheld.origin(result["exitCode"])
    if name and has_failed and (yield from outcomes.is_unheeded(command, name, "exitCode", frame)):
        # Its standard error was captured, so nobody has seen it.
        message = command_failure("Command failed", action, result, quoting=not action.secret)
        message += _oversize_hint(command, result, frame)
        advice = f"To go on after a failure, have the document read {name}.exitCode."
        raise StepError("shell.exit", f"{message}\n{advice}", at).of(action.step)
    if name:
        members = {key: result[key] for key in ("exitCode", "stdout", "stderr")}
        frame.bind(name, bindable(members, result.get("unusable"), at), at)
    elif result["exitCode"]:
        message = _failure("Command failed", action, result, frame) + _oversize_hint(command, result, frame)
        raise StepError("shell.exit", message, at).of(action.step)
    elif is_rendered:
        if why := result.get("unusable", {}).get("stdout"):
            raise StepError("value.unusable", why, at)
        yield from write(frame, result["stdout"])


def _oversize_hint(command: Command, result: JsonObject, frame: Frame) -> str:
    return oversized_values.explanation(command.content, frame.bindings, result["stderr"])


def shown_streams(command: Command, frame: Frame) -> dict[str, str]:
    """The mode of each stream, unless the command's output is captured."""
    if command.flags & {"silent", "secret"}:
        return {"stdout": "hide", "stderr": "hide"}
    is_aside = frame.aside or command.terminal in ("daemon", "service")
    return {"stdout": "aside" if is_aside else "show", "stderr": "show"}


def timeout_of(command: Command, frame: Frame) -> float | None:
    """The fence's own timeout. A bare `timeout` modifier stands for the run's --exec-timeout."""
    if "timeout" not in command.flags:
        return command.timeout
    if (seconds := frame.session.options.exec_timeout) is None:
        raise StepError("fence.modifier", NO_TIMEOUT, command.position)
    return seconds


def location_arguments(frame: Frame) -> JsonObject:
    """The arguments that say where a process runs. The usual place needs none."""
    places = {"directory": frame.directory != "." and frame.directory, "bundle": frame.bundle}
    return {name: place for name, place in places.items() if place}


def title(command: Command) -> str:
    return f"{command.terminal}:" + command.content[:40].replace("\n", " ")


def _daemon(command: Command, frame: Frame) -> Program[None]:
    action = _action(command, frame, ("bash", "-c"), shown_streams(command, frame))
    arguments = action.arguments | {"lax": True}
    if command.binding:
        arguments |= {
            "service": command.binding,
            "live": declare_live((command.binding,), frame, command.position),
        }
    action = replace(action, type="daemon", arguments=arguments, effect="safe")
    if frame.shell:
        action = frame.shell.entered(action, command)

    def exited_early(result: JsonObject) -> StepError:
        message = _failure(f"The {command.terminal} exited early", action, result, frame)
        return StepError("daemon.exited", message, command.position)

    yield from keep_running(action, frame, exited_early)


def _action(command: Command, frame: Frame, interpreter: tuple[str, str], modes: dict[str, str]) -> Action:
    if frame.session.options.legacy:
        script = scripts.paste(command, frame.bindings)
        command = replace(command, flags=command.flags | {"lax"})
    elif command.is_plain:
        script = Script(command.content, outline=(command.content,))
    else:
        is_bash = interpreter[0] == "bash"
        script = scripts.fill(command, frame.bindings, frame.outer, is_bash=is_bash)
        if frame.session.is_strict:
            scripts.refuse_unresolved(command, frame.bindings, frame.document.names, is_bash=is_bash)
    arguments: JsonObject = {"command": [*interpreter, script.text], "streams": modes} | location_arguments(
        frame
    )
    arguments |= {flag: True for flag in ("lax", "interactive") if flag in command.flags}
    if script.variables:
        arguments["variables"] = script.variables
    if "PERDURE_BINDINGS" in command.content:
        arguments["bindings"] = {}
        for name, binding in frame.bindings.items():
            with contextlib.suppress(StepError):
                if (value := binding.to_json()) is not UNSET:
                    arguments["bindings"][name] = value
    return Action(
        step=frame.container.step(command.id, command.position),
        type="exec",
        name=title(command),
        arguments=arguments,
        effect="safe" if "idempotent" in command.flags else "write",
        position=command.position,
        secret="secret" in command.flags,
        refresh="refresh" in command.flags,
        runs_on=command.runs_on,
        outline=[*interpreter, frame.directory, *script.outline],
    )


def _failure(headline: str, action: Action, result: JsonObject, frame: Frame) -> str:
    return command_failure(headline, action, result, quoting=not frame.session.options.unrecorded)
