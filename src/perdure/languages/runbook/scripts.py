"""Fills the references in a command's text.

Only bash can be given any value as text. Other interpreters get plain words, and read $PERDURE_BINDINGS.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine.requests import StepError
from perdure.languages.common.bash.braces import braces_in
from perdure.languages.common.bash.quoting import Evaluated, Script, for_bash, may_paste
from perdure.languages.common.bash.scanner import HOLE
from perdure.languages.runbook.nodes import Command
from perdure.languages.runbook.references import IN_COMMAND, IN_XMD_COMMAND, OBJECT_TEXT, Bindings, look_up

_READ_IT = "read it from the JSON file $PERDURE_BINDINGS"
_INSTEAD = f"{_READ_IT}, or add the `raw` modifier to paste it as code"


class _Value(Struct, frozen=True):
    reference: str
    text: str


def fill(command: Command, bindings: Bindings, out_of_reach: Bindings, *, is_bash: bool) -> Script:
    """`out_of_reach` has the caller's bindings in projected content, which a command cannot see."""
    values: list[_Value] = []

    def make_hole(found: re.Match[str]) -> str:
        escaped, path = found[1], found[2]
        name = path.partition(".")[0]
        if name not in bindings and name not in out_of_reach:
            return found[0]
        if escaped:
            return found[0][1:]
        if name not in bindings:
            raise _refusal(
                command, path, "is the caller's, and a command in a component's content cannot see it"
            )
        if isinstance(value := look_up(path, bindings), str):
            if HOLE in value:
                raise _refusal(command, path, f"holds a NUL, which no command line can; {_READ_IT}")
            if value == OBJECT_TEXT:
                raise _refusal(command, path, f"is an object; name one of its members, or {_READ_IT}")
            values.append(_Value(path, value.strip("\n")))
            return HOLE
        if value.last_key:
            raise _refusal(command, path, "has no value")
        return found[0]

    template = IN_COMMAND.sub(make_hole, command.content)
    outline = template.replace(HOLE, "{}"), *(value.text for value in values)
    if is_bash and values and "raw" not in command.flags:
        return replace(_for_bash(command, template, values), outline=outline)
    for value in values:
        if "raw" not in command.flags and value.text and not may_paste(value.text):
            raise _refusal(
                command,
                value.reference,
                f"is not a plain word, and {command.language} would run it; {_INSTEAD}",
            )
    texts = iter(values)
    return Script(re.sub(HOLE, lambda _: next(texts).text, template), outline=outline)


def refuse_unresolved(command: Command, bindings: Bindings, known: set[str], *, is_bash: bool) -> None:
    """Raises for a reference that `fill` has left as it is. `known` has the names that the file binds."""
    paths = (found[2] for found in IN_COMMAND.finditer(command.content) if not found[1])
    left = {
        path
        for path in paths
        if _is_known(path, bindings, known) and not isinstance(look_up(path, bindings), str)
    }
    for braces in braces_in(command.content, is_shell=is_bash) if left else ():
        if (path := braces.name + braces.rest) in left and braces.is_path and braces.may_be_reference:
            why = "" if braces.name in bindings else f", since no step so far has bound {braces.name}"
            raise _refusal(command, path, f"has no value{why}")


def _is_known(path: str, bindings: Bindings, known: set[str]) -> bool:
    return (name := path.partition(".")[0]) in bindings or name in known


def paste(command: Command, bindings: Bindings) -> Script:
    """Pastes each value into the text unquoted, as xmd does. This is only for the runs that xmd began."""

    def pasted(found: re.Match[str]) -> str:
        value = look_up(found[1], bindings) if found[1] else "{"
        return value if isinstance(value, str) else "undefined" if value.last_key else found[0]

    return Script(IN_XMD_COMMAND.sub(pasted, command.content))


def _for_bash(command: Command, template: str, values: list[_Value]) -> Script:
    try:
        return for_bash(template, [value.text for value in values])
    except RecursionError:
        raise StepError("limit.nesting", "This command nests too deeply", command.position) from None
    except Evaluated as error:
        raise _refusal(command, values[error.number].reference, f"{error}; {_INSTEAD}") from None


def _refusal(command: Command, reference: str, fault: str) -> StepError:
    return StepError("command.value", f"{{{reference}}} {fault}", command.position)
