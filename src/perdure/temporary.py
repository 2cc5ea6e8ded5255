"""Makes temporary files and folders that do not pile up when their process is killed.

The process holds an flock on each for as long as it needs it, and the kernel frees that lock however the
process ends. So one that is not locked is a leftover, and any later process may remove it.
"""

import contextlib
import errno
import fcntl
import hashlib
import itertools
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from perdure.lazy_regex import lazily

_STAGED_FILE = lazily(r"\.perdure-[0-9a-f]{16}")
_TEMPORARY_FOLDER = lazily(r"perdure-([a-z]+)-[0-9a-f]{16}")
_NO_HARD_LINKS = errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS


@contextlib.contextmanager
def staged_file(destination: Path, mode: int = 0o600) -> Iterator[tuple[BinaryIO, Path]]:
    """Gives a new hidden file beside `destination`, and its path, for the block to fill and move into place.

    The file is removed if it is still there when the block ends. Its name follows from the destination's, so
    the next write to that destination finds a leftover without listing the folder.
    """
    for number in itertools.count():
        digest = hashlib.sha256(os.fsencode(f"{number} {destination.name}")).hexdigest()
        path = destination.with_name(f".perdure-{digest[:16]}")
        _remove_if_abandoned(path)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        except FileExistsError:
            continue  # Another writer of the same destination has this name.
        with open(descriptor, "r+b") as file:
            if not _claim(descriptor, path):
                continue
            try:
                yield file, path
            finally:
                with contextlib.suppress(OSError):
                    if _is_at(descriptor, path):
                        path.unlink()
            return


def remove_staged_files(folder: Path) -> None:
    """Removes what killed writers have left in a folder, whatever they were writing."""
    for name in _names(folder):
        if _STAGED_FILE.fullmatch(name):
            _remove_if_abandoned(folder / name)


def move_without_replacing(staged: Path, destination: Path) -> None:
    """Raises FileExistsError if the destination's name is taken."""
    try:
        os.link(staged, destination)
    except OSError as error:
        # FAT and some network shares have no hard links. There the check and the move are two steps.
        if error.errno not in _NO_HARD_LINKS:
            raise
        if os.path.lexists(destination):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        staged.rename(destination)
    else:
        staged.unlink()


@contextlib.contextmanager
def temporary_folder(
    purpose: str, parent: Path | None = None, is_in_use: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Gives a new private folder, by default in the system's temporary one, and removes it afterwards.

    `purpose` is one lower-case word. The folders of that purpose that killed processes have left there are
    removed first, except any of which `is_in_use` is true.
    """
    if parent is None:
        import tempfile

        parent = Path(os.path.realpath(tempfile.gettempdir()))
    for name in _names(parent):
        if (found := _TEMPORARY_FOLDER.fullmatch(name)) and found[1] == purpose:
            _remove_if_abandoned(parent / name, is_in_use)
    while True:
        path = parent / f"perdure-{purpose}-{os.urandom(8).hex()}"
        path.mkdir(0o700)
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            continue  # Another process took it for a leftover before it was locked.
        if _claim(descriptor, path):
            break
        os.close(descriptor)
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            remove_tree(path)
        os.close(descriptor)


def remove_tree(path: Path) -> None:
    """Removes a tree, even if a command has made its folders read-only. It follows no link."""
    import shutil

    if path.is_symlink():
        path.unlink()
        return
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)


def _claim(descriptor: int, path: Path) -> bool:
    """Locks what was just made. Returns False if another process has taken it for a leftover meanwhile."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # This file system has no locks, so nothing on it is ever taken for a leftover.
    return _is_at(descriptor, path)


def _remove_if_abandoned(path: Path, is_in_use: Callable[[Path], bool] = lambda _: False) -> None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or not _is_at(descriptor, path) or is_in_use(path):
            return
        if stat.S_ISDIR(status.st_mode) and _TEMPORARY_FOLDER.fullmatch(path.name):
            remove_tree(path)
        else:
            path.unlink()


def _is_at(descriptor: int, path: Path) -> bool:
    """Says whether the path still names the open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.lstat(path))
    except FileNotFoundError:
        return False


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
