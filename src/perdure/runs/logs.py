"""Reads what a run has printed: from its journal, and from the spool for commands that are running."""

import re
import time
from collections import deque
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from perdure.connectors.shell.output import cut_notice
from perdure.engine import step_path
from perdure.errors import WorkflowRequestError
from perdure.journal.calls import Calls
from perdure.journal.item_labels import ItemLabels
from perdure.journal.output import LogEntry, Transcript
from perdure.journal.records import Intent
from perdure.journal.timestamps import timestamp
from perdure.lazy_regex import lazily
from perdure.runs.inspect import Inspection
from perdure.runs.status import look_at
from perdure.runs.wakeups import wakes_at
from perdure.store.local.spool import Spool
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.locks import has_executor

_CURSOR = lazily(r"\d{1,18}(?:-\d{1,18}(?:\.\d{1,18}){1,2})*", re.ASCII)
_PAUSE_SECONDS = 0.05


class StepSelection(Struct, frozen=True):
    """The step or child run whose output is wanted, and the stretch of the journal that has it so far."""

    path: str
    """Its path from the root."""
    call: str | None
    """The call of the child run from which the steps are named."""
    calls: Calls
    first: int
    last: int
    frontier: int
    """The last record of the journal. Those after `last` and up to this one are not read."""
    is_known: bool
    labels: ItemLabels


def select(inspection: Inspection, step: str | None) -> StepSelection | None:
    """Return None for the output of a whole root run."""
    call, frontier = inspection.call, inspection.kept.fold.sequence
    if step is not None and not all(step.split(".")):
        raise inspection.no_such_step(step)
    path = call if step is None else step_path.join(call or "", step_path.untried(step))
    if path is None:
        return None
    steps = inspection.tree.within(path)
    first = min((step.sequence for step in steps), default=frontier + 1)
    last = max((step.last_output for step in steps), default=0)
    labels = inspection.kept.fold.labels
    return StepSelection(path, call, inspection.tree.calls, first, last, frontier, bool(steps), labels)


class LogReader:
    """Reads a run's output on from a cursor.

    A cursor has the last record that was read. For each running command it also has the command's intent, and
    how many bytes of each stream were read, as in 41-39.1200.0.
    """

    def __init__(
        self, database: RunDatabase, selection: StepSelection | None = None, cursor: str = "0"
    ) -> None:
        self._database, self._selection = database, selection
        self.transcript = Transcript(selection.path, selection.calls) if selection else Transcript()
        self._labels = selection.labels if selection else ItemLabels()
        if not _CURSOR.fullmatch(cursor):
            raise _bad_cursor()
        sequence, *running = cursor.split("-")
        self._sequence = max(int(sequence), selection.first - 1 if selection else 0)
        for command in running:
            self._take_up(*map(int, command.split(".")))

    @property
    def cursor(self) -> str:
        return cursor_at(self._sequence, self.transcript)

    def recorded(self) -> Iterator[list[LogEntry]]:
        """Yield the output of each new record. `cursor` is good after each, so a reader may stop there."""
        if (selection := self._selection) and self._sequence < selection.frontier:
            yield from self._read(until=selection.last)
            self._sequence = selection.frontier
        yield from self._read()

    def spooled(self) -> Iterator[LogEntry]:
        """Yield what the running commands have printed since the last reading."""
        if not self._database.is_stored:
            return
        for step, command in self.transcript.running.items():
            for name, offset in command.offsets.items():
                start, data = Spool(self._database.files, step).read(name, offset)
                command.offsets[name] = start + len(data)
                if data := cut_notice(start - offset).encode() + data if start > offset else data:
                    entry = LogEntry(timestamp(time.time()), step.owner, command.shown_on[name], data)
                    yield from self._named([entry])

    def entries(self) -> Iterator[LogEntry]:
        for entries in self.recorded():
            yield from entries
        yield from self.spooled()

    def _read(self, until: int | None = None) -> Iterator[list[LogEntry]]:
        for record in self._database.events(after=self._sequence):
            if until is not None and record.sequence > until:
                return
            self._sequence = record.sequence
            if not self._selection or record.sequence > self._selection.frontier:
                self._labels.add(record)
            yield self._named(list(self.transcript.entries(record)))

    def _named(self, entries: list[LogEntry]) -> list[LogEntry]:
        """Name the steps as a child run does, without the handlers of its call, which are its caller's."""
        for index, entry in enumerate(entries):
            if entry.step and (item := self._labels.of(entry.step)):
                entries[index] = replace(entry, item=item)
        if not (self._selection and (call := self._selection.call)):
            return entries
        named = ((entry, step_path.relative(entry.step or "", call)) for entry in entries)
        return [replace(entry, step=path) for entry, path in named if path or entry.step == call]

    def _take_up(self, sequence: int, *offsets: int) -> None:
        intent = next(self._database.events(after=sequence - 1, count=1), None)
        if not isinstance(intent, Intent):
            raise _bad_cursor()
        deque(self.transcript.entries(intent), 0)
        command = self.transcript.running.get(intent.step)
        if command is None or len(command.offsets) != len(offsets):
            raise _bad_cursor()
        command.offsets = dict(zip(command.offsets, offsets, strict=True))


def cursor_at(sequence: int, transcript: Transcript) -> str:
    """Return the cursor of a reader whose transcript has had the records up to `sequence`."""
    running = (command for command in transcript.running.values() if command.offsets)
    return "-".join([str(sequence), *(".".join(map(str, (c.intent, *c.offsets.values()))) for c in running)])


def read_log(
    database: RunDatabase, call: str | None = None, step: str | None = None, *, follow: bool = False
) -> Iterator[LogEntry | None]:
    """Yield the output of a run, of its child run at `call`, or of one of their steps.

    With `follow` it goes on for as long as the run has an executor or is due for a server's, and yields None
    before each pause. A step that the run has not reached is then waited for.
    """
    selection = None if call is None and step is None else select(Inspection(database, call), step)
    reader = LogReader(database, selection)
    while True:
        # This is asked first, so that the last reading comes after the executor's last commit.
        goes_on = follow and database.is_stored and (has_executor(database.files) or _is_due(database))
        if database.is_stored:
            database.refresh()
        for entries in reader.recorded():
            yield from entries
        if database.is_stored:
            database.release()
        yield from reader.spooled()
        if not goes_on:
            break
        yield None
        time.sleep(_PAUSE_SECONDS)
    if step is not None and selection and not selection.is_known:
        require_step(Inspection(database, call), step)


def require_step(inspection: Inspection, step: str | None) -> StepSelection | None:
    """Select a step, and refuse one of which the run has no record."""
    selection = select(inspection, step)
    if step is not None and not (selection and selection.is_known):
        raise inspection.no_such_step(step)
    return selection


def _is_due(database: RunDatabase) -> bool:
    if not database.files.served.exists():
        return False
    database.refresh()
    run = look_at(database)
    at = None if run.served and run.served.fault else wakes_at(run, database.files)
    return run.executing or (at is not None and at <= timestamp(time.time()))


def _bad_cursor() -> WorkflowRequestError:
    return WorkflowRequestError("that is no cursor into this run's output (invalid-request)")
