"""What stays of an evicted run. While the run's own file is there, its tombstone means nothing."""

import contextlib

import msgspec

from perdure.definition.canonical import plain
from perdure.errors import WorkflowRunNotRetainedError
from perdure.store import disk, records
from perdure.store.layout import RunFiles
from perdure.store.rows import Name, Row, Status, Timestamp, checked

_WHAT = "the tombstone of an evicted run"


class Tombstone(Row, frozen=True, kw_only=True):
    run_id: Name
    name: str | None = None
    status: Status
    created_at: Timestamp
    updated_at: Timestamp
    evicted_at: Timestamp


def write(files: RunFiles, tombstone: Tombstone) -> None:
    """The caller holds the executor lock."""
    with disk.storage_errors():
        disk.write_private(files.staging, plain(msgspec.to_builtins(tombstone)).encode())
        disk.publish(files.staging, files.tombstone)


def exists(files: RunFiles) -> bool:
    with disk.storage_errors():
        return files.tombstone.exists()


def read(files: RunFiles) -> Tombstone | None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        return checked(records.load(files.tombstone.read_text("utf-8", "replace"), _WHAT), Tombstone, _WHAT)
    return None


def remove(files: RunFiles) -> None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        files.tombstone.unlink()
        disk.sync(files.tombstone.parent)


def refuse_if_evicted(files: RunFiles) -> None:
    """For a caller that has found no run."""
    if left := read(files):
        raise WorkflowRunNotRetainedError(
            f"run {left.run_id} ({left.status}, {left.updated_at}) was evicted at {left.evicted_at};"
            " its ID stays taken until `perdure forget` frees it (run-not-retained)"
        )
