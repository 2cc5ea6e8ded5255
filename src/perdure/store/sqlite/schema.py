"""Tells a run database from any other file. It never repairs, migrates or reinterprets one."""

import sqlite3
from pathlib import Path

from perdure.definition.canonical_json import sha256
from perdure.errors import (
    WorkflowDatabaseCorruptError,
    WorkflowDatabaseFormatError,
    WorkflowIncompleteVersionOneError,
    WorkflowSchemaVersionError,
)

APPLICATION_ID = 0x584D4431

_FINGERPRINTS = {
    1: {
        "48f4b4b338dc5f4e30a47c4efc57ce853ac41f9f2319a6495ddb2f2aa557cd61",  # perdure
        "bd843ddf5630b33538c21bc479f89cb5ff25b76e3a88e5c67ecdf4c3e19d09ed",  # xmd 0.8.1
        "e88d44fc2afe04ce9279477785cd99cbd32574dd0ac1d43472cc84fda4239a58",  # xmd, with agent sessions
        "f8cf0dfdcf395adb03f96b7b7e3060ff63a0fd4542e7b58c102f41eac2723297",  # xmd, with prompt checkpoints
    },
    2: {
        "5f63cd4383b506c1b3aff7b2181f5b5f8c19252aec44588b3662b981beeedb21",  # perdure
        "13b199475c5119f221e151494b39b66ef5031c05003432daa917d03469627d35",  # xmd
        "a8ca7de254ff8467df857849acc29ea538dd013213afcc8763bc6c3b7c20700f",  # xmd, with prompt checkpoints
    },
}
_FORK_TABLES = {"workflow_fork_lineage", "journal_event_provenance"}


def declarations(version: int = 2) -> str:
    """The statements that make an empty database of a schema version."""
    names = "common.sql", f"version{version}.sql"
    tables = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)
    return f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};\n{tables}"


def fingerprint(connection: sqlite3.Connection) -> str:
    lines = (f"{kind} {name} {' '.join(sql.split())}\n" for name, kind, sql in _objects(connection))
    return sha256("".join(lines).encode())


def recognise(connection: sqlite3.Connection, *, verified: bool = False) -> int | None:
    """The schema version, or None for a database in which nothing was ever created.

    A file that has been `verified` before is not read whole again.
    """
    if not verified and connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise WorkflowDatabaseCorruptError("the run's database fails SQLite's integrity check")
    (application,) = connection.execute("PRAGMA application_id").fetchone()
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    names = {name for name, _, _ in _objects(connection)}
    if not (application or version or names):
        return None
    if application != APPLICATION_ID:
        if application == 0 and any(f" {name} (" in declarations() for name in names):
            raise WorkflowDatabaseCorruptError("the run's database has lost its application ID")
        raise WorkflowDatabaseFormatError("the run's file is a database of some other program")
    if version == 0:
        raise WorkflowDatabaseCorruptError("the run's database has lost its schema version")
    if version not in _FINGERPRINTS:
        raise WorkflowSchemaVersionError(f"the run has schema version {version}; this perdure reads 1 and 2")
    if fingerprint(connection) not in _FINGERPRINTS[version]:
        if version == 1 and "workflow_run" in names and not names & _FORK_TABLES:
            raise WorkflowIncompleteVersionOneError("the run was written by an xmd older than 0.8.1")
        raise WorkflowDatabaseCorruptError(f"the run's tables are not those of schema version {version}")
    # A source row without its blob is a missing source, which has an error of its own.
    broken = [] if verified else connection.execute("PRAGMA foreign_key_check").fetchall()
    if any(table != "workflow_definition_source" for table, *_ in broken):
        raise WorkflowDatabaseCorruptError("a row of the run's database refers to one that is gone")
    return int(version)


def _objects(connection: sqlite3.Connection) -> list[tuple[str, str, str]]:
    rows = connection.execute("SELECT name, type, sql FROM sqlite_schema")
    return sorted(row for row in rows if not row[0].startswith("sqlite_"))
