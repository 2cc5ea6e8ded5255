"""Keeps a step's output while it runs. Nothing is synced, since output is provisional until its result is
committed."""

import contextlib
import functools
import os
from pathlib import Path

from perdure import limits
from perdure.engine.requests import StepId
from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles, step_name


class Spool:
    """A stream is kept as segments, each named by its offset. Only the newest two stay."""

    def __init__(self, files: RunFiles, step: StepId) -> None:
        self._folder = files.steps
        self._step = step
        self._segments: dict[str, list[int]] = {}
        self._lengths: dict[str, int] = {}

    @functools.cached_property
    def _name(self) -> str:
        return step_name(self._step)

    @property
    def _unsent(self) -> Path:
        return self._folder / f"{self._name}.unsent"

    @property
    def is_written(self) -> bool:
        return bool(self._segments)

    def note_unsent(self, namespace_id: str) -> None:
        """Notes that the step is being sent to this Temporal namespace, until Temporal has confirmed it."""
        with disk.storage_errors():
            disk.make_folder(self._folder, durable=False)
            disk.write_private(self._unsent, namespace_id.encode())

    def unsent(self) -> tuple[str, float]:
        """The namespace in that note, and the time of the note."""
        with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
            return self._unsent.read_text(errors="replace"), self._unsent.stat().st_mtime
        return "", 0

    def clear_unsent(self) -> None:
        with disk.storage_errors():
            self._unsent.unlink(missing_ok=True)

    def write(self, stream: str, data: bytes) -> None:
        length, segments = self._lengths.get(stream, 0), self._segments.setdefault(stream, [])
        self._lengths[stream] = length + len(data)
        if not segments or length - segments[-1] >= limits.SPOOL_BYTES // 2:
            segments.append(length)
        # A full disk must not cut a command off. The next commit reports it.
        with contextlib.suppress(OSError):
            if len(segments) > 2:
                os.unlink(f"{self._folder}/{self._name}.{stream}.{segments.pop(0)}")
            descriptor = disk.open_private(
                self._folder / f"{self._name}.{stream}.{segments[-1]}", os.O_APPEND
            )
            with open(descriptor, "wb") as file:
                file.write(data)

    def read(self, stream: str, offset: int) -> tuple[int, bytes]:
        """What there is from `offset` on, and where it starts, which is later if some has been dropped."""
        prefix = f"{self._name}.{stream}."
        data = b""
        with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
            for start in sorted(int(name.removeprefix(prefix)) for name in self._names(prefix)):
                if start > offset + len(data):
                    offset, data = start, b""
                with open(self._folder / f"{prefix}{start}", "rb") as file:
                    file.seek(offset + len(data) - start)
                    data += file.read()
        return offset, data

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            for name in self._names(self._name):
                os.unlink(f"{self._folder}/{name}")

    def _names(self, prefix: str) -> list[str]:
        return [name for name in os.listdir(self._folder) if name.startswith(prefix)]
