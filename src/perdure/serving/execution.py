"""One execution of a served run, in a process of its own that needs nothing more from its server.

SIGTERM has it begin no further step, and SIGINT also cuts off those under way. Either leaves the run queued.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from perdure import limits
from perdure.errors import PerdureError, WorkflowRunBusyError, WorkflowRunNotFoundError
from perdure.runs import lifecycle, waking
from perdure.runs.host import Host
from perdure.runs.lookup import OpenRun, locked_run
from perdure.runs.status import RunStatus, look_at
from perdure.store import served
from perdure.store.database import open_run
from perdure.store.layout import RunFiles, Store
from perdure.store.rows import timestamp

PRELOADED = [
    __name__,
    "perdure.languages.graph.workflow",
    "perdure.languages.markdown.runbook",
    "perdure.languages.workfile.running.interpreter",
    "perdure.languages.workfile.workflow",
]

GIVEN_UP = f"its executor has died {limits.RECOVERIES + 1} times in a row"


class _Unwatched(Host):
    sleep_seconds = limits.SERVED_SLEEP_SECONDS

    def __init__(self, files: RunFiles) -> None:
        self._files = files
        self._signals: set[int] = set()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: self._signals.add(number))

    def retires(self) -> bool:
        return bool(self._signals)

    def interrupted(self) -> bool:
        return signal.SIGINT in self._signals

    def admitted(self, run_id: str) -> None:
        if (mark := served.read(self._files)) and mark.accept_drift:
            served.amend(self._files, accept_drift=False)


def execute(root: Path, run_id: str, environment: Mapping[str, str], private: Collection[str]) -> None:
    """`private` are the server's own variables, which a run gets only if it declares them."""
    store = Store(root)
    host = _Unwatched(files := store.files(run_id))
    _detach()
    try:
        with (
            contextlib.suppress(WorkflowRunBusyError, WorkflowRunNotFoundError),
            locked_run(store, run_id) as run,
        ):
            settings = run.progress.settings
            declared = (*settings.secrets, *settings.env) if settings else ()
            os.environ.clear()
            os.environ.update({k: v for k, v in environment.items() if k not in private or k in declared})
            _carry_on(run, host)
    except PerdureError as error:
        served.amend(files, fault=str(error))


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
            return served.amend(files, fault=GIVEN_UP)
        served.amend(files, recoveries=before.served.recoveries + 1)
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
        return served.amend(files, recoveries=0, fault="resuming it takes it no further")
    return served.amend(files, recoveries=0)


def _is_due(run: RunStatus, files: RunFiles, now: str) -> bool:
    return (at := waking.wakes_at(run, files)) is not None and at <= now
