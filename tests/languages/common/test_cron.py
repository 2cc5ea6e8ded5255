"""Schedules. The cases in conformance/triggers/ hold the dialect; the rest is here."""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from perdure.languages.common import cron

MINUTE = timedelta(minutes=1)


def watched(schedule, zone, start, end):
    """Watches the clocks a minute at a time, and fires when they first reach or pass a time that matches."""
    instant, reached = start, start.astimezone(zone).replace(tzinfo=None)
    while (instant := instant + MINUTE) <= end:
        is_due = False
        while reached < instant.astimezone(zone).replace(tzinfo=None):
            reached += MINUTE
            is_due |= reached.minute in schedule.minutes and reached.hour in schedule.hours
        if is_due:
            yield instant


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("text", ["* * * * *", "*/20 * * * *", "10,40 0-2 * * *", "0 0 * * *"])
@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("Europe/Berlin", "2025-03-30"),
        ("Europe/Berlin", "2025-10-26"),
        ("Europe/Dublin", "2025-10-26"),
        ("America/Sao_Paulo", "2018-02-18"),
        ("America/Sao_Paulo", "2018-11-04"),
        ("Australia/Lord_Howe", "2025-04-06"),
        ("Australia/Lord_Howe", "2025-10-05"),
        ("Pacific/Apia", "2011-12-30"),
    ],
)
def test_a_schedule_fires_as_one_who_watched_the_clocks_would(text, name, day):
    schedule, zone = cron.parse(text), ZoneInfo(name)
    start, end = (datetime.fromisoformat(f"{day}T00:00Z") + timedelta(days=n) for n in (-1, 1))
    assert start.astimezone(zone).utcoffset() != end.astimezone(zone).utcoffset()
    named = takewhile(lambda each: each <= end, schedule.instants(zone, start))
    assert list(named) == list(watched(schedule, zone, start, end))


def test_the_ends_of_the_calendar():
    daily, first, last = cron.parse("0 20 * * *"), datetime.min, datetime(9999, 12, 30, 12)
    east, west = ZoneInfo("Etc/GMT-12"), ZoneInfo("Etc/GMT+12")
    assert next(daily.instants(east, first.replace(tzinfo=UTC))) == datetime(1, 1, 1, 8, tzinfo=UTC)
    assert list(daily.instants(west, last.replace(tzinfo=UTC))) == [datetime(9999, 12, 31, 8, tzinfo=UTC)]


def test_a_rare_schedule_goes_on():
    instants = cron.parse("0 0 29 2 */7").instants(UTC, datetime(2025, 1, 1, tzinfo=UTC))
    assert [each.year for each in islice(instants, 4)] == [2032, 2060, 2088, 2128]


def test_the_command_prints_five_instants_to_come(project):
    before = datetime.now(UTC)
    printed = [datetime.fromisoformat(each) for each in project.cli("cron", "0 0 * * *").out.split()]
    assert printed[0] > before and printed == [printed[0] + timedelta(days=n) for n in range(5)]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["@daily"], "has five fields"),
        (["0 22-2 * * *"], "write 22-23,0-2"),
        (["0 0 31 2 *"], "names no instant"),
        (["* * * * *", "--timezone", "localtime"], "time zone is not known"),
        (["* * * * *", "--after", "2026-03-01"], "with its offset"),
    ],
)
def test_the_command_says_what_is_wrong(project, words, says):
    result = project.cli("cron", *words)
    assert (result.code, result.out) == (1, "") and says in result.err
