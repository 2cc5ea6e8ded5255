"""Counts the runs that the servers of a store have launched, before the index shows them as executing.

A server holds an flock on one file for each such run, which the kernel frees if the server dies.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator

from perdure.store.local import disk
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import Store


class Reservations:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.key_file("places")
        self._ours: dict[str, int] = {}

    @contextlib.contextmanager
    def counted(self) -> Iterator[set[str]]:
        """Gives the file stems of the runs that have a place. No other server takes one until the block
        ends."""
        with in_turn(self._store.key_file("launches")):
            with disk.storage_errors():
                disk.make_folder(self._folder, durable=False)
                taken = set(filter(self._is_held, os.listdir(self._folder)))
            yield taken

    def take(self, stem: str) -> None:
        """Must be called inside `counted`."""
        with disk.storage_errors():
            self._ours[stem] = disk.open_private(self._folder / stem)
            fcntl.flock(self._ours[stem], fcntl.LOCK_EX)

    def free(self, stem: str) -> None:
        if (descriptor := self._ours.pop(stem, None)) is not None:
            os.close(descriptor)

    def _is_held(self, stem: str) -> bool:
        """Whether a server holds the place. If none does, its file is removed."""
        with open(path := self._folder / stem, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        path.unlink()
        return False
