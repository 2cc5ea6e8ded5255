"""Reads what a Workspace holds: a tree at some event, and a file's bytes."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from perdure.errors import WorkflowDatabaseCorruptError
from perdure.journal.file_changes import Change
from perdure.store.local.disk import storage_errors
from perdure.store.workspace import trees
from perdure.store.workspace.trees import FileManifest, Tree


class Contents:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def tree(self, root: str, changes: Iterable[Change] = ()) -> Tree:
        """Returns the tree of a root, with the changes applied to it."""
        manifest = self.row("SELECT manifest FROM workspace_roots WHERE root_id = ?", root)[0]
        tree = {entry.path: entry for entry in msgspec.json.decode(manifest, type=trees.RootManifest).entries}
        trees.apply(tree, changes)
        return tree

    def manifest(self, key: str) -> FileManifest:
        encoded = self.row("SELECT encoded FROM vfs_manifests WHERE hash = ?", bytes.fromhex(key))[0]
        return msgspec.json.decode(encoded, type=FileManifest)

    def chunks(self, manifest: str) -> Iterator[bytes]:
        for chunk in self.manifest(manifest).chunks:
            yield self.row("SELECT bytes FROM vfs_blob_bytes WHERE hash = ?", bytes.fromhex(chunk.hash))[0]

    def row(self, query: str, key: object) -> Any:
        """Returns the query's row for a key that the run refers to, and which therefore must exist."""
        with storage_errors():
            if (found := self.connection.execute(query, (key,)).fetchone()) is None:
                raise WorkflowDatabaseCorruptError("the files that the run retained are damaged")
        return found
