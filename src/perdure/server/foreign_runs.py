"""Which runs a server leaves to the server of another folder, whose environment they are meant for."""

import contextlib
import os
import time
from pathlib import Path

from perdure.definition.canonical_json import sha256
from perdure.server.enqueue import SCHEDULE, WEBHOOK
from perdure.store.local import disk
from perdure.store.sqlite import workflow_homes
from perdure.store.sqlite.paths import Store

_NOTE_SECONDS = 5
_RESTART_SECONDS = 30
"""For so long after a server's last note, its folder counts as served."""


class Territory:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._noted_at = float("-inf")

    def note_presence(self) -> None:
        if time.monotonic() - self._noted_at >= _NOTE_SECONDS:
            self._noted_at, note = time.monotonic(), self._note(os.path.realpath(self._folder))
            with contextlib.suppress(OSError):
                disk.make_folder(note.parent, durable=False)
                disk.write_private(staged := note.with_name(f".{os.getpid()}"), os.fsencode(self._folder))
                staged.replace(note)

    def includes(self, workflow: str, folder: str | None, served_by: str) -> bool:
        """Of a run whose file was in `folder`. One that a trigger began waits for that folder's server."""
        if folder is None or self._is_ours(folder):
            return True
        homes = workflow_homes.read(self._store, workflow)
        owners = [home for home in homes if folder in home.folders]
        if workflow_homes.find(homes, self._folder) in owners:
            return True
        if served_by in (SCHEDULE, WEBHOOK) and any(
            os.path.isdir(path) for home in owners for path in home.paths
        ):
            return False
        with contextlib.suppress(OSError):
            note = self._note(folder)
            is_served = abs(time.time() - note.stat().st_mtime) < _RESTART_SECONDS
            return not is_served or self._is_ours(os.fsdecode(note.read_bytes()))
        return True

    def _is_ours(self, folder: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(self._folder)

    def _note(self, folder: str) -> Path:
        return self._store.root / "servers" / sha256(os.fsencode(folder))
