"""Tells a server which runs have changed, so that it need not keep looking at all of them.

A notification is an empty file, named as its run is. It is only a hint: one that is lost delays the server
until its next sweep of the store.
"""

import contextlib
import os

from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles, Store


def announce(files: RunFiles) -> None:
    """Call it after the change. In a store that was never served, it does nothing."""
    with contextlib.suppress(OSError):
        os.close(disk.open_private(files.notification))


def install(store: Store) -> None:
    with disk.storage_errors():
        disk.make_folder(RunFiles(store.root, "any").notification.parent)


def take(store: Store) -> list[str]:
    """Removes the notifications, and returns the stems of their runs for the caller to read afterwards."""
    folder, stems = f"{store.root}/index/changed", []
    with contextlib.suppress(OSError):
        stems = os.listdir(folder)
    for stem in stems:
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}/{stem}")
    return stems
