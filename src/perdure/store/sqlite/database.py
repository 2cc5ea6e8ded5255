"""Opens a run's database. Whoever holds a RunDatabase has a run that passed every check."""

import contextlib
import sqlite3
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, sha256
from perdure.definition.descriptor import (
    SourceBundleDefinition,
    parse_definition,
    workflow_run,
)
from perdure.errors import (
    PerdureError,
    WorkflowDefinitionCorruptError,
    WorkflowDefinitionError,
    WorkflowDefinitionSourceMissingError,
    WorkflowRecordMalformedError,
    WorkflowRunIdMismatchError,
    WorkflowRunLocationMismatchError,
    WorkflowRunNotFoundError,
)
from perdure.journal import codec
from perdure.journal.models import checked, load_json
from perdure.journal.records import Imported, Record, RunBound
from perdure.store import models
from perdure.store.local.disk import storage_errors
from perdure.store.models import Execution, Inherited, Lineage, Retrieval, RunRecord
from perdure.store.sqlite import schema, sources, tombstones
from perdure.store.sqlite.connections import connect_to_read, connect_to_write
from perdure.store.sqlite.paths import RunFiles
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.verify import verify_workspace

_REASON = "stop_reason_kind, stop_reason_code, stop_reason_event_id"


@contextlib.contextmanager
def open_run(
    files: RunFiles,
    run_id: str | None,
    *,
    writable: bool = False,
    lenient: bool = False,
    verified: bool = False,
) -> Iterator["RunDatabase"]:
    """`run_id` is the run that the file should hold, where the caller knows it.

    A reader sees one snapshot throughout, until it calls `refresh`. A `lenient` one gets the run even if
    its source is damaged, with a `source_fault` in place of a bundle. A reader that has `verified` the
    run before is spared the checks that read the whole file.
    """
    require_run(files, run_id)
    with storage_errors():
        connection = connect_to_write(files.database) if writable else connect_to_read(files.database)
    with contextlib.closing(connection):
        with storage_errors():
            # Our own parsers judge the rows, so that each fault gets the same error on any connection.
            connection.executescript("PRAGMA ignore_check_constraints = ON; BEGIN")
            database = RunDatabase(connection, files, run_id, lenient=lenient, verified=verified)
            if writable:
                connection.executescript(
                    "PRAGMA ignore_check_constraints = OFF; PRAGMA foreign_keys = ON;"
                    f"PRAGMA synchronous = {'FULL' if files.durable else 'OFF'};"
                    "PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON"
                )
            else:
                connection.execute("PRAGMA query_only = ON")
        yield database


def run_exists(files: RunFiles) -> bool:
    """An empty file is no run, and no damaged one either."""
    with storage_errors(), contextlib.suppress(FileNotFoundError):
        return files.database.stat().st_size > 0
    return False


def require_run(files: RunFiles, run_id: str | None) -> None:
    if not run_exists(files):
        tombstones.refuse_if_evicted(files)
        raise _not_found(run_id)


