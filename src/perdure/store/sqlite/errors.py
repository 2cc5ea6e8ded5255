"""Words SQLite's errors as ours, which name no path and no content."""

import sqlite3

from perdure.errors import (
    PerdureError,
    WorkflowDatabaseCorruptError,
    WorkflowDatabaseFormatError,
    WorkflowStorageError,
)

_HINTS = {
    "SQLITE_IOERR": "; is the disk full?",
    "SQLITE_CANTOPEN": "; is the disk full, or the limit on open files (ulimit -n) too low?",
}


def translated(error: BaseException) -> PerdureError | None:
    """None for an error that does not come from a database."""
    if not isinstance(error, sqlite3.DatabaseError | UnicodeDecodeError):
        return None
    # An error without a name comes from Python's own decoding of a text column.
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    if name == "SQLITE_NOTADB":
        return WorkflowDatabaseFormatError("the run's file is not a SQLite database")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_CONSTRAINT")):
        return WorkflowDatabaseCorruptError("the run's database is damaged")
    hint = _HINTS.get("_".join(name.split("_")[:2]), "")
    return WorkflowStorageError(f"the run store cannot be used: {error}{hint}")
