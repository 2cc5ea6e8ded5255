"""The object store, which keeps content under its SHA-256 and checks it against that when it is read.

Objects are meant to expire by age, so one that is needed again is renewed.
"""

import contextlib
import hashlib
import io
import math
import os
import re
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import BinaryIO
from urllib.parse import unquote, urlsplit

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import LocalStore, ObjectStore, from_url

from perdure import limits
from perdure.definition.canonical_json import sha256
from perdure.errors import WorkflowRequestError, shortened
from perdure.remote import encryption
from perdure.remote.messages import Blob, TransitError

_MARK = "perdure-objects"
_PIECE = 8 * limits.MIB
_FRESH_SECONDS = 30 * 60
"""An object that was written so lately is not renewed."""
_ENDPOINTS = "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"


def normalised(given: str) -> str:
    """The URL of an object store as it is stored with a run and sent to workers."""
    if "://" not in given:
        return os.path.abspath(given)
    url = urlsplit(given)
    if url.scheme not in ("s3", "file") or "@" in url.netloc or url.query or url.fragment:
        raise WorkflowRequestError(
            "--objects takes a directory or s3://BUCKET/PREFIX; S3's settings come from the AWS_ variables"
        )
    return given


class Objects:
    """An object store in a directory or in S3. A transfer stops once `is_wanted` returns False."""

    def __init__(self, url: str, is_wanted: Callable[[], bool] = lambda: True) -> None:
        self.url = url
        self._is_wanted = is_wanted
        self._store: ObjectStore | None = None
        self._renewed: dict[str, float] = {}

    def claim(self) -> None:
        """A runner leaves a mark, by which a worker can tell that it has the same store."""
        if self._is_fresh(_MARK):
            return
        with self._errors():
            if "://" not in self.url:
                os.makedirs(self.url, exist_ok=True)
            obstore.put(self._opened(), _MARK, b"Files and values of perdure's steps, by SHA-256.\n")
        self._renewed[_MARK] = time.time()

    def require(self) -> None:
        """Raises TransitError unless a runner has claimed this store."""
        with self._errors():
            if self.url.startswith("s3://"):
                if self._described(_MARK) is None:
                    raise TransitError(
                        f"{self.url} is not the run's object store, or these credentials may not read it"
                    )
            elif not os.path.isdir(self._folder) or self._described(_MARK) is None:
                raise TransitError(f"{self.url} is not the run's object store, or is not mounted")

    def write(self, data: bytes) -> Blob:
        self.put(blob := Blob(sha256(data), len(data)), lambda: io.BytesIO(data))
        return blob

    def read(self, blob: Blob) -> bytes:
        self.get(blob, (found := io.BytesIO()).write)
        return found.getvalue()

    def put(self, blob: Blob, opened: Callable[[], BinaryIO]) -> None:
        """Stores nothing unless the content has that digest."""
        if self._is_fresh(key := _key(blob)):
            return
        with self._errors():
            if not self._keep(key, _stored_size(blob)):
                with opened() as file:
                    changed = TransitError("a file changed while it was being stored")
                    pieces = self._checked(iter(lambda: file.read(_PIECE), b""), blob, changed)
                    if blob.key:
                        pieces = (encryption.encrypt_piece(blob.key, piece) for piece in pieces)
                    content = pieces if blob.size > _PIECE else b"".join(pieces)
                    obstore.put(self._opened(), key, content, chunk_size=_PIECE, max_concurrency=2)
        self._renewed[key] = time.time()

    def _is_fresh(self, key: str) -> bool:
        return 0 <= time.time() - self._renewed.get(key, 0) < _FRESH_SECONDS

    def _keep(self, key: str, size: int) -> bool:
        """Whether a large object is there, and will last without being written again."""
        if size <= _PIECE or (found := self._described(key)) is None or found[0] != size:
            return False
        if not self.url.startswith("s3://"):
            with contextlib.suppress(OSError):
                os.utime(os.path.join(self._folder, key))
                return True
        return time.time() - found[1] < _FRESH_SECONDS

    def get(self, blob: Blob, write: Callable[[bytes], object]) -> None:
        key, size = _key(blob), _stored_size(blob)
        length = _PIECE + (encryption.PIECE_OVERHEAD if blob.key else 0)
        damaged = TransitError(f"the object {key} in {self.url} is missing or damaged", is_lost=True)

        def stored() -> Iterator[bytes]:
            if 0 < size <= length:
                yield bytes(obstore.get(self._opened(), key).bytes())
            elif size:
                if obstore.head(self._opened(), key)["size"] != size:
                    raise damaged
                for start in range(0, size, length):
                    end = min(start + length, size)
                    yield bytes(obstore.get_range(self._opened(), key, start=start, end=end))

        def pieces() -> Iterator[bytes]:
            with self._errors():
                try:
                    for data in stored():
                        if (piece := encryption.decrypt_piece(blob.key, data) if blob.key else data) is None:
                            raise damaged
                        yield piece
                except FileNotFoundError:
                    raise damaged from None
                except PermissionDeniedError:
                    # If the mark can be read, the object is absent rather than forbidden.
                    self.require()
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

    def _described(self, key: str) -> tuple[int, float] | None:
        """An object's size and time, or None if it is absent. Without s3:ListBucket, S3 then answers 403."""
        with contextlib.suppress(FileNotFoundError, PermissionDeniedError):
            found = obstore.head(self._opened(), key)
            return int(found["size"]), found["last_modified"].timestamp()
        return None

    @property
    def _folder(self) -> str:
        return unquote(urlsplit(self.url).path) if "://" in self.url else self.url

    def _opened(self) -> ObjectStore:
        if self._store is None:
            if self.url.startswith("s3://"):
                self._check_endpoint()
                timeout = timedelta(seconds=limits.FLEET_SECONDS)
                self._store = from_url(self.url, retry_config={"max_retries": 6, "retry_timeout": timeout})
            elif "://" in self.url:
                self._store = LocalStore.from_url(self.url)
            else:
                self._store = LocalStore(self.url)
        return self._store

    def _check_endpoint(self) -> None:
        """Explains the endpoints that the library refuses without saying why."""
        name = next((variable for variable in _ENDPOINTS if os.environ.get(variable)), None)
        scheme = os.environ[name].partition("://")[0].lower() if name else "https"
        is_allowed = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("1", "true", "on", "yes", "y")
        if scheme == "http" and not is_allowed:
            why = (
                f"${name} is plain http://, which is not encrypted; use https://, or set AWS_ALLOW_HTTP=true"
            )
        elif scheme not in ("http", "https"):
            why = f"${name} must begin with https:// or http://"
        else:
            return
        raise TransitError(f"cannot use the object store {self.url}: {why}")

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            why = shortened(str(error).partition("\n")[0], 300)
            raise TransitError(f"cannot use the object store {self.url}: {why}") from None


def _stored_size(blob: Blob) -> int:
    return blob.size + (math.ceil(blob.size / _PIECE) * encryption.PIECE_OVERHEAD if blob.key else 0)


def _key(blob: Blob) -> str:
    """The name of an encrypted object says nothing of its content."""
    if blob.key:
        return f"encrypted/{sha256(blob.key.encode())}"
    if not re.fullmatch("[0-9a-f]{64}", blob.digest):
        raise TransitError("a message names an object by something that is no digest", is_lost=True)
    return f"sha256/{blob.digest[:2]}/{blob.digest}"
