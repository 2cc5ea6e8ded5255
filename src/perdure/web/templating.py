"""The one Jinja environment, for the page and the report.

A template is named by its package, as in `views/timeline.html` or `pages/run.html`. Every value is escaped,
and one that is missing is an error.
"""

import functools
from importlib.resources import files

from jinja2 import Environment, PackageLoader, PrefixLoader, StrictUndefined

_UNITS = ("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1)


def render(template: str, /, **values: object) -> str:
    return environment().get_template(template).render(values)


@functools.cache
def environment() -> Environment:
    made = Environment(
        loader=PrefixLoader({name: PackageLoader(f"perdure.web.{name}") for name in ("pages", "views")}),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {"time": time, "duration": duration, "size": size, "number": number, "counted": counted}
    return made


@functools.cache
def stylesheet() -> str:
    """Returns base.css, which the server serves and a report embeds."""
    return files("perdure.web.views").joinpath("base.css").read_text("utf-8")


def time(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:19]} UTC"


def duration(seconds: float) -> str:
    """Words a duration in at most two units, as in 340 ms, 2.5 s or 3 d 4 h."""
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    whole = round(seconds)
    place = next(index for index, (_, length) in enumerate(_UNITS) if whole >= length)
    parts = []
    for unit, length in _UNITS[place : place + 2]:
        count, whole = divmod(whole, length)
        if count:
            parts.append(f"{count:,} {unit}")
    return " ".join(parts)


def size(count: int) -> str:
    for unit, length in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= length:
            return f"{count / length:,.1f} {unit}"
    return counted(count, "byte")


def number(count: int) -> str:
    return f"{count:,}"


def counted(count: int, word: str) -> str:
    return f"{count:,} {word}{'' if count == 1 else 's'}"
