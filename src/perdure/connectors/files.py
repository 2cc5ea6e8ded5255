"""Reads, writes, lists and removes files and folders."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from perdure import limits
from perdure.definition.canonical_json import JsonObject
from perdure.temporary import remove_tree, staged_file

_REASONS = {
    errno.ENOENT: "missing",
    errno.EISDIR: "directory",
    errno.ENOTDIR: "not-directory",
    errno.EEXIST: "not-directory",
    errno.EACCES: "permission-denied",
    errno.EPERM: "permission-denied",
    errno.EROFS: "read-only",
    errno.ELOOP: "too-many-symlinks",
}


def perform(arguments: JsonObject, home: Path, key: str) -> JsonObject:
    """Carries out one operation. A refusal is a result like any other. `key` is the step's
    idempotency key."""
    directory = Path(os.path.realpath(home / arguments.get("directory", ".")))
    operation = arguments.get("operation", "write" if "content" in arguments else "read")
    named = directory / os.path.normpath(arguments["path"])
    # Deleting a link removes the link.
    path = (
        Path(os.path.realpath(named.parent), named.name)
        if operation == "delete"
        else Path(os.path.realpath(named))
    )
    if operation in ("read", "write", "delete") and not path.is_relative_to(directory):
        return _refused("resolution", "permission-denied", "a link leads out of the directory")
    try:
        if operation in ("read", "load"):
            return read(path)
        if operation == "glob":
            return _glob(directory, arguments)
        if operation == "write":
            with replacing(path, key) as file:
                file.write(encoded(arguments["content"]))
            return {"kind": "written"}
        if operation == "ensure-directory":
            _sync_entries(*_make_folders(path, 0o700 if arguments.get("private") else 0o777))
            return {"kind": "directory"}
        with contextlib.suppress(FileNotFoundError):
            path.unlink() if operation == "delete" else remove_tree(named)
            _sync_entries(path)
        return {"kind": "deleted"}
    except OSError as error:
        return _refused("access", _REASONS.get(error.errno or 0, "operation-failed"), str(error.strerror))


def encoded(content: str) -> bytes:
    """Bytes that came in as escapes, as from a command line, go out as they were. Raises OSError."""
    try:
        return content.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise OSError(
            errno.EILSEQ, "the content has half of a surrogate pair, which is no character"
        ) from None


def read(path: Path) -> JsonObject:
    check_regular(path.stat())
    with path.open("rb") as file:
        data = file.read(limits.VALUE_BYTES + 1)
    if len(data) > limits.VALUE_BYTES:
        return _refused("access", "operation-failed", f"it is larger than {limits.size(limits.VALUE_BYTES)}")
    try:
        return {"kind": "content", "content": data.decode("utf-8-sig")}
    except UnicodeDecodeError:
        why = "it is not UTF-8 text; file.copy copies its bytes, and http.request's body_file sends them"
        return _refused("access", "operation-failed", why)


@contextlib.contextmanager
def replacing(path: Path, key: str) -> Iterator[BinaryIO]:
    """Replaces a file atomically and durably with what the block writes. A block that raises
    changes nothing."""
    mode = None
    if path.is_symlink() or path.exists():
        check_regular(status := path.stat())
        mode = stat.S_IMODE(status.st_mode)
    new_folders = _make_folders(path.parent, 0o777)
    # A run of semantics 1 named its staged file by the key, and may have been cut off at this step.
    path.with_name(f".perdure-{key}").unlink(missing_ok=True)
    with staged_file(path, 0o666) as (file, staged):
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        yield file
        file.flush()
        os.fsync(file.fileno())
        staged.replace(path)
    _sync_entries(path, *new_folders)


def _glob(directory: Path, arguments: JsonObject) -> JsonObject:
    from perdure.connectors.globs import matching

    try:
        return {"kind": "paths", "paths": matching(directory, arguments["include"], arguments["exclude"])}
    except ValueError as error:
        return _refused("pattern", "invalid-pattern", str(error))


def _make_folders(path: Path, mode: int) -> list[Path]:
    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    for folder in reversed(new):
        folder.mkdir(mode, exist_ok=True)
    if not path.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "a file is in the way")
    return new


def _sync_entries(*entries: Path) -> None:
    for entry in entries:
        descriptor = os.open(entry.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "it is a directory")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")


def _refused(phase: str, reason: str, detail: str) -> JsonObject:
    return {"kind": "refused", "phase": phase, "reason": reason, "detail": detail}
