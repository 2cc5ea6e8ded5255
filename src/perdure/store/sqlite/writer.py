"""Every change to a run's database. Changes gather in memory, and one sync makes them durable."""

import contextlib
import sqlite3
import uuid
from collections.abc import Callable, Iterator

from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import Json, JsonObject, canonical, fingerprint
from perdure.definition.descriptor import Definition
from perdure.journal.file_changes import Change
from perdure.journal.models import Status
from perdure.journal.records import Record
from perdure.store.local import disk
from perdure.store.models import StopReason, reason_columns
from perdure.store.sealed import SealedItems
from perdure.store.sqlite import connections, notify, schema, served_marker, sources, tombstones
from perdure.store.sqlite.batch import Batch
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.paths import RunFiles
from perdure.store.workspace.workspace import Workspace
from perdure.temporary import remove_tree

_ADD_EVENT = "INSERT INTO journal_events (event_id, record, workspace_root_id) VALUES (?, ?, ?)"
_SET_REASON = "stop_reason_kind = ?, stop_reason_code = ?, stop_reason_event_id = ?"


class RunWriter:
    def __init__(self, batch: Batch, workspace: Workspace) -> None:
        self.batch = batch
        self.workspace = workspace
        self.after_commit: Callable[[], None] | None = None
        self._event_ids: list[str] = []

    @classmethod
    def on(cls, database: RunDatabase, changes: list[Change]) -> "RunWriter":
        batch = Batch(database.connection)
        return cls(batch, Workspace(batch, database.root, changes, root_per_change=database.bundle is None))

    def append(self, record: str) -> str:
        """Returns the new event's ID."""
        if not self._event_ids:
            self._event_ids = _new_event_ids()
        event_id = self._event_ids.pop()
        self.batch.add(_ADD_EVENT, event_id, record, self.workspace.root)
        return event_id

    def inherit(self, event: Record, source_run_id: str) -> int:
        """Returns the length of the record's text."""
        text = event.text
        self.batch.add(_ADD_EVENT, event.id, text, event.root)
        self.batch.add(
            "INSERT INTO journal_event_provenance VALUES (?, ?, ?)", event.id, source_run_id, event.id
        )
        return len(text)

    def set_lineage(self, source_run_id: str, checkpoint: str, at: str) -> None:
        statement = "INSERT INTO workflow_fork_lineage VALUES (1, ?, ?, ?, ?)"
        self.batch.add(statement, source_run_id, checkpoint, self.workspace.root, at)

    def begin_execution(self, at: str) -> None:
        statement = "INSERT INTO document_executions (execution_id, started_at) VALUES (?, ?)"
        self.batch.add(statement, str(uuid.uuid4()), at)

    def stop_executions(self, status: Status, reason: StopReason | None, at: str) -> None:
        statement = f"UPDATE document_executions SET stopped_at = ?, stop_status = ?, {_SET_REASON}"
        self.batch.add(statement + " WHERE stopped_at IS NULL", at, status, *reason_columns(reason))

    def set_status(self, status: Status, reason: StopReason | None, at: str) -> None:
        statement = f"UPDATE workflow_run SET updated_at = ?, status = ?, {_SET_REASON}"
        self.batch.add(statement, at, status, *reason_columns(reason))

    def settle(self, status: Status, reason: StopReason | None, at: str) -> None:
        self.stop_executions(status, reason, at)
        self.set_status(status, reason, at)

    def set_retrieval(self, metadata: Json, at: str) -> None:
        self.batch.add(
            "INSERT INTO definition_retrieval VALUES (1, ?, 1, ?) ON CONFLICT DO UPDATE"
            " SET metadata = excluded.metadata, revision = revision + 1, updated_at = excluded.updated_at",
            canonical(metadata),
            at,
        )

    def add_answer(self, request: Record, answer: Json, at: str) -> None:
        asked = question_fingerprint(request)
        statement = "INSERT INTO workflow_suspension_answers VALUES (?, ?, ?, ?, 'pending', ?, NULL)"
        self.batch.add(statement, request.name, request.id, asked, canonical(answer), at)

    def consume_answer(self, wait: str, at: str) -> None:
        statement = "UPDATE workflow_suspension_answers SET state = 'consumed', consumed_at = ?"
        self.batch.add(statement + " WHERE suspension_id = ?", at, wait)

    def commit(self) -> None:
        if not self.batch.is_empty:
            self.batch.commit()
            if self.after_commit:
                self.after_commit()

    def checkpoint(self) -> None:
        """Folds the log into the file, so that a copy of that one file is the whole run."""
        # The run is durable already, so a full disk or a slow reader here is no failure of it.
        with contextlib.suppress(sqlite3.OperationalError):
            self.batch.connection.executescript("PRAGMA busy_timeout = 500; PRAGMA wal_checkpoint(TRUNCATE)")


