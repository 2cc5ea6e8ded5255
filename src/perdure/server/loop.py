"""A server's one loop: it keeps the index up to date, fires schedules, and has due runs executed."""

import contextlib
import multiprocessing.connection
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from perdure import limits
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.runs.run_index import BATCH, Index, Query
from perdure.runs.wakeups import GIVEN_UP
from perdure.server.enqueue import Starter
from perdure.server.executor_pool import Executors
from perdure.server.foreign_runs import Territory
from perdure.server.reservations import Places
from perdure.server.schedules import Schedules
from perdure.server.workflow_folder import Folder
from perdure.store.sqlite import index, notify, served_marker
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store

TOKEN_VARIABLE = "PERDURE_TOKEN"


class Tuning(Struct, frozen=True, kw_only=True):
    max_runs: int = 8
    tick: float = 0.2
    """In seconds, as the rest are. How often the bells are answered."""
    glance: float = 1
    """How often the folder is looked at, and executors are checked to be alive."""
    sweep: float = 60
    """How often every run's files are, for a change that rang no bell."""
    grace: float = limits.STOP_SECONDS


class Dispatcher:
    def __init__(
        self,
        store: Store,
        folder: Folder,
        starter: Starter,
        environment: Mapping[str, str],
        tuning: Tuning,
        log: Callable[[str], None],
    ) -> None:
        self._store = store
        self._folder = folder
        self._tuning = tuning
        self._log = log
        self.schedules = Schedules(store, starter, self._open_run, log)
        self.stopping, self.cutting = threading.Event(), threading.Event()
        self.is_current = False
        """Whether the index lacks only what bells will tell."""
        self._index: Index
        self._executors = Executors(store, environment)
        self._territory = Territory(store, folder.path)
        self._places = Places(store)
        self._stale: list[str] = []
        self._faults: dict[str, str | None] = {}
        self._told: dict[str, str] = {}
        """By run, why it was last said not to be carried on."""
        self._has_retried = False

    def run(self) -> None:
        complaint = None
        while not self.stopping.is_set():
            try:
                self._until_next_sweep()
                complaint = None
            except Exception as error:
                # Such as a full disk. Runs must go on waking once it has passed.
                self.is_current = False
                if complaint != (complaint := f"error: the server cannot go on, and keeps trying: {error}"):
                    self._log(complaint)
                if isinstance(error, sqlite3.DatabaseError):
                    index.discard(self._store)
                self.stopping.wait(self._tuning.glance)
        self._stop()

    def _until_next_sweep(self) -> None:
        notify.install(self._store)
        self._executors.prepare()
        with contextlib.closing(Index(self._store)) as self._index:
            identity, self._stale = index.identity(self._store), self._index.stale()
            sweep = time.monotonic() + self._tuning.sweep
            while not self.stopping.is_set() and (self._stale or time.monotonic() < sweep):
                self._glance()
                glance = time.monotonic() + self._tuning.glance
                while not self.stopping.is_set() and time.monotonic() < glance:
                    pause = min(self._turn() - time.time(), self._tuning.tick)
                    multiprocessing.connection.wait(self._executors.sentinels, pause)
                if identity is None or index.identity(self._store) != identity:
                    self.is_current = False
                    return

    def _glance(self) -> None:
        self._territory.note_presence()
        self._index.read(self._index.changed_unseen())
        offered = self._folder.offered()
        for each in offered:
            if each.fault and each.fault != self._faults.get(each.file):
                self._log(f"warning: {f'{each.file}: ' * (not each.fault.startswith(each.file))}{each.fault}")
        self._faults = {each.file: each.fault for each in offered}
        self.schedules.follow(offered)

    def _turn(self) -> float:
        """Returns when the next one is due."""
        for run_id, mishap in self._reap().items():
            self._conclude(run_id, mishap)
        batch, self._stale = self._stale[:BATCH], self._stale[BATCH:]
        # A request for the list may have read them meanwhile.
        self._index.read(list(filter(self._index.is_behind, batch)))
        self.is_current |= not self._stale
        # A schedule must know of all its earlier runs.
        soonest = self.schedules.fire(time.time()) if self.is_current else 0
        if self.is_current and not self._has_retried:
            self._retry_refused()
        self._index.catch_up()
        self._launch(now := timestamp(time.time()))
        due = self._index.next_due(now)
        return 0 if self._stale else min(soonest, seconds_of(due) + 0.001 if due else soonest)

    def _launch(self, now: str) -> None:
        # More than can be launched, since some may have an executor that the index does not know of yet.
        if not (due := self._index.due(now, 2 * self._tuning.max_runs + BATCH, self._territory.includes)):
            return
        with self._places.counted() as busy:
            executing = self._index.executing() | self._executors.processes.keys()
            busy.update(self._store.files(run_id).stem for run_id in executing)
            for run_id in due:
                if (files := self._store.files(run_id)).stem not in busy and not has_executor(files):
                    if len(busy) >= self._tuning.max_runs:
                        self._executors.crowd()
                        return
                    self._executors.launch(run_id, {TOKEN_VARIABLE, *self._folder.secret_names})
                    self._places.take(files.stem)
                    busy.add(files.stem)

    def _reap(self) -> dict[str, str | None]:
        ended = self._executors.reap()
        for run_id in ended:
            self._places.free(self._store.files(run_id).stem)
        return ended

    def _conclude(self, run_id: str, mishap: str | None) -> None:
        files, before = self._store.files(run_id), self._told.pop(run_id, None)
        self._index.read([files.stem])
        if mishap:
            self._log(f"{run_id}: its executor has died: {mishap}")
        for entry in (each for each in self._index.entries(Query(prefix=run_id)) if each.run_id == run_id):
            mark = served_marker.read(files) if entry.served else None
            if mishap and entry.status != "running" and mark and not has_executor(files):
                # It would die again in the same place, with nothing in the run to count.
                served_marker.amend(
                    files, fault=f"its executor died outside an execution: {mishap}", retry_at=None
                )
            elif why := mark and (mark.fault or mark.behind):
                self._told[run_id] = why
                if why != before:
                    self._log(f"{run_id}: not carried on: {why}")
            else:
                self._log(f"{run_id}: {entry.state}")

    def _retry_refused(self) -> None:
        """This server's environment may have what an earlier one's lacked."""
        for run_id, fault in self._index.columns(("run_id", "fault"), Query(is_open=True)):
            if fault not in (None, GIVEN_UP):
                served_marker.amend(self._store.files(run_id), fault=None, retry_at=None, tries=0)
        self._has_retried = True

    def _open_run(self, prefix: str) -> str | None:
        query = Query(prefix=prefix, is_open=True, limit=1)
        self._index.catch_up()
        while found := self._index.entries(query):
            # An instant is not skipped on the word of a cache.
            self._index.read([self._store.files(found[0].run_id).stem])
            if [each.run_id for each in self._index.entries(query)] == [found[0].run_id]:
                return found[0].run_id
        return None

    def _stop(self) -> None:
        executors, deadline = self._executors, time.monotonic() + self._tuning.grace
        self._reap()
        if count := len(executors.processes):
            self._log(
                f"stopping: the steps under way in {count} run{'s' * (count > 1)} have"
                f" {self._tuning.grace:g} s to end; a second signal cuts them off"
            )
        executors.stop(cut=False)
        while executors.processes:
            self._territory.note_presence()
            if self.cutting.is_set() or time.monotonic() > deadline:
                executors.stop(cut=True)
            multiprocessing.connection.wait(executors.sentinels, self._tuning.tick)
            self._reap()
        executors.close()
