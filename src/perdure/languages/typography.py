"""What a word processor or a web page does to code that passes through it."""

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
