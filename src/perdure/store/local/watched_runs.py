"""Lists the runs whose hooks a server may yet have to fire. Each is a file that is named as its run is."""

import contextlib
import os
from pathlib import Path

from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles, Store

ANY_SERVER = ""
"""In place of a server's folder, for the runs that are left to whichever server comes first."""


class WatchedRuns:
    def __init__(self, store: Store, folder: str) -> None:
        self._root = store.root
        self.path: Path = store.watched_runs(folder)

    def add(self, files: RunFiles) -> None:
        if not (self.path / files.stem).exists():
            with disk.storage_errors():
                disk.make_folder(self.path)
                disk.write_private(self.path / files.stem, b"")
                disk.sync(self.path)

    def remove(self, files: RunFiles) -> None:
        with contextlib.suppress(OSError):
            (self.path / files.stem).unlink()

    def all(self) -> list[RunFiles]:
        with contextlib.suppress(OSError):
            return [RunFiles(self._root, stem) for stem in os.listdir(self.path)]
        return []
