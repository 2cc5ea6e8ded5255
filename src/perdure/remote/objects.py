"""The object store. Content is kept under its SHA-256, and checked against that when it is read."""

import contextlib
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import BinaryIO
from urllib.parse import urlsplit

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from perdure import limits
from perdure.definition.canonical import sha256
from perdure.errors import WorkflowRequestError, shortened
from perdure.remote.wire import Blob, TransitError

_MARK = "perdure-objects"
_PIECE = 8 * limits.MIB


def normalised(given: str) -> str:
    """As it is stored with a run and told to workers."""
    if "://" not in given:
        return os.path.abspath(given)
    url = urlsplit(given)
    if url.scheme not in ("s3", "file") or "@" in url.netloc or url.query or url.fragment:
        raise WorkflowRequestError(
            "--objects takes a directory or s3://BUCKET/PREFIX; S3's settings come from the AWS_ variables"
        )
    return given


class Objects:
    def __init__(self, url: str, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self.url = url
        self._is_wanted = is_wanted
        self._store: ObjectStore | None = None
        self._present: set[str] = set()

    def claim(self) -> None:
        """A runner leaves a mark, by which a worker can tell that it has the same store."""
        with self._errors():
            if "://" not in self.url:
                os.makedirs(self.url, exist_ok=True)
            # Afresh, or a rule that expires old objects would take it.
            obstore.put(self._opened(), _MARK, b"Files and values of perdure's steps, by SHA-256.\n")

    def require(self) -> None:
        with self._errors():
            if ("://" not in self.url and not os.path.isdir(self.url)) or self._size(_MARK) is None:
                raise TransitError(f"{self.url} is not the run's object store, or is not mounted")

    def write(self, data: bytes) -> Blob:
        self.put(blob := Blob(sha256(data), len(data)), lambda: io.BytesIO(data))
        return blob

    def read(self, blob: Blob) -> bytes:
        self.get(blob, (found := io.BytesIO()).write)
        return found.getvalue()

    def put(self, blob: Blob, opened: Callable[[], BinaryIO]) -> None:
        """Stores nothing unless the content has that digest."""
        if blob.digest in self._present:
            return
        with self._errors():
            if self._size(key := _key(blob)) != blob.size:
                with opened() as file:
                    changed = TransitError("a file changed while it was being stored")
                    pieces = self._checked(iter(lambda: file.read(_PIECE), b""), blob, changed)
                    content = pieces if blob.size > _PIECE else b"".join(pieces)
                    obstore.put(self._opened(), key, content, chunk_size=_PIECE, max_concurrency=2)
        self._present.add(blob.digest)

    def get(self, blob: Blob, write: Callable[[bytes], object]) -> None:
        key = _key(blob)
        damaged = TransitError(f"the object {key} in {self.url} is missing or damaged", is_lost=True)

        def pieces() -> Iterator[bytes]:
            with self._errors():
                if blob.size > _PIECE and self._size(key) != blob.size:
                    raise damaged
                try:
                    if 0 < blob.size <= _PIECE:
                        yield bytes(obstore.get(self._opened(), key).bytes())
                    for start in range(0, blob.size, _PIECE) if blob.size > _PIECE else ():
                        end = min(start + _PIECE, blob.size)
                        yield bytes(obstore.get_range(self._opened(), key, start=start, end=end))
                except FileNotFoundError:
                    raise damaged from None

        for piece in self._checked(pieces(), blob, damaged):
            write(piece)

    def _checked(self, pieces: Iterator[bytes], blob: Blob, mismatch: TransitError) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in pieces:
            if not self._is_wanted():
                raise TransitError("the transfer was given up")
            digest.update(piece)
            yield piece
        if digest.hexdigest() != blob.digest:
            raise mismatch

    def _size(self, key: str) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            return int(obstore.head(self._opened(), key)["size"])
        return None

    def _opened(self) -> ObjectStore:
        if self._store is None:
            patience = timedelta(seconds=limits.FLEET_SECONDS)
            self._store = (
                from_url(self.url, retry_config={"max_retries": 6, "retry_timeout": patience})
                if self.url.startswith("s3://")
                else LocalStore.from_url(self.url)
                if "://" in self.url
                else LocalStore(self.url)
            )
        return self._store

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            why = shortened(str(error).partition("\n")[0], 300)
            raise TransitError(f"cannot use the object store {self.url}: {why}") from None


def _key(blob: Blob) -> str:
    if not re.fullmatch("[0-9a-f]{64}", blob.digest):
        raise TransitError("a message names an object by something that is no digest", is_lost=True)
    return f"sha256/{blob.digest[:2]}/{blob.digest}"