class RunDatabase:
    def __init__(
        self,
        connection: sqlite3.Connection,
        files: RunFiles | None,
        run_id: str | None,
        *,
        lenient: bool = False,
        verified: bool = False,
    ) -> None:
        """Without `files` it is a private copy of an artifact's run."""
        self.connection = connection
        self._files = files
        self.is_stored = files is not None
        if (version := schema.recognise(connection, verified=verified)) is None:
            raise _not_found(run_id)
        self._version = version
        self.root = (
            self._read_root() if verified else verify_workspace(connection, with_inodes=self.is_stored)
        )
        self.record = record = self._read_record()
        if run_id is not None and record.run_id != run_id:
            raise WorkflowRunIdMismatchError("the file of this run holds a run with another ID")
        if files and sha256(record.run_id.encode()) != files.stem:
            raise WorkflowRunLocationMismatchError("the file holds a run whose ID does not give its name")
        self.bundle = None
        self.source_fault: PerdureError | None = None
        if isinstance(record.definition, SourceBundleDefinition):
            try:
                self.bundle = sources.read(connection, record.definition)
            except (WorkflowDefinitionSourceMissingError, WorkflowDefinitionCorruptError) as fault:
                if not lenient:
                    raise
                self.source_fault = fault
        # Format 1 is frozen, and asks nothing of a journal's first records.
        if files or version > 1:
            self._check_binding()

    @property
    def files(self) -> RunFiles:
        assert self._files is not None
        return self._files

    @property
    def contents(self) -> Contents:
        return Contents(self.connection)

    def close(self) -> None:
        self.connection.close()

    def refresh(self, *, lock: bool = False) -> None:
        """Moves to the newest snapshot. With `lock`, nobody else writes until the next commit."""
        with storage_errors():
            self.connection.executescript("BEGIN IMMEDIATE" if lock else "BEGIN")
            self.record = self._read_record()
            self.root = self._read_root()

    def release(self) -> None:
        """Gives the snapshot up, since a reader that keeps one stops the executor from checkpointing."""
        self.connection.rollback()

    def events(self, after: int = 0, count: int = -1, *, light: bool = False) -> Iterator[Record]:
        """A `light` record keeps only its facts, and reads its payload again for each use. So a long journal
        fits in memory, but only for as long as the database is open."""
        storage = codec.Rereading(self._text_of) if light else None
        columns = "sequence, event_id, record, workspace_root_id"
        query = f"SELECT {columns} FROM journal_events WHERE sequence > ? ORDER BY sequence LIMIT ?"
        with storage_errors():
            for row in self.connection.execute(query, (after, count)):
                yield codec.decode(row[0], row[1], row[2], row[3], storage)

    def event(self, sequence: int) -> Record:
        return next(self.events(after=sequence - 1, count=1))

    def _text_of(self, sequence: int) -> str:
        return str(self.query("SELECT record FROM journal_events WHERE sequence = ?", sequence)[0][0])

    def executions(self) -> list[Execution]:
        columns = f"execution_id, started_at, stopped_at, stop_status, {_REASON}"
        names = ("executionId", "startedAt", "stoppedAt", "stopStatus", "stopReason")
        values = [
            dict(zip(names, (*row[:4], models.reason_from_columns(*row[4:])), strict=True))
            for row in self.query(f"SELECT {columns} FROM document_executions ORDER BY sequence")
        ]
        return checked(values, list[Execution], "a record of an execution")

    def retrieval(self) -> Retrieval | None:
        for text, revision, at in self.query(
            "SELECT metadata, revision, updated_at FROM definition_retrieval"
        ):
            value = {
                "metadata": load_json(text, "the run's metadata"),
                "revision": revision,
                "updatedAt": at,
            }
            return checked(value, Retrieval, "the run's metadata")
        return None

    def lineage(self) -> Lineage | None:
        columns = "source_run_id, checkpoint_event_id, checkpoint_workspace_root_id"
        return next(
            (Lineage(*row) for row in self.query(f"SELECT {columns} FROM workflow_fork_lineage")), None
        )

    def inherited(self) -> dict[str, Inherited]:
        query = "SELECT event_id, source_run_id, source_event_id FROM journal_event_provenance"
        return {event_id: Inherited(*source) for event_id, *source in self.query(query)}

    def inherited_until(self) -> int:
        """The sequence number of the last record that came from another run, or 0."""
        query = (
            "SELECT sequence FROM journal_events WHERE event_id IN"
            " (SELECT event_id FROM journal_event_provenance) ORDER BY sequence DESC LIMIT 1"
        )
        return next((sequence for (sequence,) in self.query(query)), 0) if self.lineage() else 0

    def answered_waits(self) -> list[str]:
        """The IDs of the waits whose answers the next execution will take."""
        query = "SELECT suspension_id FROM workflow_suspension_answers WHERE state = 'pending'"
        return [wait for (wait,) in self.query(query)]

    def pending_answer(self, wait: str) -> Json:
        """The answer that waits for the next execution, or UNSET."""
        query = "SELECT answer FROM workflow_suspension_answers WHERE suspension_id = ? AND state = 'pending'"
        return next((load_json(text, "an answer") for (text,) in self.query(query, wait)), UNSET)

    def query(self, query: str, *parameters: object) -> list[Any]:
        with storage_errors():
            return self.connection.execute(query, parameters).fetchall()

    def _read_root(self) -> str:
        ((root,),) = self.query("SELECT current_root_id FROM workspace_state")
        return str(root)

    def _read_record(self) -> RunRecord:
        base = "base" if self._version == 1 else "NULL"
        columns = f"run_id, definition, {base}, props, status, created_at, updated_at, {_REASON}"
        if len(found := self.query(f"SELECT {columns} FROM workflow_run")) != 1:
            raise WorkflowRecordMalformedError("the run's record is missing")
        names = ("runId", "definition", "base", "props", "status", "createdAt", "updatedAt", "stopReason")
        value = dict(zip(names, (*found[0][:7], models.reason_from_columns(*found[0][7:])), strict=True))
        value["props"] = load_json(str(value["props"]), "the run's props")
        record = checked(value, RunRecord, "the run's record")
        try:
            definition = parse_definition(load_json(record.definition, "the run's definition"))
        except WorkflowDefinitionError as error:
            raise WorkflowRecordMalformedError(f"the run's definition is malformed: {error}") from None
        if definition.version != self._version:
            raise WorkflowRecordMalformedError("the run's definition is not of its database's version")
        return replace(record, definition=definition)

    def _check_binding(self) -> None:
        """A journal begins by naming its run and its root document."""
        record, definition = self.record, self.record.descriptor
        head = list(self.events(count=2))
        bound = workflow_run(record.run_id, definition, record.base).to_json()
        agrees = not head or (isinstance(head[0], RunBound) and head[0].value == bound)
        for event in head[1:]:
            if isinstance(event, Imported) and event.name == "__root__" and isinstance(event.value, dict):
                agrees = agrees and event.value.get("target", UNSET) == definition.target_path
        if not agrees:
            raise WorkflowRecordMalformedError("the journal belongs to another run, bundle or target")


def _not_found(run_id: str | None) -> WorkflowRunNotFoundError:
    is_file = str(run_id).lower().endswith(".xmd")
    advice = (
        "an artifact is given with --artifact" if is_file else "`perdure list` shows the runs in this store"
    )
    return WorkflowRunNotFoundError(f"there is no run {run_id!r}; {advice} (run-not-found)")
