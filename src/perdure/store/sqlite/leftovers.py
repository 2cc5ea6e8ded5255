"""Removes what killed processes have left in a store, and that no later command would come back to."""

import contextlib

from perdure import temporary
from perdure.errors import WorkflowRunBusyError, WorkflowStorageError
from perdure.lazy_regex import lazily
from perdure.store.local import disk
from perdure.store.sealed import SealedItems
from perdure.store.sqlite.database import run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import RunFiles, Store
from perdure.store.sqlite.writer import remove_leftovers

_STAGING = lazily(r"([0-9a-f]{64})\.staging")


def remove_unfinished(store: Store) -> None:
    """A start that is killed before its run exists leaves a staging file, under an ID that may never be used
    again. A process that is still writing such a file holds the executor lock."""
    temporary.remove_staged_files(store.root)
    for found in filter(None, map(_STAGING.fullmatch, store.names())):
        files = RunFiles(store.root, found[1])
        with (
            contextlib.suppress(WorkflowRunBusyError, WorkflowStorageError),
            executor_lock(files),
            disk.storage_errors(),
        ):
            if not run_exists(files):
                remove_leftovers(files)
                SealedItems(files).erase_all()
            files.staging.unlink(missing_ok=True)
