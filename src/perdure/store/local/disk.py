"""Private files, durable writes, and one wording for the failures of both."""

import contextlib
import fcntl
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from perdure import temporary
from perdure.errors import WorkflowStorageError
from perdure.store.sqlite.errors import translated


def storage_error(error: OSError) -> WorkflowStorageError:
    return WorkflowStorageError(f"the run store cannot be used: {error.strerror}")


class storage_errors:
    """Turns the errors of the file system and of SQLite into ours, which name no path and no content.

    It is a class, like `contextlib.suppress`, since a generator would slow down every commit.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return
        if isinstance(error, OSError):
            raise storage_error(error) from None
        if ours := translated(error):
            raise ours from None


def make_folder(path: Path, *, durable: bool = True) -> None:
    if not path.is_dir():
        make_folder(path.parent, durable=durable)
        path.mkdir(0o700, exist_ok=True)
        if durable:
            sync(path.parent)


def open_private(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600)


def write_private(path: Path, content: bytes) -> None:
    with open(open_private(path, os.O_TRUNC), "wb") as file:
        file.write(content)


def make_empty(path: Path, *, like: Path) -> None:
    """Durably makes an empty file, even on a full disk. `like` is an empty file that is there already."""
    try:
        write_private(path, b"")
    except OSError:
        os.link(like, path)  # A disk that has run out of inodes may still have room for a name.
    sync(path.parent)


def publish(staged: Path, path: Path) -> None:
    """Puts a finished file in its place, so that a crash leaves all of it there or none."""
    sync(staged)
    staged.replace(path)
    sync(path.parent)


def replace_private(path: Path, content: bytes) -> None:
    """Durably, and so that a reader sees the old content or the new."""
    make_folder(path.parent)
    with temporary.staged_file(path) as (file, staged):
        file.write(content)
        file.flush()
        publish(staged, path)


@contextlib.contextmanager
def new_output(path: Path) -> Iterator[Path]:
    """Gives a private file for the block to fill, which then becomes `path` durably, unless that exists.

    It first removes what earlier writers, killed midway, have left in that folder.
    """
    temporary.remove_staged_files(path.parent)
    with temporary.staged_file(path) as (_, staged):
        yield staged
        sync(staged)
        temporary.move_without_replacing(staged, path)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if sys.platform == "darwin":
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