def _new_event_ids() -> list[str]:
    """Random UUIDs that share their first three digits, so that a commit writes one page of their index.

    Their next five digits all differ, since people name an event by the beginning of its ID.
    """
    base = str(uuid.uuid4())
    first, rest = int(base[3:8], 16), base[8:]
    return [f"{base[:3]}{(first + number * 0x9E377) % 2**20:05x}{rest}" for number in range(32)]


def question_fingerprint(request: Record) -> str:
    return fingerprint({key: request.payload.arguments[key] for key in ("request", "responseSchema")})


@contextlib.contextmanager
def creating(
    files: RunFiles,
    run_id: str,
    definition: Definition,
    source: Bundle | str,
    props: JsonObject,
    at: str,
    marker: served_marker.Served | None = None,
) -> Iterator[RunWriter]:
    """Builds a run in a private file, and gives that file the run's name if the block succeeds.

    `source` is the bundle, or the base of a version-1 run. The caller holds the executor lock, and has seen
    that there is no such run.
    """
    tombstones.refuse_if_evicted(files)
    try:
        with disk.storage_errors():
            # This comes first, since the block may fill the run's scratch folder.
            remove_leftovers(files)
            files.staging.unlink(missing_ok=True)
            disk.write_private(files.staging, b"")
            with contextlib.closing(connections.connect(files.staging)) as connection:
                # Nobody can see this file yet, so it needs no journal, and one sync at the end.
                setup = (
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON; BEGIN;"
                )
                connection.executescript(setup + schema.declarations(definition.version))
                batch, base = Batch(connection), [source] if isinstance(source, str) else []
                row = 1, run_id, canonical(definition.to_json()), *base, canonical(props), "running"
                batch.add(
                    f"INSERT INTO workflow_run VALUES ({'?, ' * len(row)}NULL, NULL, NULL, ?, ?)",
                    *row,
                    at,
                    at,
                )
                if isinstance(source, Bundle):
                    sources.retain(batch, source)
                writer = RunWriter(batch, Workspace.create(batch))
                yield writer
                writer.commit()
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
            if marker:
                served_marker.write(files, marker)
            disk.publish(files.staging, files.database)
            notify.announce(files)
    finally:
        with contextlib.suppress(OSError):
            files.staging.unlink()


def remove_run(files: RunFiles) -> None:
    with disk.storage_errors():
        files.staging.unlink(missing_ok=True)
        files.database.unlink()
        disk.sync(files.database.parent)
        remove_leftovers(files)
    SealedItems(files).erase_all()
    notify.announce(files)


def tidy(files: RunFiles) -> None:
    """Removes what a run that has ended no longer needs beside it."""
    with contextlib.suppress(OSError):
        files.served.unlink()
    notify.announce(files)
    for folder in (files.bundle, files.scratch):
        with contextlib.suppress(OSError):
            if folder.exists():
                remove_tree(folder)
    for folder in (files.inbox, files.steps, files.beside):
        with contextlib.suppress(OSError):
            folder.rmdir()


def remove_output(files: RunFiles) -> None:
    """Removes all that may hold a result beside a run that has ended: its spool, inbox, scratch and
    sealed items."""
    with disk.storage_errors():
        for folder in (files.beside, files.scratch):
            if folder.exists():
                remove_tree(folder)
        disk.sync(files.database.parent)
    SealedItems(files).erase_all()


def remove_leftovers(files: RunFiles) -> None:
    for path in (*files.companions(), files.served, files.hooks):
        path.unlink(missing_ok=True)
    for folder in (files.beside, files.scratch, files.sessions):
        if folder.exists():
            remove_tree(folder)
