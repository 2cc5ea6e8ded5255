"""Keeps the files in a run's private folders that hold a secret from lying in clear once it has stopped."""

import contextlib
import errno
import os
import stat
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from perdure import limits
from perdure.builds.digests import PathLike, opened
from perdure.errors import WorkflowEnvironmentError
from perdure.secrets.masking import Secrets
from perdure.store import sealed
from perdure.store.keys import Key, Keys
from perdure.store.local import disk
from perdure.temporary import staged_file

_SUFFIX = ".perdure-sealed"
_NAME = "a node's file"
_PIECE = 512 * limits.KIB
_OVERLAP = 128 * limits.KIB


def holds_secret(path: PathLike, secrets: Secrets) -> bool:
    with opened(path) as file:
        window = b""
        # Without a known secret there are only guesses, which are too slow for more than a file's start.
        while (secrets.spellings or not window) and (piece := file.read(_PIECE)):
            if secrets.found_in(window := window[-_OVERLAP:] + piece):
                return True
    return False


def sealing_key(keys: Keys) -> Key:
    """The key to seal with. Its absence is an OSError, as everything else that goes wrong with a file is."""
    try:
        return keys.for_sealing
    except WorkflowEnvironmentError as error:
        raise OSError(errno.EACCES, f"it may hold a secret, and {error}") from None


def seal_folders(scratch: Path, spared: Container[Path], keys: Keys, guessed: Secrets | None) -> None:
    """Seals the files in nodes' private folders: those in which `guessed` finds a secret, or else all."""
    seal_files((folder for folder in _private_folders(scratch) if folder not in spared), keys, guessed)


def seal_files(folders: Iterable[Path], keys: Keys, guessed: Secrets | None) -> None:
    for path in _files(folders):
        with contextlib.suppress(OSError):
            if not path.name.endswith(_SUFFIX) and (guessed is None or holds_secret(path, guessed)):
                _seal(path, sealing_key(keys))


def unseal_folders(scratch: Path, keys: Keys) -> None:
    unseal_files(_private_folders(scratch), keys)


def unseal_files(folders: Iterable[Path], keys: Keys) -> None:
    """Raises Unopenable for a file that no key opens, and leaves that file sealed."""
    for path in [file for file in _files(folders) if file.name.endswith(_SUFFIX)]:
        # Where both are there, the sealing was cut short.
        if not (clear := path.with_name(path.name.removesuffix(_SUFFIX))).exists():
            with staged_file(clear) as (file, staged):
                file.writelines(sealed.read(path, _NAME, keys.for_opening()))
                file.flush()
                staged.chmod(stat.S_IMODE(path.stat().st_mode))
                disk.publish(staged, clear)
        path.unlink()


def _seal(path: Path, key: Key) -> None:
    target = path.with_name(path.name + _SUFFIX)
    with opened(path) as file:
        sealed.write(target, _NAME, iter(lambda: file.read(limits.MIB), b""), key)
    target.chmod(stat.S_IMODE(path.stat().st_mode) | 0o600)
    disk.sync(target)
    path.unlink()


def _private_folders(scratch: Path) -> list[Path]:
    return [*scratch.glob("node-*"), *scratch.glob("perdure-screening-*")]


def _files(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        for parent, _, names in os.walk(folder):
            yield from (path for name in names if not (path := Path(parent, name)).is_symlink())
