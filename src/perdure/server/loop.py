"""A server's one loop: it keeps the index up to date, fires schedules, and has due runs executed."""

import contextlib
import multiprocessing.connection
import threading
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from perdure import limits
from perdure.journal.settings import Hook
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.runs.hooks.checks import url_variables
from perdure.runs.run_index import BATCH, Index, Query
from perdure.runs.wakeups import GIVEN_UP
from perdure.server.enqueue import Starter
from perdure.server.executor_pool import ExecutorPool
from perdure.server.foreign_runs import RunOwnership
from perdure.server.reservations import Reservations
from perdure.server.schedules import Schedules
from perdure.server.server_hooks import ServerHooks
from perdure.server.workflow_folder import Folder
from perdure.store.sqlite import index, notify, served_marker
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store

TOKEN_VARIABLE = "PERDURE_TOKEN"


class Tuning(Struct, frozen=True, kw_only=True):
    max_runs: int = 8
    tick: float = 0.2
    """How often the runs' notifications are read. This and the following are in seconds."""
    glance: float = 1
    """How often the folder is looked at, and executors are checked to be alive."""
    sweep: float = 60
    """How often the files of all runs are checked, for a change that left no notification."""
    grace: float = limits.STOP_SECONDS


class ServerLoop:
    def __init__(
        self,
        store: Store,
        folder: Folder,
        starter: Starter,
        environment: Mapping[str, str],
        tuning: Tuning,
        log: Callable[[str], None],
        hooks: tuple[Hook, ...] = (),
    ) -> None:
        self._store = store
        self._folder = folder
        self._tuning = tuning
        self._log = log
        self.stopping, self.cutting = threading.Event(), threading.Event()
        self._hooks = ServerHooks(
            store, folder.path, hooks, environment, self.private_variables, log, self.cutting.is_set
        )
        self.schedules = Schedules(store, starter, self._open_run, log, self._hooks.skipped)
        self.is_current = False
        """Whether the index lacks only changes that have left a notification."""
        self._index: Index
        self._executors = ExecutorPool(store, environment, str(folder.path))
        self._ownership = RunOwnership(store, folder.path)
        self._reservations = Reservations(store)
        self._stale: list[str] = []
        self._faults: dict[str, str | None] = {}
        self._logged_faults: dict[str, str] = {}
        """For each run that cannot be carried on, the reason that was last logged."""
        self._has_retried = False

    def run(self) -> None:
        last_error = None
        while not self.stopping.is_set():
            try:
                self._until_next_sweep()
                last_error = None
            except Exception as error:
                # The cause may be a full disk, say. Runs must be resumed again once it has passed.
                self.is_current = False
                if str(error) != last_error:
                    last_error = str(error)
                    self._log(f"error: the server cannot go on, and keeps trying: {error}")
                index.discard_if_damaged(self._store, error)
                self.stopping.wait(self._tuning.glance)
        self._stop()
        self._hooks.close()

    def private_variables(self) -> set[str]:
        """The server's own secrets, which a run gets only if it declares them."""
        return {TOKEN_VARIABLE, *self._folder.secret_names, *url_variables(self._hooks.hooks)}

    def _until_next_sweep(self) -> None:
        """Checks the files of all runs, and then ticks until that is due again or the index has been
        replaced."""
        notify.install(self._store)
        self._executors.prepare()
        with contextlib.closing(Index(self._store)) as self._index:
            identity, self._stale = index.identity(self._store), self._index.stale()
            sweep = time.monotonic() + self._tuning.sweep
            while not self.stopping.is_set() and (self._stale or time.monotonic() < sweep):
                self._check_folder_and_executors()
                glance = time.monotonic() + self._tuning.glance
                while not self.stopping.is_set() and time.monotonic() < glance:
                    pause = min(self._tick() - time.time(), self._tuning.tick)
                    multiprocessing.connection.wait(self._executors.sentinels, pause)
                if identity is None or index.identity(self._store) != identity:
                    self.is_current = False
                    return

    def _check_folder_and_executors(self) -> None:
        self._ownership.heartbeat()
        self._index.read(self._index.changed_unseen())
        offered = self._folder.offered()
        for workflow in offered:
            if workflow.fault and workflow.fault != self._faults.get(workflow.file):
                place = "" if workflow.fault.startswith(workflow.file) else f"{workflow.file}: "
                self._log(f"warning: {place}{workflow.fault}")
        self._faults = {workflow.file: workflow.fault for workflow in offered}
        self.schedules.follow(offered)
        if self._hooks.hooks:
            # A run may have been handed over while it waits, and then is not launched.
            for entry in self._index.entries(Query(is_open=True, needs_person=True)):
                if entry.served and self._ownership.includes(entry.workflow, entry.folder, ""):
                    self._hooks.watched.add(self._store.files(entry.run_id))
        self._hooks.look()

    def _tick(self) -> float:
        """Reaps executors, fires schedules and launches due runs. Returns the time at which there is more
        to do."""
        for run_id, crash in self._reap().items():
            self._report_end(run_id, crash)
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
        # This asks for more runs than can be launched, since some may have an executor already.
        if not (due := self._index.due(now, 2 * self._tuning.max_runs + BATCH, self._ownership.includes)):
            return
        with self._reservations.counted() as busy:
            executing = self._index.executing() | self._executors.processes.keys()
            busy.update(self._store.files(run_id).stem for run_id in executing)
            for run_id in due:
                if (files := self._store.files(run_id)).stem not in busy and not has_executor(files):
                    if len(busy) >= self._tuning.max_runs:
                        self._executors.ask_to_yield()
                        return
                    self._hooks.launching(run_id)
                    self._executors.launch(run_id, self.private_variables())
                    self._reservations.take(files.stem)
                    busy.add(files.stem)

    def _reap(self) -> dict[str, str | None]:
        ended = self._executors.reap()
        for run_id in ended:
            self._reservations.free(self._store.files(run_id).stem)
        return ended

    def _report_end(self, run_id: str, crash: str | None) -> None:
        files, before = self._store.files(run_id), self._logged_faults.pop(run_id, None)
        self._index.read([files.stem])
        if crash:
            self._log(f"{run_id}: its executor has died: {crash}")
        for entry in (found for found in self._index.entries(Query(prefix=run_id)) if found.run_id == run_id):
            marker = served_marker.read(files) if entry.served else None
            self._hooks.executor_ended(run_id, crash, has_fault=bool(marker and marker.fault))
            if crash and entry.status != "running" and marker and not has_executor(files):
                # The next executor would die in the same place, and no recovery would be counted.
                served_marker.amend(
                    files, fault=f"its executor died outside an execution: {crash}", retry_at=None
                )
            elif why := marker and (marker.fault or marker.behind):
                self._logged_faults[run_id] = why
                if why != before:
                    self._log(f"{run_id}: not carried on: {why}")
            else:
                self._log(f"{run_id}: {entry.state}")

    def _retry_refused(self) -> None:
        """Tries the refused runs once more, since this server's environment may have what an earlier one's
        lacked."""
        for run_id, fault in self._index.columns(("run_id", "fault"), Query(is_open=True)):
            if fault not in (None, GIVEN_UP):
                served_marker.amend(self._store.files(run_id), fault=None, retry_at=None, tries=0)
        self._has_retried = True

    def _open_run(self, prefix: str) -> str | None:
        """Returns a run with this ID prefix that has not ended, if there is one."""
        query = Query(prefix=prefix, is_open=True, limit=1)
        self._index.catch_up()
        while found := self._index.entries(query):
            # The index is only a cache, so the run itself is read before a firing is skipped for it.
            self._index.read([self._store.files(found[0].run_id).stem])
            if [entry.run_id for entry in self._index.entries(query)] == [found[0].run_id]:
                return found[0].run_id
        return None

    def _stop(self) -> None:
        executors, deadline = self._executors, time.monotonic() + self._tuning.grace
        self._reap()
        if count := len(executors.processes):
            self._log(
                f"stopping: the steps under way in {count} run{'s' if count > 1 else ''} have"
                f" {self._tuning.grace:g} s to end; a second signal cuts them off"
            )
        executors.stop(cut=False)
        while executors.processes:
            self._ownership.heartbeat()
            if self.cutting.is_set() or time.monotonic() > deadline:
                executors.stop(cut=True)
            multiprocessing.connection.wait(executors.sentinels, self._tuning.tick)
            self._reap()
        executors.close()
