"""Decides which runs a server leaves to the server of another folder, whose environment they are meant
for."""

import contextlib
import os
import time
from pathlib import Path

from perdure.definition.canonical_json import sha256
from perdure.server.enqueue import SCHEDULE, WEBHOOK
from perdure.store.local import disk
from perdure.store.sqlite import workflow_homes
from perdure.store.sqlite.paths import Store

_HEARTBEAT_SECONDS = 5
_RESTART_SECONDS = 30
"""How long a folder still counts as served after its server's last heartbeat."""


class RunOwnership:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._last_heartbeat = float("-inf")

    def heartbeat(self) -> None:
        """Tells the other servers of the store that this folder is being served."""
        if time.monotonic() - self._last_heartbeat >= _HEARTBEAT_SECONDS:
            self._last_heartbeat, file = (
                time.monotonic(),
                self._heartbeat_file(os.path.realpath(self._folder)),
            )
            with contextlib.suppress(OSError):
                disk.make_folder(file.parent, durable=False)
                disk.write_private(staged := file.with_name(f".{os.getpid()}"), os.fsencode(self._folder))
                staged.replace(file)

    def includes(self, workflow: str, folder: str | None, served_by: str) -> bool:
        """Whether this server is to execute a run whose file was in `folder`.

        A run that a trigger began always waits for its own folder's server. Any other does so only while
        that server is alive.
        """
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
            file = self._heartbeat_file(folder)
            is_served = abs(time.time() - file.stat().st_mtime) < _RESTART_SECONDS
            return not is_served or self._is_ours(os.fsdecode(file.read_bytes()))
        return True

    def _is_ours(self, folder: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(self._folder)

    def _heartbeat_file(self, folder: str) -> Path:
        return self._store.root / "servers" / sha256(os.fsencode(folder))
