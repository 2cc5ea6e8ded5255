"""Durations as authors write them."""

from perdure.patterns import lazily

FORM = "a whole number above 0 with ms, s, m, min, h or d, such as 30s"

_DURATION = lazily(r"([0-9]{1,12})(ms|s|min|m|h|d|)")
_SECONDS = {"": 0.001, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seconds(text: str) -> float | None:
    found = _DURATION.fullmatch(text)
    return int(found[1]) * _SECONDS[found[2]] if found and int(found[1]) else None
