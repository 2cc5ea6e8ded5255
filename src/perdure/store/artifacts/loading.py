"""Puts an artifact's entries into the tables of a run, whose constraints check much of how they relate."""

import sqlite3
from typing import Any

import msgspec
from msgspec import UNSET

from perdure.definition.canonical_json import Json, canonical
from perdure.definition.descriptor import Definition, GitDefinition, SourceBundleDefinition, parse_definition
from perdure.definition.git_sources import RetainedComponent, RetainedSources
from perdure.errors import XmdArtifactInventoryError
from perdure.store.artifacts import kinds
from perdure.store.models import reason_columns
from perdure.store.sqlite import schema
from perdure.store.sqlite.database import RunDatabase


class Entries:
    """An artifact's entries, by kind and identity. JSON ones are parsed, and others are read on demand."""

    def __init__(self, by_kind: dict[str, dict[str, Any]], file: sqlite3.Connection) -> None:
        self._by_kind = by_kind
        self._file = file

    def all(self, kind: str) -> list[Any]:
        return list(self._by_kind[kind].values())

    def keys(self, kind: str) -> set[str]:
        return set(self._by_kind[kind])

    def one(self, kind: str) -> Any:
        require(len(self._by_kind[kind]) == 1, f"it needs one {kind} entry")
        return self.all(kind)[0]

    def in_order(self, kind: str) -> list[Any]:
        ordered = sorted(self.all(kind), key=lambda record: int(record.position))
        require(
            [record.position for record in ordered] == list(range(len(ordered))),
            f"its {kind} entries have a gap",
        )
        return ordered

    def content(self, kind: str, identity: Json) -> bytes:
        query = "SELECT content FROM xmd_artifact_content WHERE kind = ? AND identity = ?"
        content: bytes = self._file.execute(query, (kind, canonical(identity))).fetchone()[0]
        return content


def require(condition: object, fault: str) -> None:
    if not condition:
        raise XmdArtifactInventoryError(f"the artifact is not whole: {fault}")


def load(
    entries: Entries, version: int, copy: sqlite3.Connection
) -> tuple[RunDatabase, RetainedSources | None]:
    """Fills the empty database `copy`. Returns its run, and the sources if the run has version 1."""
    copy.executescript(
        f"PRAGMA journal_mode = OFF; PRAGMA foreign_keys = ON; BEGIN; {schema.declarations(version)}"
    )
    _load_workspace(entries, copy)
    _load_history(entries, copy)
    _load_rows(entries, copy)
    definition = _load_run(entries, version, copy)
    if isinstance(definition, GitDefinition):
        return RunDatabase(copy, None, None), _git_sources(entries, definition)
    _load_bundle(entries, definition, copy)
    return RunDatabase(copy, None, None), None


def _insert(copy: sqlite3.Connection, table: str, *values: object) -> None:
    cells = [None if value is UNSET else value for value in values]
    copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)


def _load_workspace(entries: Entries, copy: sqlite3.Connection) -> None:
    for blob in entries.all("dofs-blob"):
        key = bytes.fromhex(blob.hash)
        _insert(copy, "vfs_blobs", key, blob.size, blob.last_seen)
        _insert(copy, "vfs_blob_bytes", key, entries.content("dofs-blob-bytes", blob.hash))
    for manifest in entries.all("dofs-manifest"):
        encoded = entries.content("dofs-manifest-bytes", manifest.hash)
        _insert(
            copy, "vfs_manifests", bytes.fromhex(manifest.hash), manifest.size, encoded, manifest.last_seen
        )
    for root in entries.all("workspace-root"):
        text = entries.content("workspace-root-manifest", root.root_id).decode()
        _insert(copy, "workspace_roots", root.root_id, 1, text)
        for table, hashes in (("manifest", root.manifest_hashes), ("blob", root.blob_hashes)):
            require(hashes == sorted(hashes), "a root's references are out of order")
            for digest in hashes:
                _insert(copy, f"workspace_root_{table}_refs", root.root_id, bytes.fromhex(digest))
    _insert(copy, "workspace_state", 1, entries.one("artifact-frontier").current_workspace_root_id)


def _load_history(entries: Entries, copy: sqlite3.Connection) -> None:
    for event in entries.in_order("journal-event"):
        record = entries.content("journal-record", event.event_id).decode()
        _insert(copy, "journal_events", None, event.event_id, record, event.workspace_root_id)
        if source := event.inherited:
            _insert(
                copy, "journal_event_provenance", event.event_id, source.source_run_id, source.source_event_id
            )
    for execution in entries.in_order("document-execution"):
        stop = execution.stopped_at, execution.stop_status, *reason_columns(execution.stop_reason or None)
        _insert(copy, "document_executions", None, execution.execution_id, execution.started_at, *stop)


def _load_rows(entries: Entries, copy: sqlite3.Connection) -> None:
    """Loads the kinds whose members are a table's columns."""
    for kind, table in kinds.TABLES.items():
        columns = kinds.columns(kind)
        for entry in entries.all(kind):
            members = msgspec.to_builtins(entry)
            members |= {
                f"assertion{name.title()}": text for name, text in members.get("assertion", {}).items()
            }
            members["answer"] = canonical(members.get("answer"))
            _insert(copy, f"{table} ({', '.join(columns)})", *map(members.get, columns.values()))


def _load_run(entries: Entries, version: int, copy: sqlite3.Connection) -> Definition:
    run = entries.one("workflow-run")
    definition = parse_definition(run.definition)
    require(
        definition.version == version and bool(run.base) == (version == 1), "its run is of the other format"
    )
    base = [run.base] if version == 1 else []  # Only version 1 has that column.
    texts = canonical(run.definition), *base, canonical(run.props)
    reason = reason_columns(run.stop_reason or None)
    _insert(copy, "workflow_run", 1, run.run_id, *texts, run.status, *reason, run.created_at, run.updated_at)
    return definition


def _load_bundle(entries: Entries, definition: SourceBundleDefinition, copy: sqlite3.Connection) -> None:
    listed = sorted(
        (source.path, source.source_hash, source.byte_length)
        for source in entries.all("definition-source-entry")
    )
    declared = [msgspec.structs.astuple(source) for source in definition.sources]
    require(listed == declared, "its sources are not its definition's")
    blobs: dict[str, bytes] = {}
    for path, digest, length in listed:
        content = entries.content("definition-source-content", path)
        if digest not in blobs:
            blobs[digest] = content
            _insert(copy, "workflow_definition_blob", digest, length, content)
        require(blobs[digest] == content, "two sources have one hash")
        _insert(copy, "workflow_definition_source", path, digest)


def _git_sources(entries: Entries, definition: GitDefinition) -> RetainedSources:
    root = entries.one("definition-source-root")
    sources = RetainedSources(
        object_format=root.object_format,
        pinned_commit=root.pinned_commit,
        root_document_path=root.root_document_path,
        target_path=root.target_path or None,
        blob_id=root.blob_id,
        content=entries.content("definition-source-root-content", None).decode(),
        components=tuple(
            RetainedComponent(
                component.name,
                component.path,
                component.blob_id,
                entries.content("definition-source-component-content", component.name).decode(),
            )
            for component in entries.all("definition-source-component")
        ),
    )
    require(sources.describes(definition), "its sources are not its definition's")
    return sources
