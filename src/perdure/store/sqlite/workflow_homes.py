"""Tells apart the workflows that have one file name and are served from different folders.

The store has a small file for each such name, which lists its *homes*. A home is a folder as people think of
it: it stays the same when a deployment points its link elsewhere, and when it is moved.
"""

import contextlib
import json
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import fingerprint
from perdure.store.local import disk
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import Store


class Home(Struct, kw_only=True):
    name: str
    """How the IDs of its triggers' runs begin."""
    paths: list[str]
    """The paths as servers were given them, with links unresolved."""
    folders: list[str]
    """The real folders that those paths have led to."""
    inode: int = 0
    known_since: float
    earlier_runs: bool = False
    """Whether it had runs before the store knew of any home for its file."""
    unfinished: list[str] = []
    """The IDs of those earlier runs that had not ended."""

    def is_at(self, folder: Path) -> bool:
        return os.path.realpath(folder) in map(os.path.realpath, self.paths)


def read(store: Store, file: str) -> list[Home]:
    """Returns the homes, oldest first. A damaged list counts as empty, since each run names its folder."""
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError, ValueError):
        return msgspec.convert(json.loads(_path(store, file).read_bytes()), list[Home])
    return []


def find(homes: list[Home], folder: Path) -> Home | None:
    """The path as given counts first, since the links of two homes may lead to one folder for a while."""
    named = (home for home in homes if str(folder) in home.paths)
    return next(named, None) or next((home for home in homes if home.is_at(folder)), None)


@contextlib.contextmanager
def changing(store: Store, file: str) -> Iterator[list[Home]]:
    with in_turn((path := _path(store, file)).with_suffix(".lock")):
        before = _encoded(homes := read(store, file))
        yield homes
        if (after := _encoded(homes)) != before:
            with disk.storage_errors():
                disk.replace_private(path, after)


def _encoded(homes: list[Home]) -> bytes:
    """The standard library's JSON also keeps a path that is not Unicode."""
    return json.dumps([msgspec.structs.asdict(home) for home in homes]).encode()


def _path(store: Store, file: str) -> Path:
    return store.root / "workflows" / fingerprint([unicodedata.normalize("NFC", file)])
