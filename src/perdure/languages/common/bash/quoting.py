"""Puts values into a bash script so that they stay text.

A plain word is pasted. Any other value reaches bash in a variable, which the shell connector sets
before the script starts.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from perdure.engine import withheld
from perdure.languages.common.bash import scanner
from perdure.languages.common.bash.scanner import Heredoc, Hole
from perdure.lazy_regex import lazily

_PLAIN = lazily(r"[A-Za-z0-9_./:@%+=,-]{1,256}")
_RESERVED = frozenset(
    "case coproc do done elif else esac fi for function if in select then time until while".split()  # noqa: SIM905
)
# Arithmetic on a variable runs the substitutions in any subscript that the variable holds. We cannot follow
# where a value goes once it is in a variable, so such a value is refused if the script may do arithmetic.
_SUBSCRIPT = lazily(r"\w\[")
_SUBSTITUTION = lazily(r"\$[({]|`")
_MAY_DO_ARITHMETIC = lazily(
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


class Script(Struct, frozen=True):
    """A script that is ready to run, with the variables that must be set for it."""

    text: str
    variables: dict[str, str] = {}
    outline: tuple[str, ...] = ()
    """The text with holes, and then what goes in each."""


class Evaluated(ValueError):
    """The value with this number stands where bash would take it for code."""

    def __init__(self, number: int, by: str) -> None:
        super().__init__(f"is not a plain word, and bash would evaluate it ({by})")
        self.number = number


def for_bash(template: str, values: Sequence[str]) -> Script:
    """Fills each HOLE. Raises Evaluated, or RecursionError for a script that nests too deeply."""
    holes = scanner.holes(template)
    names: dict[str, str] = {}
    edits: list[tuple[slice, str]] = []
    unquote: dict[Heredoc, None] = {}
    for number, (hole, value) in enumerate(zip(holes, values, strict=True)):
        if _may_run_in_arithmetic(value) and _MAY_DO_ARITHMETIC.search(template):
            hole.evaluated_by = hole.evaluated_by or "if it reached this script's arithmetic"
        if hole.evaluated_by and not may_paste(value):
            raise Evaluated(number, hole.evaluated_by)
        if hole.evaluated_by or _pastes_as_itself(value, hole, template):
            text = value
        else:
            text = _EXPANSIONS[hole.quoting] % names.setdefault(value, f"_perdure_{len(names) + 1}")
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


def _may_run_in_arithmetic(text: str) -> bool:
    return bool((found := _SUBSCRIPT.search(text)) and _SUBSTITUTION.search(text, found.end()))


def may_paste(value: str) -> bool:
    # A stand-in passes: if the step is live, the real value is fetched and this is decided again.
    return bool(_PLAIN.fullmatch(value) or withheld.origin(value))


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
