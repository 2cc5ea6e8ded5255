"""The requests that commands, files and questions turn into, and what their results mean."""

import posixpath

from perdure.definition import canonical
from perdure.definition.canonical import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.policy import perform
from perdure.engine.requests import Action, Program, StepError, StepId, Wait
from perdure.errors import Position
from perdure.languages import schemas
from perdure.languages.markdown import scripts
from perdure.languages.markdown.frames import Frame
from perdure.languages.markdown.nodes import Command
from perdure.languages.markdown.references import Opaque

APPROVAL = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}

_INTERPRETERS = {
    **dict.fromkeys(["bash", "sh"], ("bash", "-c")),
    **dict.fromkeys(["python", "py"], ("python", "-c")),
    **dict.fromkeys(["js", "javascript", "node"], ("node", "-e")),
}
_SHOWN_STDERR = 2000


def execute(command: Command, frame: Frame) -> Program[JsonObject]:
    """Runs a command, and returns {exitCode, stdout, stderr}. Without `as`, a non-zero exit fails."""
    program, option = _INTERPRETERS.get(command.language.lower(), (command.language, "-c"))
    script = scripts.fill(command, frame.bindings, frame.outer, is_bash=program == "bash")
    hidden = bool(command.flags & {"silent", "secret"})
    rendered = frame.capturing and "silent" not in command.flags
    modes = {
        "stdout": "capture" if command.binding or rendered else "hide" if hidden else "show",
        "stderr": "capture" if command.binding else "hide" if hidden else "show",
    }
    arguments: JsonObject = {"command": [program, option, script.text], "streams": modes}
    arguments |= {flag: True for flag in ("lax", "interactive") if flag in command.flags}
    if script.variables:
        arguments["variables"] = script.variables
    if "PERDURE_BINDINGS" in command.content:
        values = {name: binding.value for name, binding in frame.bindings.items()}
        arguments["bindings"] = {k: v.to_json() if isinstance(v, Opaque) else v for k, v in values.items()}

    result: JsonObject = yield from perform(
        Action(
            step=frame.container.step(command.id, command.position),
            type="exec",
            name="exec:" + command.content[:40].replace("\n", " "),
            arguments=arguments,
            effect="safe" if "idempotent" in command.flags else "write",
            position=command.position,
            timeout=command.timeout,
            captured=tuple(stream for stream, mode in modes.items() if mode == "capture"),
            secret="secret" in command.flags,
        )
    )
    if result["exitCode"] and not command.binding:
        strict = program == "bash" and "lax" not in command.flags
        raise StepError("shell.exit", _failure(result, strict=strict), command.position)
    return {key: result[key] for key in ("exitCode", "stdout", "stderr")}


def _failure(result: JsonObject, *, strict: bool) -> str:
    message = f"Command failed (exit {result['exitCode']})"
    if stderr := result["stderr"].strip():
        message += ": " + (stderr if len(stderr) <= _SHOWN_STDERR else "…" + stderr[-_SHOWN_STDERR:])
    if "signal" in result:
        message += f"\nIt was ended by {result['signal']}, and may have taken effect."
    if strict and (result["exitCode"] == 141 or result.get("signal") == "SIGPIPE"):
        message += "\nA pipe was closed early, as `head` does. If that is intended, add the `lax` modifier."
    return message


def checked_path(path: Json, position: Position) -> str:
    if (
        not isinstance(path, str)
        or not path
        or "\0" in path
        or not canonical.is_unicode(withheld.masked(path))
    ):
        raise StepError("file.path", "<File>: path must be text that names a file", position)
    if posixpath.normpath(path).split("/")[0] in ("", ".."):
        raise StepError(
            "file.path", f"<File>: {path} must be relative, and stay inside the directory", position
        )
    return path


def file(step: StepId, path: str, content: str | None, position: Position) -> Program[str]:
    """Writes `content`, or reads the file where that is None."""
    reading = content is None
    operation = "read" if reading else "write"
    result = yield from perform(
        Action(
            step=step,
            type="workspace_file",
            name=f"{operation}:{step.path}:/{posixpath.normpath(path)}",
            arguments={"path": path, "cwd": "/"} | ({} if content is None else {"content": content}),
            effect="read" if reading else "safe",
            position=position,
            captured=("content",) if reading else (),
        )
    )
    if result["kind"] == "refused":
        raise StepError(
            f"file.{result['reason']}", f"Cannot {operation} {path}: {result['detail']}", position
        )
    return str(result.get("content", ""))


def answer_schema(schema: Json, position: Position) -> Json:
    try:
        return schemas.Schema(canonical.parse(schema) if isinstance(schema, str) else schema).json
    except ValueError as error:
        raise StepError("wait.schema", f"<Elicit>: invalid schema: {error}", position) from None


def ask(step: StepId, kind: str, message: str, schema: Json, position: Position) -> Program[Json]:
    return (yield Wait(step, {"kind": kind, "message": message}, schema, position)).value


def read_clock(step: StepId, position: Position) -> Program[Json]:
    return (yield from perform(Action(step, "clock", "clock", {}, "read", position)))
