"""Computes the digests of files and folders, reading a piece at a time."""

import errno
import hashlib
import json
import os
import stat
from collections.abc import Callable, Container, Iterator
from typing import BinaryIO

from msgspec import Struct

from perdure import limits
from perdure.connectors.files import check_regular

PathLike = str | os.PathLike[str]

NEVER_SOURCES = ".git", ".perdure", "__pycache__"


class FileDigest(Struct, frozen=True):
    digest: str
    size: int
    executable: bool = False


def opened(path: PathLike, *, folder: int | None = None, flags: int = 0) -> BinaryIO:
    """Opens a regular file. A named pipe is refused rather than waited for."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags, dir_fd=folder)
    try:
        check_regular(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb", buffering=0)


def measure(file: BinaryIO, write: Callable[[bytes], object] | None = None) -> FileDigest:
    """Reads the file to its end and closes it. What it reads also goes to `write`."""
    digest, size = hashlib.sha256(), 0
    with file:
        status = os.fstat(file.fileno())
        piece = min(max(status.st_size + 1, 4 * limits.KIB), limits.MIB)
        while data := file.read(piece):
            digest.update(data)
            size += len(data)
            if write:
                write(data)
    return FileDigest(digest.hexdigest(), size, is_executable(status))


def is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def listing(folder: PathLike, ignored: Container[str]) -> bytes:
    """The bytes that stand for a folder: the name, digest and size of each file in it. Links are followed."""
    files = ((name, measure(opened(entry.path))) for name, entry in walk(folder, ignored) if entry.is_file())
    return json.dumps(
        sorted((name, file.digest, file.size, file.executable) for name, file in files)
    ).encode()


def walk(
    folder: PathLike, ignored: Container[str], prefix: str = "", above: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yields all that is under a folder, with its path from there. `ignored` has real paths."""
    if (real := os.path.realpath(folder)) in above or len(above) > limits.DATA_DEPTH:
        raise OSError(errno.ELOOP, "it nests too deeply, or a link in it leads back to it")
    with os.scandir(real) as found:
        entries = [
            entry
            for entry in found
            if entry.name not in NEVER_SOURCES
            and (os.path.realpath(entry) if entry.is_symlink() else entry.path) not in ignored
        ]
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir():
            yield from walk(entry.path, ignored, f"{prefix}{entry.name}/", (*above, real))
