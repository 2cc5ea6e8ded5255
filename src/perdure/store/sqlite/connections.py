"""Connections to SQLite: the version that the store needs, and reading a run where nothing can be written."""

import contextlib
import os
import sqlite3
from pathlib import Path

from perdure.errors import WorkflowStorageError
from perdure.store.local import disk
from perdure.temporary import staged_file

_OLDEST = (3, 37)
"""The first version with STRICT tables. An earlier one takes a database that has them for a damaged one."""

_BUSY_SECONDS = 30
_INDEX_BYTES = 32 * 1024
_AMPLE_BYTES = 32 * _INDEX_BYTES
_CANNOT_WRITE = "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY"


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise WorkflowStorageError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and perdure needs {_OLDEST[0]}.{_OLDEST[1]} or"
            " later. Upgrade the system's SQLite, or install perdure with a Python that brings its own, as"
            " those of uv and conda-forge do"
        )


def connect(path: Path | None, options: str = "") -> sqlite3.Connection:
    """`options` are those of an SQLite URI. Without a path, the database is a private temporary one."""
    require_sqlite()
    uri = f"{path.absolute().as_uri()}?{options}" if path else ""
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)


def connect_to_write(database: Path) -> sqlite3.Connection:
    if not _is_writable(database):
        raise WorkflowStorageError("the run cannot be changed, since the run store is read-only to this user")
    if not has_room(database.parent):
        raise WorkflowStorageError(
            "the run cannot be changed, since its disk is full; make room, as with `perdure prune`"
        )
    return connect(database, "mode=rw")


def connect_to_read(database: Path) -> sqlite3.Connection:
    """Reads a database in WAL mode with all of its commits, also on a disk that is full or read-only.

    Even a reader makes a log (`-wal`) and an index of it (`-shm`) beside the file. Where it cannot, each
    further attempt needs less of the disk.
    """
    log, attempts = Path(f"{database}-wal"), []
    if _is_writable(database):
        if has_room(database.parent):
            # A reader must not checkpoint a crashed run's log, and a read-only connection cannot remove the
            # log that it creates itself. So it is read-only exactly when there is a log already.
            attempts.append("mode=ro" if log.exists() else "mode=rw")
        else:
            with contextlib.suppress(OSError):
                os.close(disk.open_private(Path(f"{database}-shm"), os.O_EXCL))
    if attempts or Path(f"{database}-shm").exists():
        # SQLite then only takes its locks on the index file, and keeps the index itself in memory.
        attempts.append("mode=ro&readonly_shm=1")
    for options in attempts:
        try:
            return _probed(connect(database, options))
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(_CANNOT_WRITE):
                raise
    # There is no index file, so no process is writing to the run, and it is read without locks.
    if log.exists() and log.stat().st_size:
        return _probed(connect(database, "mode=ro&vfs=unix-none"), "PRAGMA locking_mode = EXCLUSIVE")
    return connect(database, "immutable=1")


def has_room(folder: Path) -> bool:
    """Whether a database in the folder can have an index of its log.

    SQLite maps that file into memory. Where blocks are smaller than pages, or are copied on writing, a full
    disk then kills the process with SIGBUS, and is not reported as an error.
    """
    space = os.statvfs(folder)
    if space.f_bavail * space.f_frsize >= _AMPLE_BYTES:
        return True
    # That figure leaves out what is reserved for root, and some file systems give none.
    with contextlib.suppress(OSError), staged_file(folder / "room") as (file, _):
        file.write(os.urandom(_INDEX_BYTES * 2))
        file.flush()
        return True
    return False


def _is_writable(database: Path) -> bool:
    return os.access(database.parent, os.W_OK) and os.access(database, os.W_OK)


def _probed(connection: sqlite3.Connection, *settings: str) -> sqlite3.Connection:
    """SQLite opens the log and its index only at the first read."""
    try:
        for statement in (*settings, "PRAGMA schema_version"):
            connection.execute(statement).fetchall()
    except sqlite3.Error:
        connection.close()
        raise
    return connection
