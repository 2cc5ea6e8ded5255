"""`forget`: removes the tombstone of an evicted run, which frees its ID."""

from perdure.errors import WorkflowRequestError
from perdure.next_commands import command
from perdure.runs import children
from perdure.store.local.disk import storage_errors
from perdure.store.sealed import SealedItems
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import require_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import remove_leftovers


def forget(store: Store, run_id: str) -> None:
    """Also removes whatever an eviction that was cut off has left."""
    files = store.files(run_id)

    def check() -> None:
        if run_exists(files):
            raise WorkflowRequestError(
                f"run {run_id} is still stored, and only an evicted run is forgotten (invalid-request);"
                f" remove it with: {command('delete', run_id)}"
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
