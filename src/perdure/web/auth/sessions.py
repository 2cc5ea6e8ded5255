"""The browsers that have signed in. A cookie is a random key to this table, and says nothing of the token."""

import hashlib
import secrets
import threading
import time

from msgspec import Struct

from perdure import limits


class BrowserSession(Struct, frozen=True):
    name: str | None
    expires_at: float


class Sessions:
    def __init__(self) -> None:
        self._by_digest: dict[bytes, BrowserSession] = {}
        self._lock = threading.Lock()

    def open(self, name: str | None) -> str:
        key = secrets.token_urlsafe(32)
        with self._lock:
            self._by_digest[_digest(key)] = BrowserSession(name, time.time() + limits.SESSION_SECONDS)
            if len(self._by_digest) > limits.SESSIONS:
                del self._by_digest[next(iter(self._by_digest))]
        return key

    def find(self, key: str) -> BrowserSession | None:
        session = self._by_digest.get(_digest(key))
        return session if session and time.time() < session.expires_at else None

    def close(self, key: str) -> None:
        with self._lock:
            self._by_digest.pop(_digest(key), None)


def _digest(key: str) -> bytes:
    """The table is keyed by digests, so that the time a lookup takes reveals nothing of a key."""
    return hashlib.sha256(key.encode()).digest()
