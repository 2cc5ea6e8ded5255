"""The artifact store and the checkpoints. Nothing in them is believed before its digest has been checked.

    objects/DIGEST          a file's bytes
    objects/DIGEST.sealed   those of a file that may hold a secret, under the user's key
    checkpoints/NODE-KEY    a line with the digest of the rest, and then the node's product as JSON
    folders/FOLDER-KIND     in the same form, what is remembered of the files beside a graph
    unfinished/GRAPH-RUN    where to find a build that has not ended
    salt                    random bytes in every key, so that no key betrays a variable's value

Each file appears whole or not at all, so builds may share a cache without a lock.
"""

import contextlib
import errno
import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct

from perdure import limits, temporary
from perdure.builds.conditions import Conditions
from perdure.builds.digests import FileDigest, PathLike, is_executable, measure, opened
from perdure.builds.secret_files import sealing_key
from perdure.definition.canonical_json import sha256
from perdure.errors import WorkflowRequestError
from perdure.languages.graph.reports import Product
from perdure.store import sealed
from perdure.store.keys import KEY_VARIABLE, Keys
from perdure.store.local import disk

_SALT_BYTES = 32
_SEALED = ".sealed"
_SEALED_NAME = "an artifact"


class CacheDamaged(OSError):
    """Something in the cache is missing, or is not what its digest says."""

    def __init__(self, what: str) -> None:
        super().__init__(errno.EIO, what)


def unusable(error: OSError) -> str:
    """The message for an error in using the cache."""
    return f"The cache cannot be used: {error.strerror}; $PERDURE_CACHE can name another"


class Checkpoint(Struct):
    version: Literal[1]
    key: str
    product: Product
    conditions: Conditions = Conditions()


