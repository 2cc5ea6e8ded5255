"""The executor lock, the lock behind `workflow.lock`, and those by which servers take turns.

All are BSD flocks, as xmd's are, on files that are never unlinked: a second process could otherwise lock
a new file of the same name. The kernel frees them when their process dies, and commands do not inherit them.
"""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from perdure.errors import WorkflowRunBusyError, WorkflowStorageError
from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles


@contextlib.contextmanager
def executor_lock(files: RunFiles) -> Iterator[None]:
    with _opened(files.lock) as descriptor:
        _take_executor_lock(descriptor)
        yield


@contextlib.contextmanager
def without_executor(files: RunFiles) -> Iterator[None]:
    """The executor lock, for a caller that writes nothing, in a store that may be read-only or full."""
    with contextlib.ExitStack() as stack:
        try:
            descriptor = stack.enter_context(_opened(files.lock))
        except WorkflowStorageError:
            descriptor = None
            # A run that has no lock file, as in a copy of a store, has no executor either.
            with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
                descriptor = stack.enter_context(open(files.lock, "rb")).fileno()
        if descriptor is not None:
            _take_executor_lock(descriptor)
        yield


def _take_executor_lock(descriptor: int) -> None:
    while not _try_lock(descriptor, fcntl.LOCK_EX):
        # If a shared lock can be had, the holder is only a call of `has_executor`.
        if not _try_lock(descriptor, fcntl.LOCK_SH):
            raise WorkflowRunBusyError("another process is already executing this run")
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        time.sleep(0.001)


def has_executor(files: RunFiles) -> bool:
    return _is_locked(files.lock)


def _is_locked(path: Path) -> bool:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    return False


@contextlib.contextmanager
def claim_key(
    path: Path,
    run_id: str,
    refuse_if_held: Callable[[str], None],
    *,
    may_wait: bool = False,
    keeper: str | None = None,
) -> Iterator[None]:
    """Names `run_id` as the key's holder, and keeps other claims out while that run is being created.

    The key is free whenever `refuse_if_held` accepts each run that it names. A run that `may_wait` is listed
    behind the others, rather than refused. One that goes on from `keeper`, a failed run that has kept the
    key, takes that run's place in the line.
    """
    with _opened(path) as descriptor:
        with disk.storage_errors():
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if keeper is not None and keeper in (holders := _holders(path)):
            # Both are listed meanwhile, so that the key is held whether or not the new run comes to exist.
            holders = [holder for holder in holders if holder != run_id]
            place = holders.index(keeper)
            _refuse_if_taken(path, holders[:place], refuse_if_held)
            _write_holders(path, [*holders[:place], run_id, *holders[place:]])
            yield
            _write_holders(path, [run_id if holder == keeper else holder for holder in holders])
            return
        is_behind = False
        try:
            _refuse_if_taken(path, _holders(path), refuse_if_held)
        except WorkflowRunBusyError:
            if not (is_behind := may_wait):
                raise
        with disk.storage_errors():
            with open(path, "ab" if is_behind else "wb") as file:
                file.write((b"\0" if is_behind else b"") + run_id.encode())
            disk.sync(path)
            disk.sync(path.parent)
        yield


def refuse_before_turn(path: Path, run_id: str, refuse_if_held: Callable[[str], None]) -> None:
    """Refuses while a run that is ahead of this one for the key has not ended.

    The run's last place in the line counts, since a crash may have left an earlier one that others passed.
    """
    with in_turn(path):
        holders = _holders(path)
        places = [place for place, holder in enumerate(holders) if holder == run_id] or [len(holders)]
        _refuse_if_taken(path, [other for other in holders[: places[-1]] if other != run_id], refuse_if_held)


def is_holder(path: Path, run_id: str) -> bool:
    """Whether the key's file lists the run. It takes no lock, so it works in a store that is read-only."""
    return path.exists() and run_id in _holders(path)


def drop_holder(path: Path, run_id: str) -> None:
    with in_turn(path):
        _write_holders(path, [holder for holder in _holders(path) if holder != run_id])


def _write_holders(path: Path, holders: list[str]) -> None:
    """Writes over the old list in one call, padded with separators, so that a kill never leaves it empty."""
    with disk.storage_errors():
        listed = "\0".join(holders).encode().ljust(path.stat().st_size, b"\0")
        with open(path, "r+b", buffering=0) as file:
            file.write(listed)
        disk.sync(path)


def _holders(path: Path) -> list[str]:
    with disk.storage_errors():
        return list(filter(None, path.read_bytes().decode(errors="replace").split("\0")))


def _refuse_if_taken(path: Path, holders: list[str], refuse_if_held: Callable[[str], None]) -> None:
    if _is_locked(path.with_suffix(".run")):
        raise WorkflowRunBusyError("a `perdure run` with the same workflow.lock key has not ended")
    for holder in reversed(holders):
        refuse_if_held(holder)


@contextlib.contextmanager
def borrow_key(path: Path, refuse_if_held: Callable[[str], None]) -> Iterator[None]:
    """Holds the key until the block or the process ends, for a run that is not stored."""
    with _opened(path.with_suffix(".run")) as descriptor:
        with claim_key(path, "", refuse_if_held), disk.storage_errors():
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Waits until no other process or thread is in a block with this path."""
    with _opened(path) as descriptor:
        with disk.storage_errors():
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    with disk.storage_errors():
        disk.make_folder(path.parent)
        descriptor = disk.open_private(path)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, mode: int) -> bool:
    with disk.storage_errors(), contextlib.suppress(BlockingIOError):
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        return True
    return False
