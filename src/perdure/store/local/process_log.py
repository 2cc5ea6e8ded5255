"""Notes the process group of each attempt's command, as lines of one file.

The file is not synced, since no process outlives the kind of crash that loses a write."""

import contextlib
import os
from pathlib import Path

import msgspec

from perdure import limits
from perdure.engine.requests import StepId
from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles


class ProcessLog:
    def __init__(self, files: RunFiles, *, has_survivors: bool) -> None:
        self._path = files.processes
        self._descriptor: int | None = None
        self._size = 0
        self._needed: set[StepId | None] = {None} if has_survivors else set()
        """The steps whose lines must stay. None stands for those of an earlier executor's survivors."""

    def note(self, step: StepId, group: bytes) -> None:
        """`group` is JSON text."""
        # The line end comes first, in case a crash has cut the last line short.
        line = b"\n" + msgspec.json.encode([step, msgspec.Raw(group)])
        try:
            if self._descriptor is None:
                disk.make_folder(self._path.parent, durable=False)
                self._descriptor = disk.open_private(self._path, os.O_APPEND)
            if not self._needed and self._size > 64 * limits.KIB:
                self._size = 0
                os.ftruncate(self._descriptor, 0)
            self._needed.add(step)
            while line:
                written = os.write(self._descriptor, line)
                line, self._size = line[written:], self._size + written
        except OSError as error:  # It runs for every step, and a context manager costs several calls.
            raise disk.storage_error(error) from None

    def forget(self, step: StepId) -> None:
        self._needed.discard(step)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        if not self._needed:
            with contextlib.suppress(OSError):
                self._path.unlink()


def read(path: Path) -> dict[StepId, bytes]:
    """A line that was cut short is left out. Its command was then never let through its gate."""
    found = {}
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        for line in path.read_bytes().split(b"\n"):
            with contextlib.suppress(msgspec.DecodeError):
                step, group = msgspec.json.decode(line, type=tuple[StepId, msgspec.Raw])
                found[step] = bytes(group)
    return found
