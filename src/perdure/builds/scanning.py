"""Finds the present state of the files beside a graph, and of those that its scripts name."""

import contextlib
import glob
import os
import stat
from collections.abc import Collection, Iterable

from msgspec import Struct

from perdure.builds.fingerprints import Fingerprints
from perdure.builds.folder_walk import FolderWalk
from perdure.builds.implied_dependencies import Dependencies

# Below this, to read the folder again after each node costs less than to watch it.
_MANY_FILES = 200


class FileState(Struct, frozen=True, gc=False):
    """A file as one look found it."""

    fingerprint: str
    size: int
    modified: int


class FolderScanner:
    def __init__(
        self,
        walk: FolderWalk,
        folder: str,
        implied: Collection[Dependencies],
        fingerprints: Fingerprints,
        *,
        only_named: bool,
    ) -> None:
        self.walked: dict[str, FileState] = {}
        self.matches: dict[str, list[str]] = {}
        """By pattern or folder, the files that it names."""
        self.redirected: set[str] = set()
        """The files to which this process's own output goes. They are otherwise passed over."""
        self._walk = None if only_named else walk
        self._under = walk.under
        self._folder = folder
        self._fingerprint = fingerprints.of_undeclared
        self._named = {path for node in implied for path in node.files}
        self._patterns = {pattern for node in implied for pattern in node.patterns}
        self._folders = {path for node in implied for path in node.folders}
        self._streams = _own_streams()

    def scan(self, *, is_thorough: bool) -> dict[str, FileState]:
        """Unless it `is_thorough`, it may trust the system to have reported each change in the folder."""
        if self._walk and not is_thorough and (paths := self._walk.changes()) is not None:
            for path in paths:
                self.walked.pop(path, None)
            self.walked |= self._seen(self._statuses(paths))
        elif self._walk:
            self.walked = self._seen(self._walk.files(watching=len(self.walked) > _MANY_FILES))
        self.matches = {pattern: glob.glob(pattern, root_dir=self._folder) for pattern in self._patterns}
        self.matches |= {folder: self._under(folder) for folder in self._folders}
        others = (path for path in self._named.union(*self.matches.values()) if path not in self.walked)
        return self.walked | self._seen(self._statuses(others))

    def _statuses(self, paths: Iterable[str]) -> Iterable[tuple[str, os.stat_result]]:
        for path in paths:
            with contextlib.suppress(OSError):
                if stat.S_ISREG((status := os.stat(os.path.join(self._folder, path))).st_mode):
                    yield path, status

    def _seen(self, files: Iterable[tuple[str, os.stat_result]]) -> dict[str, FileState]:
        seen = {}
        for path, status in files:
            if (status.st_dev, status.st_ino) in self._streams:
                self.redirected.add(path)
            else:
                whole = path if path[0] == "/" else f"{self._folder}/{path}"
                seen[path] = FileState(self._fingerprint(whole, status), status.st_size, status.st_mtime_ns)
        return seen


def _own_streams() -> set[tuple[int, int]]:
    found = set()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            found.add((status.st_dev, status.st_ino))
    return found
