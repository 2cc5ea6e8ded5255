"""Records that a run was evicted, so that its ID stays taken.

While the run's own file is there, its tombstone means nothing.
"""

import contextlib
from collections.abc import Iterator

import msgspec

from perdure.definition.canonical_json import plain
from perdure.errors import WorkflowRunNotRetainedError, WorkflowStorageError
from perdure.journal.models import Name, Row, Status, checked, load_json
from perdure.journal.timestamps import Timestamp
from perdure.lazy_regex import lazily
from perdure.store.local import disk
from perdure.store.sqlite.connections import has_room
from perdure.store.sqlite.paths import RunFiles

_WHAT = "the tombstone of an evicted run"
_FIRING = lazily(r"(?s).+@.+@(?:[0-9a-f]{32}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)")


class Tombstone(Row, frozen=True, kw_only=True):
    run_id: Name
    name: str | None = None
    status: Status
    created_at: Timestamp
    updated_at: Timestamp
    evicted_at: Timestamp


def outlasts_deletion(run_id: str) -> bool:
    """Whether the ID names a webhook's delivery or a schedule's instant, which would run again if freed."""
    return _FIRING.fullmatch(run_id) is not None


def write(files: RunFiles, tombstone: Tombstone) -> None:
    """The caller holds the executor lock."""
    with disk.storage_errors():
        disk.write_private(files.staging, plain(msgspec.to_builtins(tombstone)).encode())
        disk.publish(files.staging, files.tombstone)


@contextlib.contextmanager
def leaving(files: RunFiles, tombstone: Tombstone) -> Iterator[None]:
    """Leaves a tombstone for the run that the block removes, with no moment at which its ID is free.

    On a full disk it begins as an empty file. If even that does not fit, only the caller's executor lock
    keeps the ID until the run has made room.
    """
    is_written = _write_what_fits(files, tombstone)
    yield
    if not is_written and not _write_what_fits(files, tombstone) and not exists(files):
        raise WorkflowStorageError(
            "the run is removed, but the disk has no room for its tombstone, so its ID is free"
        )


def _write_what_fits(files: RunFiles, tombstone: Tombstone) -> bool:
    """Says whether the tombstone was written whole. If not, it is left empty, where a name still fits."""
    try:
        write(files, tombstone)
    except WorkflowStorageError:
        if has_room(files.tombstone.parent):
            raise
        with contextlib.suppress(OSError):
            files.staging.unlink(missing_ok=True)
            disk.make_empty(files.tombstone, like=files.lock)
        return False
    return True


def exists(files: RunFiles) -> bool:
    with disk.storage_errors():
        return files.tombstone.exists()


def read(files: RunFiles) -> Tombstone | None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        if text := files.tombstone.read_text("utf-8", "replace"):
            return checked(load_json(text, _WHAT), Tombstone, _WHAT)
    return None


def remove(files: RunFiles) -> None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        files.tombstone.unlink()
        disk.sync(files.tombstone.parent)


def refuse_if_evicted(files: RunFiles) -> None:
    """For a caller that has found no run."""
    if tombstone := read(files):
        raise WorkflowRunNotRetainedError(
            f"run {tombstone.run_id} ({tombstone.status}, {tombstone.updated_at})"
            f" was evicted at {tombstone.evicted_at};"
            " its ID stays taken until `perdure forget` frees it (run-not-retained)"
        )
    if exists(files):
        raise WorkflowRunNotRetainedError(
            "this run was evicted; its ID stays taken until `perdure forget` frees it (run-not-retained)"
        )
