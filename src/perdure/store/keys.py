"""Finds the user's key, under which secrets are sealed. The key is never in the store or in an artifact."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from perdure.errors import WorkflowEnvironmentError
from perdure.store.local import disk

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_VARIABLE = "PERDURE_KEY"


def without_key(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment that a program may inherit."""
    return {name: value for name, value in environment.items() if name != KEY_VARIABLE}


class Key:
    """Any text can be a key. A slow derivation makes one that a person chose costly to guess."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def random(cls) -> "Key":
        return cls(os.urandom(32).hex())

    @functools.cached_property
    def cipher(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(_derived(self.text)[:32])

    def digest(self, data: bytes) -> str:
        """Returns a fingerprint of a secret, which reveals nothing without the key."""
        import hmac

        return hmac.digest(_derived(self.text)[32:], data, "sha256").hex()


class Keys:
    """Reads the keys in `$PERDURE_KEY` and in the key file, when they are first needed."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    @functools.cached_property
    def file(self) -> Path:
        folder = self._environment.get("XDG_CONFIG_HOME", "")
        if not os.path.isabs(folder):
            folder = os.path.join(self._environment.get("HOME") or os.path.expanduser("~"), ".config")
        return Path(folder, "perdure", "key")

    @functools.cached_property
    def for_sealing(self) -> Key:
        """The key for new items. The key file is made if there is no key yet."""
        if not self.for_opening():
            self._make_file()
        if keys := self.for_opening():
            return keys[0]
        raise WorkflowEnvironmentError(f"{self.file} holds no key that can be read; set ${KEY_VARIABLE}")

    def for_opening(self) -> list[Key]:
        """Returns the keys of both the variable and the file, since a run may be older than the variable."""
        texts = [self._environment.get(KEY_VARIABLE, "")]
        with contextlib.suppress(OSError):
            texts.append(os.fsdecode(self.file.read_bytes()))
        return [Key(text.strip()) for text in texts if text.strip()]

    def _make_file(self) -> None:
        """Writes a random key. If two processes do so at once, the first wins, and neither sees half a
        key."""
        try:
            disk.make_folder(self.file.parent)
            with contextlib.suppress(FileExistsError), disk.new_output(self.file) as staged:
                staged.write_text(f"{Key.random().text}\n")
        except OSError as error:
            raise WorkflowEnvironmentError(
                f"the key file {self.file} cannot be made ({error.strerror}); set ${KEY_VARIABLE}"
            ) from None


@functools.lru_cache(maxsize=4)
def _derived(text: str) -> bytes:
    """Returns 32 bytes for the cipher, followed by 32 for digests."""
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    return Scrypt(b"perdure key 1", length=64, n=2**14, r=8, p=1).derive(os.fsencode(text))
