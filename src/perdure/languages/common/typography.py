"""Finds what a word processor or a web page does to code: curly quotes and unusual spaces."""

import unicodedata
from collections.abc import Iterator

from perdure.errors import Position
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.common.yaml.nodes import Mapping
from perdure.lazy_regex import lazily

OPEN, _CLOSE = "\u201c\u2018", "\u201d\u2019"
# A curly quote is suspect where a value begins, or around a variable. Within straight quotes or a comment, it
# is only text.
_CURLY = lazily(
    rf""""[^"\n]*"|'[^'\n]*'|(?<!\S)#.*"""
    rf"|(?P<curly>(?:(?<=[:,-] )|(?<=[=\[]))[{OPEN}]|[{OPEN}](?=[^{OPEN}{_CLOSE}\n]{{0,200}}[$\u007b]))"
)
CURLY = "a curly quote is part of the text, and quotes nothing; type a straight one"

INVISIBLE = r"[\u00ad\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]"
UNUSUAL = rf"(?:[^\S \t\n]|{INVISIBLE})"
"""Matches a character that looks like a space, or is invisible."""

_UNUSUAL = lazily(UNUSUAL)
_WRAPPED = lazily(rf"[{OPEN}][^{OPEN}]*[{_CLOSE}]")
_UNQUOTED = lazily(rf"[^:\n]+: +[{OPEN}]")
_PROSE_KEYS = (
    "name",
    "title",
    "description",
    "message",
    "reason",
    "prompt",
    "instructions",
    "text",
    "content",
)


def first_unusual(text: str) -> str | None:
    """Names the first unusual character, as in "the U+00A0 (no-break space)"."""
    if not (found := _UNUSUAL.search(text)):
        return None
    return f"the U+{ord(found[0]):04X} ({unicodedata.name(found[0], 'control character').lower()})"


def check_quotes(source: Source, end: int, values: object, report: Report) -> None:
    """Checks the YAML before `end`. Curly quotes around a whole value are a mistake, and others get a
    warning.
    """
    if (at := _first(source.text, 0, end)) is None:
        return
    if position := next(_wrapped(values, source), None):
        report.mistake("source.curly_quote", f"{CURLY}, or put the whole value in straight ones", position)
    else:
        report.warn("source.curly_quote", CURLY, source.position(at))


def _wrapped(value: object, source: Source) -> Iterator[Position]:
    for item in value if isinstance(value, list) else ():
        yield from _wrapped(item, source)
    if not isinstance(value, Mapping):
        return
    for key, inner in value.items():
        if isinstance(inner, str) and key not in _PROSE_KEYS and _WRAPPED.fullmatch(inner):
            at = value.positions[key]
            if _UNQUOTED.match(source.text, source.index(at.line - 1, at.column - 1)):
                yield at
        yield from _wrapped(inner, source)


def explained(line: str) -> str | None:
    """Says why a line that looks right is not valid YAML, if the cause is a known one."""
    if "\u00a0" in line:
        return "a line here has a no-break space, where a plain one is needed"
    if line.startswith("```"):
        return "remove the ``` lines that Markdown puts around it"
    return CURLY if _first(line, 0, len(line)) is not None else None


def _first(text: str, start: int, end: int) -> int | None:
    if not any(quote in text for quote in OPEN):
        return None
    return next((found.start() for found in _CURLY.finditer(text, start, end) if found["curly"]), None)
