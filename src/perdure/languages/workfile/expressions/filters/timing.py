"""Filters of timestamps and durations. None reads a clock, the machine's zone or its locale."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

from perdure.languages.common import zones
from perdure.languages.common.types import DURATION, FLOAT, INT, NUMBER, STRING, TIMESTAMP
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.lazy_regex import lazily

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_DAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _offset(local: datetime, separator: str) -> str:
    offset = local.utcoffset() or timedelta()
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset < timedelta() else '+'}{hours:02}{separator}{minutes:02}"


# strftime is not used, because its directives and names depend on the C library and the locale.
_DIRECTIVES: dict[str, Callable[[datetime], str]] = {
    "%Y": lambda t: f"{t.year:04}",
    "%y": lambda t: f"{t.year % 100:02}",
    "%m": lambda t: f"{t.month:02}",
    "%B": lambda t: _MONTHS[t.month - 1],
    "%b": lambda t: _MONTHS[t.month - 1][:3],
    "%d": lambda t: f"{t.day:02}",
    "%j": lambda t: f"{t.timetuple().tm_yday:03}",
    "%A": lambda t: _DAYS[t.weekday()],
    "%a": lambda t: _DAYS[t.weekday()][:3],
    "%u": lambda t: str(t.isoweekday()),
    "%G": lambda t: f"{t.isocalendar().year:04}",
    "%V": lambda t: f"{t.isocalendar().week:02}",
    "%H": lambda t: f"{t.hour:02}",
    "%I": lambda t: f"{t.hour % 12 or 12:02}",
    "%p": lambda t: "AM" if t.hour < 12 else "PM",
    "%M": lambda t: f"{t.minute:02}",
    "%S": lambda t: f"{t.second:02}",
    "%f": lambda t: f"{t.microsecond:06}",
    "%F": lambda t: t.date().isoformat(),
    "%T": lambda t: t.time().isoformat("seconds"),
    "%z": lambda t: _offset(t, ""),
    "%:z": lambda t: _offset(t, ":"),
    "%Z": lambda t: t.tzname() or "",
    "%%": lambda t: "%",
}
_DIRECTIVE = lazily(r"%:?.?", re.DOTALL)


def _zone(name: str) -> tzinfo:
    if (zone := zones.find(name)) is None:
        raise Fault("fault.argument", zones.UNKNOWN)
    return zone


def _format_time(meter: Meter, instant: datetime, form: str, zone: str = "UTC") -> str:
    def written(directive: re.Match[str]) -> str:
        if directive[0] not in _DIRECTIVES:
            raise Fault("fault.argument", f"the format has a directive other than {' '.join(_DIRECTIVES)}")
        return _DIRECTIVES[directive[0]](local)

    meter.spend(3 * form.count("%"))
    try:
        local = instant.astimezone(_zone(zone))
    except OverflowError:
        raise _out_of_range() from None
    return _DIRECTIVE.sub(written, form)


def _duration(value: timedelta | float) -> timedelta:
    try:
        return value if isinstance(value, timedelta) else timedelta(seconds=value)
    except OverflowError:
        raise _out_of_range() from None


def _from_unix(seconds: float) -> datetime:
    try:
        return _EPOCH + _duration(seconds)
    except OverflowError:
        raise _out_of_range() from None


def _out_of_range() -> Fault:
    return Fault("fault.overflow", "the resulting time is out of range")


FILTERS = (
    Filter("timestamp", (TIMESTAMP,), (), TIMESTAMP, lambda instant: instant, "RFC 3339 text read"),
    Filter("duration", (DURATION, NUMBER), (), DURATION, _duration, "Text read, or so many seconds", 4),
    Filter("seconds", (DURATION,), (), FLOAT, timedelta.total_seconds, "Its length in seconds, as a float"),
    Filter(
        "unix",
        (TIMESTAMP,),
        (),
        INT,
        lambda instant: (instant - _EPOCH) // _SECOND,
        "Whole seconds since 1970, rounded down",
        effort=4,
    ),
    Filter("from_unix", (NUMBER,), (), TIMESTAMP, _from_unix, "The instant so many seconds after 1970", 4),
    Filter(
        "format_time",
        (TIMESTAMP,),
        (FilterParameter("format", STRING), FilterParameter("zone", STRING, is_optional=True)),
        STRING,
        _format_time,
        "Text by a format, in UTC or in a zone such as `Europe/Berlin`",
        effort=3,
        is_metered=True,
    ),
)
