"""A `workflow.lock` key that stays with a failed run, until a new run goes on from it or someone releases it.

The key's file lists its holders, and a run that has ended does not count. One that *keeps* the key counts for
as long as it is listed, so handing the key on and releasing it both take that run off the list.
"""

import contextlib
from pathlib import Path

import msgspec

from perdure.definition.canonical_json import fingerprint
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decider
from perdure.journal.settings import Settings
from perdure.store.local import disk
from perdure.store.models import RunRecord
from perdure.store.sqlite import locks
from perdure.store.sqlite.paths import Store


def kept_key(store: Store, record: RunRecord, settings: Settings | None) -> str | None:
    """Returns the hash of the key, if the run has failed and still has it."""
    if not (settings and settings.lock and settings.keeps_lock and record.status == "failed"):
        return None
    return settings.lock if locks.is_holder(store.key_file(settings.lock), record.run_id) else None


def finish_handover(store: Store, run_id: str, source_id: str, key: str) -> None:
    """A crash just after a run was made may have left its source listed beside it."""
    if locks.is_holder(path := store.key_file(key), source_id) and locks.is_holder(path, run_id):
        locks.drop_holder(path, source_id)


def release(store: Store, record: RunRecord, settings: Settings | None, by: Decider) -> None:
    if (key := kept_key(store, record, settings)) is None:
        raise WorkflowRequestError(
            f"run {record.run_id} keeps no lock; only a failed run does, under `keep_on_failure`, and only"
            " until it is retried or unlocked"
        )
    # A failed run's journal is closed, so the decision is kept beside the key.
    with disk.storage_errors():
        disk.write_private(_release_file(store, record), msgspec.json.encode(by))
    locks.drop_holder(store.key_file(key), record.run_id)


def released_by(store: Store, record: RunRecord) -> Decider | None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(_release_file(store, record).read_bytes(), type=Decider)
    return None


def _release_file(store: Store, record: RunRecord) -> Path:
    return store.key_file(fingerprint([record.run_id, record.created_at])).with_suffix(".released")
