"""What a word processor or a web page does to code that passes through it."""

import re
import unicodedata
from collections.abc import Iterator

from perdure.languages import bash_syntax
from perdure.languages.report import Report
from perdure.languages.source import Source
from perdure.patterns import lazily

_OPEN, _CLOSE = "\u201c\u2018", "\u201d\u2019"
# Where a value begins, or around a variable. Within straight quotes or a comment, they are only text.
_CURLY = lazily(
    rf""""[^"\n]*"|'[^'\n]*'|(?<!\S)#.*"""
    rf"|(?P<curly>(?:(?<=[:,-] )|(?<=[=\[]))[{_OPEN}]|[{_OPEN}](?=[^{_OPEN}{_CLOSE}\n]{{0,200}}[$\u007b]))"
)
CURLY = "a curly quote is part of the text, and quotes nothing; type a straight one"

INVISIBLE = r"[\u00ad\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]"
UNUSUAL = rf"(?:[^\S \t\n]|{INVISIBLE})"
"""A character that passes for a space, or for nothing."""

_UNUSUAL = lazily(UNUSUAL)
_QUOTED = lazily(r""""(?:[^"\\]|\\.)*"|'[^']*'|\\.""", re.DOTALL)
_CURLY_WORD = lazily(rf"(?:^|=)[{_OPEN}]")
_DASHED_OPTION = lazily(r"-?[\u2013\u2014\u2212]-?[A-Za-z]")


def first_unusual(text: str) -> str | None:
    """Names the first such character, as in "the U+00A0 (no-break space)"."""
    if not (found := _UNUSUAL.search(text)):
        return None
    return f"the U+{ord(found[0]):04X} ({unicodedata.name(found[0], 'control character').lower()})"


def in_script(script: str) -> Iterator[tuple[int, str]]:
    """The first word of a bash script in which such a character stands for syntax, and what to say of it."""
    try:
        commands = [] if script.isascii() else bash_syntax.read(script).commands
    except RecursionError:
        return
    for command in commands:
        # A message that is only printed may well have them.
        is_message = command.name in ("echo", "printf") and not command.files and not command.in_subshell
        for word in [] if is_message else [*command.words, *command.files]:
            # What a substitution holds is among the commands itself.
            bare = _QUOTED.sub("_", word.text).partition("$(")[0]
            if _CURLY_WORD.search(bare):
                yield word.start, CURLY
            elif _DASHED_OPTION.match(bare):
                yield word.start, "this dash is not the - of an option; type a plain one"
            elif character := first_unusual(bare):
                yield (
                    word.start,
                    f"bash takes {character} for part of a word; type a plain space, or quote it",
                )
            else:
                continue
            return


def has_curly_quote(text: str) -> bool:
    return _first(text, 0, len(text)) is not None


def check_quotes(source: Source, start: int, end: int, report: Report) -> None:
    if (at := _first(source.text, start, end)) is not None:
        report.warn("source.curly_quote", CURLY, source.position(at))


def explained(line: str) -> str | None:
    """Why a line that looks right is no YAML."""
    if "\u00a0" in line:
        return "a line here has a no-break space, where a plain one is needed"
    return CURLY if has_curly_quote(line) else None


def _first(text: str, start: int, end: int) -> int | None:
    if not any(each in text for each in _OPEN):
        return None
    return next((found.start() for found in _CURLY.finditer(text, start, end) if found["curly"]), None)
