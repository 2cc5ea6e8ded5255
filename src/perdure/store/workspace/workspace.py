"""Retains the files that a run writes.

A root lists the whole tree, so publishing one for each write would be quadratic. An event names a base
root and carries its own changes, and a new root is published once there are as many changes as the base
has entries.
"""

import functools
import posixpath
from collections.abc import Iterable, Sequence

import msgspec

from perdure import limits
from perdure.definition.canonical_json import sha256
from perdure.journal.file_changes import Change, Entry
from perdure.store.sqlite.batch import Batch
from perdure.store.workspace import trees
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.trees import FileChunk, FileManifest, Tree

_NODE_TYPES = {"directory": "dir", "file": "file", "symlink": "symlink"}
_BUFFERED_BYTES = 16 * limits.MIB


class Workspace:
    def __init__(
        self, batch: Batch, root: str, changes: list[Change], *, root_per_change: bool = False
    ) -> None:
        """`changes` are those that the journal holds on top of `root`."""
        self.root = root
        self.contents = Contents(batch.connection)
        self._batch = batch
        self._journal_changes = changes
        self._root_per_change = root_per_change
        self._changes_until_root = 0
        """How many more changes may be made before a new root is published."""
        self._buffered_bytes = 0
        self._manifests: dict[str, FileManifest] = {}

    @classmethod
    def create(cls, batch: Batch) -> "Workspace":
        workspace = cls(batch, "", [])
        workspace.publish(trees.empty_tree())
        return workspace

    @functools.cached_property
    def tree(self) -> Tree:
        tree = self.contents.tree(self.root)
        self._changes_until_root = len(tree) - len(self._journal_changes)
        trees.apply(tree, self._journal_changes)
        return tree

    def file(self, path: str, pieces: Iterable[bytes], mode: int, milliseconds: int) -> Entry:
        """Retains a file's content, given in pieces of CHUNK_BYTES. The entry is not in the tree yet."""
        chunks = []
        for piece in pieces:
            chunks.append(FileChunk(sha256(piece), len(piece)))
            key = bytes.fromhex(chunks[-1].hash)
            self._batch.add_content(
                "INSERT OR IGNORE INTO vfs_blobs VALUES (?, ?, ?)", key, len(piece), max(milliseconds, 0)
            )
            self._batch.add_content("INSERT OR IGNORE INTO vfs_blob_bytes VALUES (?, ?)", key, piece)
            self._buffered_bytes += len(piece)
            if self._buffered_bytes > _BUFFERED_BYTES:
                self._buffered_bytes = 0
                self._batch.commit_content()
        encoded, size = msgspec.json.encode(FileManifest(1, chunks)), sum(chunk.size for chunk in chunks)
        self._manifests[manifest := sha256(encoded)] = FileManifest(1, chunks)
        row = bytes.fromhex(manifest), size, encoded, max(milliseconds, 0)
        self._batch.add_content("INSERT OR IGNORE INTO vfs_manifests VALUES (?, ?, ?, ?)", *row)
        return Entry(path, "file", mode, milliseconds, size, manifest, None)

    def apply(self, changes: Sequence[Change]) -> None:
        """Changes the tree. The next event must carry these changes."""
        trees.apply(self.tree, changes)
        self._changes_until_root -= len(changes)
        if changes and (self._changes_until_root <= 0 or self._root_per_change):
            self.publish(self.tree)

    def copy(self, source: Contents, entries: Iterable[Entry]) -> None:
        """Retains the content of another run's entries."""
        for entry in entries:
            if entry.manifest and entry.manifest not in self._manifests:
                self.file(entry.path, source.chunks(entry.manifest), entry.mode, entry.mtime)

    def add_root(self, tree: Tree) -> str:
        """Stores the tree as a root, without making it the current one, and returns its ID."""
        add, manifest = self._batch.add, trees.root_manifest(tree.values())
        root = trees.root_id(manifest)
        add("INSERT OR IGNORE INTO workspace_roots VALUES (?, 1, ?)", root, manifest)
        for key in {entry.manifest for entry in tree.values() if entry.manifest}:
            add("INSERT OR IGNORE INTO workspace_root_manifest_refs VALUES (?, ?)", root, bytes.fromhex(key))
            for chunk in self._content(key).chunks:
                blob = bytes.fromhex(chunk.hash)
                add("INSERT OR IGNORE INTO workspace_root_blob_refs VALUES (?, ?)", root, blob)
        return root

    def publish(self, tree: Tree) -> None:
        """Makes `tree` the current root, which the tables of inodes must describe too."""
        add = self._batch.add
        self.root, self._changes_until_root = self.add_root(tree), len(tree)
        add("INSERT OR REPLACE INTO workspace_state VALUES (1, ?)", self.root)
        for table in ("vfs_nodes", "vfs_dirents", "vfs_chunks"):
            add(f"DELETE FROM {table}")
        inodes = {path: inode for inode, path in enumerate(sorted(tree), 1)}
        for path, inode in inodes.items():
            entry = tree[path]
            key = bytes.fromhex(entry.manifest) if entry.manifest else None
            node = inode, _NODE_TYPES[entry.kind], entry.mode, entry.mtime, key, entry.target, entry.size or 0
            add("INSERT INTO vfs_nodes VALUES (?, ?, ?, ?, 0, NULL, NULL, ?, ?, ?)", *node)
            if path != "/":
                parent, name = posixpath.split(path)
                add("INSERT INTO vfs_dirents VALUES (?, ?, ?)", inodes[parent], name, inode)
            for index, chunk in enumerate(self._content(entry.manifest).chunks if entry.manifest else ()):
                blob = bytes.fromhex(chunk.hash)
                add("INSERT INTO vfs_chunks VALUES (?, ?, ?, ?)", inode, index, blob, chunk.size)

    def _content(self, manifest: str) -> FileManifest:
        if manifest not in self._manifests:
            self._manifests[manifest] = self.contents.manifest(manifest)
        return self._manifests[manifest]
