"""One execution of a served run. Whatever keeps the run from going on is noted in its served marker."""

import contextlib
import time
from collections.abc import Callable, Collection, Mapping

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
from perdure.runs import lifecycle
from perdure.runs.invocation import Invocation
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.status import RunStatus, look_at
from perdure.runs.wakeups import GIVEN_UP, wakes_at
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import RunFiles, Store

_LOCK_SECONDS = 10
"""The longest pause between two tries to take a `workflow.lock` key."""


def resume_served(
    store: Store, run_id: str, host: Host, environment_for: Callable[[Collection[str]], Mapping[str, str]]
) -> None:
    files = store.files(run_id)
    try:
        with (
            contextlib.suppress(WorkflowRunBusyError, WorkflowRunNotFoundError),
            locked_run(store, run_id) as run,
        ):
            settings = run.progress.settings
            environment = environment_for((*settings.secrets, *settings.env) if settings else ())
            try:
                _execute_if_due(run, host, environment)
            except WorkflowRunBusyError as error:
                _postpone(files, _LOCK_SECONDS, behind=str(error), fault=None)
    except (WorkflowEnvironmentError, WorkflowStorageError) as error:
        _postpone(files, limits.PUT_OFF_SECONDS, fault=str(error), behind=None, recoveries=0)
    except PerdureError as error:
        served_marker.amend(files, fault=str(error), retry_at=None)


def _execute_if_due(run: OpenRun, host: Host, environment: Mapping[str, str]) -> None:
    files, before = run.files, RunStatus(run.database, executing=False, progress=run.progress)
    # Another server may have been quicker, or the index may be out of date.
    if before.served is None or not _is_due(before, files):
        return
    if before.state == "abandoned":
        if before.served.recoveries >= limits.RECOVERIES:
            served_marker.amend(files, fault=GIVEN_UP, retry_at=None)
            return
        served_marker.amend(files, recoveries=before.served.recoveries + 1)
    stood_at = run.progress.last, before.record.stop_reason
    invocation = Invocation(
        host, environment, before.served.by.actor, accept_drift=before.served.accept_drift
    )
    if lifecycle.execute_existing(run, invocation, replayed=("completed",)) != "suspended":
        return
    with open_run(files, run.record.run_id) as database:
        after = look_at(database)
    has_not_moved = (after.progress.last, after.record.stop_reason) == stood_at
    if has_not_moved and not host.retires() and _is_due(after, files):
        # Without a fault, the server would resume the run for ever.
        served_marker.amend(files, recoveries=0, fault="the run is due, but resuming it made no progress")
    else:
        served_marker.amend(files, recoveries=0, tries=0)


def _postpone(files: RunFiles, longest: float, **changes: object) -> None:
    """Has the server try again later. The pause doubles with each try, up to `longest` seconds."""
    marker = served_marker.read(files)
    tries = marker.tries if marker else 0
    pause = min(2 ** min(tries, 20), longest)
    served_marker.amend(files, retry_at=timestamp(time.time() + pause), tries=tries + 1, **changes)


def _is_due(run: RunStatus, files: RunFiles) -> bool:
    due = wakes_at(run, files)
    return due is not None and due <= timestamp(time.time())
