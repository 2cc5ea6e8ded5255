"""Retains the files that a run writes.

A root lists the whole tree, so publishing one for each write would be quadratic. An event names a base
root and carries its own change, and a new root is published once there are as many changes as the base
has entries.
"""

import functools
import posixpath

import msgspec

from perdure.definition.canonical import sha256
from perdure.store import trees
from perdure.store.batch import Batch
from perdure.store.disk import storage_errors
from perdure.store.trees import Change, Chunk, Content, Entry, Tree

_NODE_TYPES = {"directory": "dir", "file": "file", "symlink": "symlink"}


class Workspace:
    def __init__(self, batch: Batch, root: str, changes: list[Change]) -> None:
        """`changes` are those that the journal holds on top of `root`."""
        self.root = root
        self._batch = batch
        self._earlier = changes
        self._credit = 0
        self._contents: dict[str, Content] = {}

    @classmethod
    def create(cls, batch: Batch) -> "Workspace":
        workspace = cls(batch, "", [])
        workspace._publish(trees.empty_tree())
        return workspace

    def write(self, path: str, content: bytes | None, milliseconds: int) -> Change:
        """Retains a file at a path relative to the run's directory. None is content that is withheld."""
        path = posixpath.normpath("/" + path)
        change = Change(path)
        if content is not None:
            manifest = self._retain(content, milliseconds)
            change = Change(
                path, Entry(path, "file", trees.FILE_MODE, milliseconds, len(content), manifest, None)
            )
        trees.apply(self._tree, change)
        self._credit -= 1
        if self._credit <= 0:
            self._publish(self._tree)
        return change

    @functools.cached_property
    def _tree(self) -> Tree:
        manifest = self._select("SELECT manifest FROM workspace_roots WHERE root_id = ?", self.root)
        tree = {entry.path: entry for entry in msgspec.json.decode(manifest, type=trees.Root).entries}
        self._credit = len(tree) - len(self._earlier)
        for change in self._earlier:
            trees.apply(tree, change)
        return tree

    def _retain(self, content: bytes, milliseconds: int) -> str:
        chunks = []
        for at in range(0, len(content), trees.CHUNK_BYTES):
            piece = content[at : at + trees.CHUNK_BYTES]
            chunks.append(Chunk(sha256(piece), len(piece)))
            key = bytes.fromhex(chunks[-1].hash)
            self._batch.add("INSERT OR IGNORE INTO vfs_blobs VALUES (?, ?, ?)", key, len(piece), milliseconds)
            self._batch.add("INSERT OR IGNORE INTO vfs_blob_bytes VALUES (?, ?)", key, piece)
        encoded = msgspec.json.encode(Content(1, chunks))
        self._contents[manifest := sha256(encoded)] = Content(1, chunks)
        row = bytes.fromhex(manifest), len(content), encoded, milliseconds
        self._batch.add("INSERT OR IGNORE INTO vfs_manifests VALUES (?, ?, ?, ?)", *row)
        return manifest

    def _publish(self, tree: Tree) -> None:
        add = self._batch.add
        manifest = trees.root_manifest(tree.values())
        self.root, self._credit = trees.root_id(manifest), len(tree)
        add("INSERT OR IGNORE INTO workspace_roots VALUES (?, 1, ?)", self.root, manifest)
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
            if entry.manifest:
                add("INSERT OR IGNORE INTO workspace_root_manifest_refs VALUES (?, ?)", self.root, key)
                for index, chunk in enumerate(self._content(entry.manifest).chunks):
                    blob = bytes.fromhex(chunk.hash)
                    add("INSERT INTO vfs_chunks VALUES (?, ?, ?, ?)", inode, index, blob, chunk.size)
                    add("INSERT OR IGNORE INTO workspace_root_blob_refs VALUES (?, ?)", self.root, blob)

    def _content(self, manifest: str) -> Content:
        if manifest not in self._contents:
            encoded = self._select(
                "SELECT encoded FROM vfs_manifests WHERE hash = ?", bytes.fromhex(manifest)
            )
            self._contents[manifest] = msgspec.json.decode(encoded, type=Content)
        return self._contents[manifest]

    def _select(self, query: str, key: object) -> bytes | str:
        with storage_errors():
            value: bytes | str = self._batch.connection.execute(query, (key,)).fetchone()[0]
        return value
