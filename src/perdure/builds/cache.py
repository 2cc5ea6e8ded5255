"""The artifact store and the checkpoints. Nothing in them is believed before its digest has been checked.

    objects/DIGEST          a file's bytes
    checkpoints/NODE-KEY    a line with the digest of the rest, and then the node's product as JSON
    unfinished/GRAPH-RUN    where to find a build that may have had a node cut off
    salt                    random bytes in every key, so that no key betrays a variable's value

Each file appears whole or not at all, so builds may share a cache without a lock.
"""

import contextlib
import errno
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec
from msgspec import Struct

from perdure.builds.digests import Measure, PathLike, measure, opened
from perdure.definition.canonical import sha256
from perdure.errors import WorkflowRequestError
from perdure.languages.graph.reports import Product
from perdure.store import disk

_SALT_BYTES = 32


class Damaged(OSError):
    def __init__(self, what: str) -> None:
        super().__init__(errno.EIO, what)


def unusable(error: OSError) -> str:
    return f"The cache cannot be used: {error.strerror}; $PERDURE_CACHE can name another"


class _Checkpoint(Struct):
    version: Literal[1]
    key: str
    product: Product


class Cache:
    def __init__(self, root: Path, workflow_id: str) -> None:
        self.root = root
        self._workflow_id = workflow_id
        self._objects, self._checkpoints = f"{root}/objects", f"{root}/checkpoints"

    @classmethod
    def beside(cls, folder: Path, workflow_id: str, environment: Mapping[str, str]) -> "Cache":
        if (given := environment.get("PERDURE_CACHE")) and not os.path.isabs(given):
            raise WorkflowRequestError("$PERDURE_CACHE must be an absolute path")
        return cls(Path(given) if given else folder / ".perdure" / "cache", workflow_id)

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

    def put(self, source: BinaryIO) -> Measure:
        """On disk when it returns, since the journal is about to say that it is."""
        with source, self._staged() as (file, path):
            measured = measure(source, file.write)
            file.flush()
            os.chmod(path, 0o400)
            disk.publish(Path(path), Path(self.path(measured.digest)))
        return measured

    def read(self, digest: str, write: Callable[[bytes], object] | None = None) -> None:
        """Raises Damaged, once `write` has had all that there is, unless those are the right bytes."""
        try:
            source = opened(self.path(digest))
        except OSError:
            raise Damaged("an artifact is missing from the cache") from None
        if measure(source, write).digest != digest:
            raise Damaged("an artifact in the cache is damaged")

    def checkpoint(self, step: str, key: str, *, using: bool) -> Product | None:
        """Raises Damaged for one that is there and cannot be used."""
        path = self._checkpoint_path(step, key)
        try:
            found = _decoded(path)
        except FileNotFoundError:
            return None
        if found.key != key:
            raise Damaged("its checkpoint is another's")
        for file in found.product.files.values():
            self.read(file.digest)
        if using:
            with contextlib.suppress(OSError):
                os.utime(path)
        return found.product

    def save(self, step: str, key: str, product: Product) -> None:
        """Not synced: one that a crash spoils is noticed, and costs only a rerun."""
        body = msgspec.json.encode(_Checkpoint(1, key, product))
        with self._staged() as (file, path):
            file.write(sha256(body).encode() + b"\n" + body)
            file.flush()
            os.replace(path, self._checkpoint_path(step, key))

    def invalidate(self, steps: Collection[str]) -> int:
        """Returns how many checkpoints were removed."""
        prefixes = set(map(self._prefix, steps))
        doomed = [each for each in _entries(self._checkpoints) if each.name.partition("-")[0] in prefixes]
        for each in doomed:
            Path(each).unlink(missing_ok=True)
        return len(doomed)

    def unfinished(self) -> list[Path]:
        """The notes of this graph's builds that have neither completed nor failed."""
        return sorted(self.root.glob(f"unfinished/{self._prefix('')}-*"))

    def note_of(self, run_id: str) -> Path:
        return self.root / "unfinished" / f"{self._prefix('')}-{sha256(run_id.encode())[:32]}"

    def note_unfinished(self, run_id: str, content: bytes) -> None:
        disk.make_folder((note := self.note_of(run_id)).parent)
        with self._staged() as (file, path):
            file.write(content)
            file.flush()
            disk.publish(Path(path), note)

    def prune(self, before: float) -> tuple[int, int]:
        """Removes what no build has used since then. Returns the number of files, and their bytes."""
        needed: set[str] = set()
        doomed = []
        for each in _entries(self._checkpoints):
            with contextlib.suppress(OSError):
                if each.stat().st_mtime >= before:
                    needed.update(file.digest for file in _decoded(each).product.files.values())
                    continue
            doomed.append(each)
        doomed += (
            each
            for each in _entries(self._objects)
            if each.name not in needed and each.stat().st_mtime < before
        )
        size = sum(each.stat().st_size for each in doomed)
        for each in doomed:
            Path(each).unlink(missing_ok=True)
        return len(doomed), size

    def _prefix(self, step: str) -> str:
        return sha256(f"{self._workflow_id} {step}".encode())[:16]

    def _checkpoint_path(self, step: str, key: str) -> str:
        return f"{self._checkpoints}/{self._prefix(step)}-{key}"

    @contextlib.contextmanager
    def _staged(self) -> Iterator[tuple[BinaryIO, str]]:
        descriptor, path = tempfile.mkstemp(dir=self._objects, prefix="staged-")
        try:
            with open(descriptor, "wb") as file:
                yield file, path
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)


def _decoded(path: PathLike) -> _Checkpoint:
    with open(path, "rb", buffering=0) as file:
        digest, _, body = file.read().partition(b"\n")
    with contextlib.suppress(msgspec.DecodeError):
        if digest == sha256(body).encode():
            return msgspec.json.decode(body, type=_Checkpoint)
    raise Damaged("its checkpoint is damaged")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as found:
        return list(found)
    return []
