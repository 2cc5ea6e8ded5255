"""Writes a run into an artifact, which holds nothing of the machine that the run is on."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject, canonical, sha256
from perdure.definition.git_sources import RetainedSources
from perdure.errors import XmdArtifactPathError
from perdure.journal.models import load_json
from perdure.journal.records import WithResult
from perdure.store.artifacts import kinds
from perdure.store.local import disk
from perdure.store.sqlite import connections
from perdure.store.sqlite.database import RunDatabase
from perdure.store.workspace import trees
from perdure.store.workspace.contents import Contents

Item = tuple[str, Json, Json]
"""An entry's kind, identity and content. A JSON entry's identity is None here, and is derived later."""


class Exported(Struct, frozen=True):
    """What `export` wrote. `identity` is of what the artifact holds, and `sha256` of the file."""

    path: Path
    run_id: str
    final_event_id: str | None
    workspace_root_id: str
    identity: str
    sha256: str


def check_destination(path: Path) -> None:
    if path.suffix.lower() != ".xmd":
        raise XmdArtifactPathError("an artifact's name ends in .xmd")
    if os.path.lexists(path):
        raise XmdArtifactPathError(f"{path} exists, and is never overwritten")


def write_artifact(database: RunDatabase, sources: RetainedSources | None, path: Path) -> Exported:
    last = database.query("SELECT event_id FROM journal_events ORDER BY sequence DESC LIMIT 1")
    final = last[0][0] if last else None
    try:
        with disk.new_output(path) as staged:
            identity = _fill(staged, database.record.descriptor.version, _items(database, sources, final))
            with staged.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, sqlite3.OperationalError) as error:
        raise XmdArtifactPathError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    return Exported(path, database.record.run_id, final, database.root, identity, digest)


def _fill(file: Path, version: int, items: Iterator[Item]) -> str:
    """Makes an empty file into an artifact, and returns its identity."""
    # The file is locked already, and on macOS and NFS SQLite's own lock would conflict with that one.
    with contextlib.closing(connections.connect(file, "nolock=1")) as connection:
        tables = Path(__file__).with_name("container.sql").read_text("utf-8")
        connection.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; {tables}")
        entries = [_insert(connection, version, item) for item in items]
        identity = kinds.identity(version, manifest := kinds.manifest(version, entries))
        connection.execute(
            "INSERT INTO xmd_artifact_header VALUES (1, ?, 1, ?, ?)", (version, manifest, identity)
        )
        connection.commit()
    return identity


def _insert(connection: sqlite3.Connection, version: int, item: Item) -> JsonObject:
    name, identity, content = item
    kind = kinds.FORMATS[version][name]
    if kind.encoding == "canonical-json":
        identity, content = kind.identity(content), canonical(content)
    data = content.encode() if isinstance(content, str) else content
    entry = {
        "kind": name,
        "identity": identity,
        "encoding": kind.encoding,
        "length": len(data),
        "sha256": sha256(data),
    }
    row = [*(entry | {"identity": canonical(identity)}).values(), data]
    connection.execute("INSERT INTO xmd_artifact_content VALUES (?, ?, ?, ?, ?, ?)", row)
    return entry


def _items(database: RunDatabase, sources: RetainedSources | None, final: str | None) -> Iterator[Item]:
    frontier = {
        "sourceRunId": database.record.run_id,
        "finalEventId": final,
        "currentWorkspaceRootId": database.root,
    }
    yield "artifact-frontier", None, _without_nulls(frontier)
    yield "workflow-run", None, msgspec.to_builtins(database.record)
    for position, execution in enumerate(database.executions()):
        yield "document-execution", None, {"position": position} | msgspec.to_builtins(execution)
    inherited = database.inherited()
    for position, event in enumerate(database.events()):
        members: JsonObject = {"position": position, "eventId": event.id, "workspaceRootId": event.root}
        members["inherited"] = msgspec.to_builtins(inherited.get(event.id))
        yield "journal-event", None, _without_nulls(members)
        yield "journal-record", event.id, event.text
    yield from _rows(database)
    yield from _workspace(database)
    yield from _sources(database, sources)


def _sources(database: RunDatabase, sources: RetainedSources | None) -> Iterator[Item]:
    if database.bundle:
        for entry in database.bundle.definition.sources:
            yield "definition-source-entry", None, entry.to_json()
            yield "definition-source-content", entry.path, database.bundle.sources[entry.path]
    elif sources:
        root = {"objectFormat": sources.object_format, "pinnedCommit": sources.pinned_commit}
        root |= {"rootDocumentPath": sources.root_document_path, "blobId": sources.blob_id}
        yield "definition-source-root", None, _without_nulls(root | {"targetPath": sources.target_path})
        yield "definition-source-root-content", None, sources.content
        for component in sources.components:
            members = {"name": component.name, "path": component.path, "blobId": component.blob_id}
            yield "definition-source-component", None, members
            yield "definition-source-component-content", component.name, component.content


def _rows(database: RunDatabase) -> Iterator[Item]:
    """Yields the kinds whose members are a table's columns."""
    present = {name for (name,) in database.query("SELECT name FROM sqlite_schema")}
    for name, table in kinds.TABLES.items():
        if table not in present:
            continue
        columns = kinds.columns(name)
        for row in database.query(f"SELECT {', '.join(columns)} FROM {table}"):
            record = dict(zip(columns.values(), row, strict=True))
            if name == "suspension-answer":
                record = _without_nulls(record) | {"answer": load_json(record["answer"], "an answer")}
            elif name == "agent-session":
                record["assertion"] = {
                    "kind": record.pop("assertionKind"),
                    "value": record.pop("assertionValue"),
                }
            yield name, None, record


