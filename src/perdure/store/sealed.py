"""Sealed items: what a run must have again and may not store in clear, encrypted in files beside it.

An item is a series of pieces. Each is stored as its length, a random nonce and its AES-GCM ciphertext, and
an empty piece ends the item. The item's name and the piece's number are authenticated too, so an item
that was cut short, reordered or put in the place of another does not open.
"""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from perdure.store.keys import Key
from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles

Kind = Literal["value", "file", "outputs"]
"""A value is erased when its run completes or is cancelled. The others last as long as the run."""

_NONCE_BYTES = 12


class Unopenable(Exception):
    """No key at hand opens the item, or it is damaged."""


def write(path: Path, name: str, pieces: Iterable[bytes], key: Key) -> None:
    with open(disk.open_private(path, os.O_TRUNC), "wb") as file:
        for number, piece in enumerate(itertools.chain(filter(None, pieces), [b""])):
            nonce = os.urandom(_NONCE_BYTES)
            sealed = nonce + key.cipher.encrypt(nonce, piece, _label(name, number))
            file.write(len(sealed).to_bytes(4) + sealed)


def read(path: Path, name: str, keys: Sequence[Key]) -> Iterator[bytes]:
    """Yields the pieces as they were written, apart from empty ones. Raises Unopenable or OSError."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        for number in itertools.count():
            sealed = file.read(min(int.from_bytes(file.read(4)), size))
            if not (piece := _decrypt(sealed, _label(name, number), keys)):
                return
            yield piece


def _label(name: str, number: int) -> bytes:
    """Returns the associated data that ties a piece to its item and its place."""
    return f"{name} {number}".encode()


def _decrypt(sealed: bytes, label: bytes, keys: Sequence[Key]) -> bytes:
    from cryptography.exceptions import InvalidTag

    for key in keys:
        with contextlib.suppress(InvalidTag, ValueError):
            return key.cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label)
    raise Unopenable


class SealedItems:
    """The sealed items of one run. An item never changes, so a fork can have a plain copy of it."""

    def __init__(self, files: RunFiles) -> None:
        self._folder = files.sealed
        self._durable = files.durable

    def add(self, kind: Kind, pieces: Iterable[bytes], key: Key) -> str:
        """Returns the item's name once it is durable. No record names one that a crash left unfinished."""
        name = f"{kind}-{os.urandom(16).hex()}"
        disk.make_folder(self._folder, durable=self._durable)
        write(self._folder / name, name, pieces, key)
        self._sync([name])
        return name

    def read(self, name: str, keys: Sequence[Key]) -> Iterator[bytes]:
        return read(self._folder / name, name, keys)

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def names(self, *kinds: Kind) -> list[str]:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return [name for name in os.listdir(self._folder) if name.partition("-")[0] in kinds]
        return []

    def copy_from(self, source: "SealedItems") -> None:
        import shutil

        if names := source.names("value", "file"):
            disk.make_folder(self._folder, durable=self._durable)
        for name in names:
            # The other run may complete at any moment, and erase its values.
            with contextlib.suppress(FileNotFoundError):
                shutil.copy(source._folder / name, self._folder / name)
        self._sync(self.names("value", "file"))

    def erase_values(self) -> None:
        self._erase("value")

    def erase_all(self) -> None:
        self._erase("value", "file", "outputs")

    def _erase(self, *kinds: Kind) -> None:
        with disk.storage_errors():
            for name in (names := self.names(*kinds)):
                (self._folder / name).unlink(missing_ok=True)
            if names and self._durable:
                disk.sync(self._folder)
        with contextlib.suppress(OSError):
            self._folder.rmdir()

    def _sync(self, names: Sequence[str]) -> None:
        if names and self._durable:
            for name in names:
                disk.sync(self._folder / name)
            disk.sync(self._folder)
