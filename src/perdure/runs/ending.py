"""`cancel`, `delete` and `prune`."""

import contextlib
import time
from collections.abc import Callable, Collection

from perdure import limits
from perdure.errors import WorkflowRequestError, WorkflowRunBusyError, WorkflowStepAliveError
from perdure.runs import surroundings
from perdure.runs.advice import command
from perdure.runs.decisions import Operator, known_secrets
from perdure.runs.lookup import OpenRun, locked_run
from perdure.runs.recovery import recover
from perdure.runs.status import RunStatus, status
from perdure.runs.survivors import remove_bindings_files, survivors
from perdure.store import records
from perdure.store.database import open_run, require_run
from perdure.store.inbox import CANCEL, Inbox, Message
from perdure.store.layout import Store
from perdure.store.locks import executor_lock, has_executor
from perdure.store.records import HOST, Facts, ok
from perdure.store.rows import CANCELLED, Decider, timestamp
from perdure.store.writer import remove_run, tidy

_PATIENCE_SECONDS = limits.EXPRESSION_SECONDS + 2 * limits.GRACE_SECONDS + 10


def cancel(store: Store, run_id: str, operator: Operator) -> None:
    """A run that is executing is asked to stop, and waited for."""
    files = store.files(run_id)
    secrets = known_secrets(status(store, run_id).progress.settings, operator)
    surroundings.refuse_secrets(operator.by.reason, "the reason", secrets)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(WorkflowRunBusyError), locked_run(store, run_id) as run:
            return _cancel_at_rest(run, operator.by)
        Inbox(files).post(CANCEL, Message(operator.by))
        while has_executor(files) and time.monotonic() < deadline:
            time.sleep(0.02)
    raise WorkflowRunBusyError(
        "the run's executor has been asked to stop, and has not yet. The request stands; if the executor is"
        " paused, as by Ctrl-Z, let it go on"
    )


def _cancel_at_rest(run: OpenRun, by: Decider) -> None:
    at = timestamp(time.time())
    stored = recover(run, at)
    if stored not in ("completed", "failed"):
        for survivor in survivors(run.files, run.progress):
            survivor.kill()
        remove_bindings_files(run.progress)
    if stored in ("suspended", "interrupted"):
        if run.progress.settings:
            description = {"type": "cancel_request", "name": "cancel_request"}
            run.writer.append(records.yielded(HOST, description, Facts(at=at, by=by), ok(None)))
        run.writer.set_status("cancelled", CANCELLED, at)
    run.writer.commit()
    run.writer.checkpoint()
    Inbox(run.files).remove(CANCEL)
    tidy(run.files)
    if stored in ("completed", "failed"):
        raise WorkflowRequestError(f"run {run.record.run_id} has ended as {stored}, and cannot be cancelled")


def prunable(run: RunStatus, before: str, statuses: Collection[str]) -> bool:
    """Whether the run was last changed before a time, and nothing is going on in it or waited for."""
    is_idle = not (run.waits or run.holds or run.timers or run.survivors)
    return is_idle and run.record.status in statuses and run.record.updated_at < before


def delete(store: Store, run_id: str, only_if: Callable[[RunStatus], bool] | None = None) -> list[str]:
    """Returns the kinds of storage that were removed. `only_if` is asked under the executor lock."""
    files = store.files(run_id)
    require_run(files, run_id)
    with executor_lock(files):
        with open_run(files, run_id) as database:
            progress = (run := RunStatus(database, executing=False)).progress
        if only_if and not only_if(run):
            return []
        if alive := survivors(files, progress):
            raise WorkflowStepAliveError(
                f"{alive[0]}; end it with: {command('resolve', run_id, options=('--kill',))}"
            )
        removed = ["run-storage", *(["provider-sessions"] if files.sessions.exists() else [])]
        remove_bindings_files(progress)
        remove_run(files)
        marker = store.retry_marker(run_id, run.record.created_at)
        for path in (marker, marker.with_suffix(".made")):
            path.unlink(missing_ok=True)
    return removed
