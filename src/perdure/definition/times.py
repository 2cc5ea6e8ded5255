"""Reads and writes timestamps and durations. Both have a resolution of a microsecond.

This is the one grammar of durations, for every form and every flag.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from perdure.lazy_regex import lazily

TIMESTAMP_FORM = "a date and time with its offset, such as 2026-03-01T09:30:00Z"
DURATION_FORM = "numbers with d, h, m, s or ms, such as 30s or 1h30m"

_TIMESTAMP = lazily(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d{1,30})?([Zz]|[+-]\d\d:[0-5]\d)", re.ASCII)
_UNITS = {"d": 86_400_000_000, "h": 3_600_000_000, "m": 60_000_000, "s": 1_000_000, "ms": 1_000}
_PART = r"(\d{1,15}(?:\.\d{1,9})?) ?(ms|min|[dhms])"
_DURATION = lazily(rf"-?{_PART}(?: ?{_PART}){{0,4}}", re.ASCII)


def timestamp(text: str) -> datetime | None:
    """Reads RFC 3339 text as an instant in UTC. None if it is no timestamp."""
    try:
        return datetime.fromisoformat(text.upper()).astimezone(UTC) if _TIMESTAMP.fullmatch(text) else None
    except (ValueError, OverflowError):
        return None


def duration(text: str) -> timedelta | None:
    """Reads text such as 1h30m, which may be negative. None if it is no duration."""
    if not _DURATION.fullmatch(text):
        return None
    total = sum(Decimal(number) * _UNITS[unit.removesuffix("in")] for number, unit in re.findall(_PART, text))
    try:
        return timedelta(microseconds=round(-total if text.startswith("-") else total))
    except OverflowError:
        return None


def text_of(value: datetime | timedelta) -> str:
    """The canonical text, which `timestamp` or `duration` reads back."""
    if isinstance(value, datetime):
        text = value.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")
        return text.rstrip("0").rstrip(".") + "Z"
    rest, parts = abs(value) // timedelta(microseconds=1), []
    for unit in "dhms":
        count, rest = divmod(rest, _UNITS[unit])
        if count:
            parts.append(f"{count}{unit}")
    if rest:
        parts.append(f"{rest / 1000:g}ms")
    sign = "-" if value < timedelta() else ""
    return sign + ("".join(parts) or "0s")
