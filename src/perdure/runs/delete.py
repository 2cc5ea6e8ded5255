"""`delete`, `evict`, `forget` and `prune`."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator

from perdure.errors import WorkflowEnvironmentError, WorkflowRequestError
from perdure.execution.orphan_processes import refuse_if_alive, remove_bindings_files
from perdure.journal.timestamps import timestamp
from perdure.next_commands import command
from perdure.runs import children
from perdure.runs.cancel_remote import recall
from perdure.runs.status import RunStatus, status
from perdure.store.local.disk import storage_errors
from perdure.store.models import ENDED
from perdure.store.sealed import SealedItems
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import open_run, require_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.tombstones import Tombstone
from perdure.store.sqlite.writer import remove_leftovers, remove_run


def prunable(run: RunStatus, before: str, statuses: Collection[str]) -> bool:
    """Whether the run was last changed before a time, and nothing is going on in it or waited for."""
    is_idle = not (run.waits or run.holds or run.timers or run.survivors or run.in_flight)
    return is_idle and run.record.status in statuses and run.record.updated_at < before


def delete(store: Store, run_id: str) -> list[str]:
    """Returns the kinds of storage that were removed."""
    files = store.files(run_id)
    if not run_exists(files) and tombstones.exists(files):
        if tombstones.outlasts_deletion(run_id):
            tombstones.refuse_if_evicted(files)  # It names `forget`.
        forget(store, run_id)
        return ["tombstone"]
    with _removable(store, run_id) as run:
        refuse_if_alive(files, run.progress, run_id)
        # It is also the way to be rid of a run whose Temporal is gone.
        with contextlib.suppress(WorkflowEnvironmentError):
            recall(run.progress, run.retrieval if run.in_flight else None, os.environ, timestamp(time.time()))
        removed = ["run-storage", *(["provider-sessions"] if files.sessions.exists() else [])]
        if tombstones.outlasts_deletion(run_id):
            _evict(store, run)
        else:
            tombstones.remove(files)  # An eviction that was cut off has left one.
            _remove(store, run)
    return removed


def evict(store: Store, run_id: str) -> None:
    """Removes a run that has ended, and leaves its tombstone."""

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
    """`is_due` is asked under the executor lock."""
    files = store.files(run_id)
    with _removable(store, run_id) as run:
        if not is_due(run):
            return False
        refuse_if_alive(files, run.progress, run_id)
        _evict(store, run)
    return True


def forget(store: Store, run_id: str) -> None:
    """Removes the tombstone of an evicted run, and whatever an eviction that was cut off has left."""
    files = store.files(run_id)

    def check() -> None:
        if run_exists(files):
            raise WorkflowRequestError(
                f"run {run_id} is retained, and only an evicted run is forgotten (invalid-request)"
            )
        if not tombstones.exists(files):
            require_run(files, run_id)

    children.refuse_child(store, run_id)
    check()
    with executor_lock(files):
        check()
        with storage_errors():
            remove_leftovers(files)
        SealedItems(files).erase_all()
        tombstones.remove(files)


@contextlib.contextmanager
def _removable(store: Store, run_id: str) -> Iterator[RunStatus]:
    """Holds the executor lock, with the run's file closed."""
    require_run(files := store.files(run_id), run_id)
    with executor_lock(files):
        with open_run(files, run_id) as database:
            run = RunStatus(database, executing=False)
        yield run


def _evict(store: Store, run: RunStatus) -> None:
    record, settings = run.record, run.progress.settings
    left = Tombstone(
        run_id=record.run_id,
        name=settings.name if settings else None,
        status=record.status,
        created_at=record.created_at,
        updated_at=record.updated_at,
        evicted_at=timestamp(time.time()),
    )
    with tombstones.leaving(store.files(record.run_id), left):
        _remove(store, run)


def _remove(store: Store, run: RunStatus) -> None:
    remove_bindings_files(run.progress)
    remove_run(store.files(run.record.run_id))
    marker = store.retry_marker(run.record.run_id, run.record.created_at)
    for path in (marker, marker.with_suffix(".made")):
        path.unlink(missing_ok=True)
