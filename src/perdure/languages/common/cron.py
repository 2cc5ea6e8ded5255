"""The cron expressions of `time.schedule`, and the instants that they name. See docs/schedules.md.

The cronsim library is not used because it has other rules for a schedule with * as its minute or hour: it
fires twice when the clocks go back, and not at all for a time that they skip.
"""

import bisect
import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from msgspec import Struct

from perdure.lazy_regex import lazily

_FIELDS = ("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 7)
_ITEM = lazily(r"(?P<only>\d{1,2})|(\*|(?P<first>\d{1,2})-(?P<last>\d{1,2}))(/(?P<step>\d{1,2}))?", re.ASCII)
_SECOND = timedelta(seconds=1)
_LONGEST_WAIT = 41 * 366
"""The number of days to search. The rarest day is a 29 February on one weekday, and those are at most 40
years apart.
"""


class CronError(ValueError):
    pass


class Cron(Struct, frozen=True):
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    takes_either: bool
    """Whether a date matches if either its day or its weekday does."""

    def instants(self, zone: tzinfo, after: datetime) -> Iterator[datetime]:
        """Yields the instants after `after`, in UTC and in order, each once."""
        # In no zone is the date more than a day behind that of UTC.
        for day in self._dates(max(1, after.astimezone(UTC).toordinal() - 1)):
            for clock in (time(hour, minute) for hour in self.hours for minute in self.minutes):
                if (instant := _instant(datetime.combine(day, clock), zone)) and instant > after:
                    yield (after := instant)

    def _dates(self, ordinal: int) -> Iterator[date]:
        latest = ordinal
        while ordinal <= min(latest + _LONGEST_WAIT, date.max.toordinal()):
            if self._matches(day := date.fromordinal(ordinal)):
                latest = ordinal
                yield day
            ordinal += 1

    def _matches(self, day: date) -> bool:
        fits = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        return day.month in self.months and (any(fits) if self.takes_either else all(fits))


def parse(text: str) -> Cron:
    """Raises CronError."""
    words = re.findall(r"[^ \t]+", text)
    if len(words) != len(_FIELDS):
        raise CronError(
            "a cron expression has five fields: minute, hour, day, month and weekday, as in 30 2 * * 1"
        )
    minutes, hours, days, months, weekdays = (
        sorted({value for item in word.split(",") for value in _values(item, *field)})
        for word, field in zip(words, _FIELDS, strict=True)
    )
    takes_either = not (words[2].startswith("*") or words[4].startswith("*"))
    return Cron(minutes, hours, days, months, [weekday % 7 for weekday in weekdays], takes_either)


def _values(item: str, field: str, least: int, most: int) -> range:
    if not (found := _ITEM.fullmatch(item)):
        raise CronError(
            f"the {field} {item!r} is none of *, a number from {least} to {most}, A-B, */STEP and A-B/STEP"
            " (each number of one or two digits)"
        )
    first, last = int(found["only"] or found["first"] or least), int(found["only"] or found["last"] or most)
    if not (least <= first <= most and least <= last <= most):
        raise CronError(f"the {field} {item} is not within {least}-{most}")
    if first > last:
        raise CronError(f"the {field} {item} runs backwards; write {first}-{most},{least}-{last}")
    if not (step := int(found["step"] or 1)):
        raise CronError(f"the {field} {item} has a step of 0")
    return range(first, last + 1, step)


def _instant(local: datetime, zone: tzinfo) -> datetime | None:
    """Returns when the zone's clocks first show that time or a later one, or None outside the years 1 to
    9999.
    """
    with contextlib.suppress(OverflowError):
        # The two differ only near a transition. In a gap, it lies between them.
        early, late = sorted(local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))

        def shown(seconds: int) -> datetime:
            return (early + seconds * _SECOND).astimezone(zone).replace(tzinfo=None)

        if shown(0) == local:
            return early
        return early + bisect.bisect_left(range((late - early) // _SECOND), local, key=shown) * _SECOND
    return None
