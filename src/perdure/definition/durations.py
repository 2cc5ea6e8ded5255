"""The lengths of timeouts and delays, in runbooks, graphs and flags. `definition.times` has the grammar."""

from perdure.definition import times

FORM = f"a duration above 0: {times.DURATION_FORM}"

_LEAST_BARE_NUMBER = 1_000


def seconds(text: str) -> float | None:
    """None for what is not a duration above 0. A bare whole number counts milliseconds, as under xmd."""
    length = times.duration(f"{text}ms" if text.isdecimal() else text)
    return length.total_seconds() if length and length.total_seconds() > 0 else None


def ambiguity(text: str) -> str | None:
    """What to say of a bare number that is too small for anyone to be sure that it counts milliseconds."""
    if not text.isdecimal() or not (length := seconds(text)) or length * 1000 >= _LEAST_BARE_NUMBER:
        return None
    return f"{text} could be seconds or milliseconds; write {text}s or {text}ms"
