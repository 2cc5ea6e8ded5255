"""Verifies that a run's Workspace is whole: its content, each of its roots, and the tree of inodes."""

import posixpath
import sqlite3
from collections import defaultdict
from typing import Any

import msgspec

from perdure.definition.canonical_json import sha256
from perdure.errors import WorkflowDatabaseCorruptError
from perdure.journal.file_changes import Entry, is_below_root
from perdure.store.workspace import trees
from perdure.store.workspace.trees import FileChunk

_ChunksByManifest = dict[str, list[FileChunk]]


def verify_workspace(connection: sqlite3.Connection, *, with_inodes: bool = True) -> str:
    """Raises WorkflowDatabaseCorruptError for any damage. Returns the ID of the current root."""
    try:
        contents = _verify_contents(connection)
        state = connection.execute("SELECT current_root_id FROM workspace_state").fetchall()
        _require(len(state) == 1)
        for root, manifest in connection.execute("SELECT root_id, manifest FROM workspace_roots"):
            entries = _verify_root(connection, root, manifest, contents)
            if with_inodes and (root,) in state:
                _require(_inode_tree(connection, contents) == {entry.path: _node(entry) for entry in entries})
    except (msgspec.MsgspecError, KeyError, TypeError, AttributeError):
        # The vfs tables are not STRICT, so a damaged cell may have any type.
        raise _damaged() from None
    return str(state[0][0])


def _verify_contents(connection: sqlite3.Connection) -> _ChunksByManifest:
    sizes = {}
    for key, size, data in connection.execute(
        "SELECT hash, size, bytes FROM vfs_blobs LEFT JOIN vfs_blob_bytes USING (hash)"
    ):
        _require(sha256(data) == key.hex() and len(data) == size)
        sizes[key.hex()] = size
    contents = {}
    for key, size, encoded in connection.execute("SELECT hash, size, encoded FROM vfs_manifests"):
        chunks = msgspec.json.decode(encoded, type=trees.FileManifest).chunks
        _require(sha256(encoded) == key.hex() and size == sum(chunk.size for chunk in chunks))
        _require(all(sizes[chunk.hash] == chunk.size for chunk in chunks))
        contents[key.hex()] = chunks
    return contents


def _verify_root(
    connection: sqlite3.Connection, root: str, manifest: str, contents: _ChunksByManifest
) -> list[Entry]:
    entries = msgspec.json.decode(manifest, type=trees.RootManifest).entries
    _require(trees.root_id(manifest) == root and trees.root_manifest(entries) == manifest)
    directories = {entry.path for entry in entries if entry.kind == "directory"}
    _require("/" in directories and len({entry.path for entry in entries}) == len(entries))
    for entry in entries[1:]:
        _require(
            posixpath.dirname(entry.path) in directories and is_below_root(entry.path) and entry.is_whole
        )
        if entry.kind == "file":
            _require(entry.size == sum(chunk.size for chunk in contents[entry.manifest or ""]))

    manifests = {entry.manifest for entry in entries if entry.manifest}
    blobs = {chunk.hash for file_manifest in manifests for chunk in contents[file_manifest]}
    for kind, expected in (("manifest", manifests), ("blob", blobs)):
        query = f"SELECT {kind}_hash FROM workspace_root_{kind}_refs WHERE root_id = ?"
        _require({key.hex() for (key,) in connection.execute(query, (root,))} == expected)
    return entries


def _node(entry: Entry) -> tuple[Any, ...]:
    """Returns the values that the entry's inode must have."""
    kind = "dir" if entry.kind == "directory" else entry.kind
    return kind, entry.mode, entry.mtime, entry.size or 0, entry.manifest, entry.target


def _inode_tree(connection: sqlite3.Connection, contents: _ChunksByManifest) -> dict[str, tuple[Any, ...]]:
    """Returns the values of each inode by its path. Every inode must be reachable from the root."""
    chunks = defaultdict(list)
    for inode, key, size in connection.execute(
        "SELECT inode, hash, size FROM vfs_chunks ORDER BY inode, idx"
    ):
        chunks[inode].append(FileChunk(key.hex(), size))
    nodes = {}
    for inode, kind, mode, mtime, size, key, target in connection.execute(
        "SELECT inode, type, mode, mtime, size, manifest_hash, link_target FROM vfs_nodes"
    ):
        _require(chunks.pop(inode, []) == (contents[key.hex()] if key else []))
        nodes[inode] = kind, mode, mtime, size, key and key.hex(), target
    children = defaultdict(list)
    for parent, name, child in connection.execute("SELECT parent_inode, name, child_inode FROM vfs_dirents"):
        children[parent].append((name, child))

    reached = [("/", 1)]
    for path, inode in reached:
        reached += [(posixpath.join(path, name), child) for name, child in children.pop(inode, [])]
    _require(not chunks and not children and {inode for _, inode in reached} == set(nodes))
    return {path: nodes[inode] for path, inode in reached}


def _require(condition: bool) -> None:
    if not condition:
        raise _damaged()


def _damaged() -> WorkflowDatabaseCorruptError:
    return WorkflowDatabaseCorruptError("the files that the run retained are damaged")
