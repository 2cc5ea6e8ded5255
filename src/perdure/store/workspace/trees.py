"""Defines the encodings of a Workspace: the manifest of a file's content, and that of a whole tree."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from perdure.definition.canonical_json import sha256
from perdure.definition.descriptor import Hash
from perdure.journal.file_changes import Change, Entry

CHUNK_BYTES = 524_288
FILE_MODE = 0o644
DIRECTORY_MODE = 0o755


class FileChunk(Struct, frozen=True, forbid_unknown_fields=True):
    hash: Hash
    size: Annotated[int, Meta(ge=1)]


class FileManifest(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    chunks: list[FileChunk]


class RootManifest(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    entries: list[Entry]


Tree: TypeAlias = dict[str, Entry]


def empty_tree() -> Tree:
    return {"/": Entry("/", "directory", DIRECTORY_MODE, 0)}


def root_manifest(entries: Iterable[Entry]) -> str:
    return msgspec.json.encode(RootManifest(1, sorted(entries, key=lambda entry: entry.path))).decode()


def root_id(manifest: str) -> str:
    return sha256(b"xmd-workspace-root\0v1\0" + manifest.encode())


def apply(tree: Tree, changes: Iterable[Change]) -> None:
    """Applies the changes in place.

    Commands change the same directory without a record, so a file may replace a folder, or the reverse.
    """
    children: dict[str, list[str]] | None = None  # This index is made when a folder is first removed.

    def put(entry: Entry) -> None:
        if children is not None and entry.path not in tree:
            children[posixpath.dirname(entry.path)].append(entry.path)
        tree[entry.path] = entry

    for change in changes:
        replaced, stays_folder = tree.get(change.path), change.entry and change.entry.kind == "directory"
        if replaced and replaced.kind == "directory" and not stays_folder:
            if children is None:
                children = defaultdict(list)
                for path in tree:
                    children[posixpath.dirname(path)].append(path)
            below = children.pop(change.path, [])
            for path in below:  # The list grows as the loop descends.
                tree.pop(path, None)
                below.extend(children.pop(path, ()))
        if change.entry is None:
            tree.pop(change.path, None)
            continue
        put(change.entry)
        parent = posixpath.dirname(change.path)
        while parent not in tree or tree[parent].kind != "directory":
            put(Entry(parent, "directory", DIRECTORY_MODE, change.entry.mtime))
            parent = posixpath.dirname(parent)
