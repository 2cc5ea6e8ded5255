"""Finds the braces in a script that look like a workflow's references, and tells whether they are the
script's own.
"""

import functools
import re
from collections.abc import Iterator

from msgspec import Struct

from perdure.languages.common.bash import scanner
from perdure.languages.common.bash.scanner import HOLE, Hole, SimpleCommand
from perdure.lazy_regex import lazily

_NAME = r"[A-Za-z_$][A-Za-z0-9_$]*"
_BRACED = lazily(rf"\{{( *)({_NAME})((?:[.\[]|\?\.| *(?:\|\||\?\?))[^{{}}\n]{{0,200}}?)?( *)\}}")
_PATH = lazily(rf"(?:\.{_NAME})*")
_TEX_COMMAND = lazily(r"\\[a-z]{3,}\Z")
_WITH_OWN_BRACES = lazily(
    r"(?<![\w.-])(?:[gmn]?awk|jq|yq|jp|sed|e?grep|rg|perl|ruby|python[\d.]*|node|gh|hg|parallel|--query)(?![\w-])"
)
_DEFINED = lazily(
    rf"(?<![\w$.-])({_NAME})(?: +:?=(?!=)|=(?![={{\"']|\$\{{)| *=>)"
    rf"|(?<![^\n])[ \t]*+\(?((?:{_NAME}, *\*?){{1,9}}\w*|\w+(?=: ))(?:\)|: [\w\[\]., |]{{1,80}}?)? =(?!=)"
    r"|\(([\w ,]{1,120})\) *=>|\bdef \w+\(([^()]{1,400})\)"
    rf"|\b(?:for|as|import|def|class|const|let|var|function|lambda|catch)\b([\w ,(){{}}\[\]*]{{1,120}})"
)
_PLACEHOLDER = lazily(rf"(?:-I|--replace=?) ?['\"]?\{{({_NAME})\}}")
# These programs pass their arguments on unchanged, unless a _CODE_OPTION makes one of the arguments code.
_TAKES_CODE_BY_OPTION = lazily(r"perl|ruby|python[\d.]*|node|gh")
_CODE_OPTION = lazily(r"-[A-Za-z]*[cepEq]|--(?:eval|print|jq|template|command)\b.*|api")


class Braces(Struct, frozen=True):
    """One pair of braces around a name, with what is needed to tell whether it is a reference."""

    text: str
    name: str
    rest: str
    """What follows the name, such as `.stdout`."""
    index: int
    before: str
    """The character before the brace."""
    is_doubled: bool
    is_spaced: bool
    hole: Hole | None
    """Its place in the shell's syntax, or None if the script is in another language."""
    script: str

    @property
    def has_plain_keys(self) -> bool:
        return bool(_PATH.fullmatch(self.rest))

    @property
    def is_path(self) -> bool:
        """Whether it is written as a runbook's reference is."""
        return not self.is_spaced and self.before != "$" and self.has_plain_keys

    @property
    def is_defined(self) -> bool:
        """Whether the script has a variable of this name, as the code around an f-string does."""
        is_bare_word = self.hole and self.hole.quoting == "bare" and not self.may_be_foreign
        return self.name in (_placeholders_in if is_bare_word else _defined_in)(self.script)

    @property
    def is_for_a_template(self) -> bool:
        """Whether it is quoted, and written as Ansible or GitHub Actions would have it."""
        if not (hole := self.hole) or not self.is_doubled or hole.quoting == "bare":
            return False
        if hole.heredoc:
            return hole.heredoc.quoted and self.script.endswith("${", 0, self.index)
        return bool(hole.command and hole.command.name.startswith("ansible"))

    @property
    def may_be_reference(self) -> bool:
        """Whether it would be a reference if the workflow had bound its name."""
        return not self.is_defined and (bool(self.rest) or not self.may_be_foreign)

    @property
    def may_be_foreign(self) -> bool:
        """Whether it stands where another language or tool gives braces a meaning."""
        if not (hole := self.hole) or self.before in ("%", "@", "^", "#", "$") or hole.heredoc:
            return True
        if _TEX_COMMAND.search(self.script, max(self.index - 30, 0), self.index):
            return True
        is_run, is_named = _foreign_tool(hole.command) if hole.command else (False, False)
        return is_run or (is_named and hole.quoting != "bare")


def braces_in(script: str, *, is_shell: bool) -> Iterator[Braces]:
    """Yields each pair of braces, except those in a shell comment or after a backslash."""
    if not (matches := [match for match in _BRACED.finditer(script) if _before(match) != "\\"]):
        return
    holes = _holes(script, matches) if is_shell else {}
    for found in matches:
        hole = holes.get(found.start())
        if hole and hole.quoting == "comment":
            continue
        yield Braces(
            text=found[0],
            name=found[2],
            rest=found[3] or "",
            index=found.start(),
            before=_before(found),
            is_doubled=_before(found) == "{" and script.startswith("}", found.end()),
            is_spaced=bool(found[1] or found[4]),
            hole=hole,
            script=script,
        )


@functools.lru_cache(maxsize=4)
def _foreign_tool(command: SimpleCommand) -> tuple[bool, bool]:
    """Returns whether a tool with its own braces is a word of the command, and whether it is within a word,
    as in ssh host "awk …".
    """
    texts = [word.text for word in command.words]
    if not any(map(_CODE_OPTION.fullmatch, texts)):
        texts = [text for text in texts if not _TAKES_CODE_BY_OPTION.fullmatch(text.rpartition("/")[2])]
    is_run = any(_WITH_OWN_BRACES.fullmatch(text.rpartition("/")[2]) for text in texts)
    return is_run, any(map(_WITH_OWN_BRACES.search, texts))


def _before(found: re.Match[str]) -> str:
    return found.string[found.start() - 1 : found.start()] if found.start() else ""


def _holes(script: str, matches: list[re.Match[str]]) -> dict[int, Hole]:
    """Returns the hole at each match's index. A hole is padded to the length of its braces, so that no index
    moves.
    """
    pieces: list[str] = []
    at = 0
    for found in matches:
        pieces += script[at : found.start()], HOLE.ljust(len(found[0]), "_")
        at = found.end()
    try:
        return {hole.index: hole for hole in scanner.holes("".join([*pieces, script[at:]]))}
    except RecursionError:
        return {}


@functools.lru_cache(maxsize=1)
def _defined_in(script: str) -> frozenset[str]:
    declared = (found[found.lastindex or 0] for found in _DEFINED.finditer(script) if not _is_prose(found))
    return _placeholders_in(script).union(name for text in declared for name in re.findall(_NAME, text))


@functools.lru_cache(maxsize=1)
def _placeholders_in(script: str) -> frozenset[str]:
    """Returns placeholders such as those of `xargs -I`. Only they give a meaning to braces in a bare shell
    word.
    """
    return frozenset(_PLACEHOLDER.findall(script))


def _is_prose(found: re.Match[str]) -> bool:
    """Whether a keyword is only a word, as in `echo "done for {host}"`. Only `const`, `let`, `var` and
    `import` declare names in braces.
    """
    return "{" in (found[2] or "") and not found[0].startswith(("const", "let", "var", "import"))
