"""Fires schedules, each instant once.

A run's ID is made of its instant, so that no instant has two runs. A cursor in the store says how far a
schedule has got, and moves only after the run is there, so that no instant is lost.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.definition import times
from perdure.errors import PerdureError
from perdure.journal.models import Row
from perdure.languages.common import cron, zones
from perdure.server.enqueue import SCHEDULE, Starter
from perdure.server.workflow_folder import Offered, ScheduleTrigger
from perdure.store.local import disk
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import Store

_RECENT = 20
_DAY = 24 * 60 * 60
_WAITING_SECONDS, _FAULT_SECONDS, _IDLE_SECONDS = 1, 30, 60
"""How soon a schedule is looked at again when it is waiting, has a fault, or is idle."""


class Firing(Row, frozen=True):
    instant: str
    run_id: str | None = None
    note: str | None = None
    """Why it has no run."""


class Firings(Struct, frozen=True):
    next: str | None
    """The next instant. It is in the past while that instant waits, or cannot start."""
    recent: list[Firing]
    """Newest first."""
    fault: str | None


class _Cursor(Struct, rename="camel", omit_defaults=True):
    after: float | None = None
    """Every instant up to here is dealt with."""
    gone_at: float | None = None
    """Since when the schedule has not been in its file."""
    fired_at: float = 0
    recent: list[Firing] = []
    fault: str | None = None


class Schedules:
    def __init__(
        self,
        store: Store,
        starter: Starter,
        open_run: Callable[[str], str | None],
        log: Callable[[str], None],
        skipped: Callable[[str, str, str], None] = lambda file, run_id, why: None,
    ) -> None:
        """`open_run` finds a run that has not ended, by how its ID begins. `skipped` is told of each instant
        that starts no run, before the cursor moves past it."""
        self._skipped = skipped
        self._store = store
        self._starter = starter
        self._open_run = open_run
        self._log = log
        self._idle_periods: dict[ScheduleTrigger, tuple[float, float]] = {}
        """The period in which each schedule has nothing to do. Both ends count, since a
        clock may be set back.
        """
        self._gone: list[ScheduleTrigger] = []

    def follow(self, offered: Iterable[Offered]) -> None:
        """Takes on the schedules that are offered. One whose file is only broken stays,
        and its instants fall due.
        """
        every = list(offered)
        broken = {file.file for file in every if not file.candidate}
        wanted = [schedule for file in every for schedule in file.schedules]
        kept = set(map(_key, wanted))
        wanted += [rest for rest in self._idle_periods if rest.file in broken]
        self._gone += (old for old in self._idle_periods.keys() - wanted if _key(old) not in kept)
        self._idle_periods = {schedule: self._idle_periods.get(schedule, (0, 0)) for schedule in wanted}

    def fire(self, now: float) -> float:
        """Starts what is due. Returns when there may be more to do."""
        while self._gone:
            with self._changing(self._gone.pop()) as cursor:
                cursor.gone_at, cursor.fault = now, None
        for schedule, (since, until) in self._idle_periods.items():
            if not since <= now < until:
                self._idle_periods[schedule] = now, now + _FAULT_SECONDS
                with self._changing(schedule) as cursor:
                    self._idle_periods[schedule] = now, self._advance(schedule, cursor, now)
        return min((until for _, until in self._idle_periods.values()), default=now + _IDLE_SECONDS)

    def firings(self, schedule: ScheduleTrigger, now: float) -> Firings:
        cursor = self._read(schedule)
        coming = next(_instants(schedule, now if cursor.after is None else cursor.after), None)
        return Firings(times.text_of(coming) if coming else None, cursor.recent, cursor.fault)

    def _advance(self, schedule: ScheduleTrigger, cursor: _Cursor, now: float) -> float:
        # A deployment or an editor takes a file away only for a moment.
        was_out = cursor.gone_at is not None and now - cursor.gone_at > limits.ABSENT_SECONDS
        # A cursor that is ahead was moved by a wrong clock. The instants that it has fired keep their IDs.
        if cursor.after is None or was_out or cursor.after > now + limits.LATE_SECONDS:
            cursor.after, cursor.fired_at = now, min(cursor.fired_at, now)
        cursor.gone_at = None
        since = max(cursor.after, now - limits.MISSED_DAYS * _DAY)
        due = list(itertools.takewhile(lambda at: at.timestamp() <= now, _instants(schedule, since)))
        if schedule.missed == "skip":
            lost = sum(instant.timestamp() < now - limits.LATE_SECONDS for instant in due)
        else:
            lost = max(len(due) - (1 if schedule.missed == "latest" else limits.MISSED_INSTANTS), 0)
        # A server may have died between making a run and moving the cursor.
        while lost and (run_id := self._run_of(schedule, due[0])):
            self._move_past(schedule, cursor, due.pop(0), run_id=run_id)
            lost -= 1
        if lost:
            others = f", with {lost - 1:,} before it" if lost > 1 else ""
            self._move_past(schedule, cursor, due[lost - 1], note=f"missed{others}")
        for instant in due[lost:]:
            if pause := self._fire(schedule, cursor, instant, now):
                return now + pause
        coming = next(_instants(schedule, cursor.after), None)
        return min(coming.timestamp() if coming else float("inf"), now + _IDLE_SECONDS)

    def _fire(
        self, schedule: ScheduleTrigger, cursor: _Cursor, instant: datetime, now: float
    ) -> float | None:
        """Returns a pause, if the instant stays due."""
        file, trigger = schedule.file, schedule.trigger
        is_alone = schedule.overlap == "allow" or self._run_of(schedule, instant)
        if not is_alone and (earlier := self._unfinished(schedule)):
            # A run that began late, after this instant, did not overlap it.
            if schedule.overlap == "wait" or instant.timestamp() <= cursor.fired_at:
                cursor.fault = f"it waits for run {earlier} to end"
                return _WAITING_SECONDS
            self._move_past(schedule, cursor, instant, note=f"skipped, since run {earlier} had not ended")
            return None
        try:
            payload = {"scheduled_at": instant}
            started = self._starter.fire(file, trigger, times.text_of(instant), payload, SCHEDULE)
        except PerdureError as error:
            if cursor.fault != str(error):
                self._log(f"{self._run_id(schedule, instant)}: cannot start: {error}")
                self._skipped(file, self._run_id(schedule, instant), f"It cannot start: {error}")
            cursor.fault = str(error)
            return _FAULT_SECONDS
        cursor.fired_at = now
        self._move_past(schedule, cursor, instant, run_id=started.run_id)
        return None

    def _unfinished(self, schedule: ScheduleTrigger) -> str | None:
        identity = self._starter.identity(schedule.file)
        earlier = identity.earlier_id(schedule.trigger, "")
        prefixes = [identity.run_id(schedule.trigger, "")]
        prefixes += (run_id for run_id in identity.home.unfinished if run_id.startswith(earlier))
        return next(filter(None, map(self._open_run, prefixes)), None)

    def _move_past(
        self,
        schedule: ScheduleTrigger,
        cursor: _Cursor,
        instant: datetime,
        run_id: str | None = None,
        note: str | None = None,
    ) -> None:
        cursor.after, cursor.fault = instant.timestamp(), None
        cursor.recent = [Firing(times.text_of(instant), run_id, note), *cursor.recent][:_RECENT]
        if note:
            self._log(f"{self._run_id(schedule, instant)}: {note}")
            self._skipped(schedule.file, self._run_id(schedule, instant), f"It was {note}.")

    @contextlib.contextmanager
    def _changing(self, schedule: ScheduleTrigger) -> Iterator[_Cursor]:
        with in_turn((path := self._path(schedule)).with_suffix(".lock")):
            cursor = self._read(schedule)
            before = msgspec.json.encode(cursor) if path.exists() else None
            yield cursor
            if (after := msgspec.json.encode(cursor)) != before:
                with disk.storage_errors():
                    disk.replace_private(path, after)

    def _read(self, schedule: ScheduleTrigger) -> _Cursor:
        """A damaged cursor counts as none, so the schedule goes on from now."""
        if (path := self._path(schedule)).exists():
            return _stored(path)
        # Before workflows had homes, one cursor served every file of this name. It is only read.
        identity = self._starter.identity(schedule.file)
        earlier = _stored(self._cursor_file(identity.earlier_id(schedule.trigger, ""), schedule))
        fired = [firing.run_id for firing in earlier.recent if firing.run_id]
        is_ours = identity.home.earlier_runs or not fired or any(map(identity.owns_earlier, fired))
        return earlier if identity.may_have_earlier_runs and is_ours else _Cursor()

    def _path(self, schedule: ScheduleTrigger) -> Path:
        name = self._starter.identity(schedule.file).home.name
        return self._cursor_file(f"{name}/{schedule.trigger}", schedule)

    def _cursor_file(self, name: str, schedule: ScheduleTrigger) -> Path:
        return self._store.cursor_file(name, " ".join(schedule.cron.split()), schedule.timezone)

    def _run_id(self, schedule: ScheduleTrigger, instant: datetime) -> str:
        return self._starter.identity(schedule.file).run_id(schedule.trigger, times.text_of(instant))

    def _run_of(self, schedule: ScheduleTrigger, instant: datetime) -> str | None:
        return self._starter.run_of(schedule.file, schedule.trigger, times.text_of(instant))


def _key(schedule: ScheduleTrigger) -> tuple[str, ...]:
    """Returns a key that is equal for two schedules of one folder if they share a cursor."""
    return schedule.file, schedule.trigger, *schedule.cron.split(), schedule.timezone


def _stored(path: Path) -> _Cursor:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=_Cursor)
    return _Cursor()


def _instants(schedule: ScheduleTrigger, after: float) -> Iterator[datetime]:
    zone = zones.find(schedule.timezone)
    assert zone is not None
    return cron.parse(schedule.cron).instants(zone, datetime.fromtimestamp(after, UTC))
