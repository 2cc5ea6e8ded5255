"""`evict`: removes a run that has ended, and leaves a tombstone that keeps its ID from being used again."""

import contextlib
import time
from collections.abc import Callable, Iterator

from perdure.errors import WorkflowRequestError
from perdure.execution.orphan_processes import refuse_if_alive, remove_bindings_files
from perdure.journal.timestamps import timestamp
from perdure.next_commands import command
from perdure.runs import children
from perdure.runs.status import RunStatus, status
from perdure.store.models import ENDED
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import open_run, require_run
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.tombstones import Tombstone
from perdure.store.sqlite.writer import remove_run


def evict(store: Store, run_id: str) -> None:
    def has_ended(run: RunStatus) -> bool:
        if run.record.status not in ENDED:
            raise WorkflowRequestError(
                f"run {run_id} is {run.record.status}, and only a run that has ended is evicted"
                f" (invalid-request); end it with: {command('cancel', run_id)}"
            )
        return True

    children.refuse_child(store, run_id)
    has_ended(status(store, run_id))
    evict_if(store, run_id, has_ended)


def evict_if(store: Store, run_id: str, is_due: Callable[[RunStatus], bool]) -> bool:
    """Evicts the run if `is_due` holds for it under the executor lock, and returns whether it did."""
    files = store.files(run_id)
    with removable(store, run_id) as run:
        if not is_due(run):
            return False
        refuse_if_alive(files, run.progress, run_id)
        replace_with_tombstone(store, run)
    return True


@contextlib.contextmanager
def removable(store: Store, run_id: str) -> Iterator[RunStatus]:
    """Holds the executor lock, with the run's file closed."""
    require_run(files := store.files(run_id), run_id)
    with executor_lock(files):
        with open_run(files, run_id) as database:
            run = RunStatus(database, executing=False)
        yield run


def replace_with_tombstone(store: Store, run: RunStatus) -> None:
    record, settings = run.record, run.progress.settings
    tombstone = Tombstone(
        run_id=record.run_id,
        name=settings.name if settings else None,
        status=record.status,
        created_at=record.created_at,
        updated_at=record.updated_at,
        evicted_at=timestamp(time.time()),
    )
    with tombstones.leaving(store.files(record.run_id), tombstone):
        remove_stored(store, run)


def remove_stored(store: Store, run: RunStatus) -> None:
    remove_bindings_files(run.progress)
    remove_run(store.files(run.record.run_id))
    marker = store.retry_marker(run.record.run_id, run.record.created_at)
    for path in (marker, marker.with_suffix(".made")):
        path.unlink(missing_ok=True)
