"""Puts values into a command's text so that they stay text.

A plain word is pasted. Any other value reaches bash in a variable, which the shell connector sets
before the script starts. Other interpreters get no such variable, and read $PERDURE_BINDINGS instead.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.languages.markdown import bash_syntax
from perdure.languages.markdown.bash_syntax import HOLE, Heredoc, Hole
from perdure.languages.markdown.nodes import Command
from perdure.languages.markdown.references import IN_COMMAND, IN_XMD_COMMAND, OBJECT_TEXT, Bindings, look_up

_PLAIN = re.compile(r"[A-Za-z0-9_./:@%+=,-]{1,256}")
_RESERVED = frozenset(
    "case coproc do done elif else esac fi for function if in select then time until while".split()  # noqa: SIM905
)
# Arithmetic on a variable runs the substitutions in any subscript that the variable holds. Where a value
# goes once it is in a variable cannot be followed, so such a value is refused by a script that may do sums.
_SUBSCRIPT = re.compile(r"\w\[")
_SUBSTITUTION = re.compile(r"\$[({]|`")
_MAY_DO_SUMS = re.compile(
    r"\(\(|\$\[|\w\[|\[\[.*\s-(?:eq|ne|lt|le|gt|ge|v)\s|\$\{!|\$\{[\w@*]+:[^-=?+]|\blet\s"
    r"|\b(?:declare|typeset|local)\s+-|\b(?:S?RANDOM|OPTIND|HISTCMD|SECONDS)\+?="
)
_EXPANSIONS = {
    "bare": '"${%s}"',
    "double": "${%s}",
    "heredoc": "${%s}",
    "single": "'\"${%s}\"'",
    "ansi": "'\"${%s}\"$'",
    "comment": "${%s}",
}
_READ_IT = "read it from the JSON file $PERDURE_BINDINGS"
_INSTEAD = f"{_READ_IT}, or add the `raw` modifier to paste it as code"


class Script(Struct, frozen=True):
    text: str
    variables: dict[str, str] = {}
    outline: tuple[str, ...] = ()
    """The text with holes, and then what goes in each."""


class _Value(Struct, frozen=True):
    reference: str
    text: str


def fill(command: Command, bindings: Bindings, out_of_reach: Bindings, *, is_bash: bool) -> Script:
    """`out_of_reach` are the caller's bindings in projected content, which a command cannot see."""
    values: list[_Value] = []

    def punch(found: re.Match[str]) -> str:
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

    template = IN_COMMAND.sub(punch, command.content)
    outline = template.replace(HOLE, "{}"), *(value.text for value in values)
    if is_bash and values and "raw" not in command.flags:
        return replace(_for_bash(command, template, values), outline=outline)
    for value in values:
        if "raw" not in command.flags and value.text and not _may_paste(value):
            raise _refusal(
                command,
                value.reference,
                f"is not a plain word, and {command.language} would run it; {_INSTEAD}",
            )
    texts = iter(values)
    return Script(re.sub(HOLE, lambda _: next(texts).text, template), outline=outline)


def paste(command: Command, bindings: Bindings) -> Script:
    """As xmd does it, for the runs that xmd began."""

    def pasted(found: re.Match[str]) -> str:
        value = look_up(found[1], bindings) if found[1] else "{"
        return value if isinstance(value, str) else "undefined" if value.last_key else found[0]

    return Script(IN_XMD_COMMAND.sub(pasted, command.content))


def _for_bash(command: Command, template: str, values: list[_Value]) -> Script:
    try:
        holes = bash_syntax.holes(template)
    except RecursionError:
        raise StepError("limit.nesting", "This command nests too deeply", command.position) from None
    names: dict[str, str] = {}
    edits: list[tuple[slice, str]] = []
    unquote: dict[Heredoc, None] = {}
    for hole, value in zip(holes, values, strict=True):
        if _may_run_in_sums(value.text) and _MAY_DO_SUMS.search(template):
            hole.evaluated_by = hole.evaluated_by or "if it reached this block's arithmetic"
        if hole.evaluated_by and not _may_paste(value):
            fault = f"is not a plain word, and bash would evaluate it ({hole.evaluated_by}); {_INSTEAD}"
            raise _refusal(command, value.reference, fault)
        if hole.evaluated_by or _pastes_as_itself(value.text, hole, template):
            text = value.text
        else:
            text = _EXPANSIONS[hole.quoting] % names.setdefault(value.text, f"_perdure_{len(names) + 1}")
            if hole.heredoc and hole.heredoc.quoted:
                unquote[hole.heredoc] = None
        edits.append((slice(hole.index, hole.index + 1), text))
    for heredoc in unquote:
        edits += _unquoted(heredoc, template)

    pieces: list[str] = []
    at = 0
    for span, text in sorted(edits, key=lambda edit: edit[0].start):
        if span.start >= at:
            pieces += template[at : span.start], text
            at = span.stop
    return Script("".join([*pieces, template[at:]]), {name: text for text, name in names.items()})


def _may_run_in_sums(text: str) -> bool:
    return bool((found := _SUBSCRIPT.search(text)) and _SUBSTITUTION.search(text, found.end()))


def _may_paste(value: _Value) -> bool:
    # A stand-in passes: if the step is live, the real value is fetched and this is decided again.
    return bool(_PLAIN.fullmatch(value.text) or withheld.origin(value.text))


def _pastes_as_itself(text: str, hole: Hole, template: str) -> bool:
    """Even a plain word can lengthen a variable's name, be a keyword or a pattern, or end a here-document."""
    before = template[max(hole.index - 256, 0) : hole.index]
    if not _PLAIN.fullmatch(text) or re.search(r"[$~\\][\w\0]*\Z|\$\{[^}]*\Z|=~.*\Z", before):
        return False
    if hole.heredoc and text in hole.heredoc.delimiter:
        return False
    redirects = template[hole.index + 1 : hole.index + 2] in ("<", ">")
    return hole.quoting != "bare" or not (redirects or text in _RESERVED or "," in text or "=" in text)


def _unquoted(heredoc: Heredoc, template: str) -> list[tuple[slice, str]]:
    """Edits that let a quoted here-document expand our variables and nothing else."""
    assert heredoc.body is not None
    delimiter = "PERDURE_END"
    while delimiter in template[heredoc.body]:
        delimiter += "_"
    special = re.compile(r"[\\$`]").finditer(template, heredoc.body.start, heredoc.body.stop)
    edits = [(slice(*found.span()), "\\" + found[0]) for found in special]
    return edits + [(span, delimiter) for span in (heredoc.word, heredoc.terminator) if span]


def _refusal(command: Command, reference: str, fault: str) -> StepError:
    return StepError("command.value", f"{{{reference}}} {fault}", command.position)
