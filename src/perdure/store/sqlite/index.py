"""The index: a row a run, for lists and due timers. It is only a cache, and may be removed at any time.

A row counts while the run's files look as they did when it was read, so a process that changes a run,
such as an older perdure or xmd, need know nothing of it. It holds facts, and no payload.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Container
from pathlib import Path
from typing import TypeVar

from perdure.store.local import disk
from perdure.store.sqlite import connections
from perdure.store.sqlite.paths import Store

T = TypeVar("T")

_BUSY_SECONDS = 60
_SETTLING_NS = 2_000_000_000
"""The coarsest clock that a file system stamps its files with."""


def path(store: Store) -> Path:
    """The number is that of the table's shape and meaning, so two versions can share a store."""
    return store.root / "index" / "runs-3.sqlite"


def identity(store: Store) -> int | None:
    """It changes when the index is removed or made anew under an open connection."""
    with contextlib.suppress(OSError):
        return path(store).stat().st_ino
    return None


def connect(store: Store) -> sqlite3.Connection:
    """Connects to an index in memory if the store is not there or cannot be written to."""
    with contextlib.suppress(OSError, sqlite3.OperationalError):
        if store.root.is_dir() and connections.has_room(store.root):
            disk.make_folder((file := path(store)).parent, durable=False)
            # Closing a descriptor would drop the locks of this process's other connections.
            if not file.exists():
                disk.write_private(file, b"")
            if os.access(file, os.W_OK):
                return _prepared(file)
    return in_memory()


def in_memory() -> sqlite3.Connection:
    return _prepared(":memory:")


def _prepared(file: Path | str) -> sqlite3.Connection:
    connections.require_sqlite()
    with contextlib.ExitStack() as stack:
        connection = sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)
        stack.callback(connection.close)
        connection.create_function("casefold", 1, str.casefold, deterministic=True)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            + Path(__file__).with_suffix(".sql").read_text("utf-8")
        )
        stack.pop_all()
    return connection


def discard(store: Store) -> None:
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(OSError):
            os.unlink(f"{path(store)}{suffix}")


def discard_if_damaged(store: Store, error: Exception) -> None:
    if isinstance(error, sqlite3.DatabaseError):
        discard(store)


def with_repair(store: Store, use: Callable[[bool, bool], T]) -> T:
    """Calls `use`, and does so again with a new index if this one is damaged.

    `use` is told whether the index is new, and whether it must be kept in memory.
    """
    with disk.storage_errors():
        try:
            return use(not path(store).exists(), False)
        except sqlite3.DatabaseError:
            discard(store)
        try:
            return use(True, False)
        except sqlite3.OperationalError:
            # The disk has no room for the index.
            discard(store)
            return use(True, True)


def signature(store: Store, stem: str, names: Container[str] | None = None) -> str | None:
    """Says how a run's files look, or None if they changed too recently for their times to tell.

    `names` lists the store's files, and saves a `stat` of each that is not there.
    """
    found, settled = [], time.time_ns() - _SETTLING_NS
    for name, inner in ((".sqlite", ""), (".sqlite-wal", ""), (".d", "/inbox"), (".served", "")):
        if names is not None and stem + name not in names:
            continue
        try:
            seen = os.stat(f"{store.root}/{stem}{name}{inner}")
        except OSError:
            continue
        # Every reader makes an empty log.
        if seen.st_size or name != ".sqlite-wal":
            if seen.st_mtime_ns > settled:
                return None
            found.append(f"{seen.st_ino} {seen.st_size} {seen.st_mtime_ns}")
    return ",".join(found)
