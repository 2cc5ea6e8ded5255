"""Reads and writes text files inside the run's directory."""

import contextlib
import errno
import os
import stat
from pathlib import Path

from perdure import limits
from perdure.definition.canonical import JsonObject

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


def perform(arguments: JsonObject, directory: Path, key: str) -> JsonObject:
    """A refusal is a result like any other. `key` is the step's idempotency key."""
    path = Path(os.path.realpath(directory / os.path.normpath(arguments["path"])))
    if not path.is_relative_to(os.path.realpath(directory)):
        return _refused("resolution", "permission-denied", "a link leads out of the run's directory")
    try:
        if "content" not in arguments:
            return _read(path)
        _write(path, encoded(arguments["content"]), key)
    except OSError as error:
        return _refused("access", _REASONS.get(error.errno or 0, "operation-failed"), str(error.strerror))
    return {"kind": "written"}


def encoded(content: str) -> bytes:
    return content.encode(errors="replace")


def _read(path: Path) -> JsonObject:
    _check_regular(path.stat())
    with path.open("rb") as file:
        data = file.read(limits.VALUE_BYTES + 1)
    if len(data) > limits.VALUE_BYTES:
        return _refused("access", "operation-failed", f"it is larger than {limits.size(limits.VALUE_BYTES)}")
    try:
        return {"kind": "content", "content": data.decode("utf-8-sig")}
    except UnicodeDecodeError:
        return _refused("access", "operation-failed", "it is not UTF-8 text")


def _write(path: Path, data: bytes, key: str) -> None:
    """Atomic, and on disk before the step is recorded as done."""
    mode = None
    if path.is_symlink() or path.exists():
        _check_regular(status := path.stat())
        mode = stat.S_IMODE(status.st_mode)
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    # Named by the key, so that issuing the step again replaces what a crash left.
    staged = path.with_name(f".perdure-{key}")
    try:
        staged.unlink(missing_ok=True)
        with staged.open("xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            staged.unlink()
        raise
    for entry in (path, *new_folders):
        descriptor = os.open(entry.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _check_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "it is a directory")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")


def _refused(phase: str, reason: str, detail: str) -> JsonObject:
    return {"kind": "refused", "phase": phase, "reason": reason, "detail": detail}
