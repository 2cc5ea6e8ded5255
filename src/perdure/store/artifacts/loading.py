"""Puts an artifact's entries into the tables of a run, whose constraints check much of how they relate."""

import sqlite3
from typing import Any

import msgspec
from msgspec import UNSET

from perdure.definition.canonical_json import Json, canonical
from perdure.definition.descriptor import GitDefinition, parse_definition
from perdure.definition.git_sources import RetainedComponent, RetainedSources
from perdure.errors import XmdArtifactInventoryError
from perdure.store.artifacts import kinds
from perdure.store.models import reason_columns
from perdure.store.sqlite import schema
from perdure.store.sqlite.database import RunDatabase


class Entries:
    def __init__(self, held: dict[str, dict[str, Any]], file: sqlite3.Connection) -> None:
        self._held = held
        self._file = file

    def all(self, kind: str) -> list[Any]:
        return list(self._held[kind].values())

    def keys(self, kind: str) -> set[str]:
        return set(self._held[kind])

    def one(self, kind: str) -> Any:
        require(len(self._held[kind]) == 1, f"it needs one {kind} entry")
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
    def insert(table: str, *values: object) -> None:
        cells = [None if value is UNSET else value for value in values]
        copy.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(cells))})", cells)

    copy.executescript(
        f"PRAGMA journal_mode = OFF; PRAGMA foreign_keys = ON; BEGIN; {schema.declarations(version)}"
    )
    for each in entries.all("dofs-blob"):
        insert("vfs_blobs", key := bytes.fromhex(each.hash), each.size, each.last_seen)
        insert("vfs_blob_bytes", key, entries.content("dofs-blob-bytes", each.hash))
    for each in entries.all("dofs-manifest"):
        encoded = entries.content("dofs-manifest-bytes", each.hash)
        insert("vfs_manifests", bytes.fromhex(each.hash), each.size, encoded, each.last_seen)
    for each in entries.all("workspace-root"):
        insert(
            "workspace_roots",
            each.root_id,
            1,
            entries.content("workspace-root-manifest", each.root_id).decode(),
        )
        for table, hashes in (("manifest", each.manifest_hashes), ("blob", each.blob_hashes)):
            require(hashes == sorted(hashes), "a root's references are out of order")
            for text in hashes:
                insert(f"workspace_root_{table}_refs", each.root_id, bytes.fromhex(text))
    insert("workspace_state", 1, entries.one("artifact-frontier").current_workspace_root_id)

    for each in entries.in_order("journal-event"):
        record = entries.content("journal-record", each.event_id).decode()
        insert("journal_events", None, each.event_id, record, each.workspace_root_id)
        if each.inherited:
            insert(
                "journal_event_provenance",
                each.event_id,
                each.inherited.source_run_id,
                each.inherited.source_event_id,
            )
    for each in entries.in_order("document-execution"):
        times = each.started_at, each.stopped_at
        insert(
            "document_executions",
            None,
            each.execution_id,
            *times,
            each.stop_status,
            *reason_columns(each.stop_reason or None),
        )
    for kind, table in kinds.TABLES.items():
        columns = kinds.columns(kind)
        for each in entries.all(kind):
            members = msgspec.to_builtins(each)
            members |= {f"assertion{k.title()}": v for k, v in members.get("assertion", {}).items()}
            members["answer"] = canonical(members.get("answer"))
            insert(f"{table} ({', '.join(columns)})", *map(members.get, columns.values()))

    run = entries.one("workflow-run")
    definition = parse_definition(run.definition)
    require(
        definition.version == version and bool(run.base) == (version == 1), "its run is of the other format"
    )
    base, reason = [run.base] * (version == 1), reason_columns(run.stop_reason or None)
    texts = canonical(run.definition), *base, canonical(run.props)
    insert("workflow_run", 1, run.run_id, *texts, run.status, *reason, run.created_at, run.updated_at)
    if isinstance(definition, GitDefinition):
        return RunDatabase(copy, None, None), _git_sources(entries, definition)

    listed = sorted(
        (each.path, each.source_hash, each.byte_length) for each in entries.all("definition-source-entry")
    )
    require(
        listed == [msgspec.structs.astuple(each) for each in definition.sources],
        "its sources are not its definition's",
    )
    blobs: dict[str, bytes] = {}
    for path, digest, length in listed:
        content = entries.content("definition-source-content", path)
        if digest not in blobs:
            insert("workflow_definition_blob", digest, length, blobs.setdefault(digest, content))
        require(blobs[digest] == content, "two sources have one hash")
        insert("workflow_definition_source", path, digest)
    return RunDatabase(copy, None, None), None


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
                c.name,
                c.path,
                c.blob_id,
                entries.content("definition-source-component-content", c.name).decode(),
            )
            for c in entries.all("definition-source-component")
        ),
    )
    require(sources.describes(definition), "its sources are not its definition's")
    return sources
