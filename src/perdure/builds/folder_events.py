"""Learns from Linux which entries of some folders have changed, so that they need not be read again."""

import contextlib
import os
import struct
from collections.abc import Iterator

# From inotify(7): an entry was written, had its attributes changed, or was closed, moved, made or removed.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
_IS_FOLDER = 0x40000000
_HEADER = struct.Struct("iIII")


class FolderEvents:
    """Wraps inotify. Where the system lacks it or has used it up, `take` always returns None."""

    def __init__(self) -> None:
        import ctypes

        self._library = ctypes.CDLL(None)
        start = getattr(self._library, "inotify_init1", None)
        self._descriptor: int = start(os.O_NONBLOCK | os.O_CLOEXEC) if start else -1
        self._labels: dict[int, set[str]] = {}

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def watch(self, folder: str, label: str) -> None:
        if self._descriptor < 0:
            return
        if (number := self._library.inotify_add_watch(self._descriptor, os.fsencode(folder), _CHANGES)) < 0:
            self.close()
        self._labels.setdefault(number, set()).add(label)

    def take(self) -> set[tuple[str, str, bool]] | None:
        """For each entry that has changed: its folder's label, its name, and whether it is a folder.

        None if that is not known, as when there were too many changes for the system's queue.
        """
        if self._descriptor < 0:
            return None
        events = set(self._events())
        if not all(name and number in self._labels for number, name, _ in events):
            return None
        return {
            (label, name, is_folder) for number, name, is_folder in events for label in self._labels[number]
        }

    def _events(self) -> Iterator[tuple[int, str, bool]]:
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._descriptor, 65536):
                end = 0
                while end < len(data):
                    number, mask, _, length = _HEADER.unpack_from(data, end)
                    end += _HEADER.size + length
                    yield number, os.fsdecode(data[end - length : end].rstrip(b"\0")), bool(mask & _IS_FOLDER)
