"""Tells what is in a file at the cost of one stat, by remembering digests from one build to the next."""

import contextlib
import os
import time
from typing import Any

from perdure import limits
from perdure.builds.digests import is_executable, measure, opened

# A file may change twice within one tick of the clock that stamps it, and would then keep its times.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_LONGEST_READ = 16 * limits.MIB


class Fingerprints:
    """A digest is trusted while the file keeps its inode, size and both times. No program can put the time
    of the inode's last change back, so an edit that restores the other one is still seen."""

    def __init__(self, remembered: dict[str, list[Any]] | None = None) -> None:
        self._remembered = remembered or {}
        self.used: dict[str, list[Any]] = {}
        """What is worth remembering: by path, the marks and then the digest."""
        self.has_changes = False

    def digest(self, path: str, status: os.stat_result) -> str:
        """Raises OSError if the file must be read and cannot be."""
        marks = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        known = self.used.get(path) or self._remembered.get(path)
        if known and known[0] == marks:
            self.used[path] = known
            return str(known[1])
        tick = _TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
        is_settled = status.st_ctime_ns < time.time_ns() - tick
        digest = measure(opened(path)).digest
        if is_settled:
            self.used[path], self.has_changes = [marks, digest], True
        return digest

    def of_undeclared(self, path: str, status: os.stat_result) -> str:
        """A file that no node may even need is not read if it is large: its marks stand for it."""
        if status.st_size <= _LONGEST_READ:
            with contextlib.suppress(OSError):
                digest = self.digest(path, status)
                return f"{digest} executable" if is_executable(status) else digest
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
