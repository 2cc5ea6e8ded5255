"""Keeps secrets from whoever can read Temporal's history or the object store, with no key to set up.

Each attempt has a key pair, which its runner derives from the user's key, so that a resume has it again. The
order names the public half, to which the worker encrypts its report. An order that holds a secret is
encrypted to it too. The worker that takes such an order asks for the private half, and the runner sends that
encrypted to a pair which the worker has made for the occasion.

A file is encrypted under a random key, which is in the encrypted message that names the file.
"""

import contextlib
import functools
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.hpke import Suite

_PURPOSE = b"perdure attempt 1"
_NONCE_BYTES = 12
PIECE_OVERHEAD = _NONCE_BYTES + 16
"""How many bytes encryption adds to each piece of a file."""


def new_key() -> str:
    """A random key for a file, or the private half of a new pair."""
    return os.urandom(32).hex()


class KeyPair:
    """An X25519 key pair. Both halves are in hexadecimal."""

    def __init__(self, private: str) -> None:
        from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

        self.private = private
        self._key = X25519PrivateKey.from_private_bytes(bytes.fromhex(private))
        self.public = self._key.public_key().public_bytes_raw().hex()

    def decrypt(self, data: bytes) -> bytes | None:
        """Returns None if the data was encrypted to another pair."""
        from cryptography.exceptions import InvalidTag

        with contextlib.suppress(InvalidTag):
            return _suite().decrypt(data, self._key, info=_PURPOSE)
        return None


def encrypt_to(public: str, data: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    return _suite().encrypt(data, X25519PublicKey.from_public_bytes(bytes.fromhex(public)), info=_PURPOSE)


@functools.cache
def _suite() -> "Suite":
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def encrypt_piece(key: str, piece: bytes) -> bytes:
    """The order and number of a file's pieces are checked by its digest."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(bytes.fromhex(key)).encrypt(nonce, piece, None)


def decrypt_piece(key: str, data: bytes) -> bytes | None:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    with contextlib.suppress(InvalidTag, ValueError):
        return AESGCM(bytes.fromhex(key)).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
    return None
