"""Closes the executions that a dead executor left open."""

from perdure.journal.models import Status
from perdure.runs.open_run import OpenRun
from perdure.store.models import INTERRUPTED, JournalReason


def recover(run: OpenRun, at: str) -> Status:
    """The caller holds the executor lock, and commits. Returns the status that the run then has."""
    if run.record.status != "running":
        if any(execution.stopped_at is None for execution in run.database.executions()):
            run.writer.stop_executions("interrupted", INTERRUPTED, at)
        return run.record.status
    # We commit a root close together with the status, but xmd may have died between the two.
    close, status = run.progress.close, run.progress.ending()
    if close and status:
        run.writer.settle(status, None if status == "completed" else JournalReason(close.id), at)
        return status
    run.writer.settle("interrupted", INTERRUPTED, at)
    return "interrupted"