class Cache:
    def __init__(self, root: Path, workflow_id: str, keys: Keys) -> None:
        self.root = root
        self.workflow_id = workflow_id
        self.keys = keys
        self._objects, self._checkpoints = f"{root}/objects", f"{root}/checkpoints"

    @classmethod
    def beside(cls, folder: Path, workflow_id: str, environment: Mapping[str, str]) -> "Cache":
        if (given := environment.get("PERDURE_CACHE")) and not os.path.isabs(given):
            raise WorkflowRequestError("$PERDURE_CACHE must be an absolute path")
        return cls(Path(given) if given else folder / ".perdure" / "cache", workflow_id, Keys(environment))

    def create(self) -> None:
        is_new = not self.root.exists()
        for folder in (self._objects, self._checkpoints):
            disk.make_folder(Path(folder))
        if is_new:
            (self.root / ".gitignore").write_text("*\n")
        if len(self.salt()) != _SALT_BYTES:
            with self._staged() as (file, path):
                file.write(os.urandom(_SALT_BYTES))
                file.flush()
                os.replace(path, self.root / "salt")

    def salt(self) -> bytes:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return (self.root / "salt").read_bytes()
        return b""

    def path(self, digest: str) -> str:
        return f"{self._objects}/{digest}"

    def put(self, source: BinaryIO) -> FileDigest:
        """Stores a file. It is on disk when this returns, since the journal is about to say so."""
        with source, self._staged() as (file, path):
            measured = measure(source, file.write)
            file.flush()
            os.chmod(path, 0o400)
            disk.publish(path, Path(self.path(measured.digest)))
        return measured

    def put_sealed(self, source: BinaryIO) -> FileDigest:
        digest = hashlib.sha256()

        def pieces() -> Iterator[bytes]:
            while piece := source.read(limits.MIB):
                digest.update(piece)
                yield piece

        with source, self._staged() as (_, path):
            sealed.write(path, _SEALED_NAME, pieces(), sealing_key(self.keys))
            disk.publish(path, Path(self.path(digest.hexdigest()) + _SEALED))
            return FileDigest(digest.hexdigest(), source.tell(), is_executable(os.fstat(source.fileno())))

    def is_sealed(self, digest: str) -> bool:
        return not os.path.exists(self.path(digest)) and os.path.exists(self.path(digest) + _SEALED)

    def read(self, digest: str, write: Callable[[bytes], object] | None = None) -> None:
        """Passes an object's bytes to `write`, and then raises CacheDamaged if they were not the
        right ones."""
        try:
            source = opened(self.path(digest))
        except OSError:
            if not self.is_sealed(digest):
                raise CacheDamaged("an artifact is missing from the cache") from None
            found = self._read_sealed(digest, write)
        else:
            found = measure(source, write).digest
        if found != digest:
            raise CacheDamaged("an artifact in the cache is damaged")

    def _read_sealed(self, digest: str, write: Callable[[bytes], object] | None) -> str:
        found = hashlib.sha256()
        try:
            for piece in sealed.read(
                Path(self.path(digest) + _SEALED), _SEALED_NAME, self.keys.for_opening()
            ):
                found.update(piece)
                if write:
                    write(piece)
        except sealed.Unopenable:
            raise CacheDamaged(
                f"an artifact in the cache is damaged, or needs another ${KEY_VARIABLE}"
            ) from None
        return found.hexdigest()

    def checkpoint(
        self, step: str, key: str, holds: Callable[[Conditions], bool], *, using: bool
    ) -> Product | None:
        """Returns a node's product if it has a checkpoint whose conditions hold.

        Raises CacheDamaged for a checkpoint that is there and cannot be used.
        """
        path = self._checkpoint_path(step, key)
        try:
            found = _decoded(path)
        except FileNotFoundError:
            return None
        if found.key != key:
            raise CacheDamaged("its checkpoint is another's")
        if not holds(found.conditions):
            return None
        for file in found.product.files.values():
            self.read(file.digest)
        if using:
            _mark_as_used(path)
        return found.product

    def save(self, step: str, key: str, product: Product, conditions: Conditions) -> None:
        self._write(
            self._checkpoint_path(step, key), msgspec.json.encode(Checkpoint(1, key, product, conditions))
        )

    def copy_checkpoint(self, step: str, key: str, new_key: str) -> None:
        found = _decoded(self._checkpoint_path(step, key))
        self.save(step, new_key, found.product, found.conditions)

    def remember(self, folder: str, kind: str, content: bytes) -> None:
        disk.make_folder((path := self._memory_path(folder, kind)).parent, durable=False)
        self._write(path, content)

    def recall(self, folder: str, kind: str, *, using: bool) -> bytes:
        """Returns what `remember` has stored for the folder, or raises OSError."""
        content = _checked(path := self._memory_path(folder, kind))
        if using:
            _mark_as_used(path)
        return content

    def invalidate(self, steps: Collection[str]) -> int:
        """Returns how many checkpoints were removed."""
        prefixes = set(map(self._prefix, steps))
        obsolete = [
            entry for entry in _entries(self._checkpoints) if entry.name.partition("-")[0] in prefixes
        ]
        for entry in obsolete:
            Path(entry).unlink(missing_ok=True)
        return len(obsolete)

    def unfinished(self) -> list[Path]:
        """The notes of this graph's builds that have neither completed nor failed."""
        return sorted(self.root.glob(f"unfinished/{self._prefix('')}-*"))

    def note_of(self, run_id: str) -> Path:
        return self.root / "unfinished" / f"{self._prefix('')}-{sha256(run_id.encode())[:32]}"

    def prune(self, before: float) -> tuple[int, int]:
        """Removes what no build has used since then. Returns the number of files, and their bytes."""
        needed: set[str] = set()
        obsolete = []
        for entry in _entries(self._checkpoints):
            with contextlib.suppress(OSError):
                if entry.stat().st_mtime >= before:
                    needed.update(file.digest for file in _decoded(entry).product.files.values())
                    continue
            obsolete.append(entry)
        obsolete += (
            entry
            for entry in (*_entries(self._objects), *_entries(f"{self.root}/folders"))
            if entry.name.removesuffix(_SEALED) not in needed and entry.stat().st_mtime < before
        )
        size = sum(entry.stat().st_size for entry in obsolete)
        for entry in obsolete:
            Path(entry).unlink(missing_ok=True)
        return len(obsolete), size

    def _prefix(self, step: str) -> str:
        return sha256(f"{self.workflow_id} {step}".encode())[:16]

    def _checkpoint_path(self, step: str, key: str) -> str:
        return f"{self._checkpoints}/{self._prefix(step)}-{key}"

    def _memory_path(self, folder: str, kind: str) -> Path:
        return self.root / "folders" / f"{sha256(os.fsencode(folder))[:32]}-{kind}"

    def _write(self, path: PathLike, body: bytes) -> None:
        """It is not synced: a file that a crash spoils is noticed, and costs only a rerun."""
        with self._staged() as (file, staged):
            file.write(sha256(body).encode() + b"\n" + body)
            file.flush()
            os.replace(staged, path)

    def _staged(self) -> contextlib.AbstractContextManager[tuple[BinaryIO, Path]]:
        return temporary.staged_file(Path(self._objects, "object"))


def _mark_as_used(path: PathLike) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def _checked(path: PathLike) -> bytes:
    with open(path, "rb", buffering=0) as file:
        digest, _, body = file.read().partition(b"\n")
    if digest != sha256(body).encode():
        raise CacheDamaged("its checkpoint is damaged")
    return body


def _decoded(path: PathLike) -> Checkpoint:
    try:
        return msgspec.json.decode(_checked(path), type=Checkpoint)
    except msgspec.DecodeError:
        raise CacheDamaged("its checkpoint is damaged") from None


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as found:
        return list(found)
    return []
