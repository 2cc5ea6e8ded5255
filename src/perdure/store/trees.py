"""The encodings of a Workspace: the manifest of a file's content, and the manifest of a whole tree."""

import posixpath
from collections.abc import Iterable
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from perdure.definition.canonical import sha256
from perdure.definition.descriptor import Hash

CHUNK_BYTES = 524_288
FILE_MODE = 0o644
DIRECTORY_MODE = 0o755

Mode = Annotated[int, Meta(ge=0, le=0o7777)]


class Chunk(Struct, frozen=True, forbid_unknown_fields=True):
    hash: Hash
    size: Annotated[int, Meta(ge=1)]


class Content(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    chunks: list[Chunk]


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Member order is part of a root's identity, and `kind` comes second, so this is no tagged union."""

    path: str
    kind: Literal["directory", "file", "symlink"]
    mode: Mode
    mtime: int
    size: int | None = None
    manifest: Hash | None = None
    hardlink: str | msgspec.UnsetType | None = msgspec.UNSET
    target: str | None = None


class Root(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    entries: list[Entry]


class Change(Struct, frozen=True, omit_defaults=True):
    """What one event does to its base root. Without an entry, the tree no longer has the path."""

    path: str
    entry: Entry | None = None


Tree: TypeAlias = dict[str, Entry]


def empty_tree() -> Tree:
    return {"/": Entry("/", "directory", DIRECTORY_MODE, 0)}


def root_manifest(entries: Iterable[Entry]) -> str:
    return msgspec.json.encode(Root(1, sorted(entries, key=lambda entry: entry.path))).decode()


def root_id(manifest: str) -> str:
    return sha256(b"xmd-workspace-root\0v1\0" + manifest.encode())


def apply(tree: Tree, change: Change) -> None:
    """Commands change the same directory unseen, so a path may have become another kind since."""
    replaced = tree.pop(change.path, None)
    if replaced and replaced.kind == "directory":
        for path in [path for path in tree if path.startswith(change.path + "/")]:
            del tree[path]
    if change.entry:
        tree[change.path] = change.entry
        parent = posixpath.dirname(change.path)
        while parent not in tree or tree[parent].kind != "directory":
            tree[parent] = Entry(parent, "directory", DIRECTORY_MODE, change.entry.mtime)
            parent = posixpath.dirname(parent)
