"""`delete`: removes everything that is stored of a run, whether or not it has ended."""

import contextlib
import time
from collections.abc import Mapping

from perdure.errors import WorkflowEnvironmentError
from perdure.execution.orphan_processes import refuse_if_alive
from perdure.journal.timestamps import timestamp
from perdure.runs.cancel_remote import recall
from perdure.runs.client_types import Deletion
from perdure.runs.evict import removable, remove_stored, replace_with_tombstone
from perdure.runs.forget import forget
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import run_exists
from perdure.store.sqlite.paths import Store


def delete(store: Store, run_id: str, environment: Mapping[str, str]) -> Deletion:
    files, keeps_id = store.files(run_id), tombstones.outlasts_deletion(run_id)
    if not run_exists(files) and tombstones.exists(files):
        if keeps_id:
            tombstones.refuse_if_evicted(files)  # Its message points to `forget`.
        forget(store, run_id)
        return Deletion(["tombstone"], keeps_id)
    with removable(store, run_id) as run:
        refuse_if_alive(files, run.progress, run_id)
        # A run must be deletable even if its Temporal server is gone.
        with contextlib.suppress(WorkflowEnvironmentError):
            recall(
                run.progress, run.retrieval if run.in_flight else None, environment, timestamp(time.time())
            )
        removed = ["run-storage", *(["provider-sessions"] if files.sessions.exists() else [])]
        if keeps_id:
            replace_with_tombstone(store, run)
        else:
            tombstones.remove(files)  # An eviction that was cut off may have left one.
            remove_stored(store, run)
    return Deletion(removed, keeps_id)
