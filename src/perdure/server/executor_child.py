"""One execution of a served run, in a process of its own that needs nothing more from its server.

SIGTERM has it begin no further step, and SIGINT also cuts off those under way. Either leaves the run queued.
After SIGUSR1 it suspends the run for any timer.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from perdure import limits
from perdure.errors import (
    PerdureError,
    WorkflowEnvironmentError,
    WorkflowRunBusyError,
    WorkflowRunNotFoundError,
    WorkflowStorageError,
)
from perdure.execution.host import Host
from perdure.journal.timestamps import timestamp
from perdure.runs import lifecycle, wakeups
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.status import RunStatus, look_at
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import RunFiles, Store

_LOCK_SECONDS = 10
GIVEN_UP = f"its executor has died {limits.RECOVERIES + 1} times in a row"


class _Unwatched(Host):
    sleep_seconds = limits.SERVED_SLEEP_SECONDS

    def __init__(self, files: RunFiles) -> None:
        self._files = files
        self._signals: set[int] = set()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: self._signals.add(number))
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "sleep_seconds", 0))

    def retires(self) -> bool:
        return bool(self._signals)

    def interrupted(self) -> bool:
        return signal.SIGINT in self._signals

    def admitted(self, run_id: str) -> None:
        served_marker.amend(self._files, accept_drift=False, fault=None, behind=None, retry_at=None)


def execute(
    root: Path,
    run_id: str,
    environment: Mapping[str, str],
    private: Collection[str],
    ready: Callable[[], None],
) -> None:
    """`private` are the server's own variables, which a run gets only if it declares them. `ready` is called
    once signals may come."""
    store = Store(root)
    host = _Unwatched(files := store.files(run_id))
    _detach()
    ready()
    try:
        with (
            contextlib.suppress(WorkflowRunBusyError, WorkflowRunNotFoundError),
            locked_run(store, run_id) as run,
        ):
            settings = run.progress.settings
            declared = (*settings.secrets, *settings.env) if settings else ()
            os.environ.clear()
            os.environ.update({k: v for k, v in environment.items() if k not in private or k in declared})
            try:
                _carry_on(run, host)
            except WorkflowRunBusyError as error:
                _put_off(files, _LOCK_SECONDS, behind=str(error), fault=None)
    except (WorkflowEnvironmentError, WorkflowStorageError) as error:
        _put_off(files, limits.PUT_OFF_SECONDS, fault=str(error), behind=None, recoveries=0)
    except PerdureError as error:
        served_marker.amend(files, fault=str(error), retry_at=None)


def _put_off(files: RunFiles, longest: float, **why: object) -> None:
    """For twice as long each time."""
    tries = mark.tries if (mark := served_marker.read(files)) else 0
    served_marker.amend(
        files, retry_at=timestamp(time.time() + min(2 ** min(tries, 20), longest)), tries=tries + 1, **why
    )


def _detach() -> None:
    os.setsid()
    sys.setrecursionlimit(limits.FRAMES)
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nothing, descriptor)
    os.close(nothing)


def _carry_on(run: OpenRun, host: _Unwatched) -> None:
    files, before = run.files, RunStatus(run.database, executing=False, progress=run.progress)
    # Another server may have been quicker, or the index behind.
    if before.served is None or not _is_due(before, files, timestamp(time.time())):
        return None
    if before.state == "abandoned":
        if before.served.recoveries >= limits.RECOVERIES:
            return served_marker.amend(files, fault=GIVEN_UP, retry_at=None)
        served_marker.amend(files, recoveries=before.served.recoveries + 1)
    last = run.progress.last
    invocation = lifecycle.Invocation(
        host, os.environ, before.served.by.actor, accept_drift=before.served.accept_drift
    )
    if lifecycle.go_on(run, invocation, replayed=("completed",)) != "suspended":
        return None
    with open_run(files, run.record.run_id) as database:
        after = look_at(database)
    is_same = (after.progress.last, after.record.stop_reason) == (last, before.record.stop_reason)
    if is_same and not host.retires() and _is_due(after, files, timestamp(time.time())):
        # It would be resumed for ever.
        return served_marker.amend(files, recoveries=0, fault="resuming it takes it no further")
    return served_marker.amend(files, recoveries=0, tries=0)


def _is_due(run: RunStatus, files: RunFiles, now: str) -> bool:
    return (at := wakeups.wakes_at(run, files)) is not None and at <= now
