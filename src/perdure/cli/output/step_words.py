"""The words and signs with which the screens speak of steps and of time."""

import os

from perdure.errors import printable, shortened
from perdure.journal import records
from perdure.journal.records import Record
from perdure.journal.timestamps import seconds_of

DONE = "✓"


def duration(seconds: float) -> str:
    """Keeps the two largest units: 12ms, 1.4s, 2m 05s, 3h 20m or 2d 4h."""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest:02d}s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02d}m" if hours < 24 else f"{hours // 24}d {hours % 24}h"


def age(seconds: float) -> str:
    """Keeps the largest unit."""
    for unit, size in ("d", 86_400), ("h", 3_600), ("m", 60):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0) // 1:.0f}s"


def took(opening: Record | None, closing: Record) -> str:
    """Returns how long a step took, or nothing where its records do not say."""
    began = closing.began if isinstance(closing, records.ActionEnded) else None
    start = began or (opening and opening.at)
    return duration(seconds_of(closing.at) - seconds_of(start)) if start and closing.at else ""


def columns(descriptor: int = 1) -> int | None:
    """Returns the width of the terminal, or None if the stream goes elsewhere."""
    try:
        return os.get_terminal_size(descriptor).columns or 80
    except OSError:
        return None


def fitted_title(text: str, width: int) -> str:
    """Cuts a command in the middle, since its last arguments are what tells it from its neighbours."""
    line = printable(" ".join(text.split()))
    tail = width * 2 // 5
    if len(line) <= width:
        return line
    line = line.removesuffix(" …")  # One ellipsis says enough.
    return f"{line[: width - 1]}…" if len(line) <= width else f"{line[: width - tail - 1]}…{line[-tail:]}"


def fitted(text: str, width: int) -> str:
    """Returns the text as one printable line of at most that many characters."""
    return shortened(printable(" ".join(text[: width * 8].split())), width)
