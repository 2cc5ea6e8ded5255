"""The encodings of a Workspace: the manifest of a file's content, and the manifest of a whole tree."""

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


class Chunk(Struct, frozen=True, forbid_unknown_fields=True):
    hash: Hash
    size: Annotated[int, Meta(ge=1)]


class Content(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    chunks: list[Chunk]


class Root(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    entries: list[Entry]


Tree: TypeAlias = dict[str, Entry]


def empty_tree() -> Tree:
    return {"/": Entry("/", "directory", DIRECTORY_MODE, 0)}


def root_manifest(entries: Iterable[Entry]) -> str:
    return msgspec.json.encode(Root(1, sorted(entries, key=lambda entry: entry.path))).decode()


def root_id(manifest: str) -> str:
    return sha256(b"xmd-workspace-root\0v1\0" + manifest.encode())


def apply(tree: Tree, changes: Iterable[Change]) -> None:
    """Commands change the same directory unseen, so a path may have become another kind since."""
    children: dict[str, list[str]] | None = None  # Made when a folder is first removed.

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
            for path in (doomed := children.pop(change.path, [])):
                tree.pop(path, None)
                doomed.extend(children.pop(path, ()))
        if change.entry is None:
            tree.pop(change.path, None)
            continue
        put(change.entry)
        parent = posixpath.dirname(change.path)
        while parent not in tree or tree[parent].kind != "directory":
            put(Entry(parent, "directory", DIRECTORY_MODE, change.entry.mtime))
            parent = posixpath.dirname(parent)
