"""Reads the length of a timeout or a delay in a runbook, a graph or a flag.

The grammar is that of `times.duration`. Only the unit of a bare number depends on where it is written.
"""

import re
from typing import Literal

from perdure.definition import times
from perdure.lazy_regex import lazily

FORM = f"a duration above 0: {times.DURATION_FORM}"

_BARE_NUMBERS = {"ms": lazily(r"\d+", re.ASCII), "s": lazily(r"\d{1,9}(\.\d+)?", re.ASCII)}
_LEAST_CLEAR_MILLISECONDS = 1_000


def parse(text: str, *, bare_unit: Literal["ms", "s"]) -> float | None:
    """Returns the seconds, or None if the text is not a duration of at least 0."""
    length = times.duration(text + bare_unit if _BARE_NUMBERS[bare_unit].fullmatch(text) else text)
    return None if length is None or length.total_seconds() < 0 else length.total_seconds()


def seconds(text: str) -> float | None:
    """Reads a runbook's or a flag's duration, which must be above 0. A bare number counts milliseconds."""
    return parse(text, bare_unit="ms") or None


def ambiguity(text: str) -> str | None:
    """The complaint about a bare number that is so small that its author may have meant seconds."""
    if not text.isdecimal() or not (length := seconds(text)) or length * 1000 >= _LEAST_CLEAR_MILLISECONDS:
        return None
    return f"{text} could be seconds or milliseconds; write {text}s or {text}ms"
