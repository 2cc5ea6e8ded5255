"""Digests of files and folders, read a piece at a time."""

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


class Measure(Struct, frozen=True):
    digest: str
    size: int
    executable: bool = False


def opened(path: PathLike, *, folder: int | None = None, flags: int = 0) -> BinaryIO:
    """A regular file. A named pipe is refused rather than waited for."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags, dir_fd=folder)
    try:
        check_regular(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb", buffering=0)


def measure(file: BinaryIO, write: Callable[[bytes], object] | None = None) -> Measure:
    """Closes the file. What it reads also goes to `write`."""
    digest, size = hashlib.sha256(), 0
    with file:
        status = os.fstat(file.fileno())
        piece = min(max(status.st_size + 1, 4 * limits.KIB), limits.MIB)
        while data := file.read(piece):
            digest.update(data)
            size += len(data)
            if write:
                write(data)
    return Measure(digest.hexdigest(), size, is_executable(status))


def is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def listing(folder: PathLike, ignored: Container[str]) -> bytes:
    """What stands for a folder: the name, digest and size of each file in it. Links are followed."""
    files = ((name, measure(opened(each.path))) for name, each in walk(folder, ignored) if each.is_file())
    return json.dumps(sorted((name, m.digest, m.size, m.executable) for name, m in files)).encode()


def walk(
    folder: PathLike, ignored: Container[str], prefix: str = "", above: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is under a folder, by its path from there. `ignored` has real paths."""
    if (real := os.path.realpath(folder)) in above or len(above) > limits.DATA_DEPTH:
        raise OSError(errno.ELOOP, "it nests too deeply, or a link in it leads back to it")
    with os.scandir(real) as found:
        entries = [
            each
            for each in found
            if each.name not in NEVER_SOURCES
            and (os.path.realpath(each) if each.is_symlink() else each.path) not in ignored
        ]
    for each in entries:
        yield prefix + each.name, each
        if each.is_dir():
            yield from walk(each.path, ignored, f"{prefix}{each.name}/", (*above, real))