def _workspace(database: RunDatabase) -> Iterator[Item]:
    contents = Contents(database.connection)
    unrooted = {
        change.entry.manifest: change.entry
        for event in database.events()
        if isinstance(event, WithResult)
        for change in event.changes
        if change.entry and change.entry.manifest
    }
    chunks: dict[str, list[str]] = {}

    def root(tree: trees.Tree) -> Iterator[Item]:
        keys = sorted({entry.manifest for entry in tree.values() if entry.manifest})
        for key in keys:
            if key not in chunks:
                chunks[key] = [chunk.hash for chunk in contents.manifest(key).chunks]
        root_id = trees.root_id(text := trees.root_manifest(tree.values()))
        blobs = sorted({blob for key in keys for blob in chunks[key]})
        yield "workspace-root", None, {"rootId": root_id, "manifestHashes": keys, "blobHashes": blobs}
        yield "workspace-root-manifest", root_id, text

    for (root_id,) in database.query("SELECT root_id FROM workspace_roots"):
        yield from root(contents.tree(root_id))
    # All content in an artifact must belong to a root, so the files that only changes name get a root too.
    rest = [
        msgspec.structs.replace(entry, path=f"/{key}") for key, entry in unrooted.items() if key not in chunks
    ]
    if rest:
        yield from root(trees.empty_tree() | {entry.path: entry for entry in rest})

    queries = {
        "dofs-manifest": (chunks, "SELECT size, last_seen, encoded FROM vfs_manifests WHERE hash = ?"),
        "dofs-blob": (
            {blob for blobs in chunks.values() for blob in blobs},
            "SELECT size, last_seen, bytes FROM vfs_blobs JOIN vfs_blob_bytes USING (hash) WHERE hash = ?",
        ),
    }
    for name, (keys, query) in queries.items():
        for key in sorted(keys):
            size, last_seen, data = contents.row(query, bytes.fromhex(key))
            yield name, None, {"hash": key, "size": size, "lastSeen": last_seen}
            yield f"{name}-bytes", key, data


def _without_nulls(members: JsonObject) -> JsonObject:
    return {name: value for name, value in members.items() if value is not None}
