"""Records which hooks have fired for a run, and how each ended.

The log lies beside the run, and is no part of its journal. A hook may fire after the journal has closed, or
while another process is writing it. No replay depends on a hook, and no fork or artifact has the log.
"""

import contextlib
import os
from collections.abc import Iterator

import msgspec

from perdure.definition.canonical_json import fingerprint
from perdure.journal.models import Row
from perdure.store.local import disk
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import RunFiles


class FiredHook(Row, frozen=True, kw_only=True):
    at: str
    event: str
    occurrence: str
    """Tells this event from every other of the run."""
    hook: str
    """Tells this hook from every other of the event."""
    name: str
    """The hook, as people know it."""
    by_server: bool = False
    """Whether it is one of the server's own hooks."""
    failure: str | None = None
    """How it went wrong, in our own words."""
    output: str | None = None
    """The last of what a hook that failed has printed. It is stored where a reduction removes it."""


class HookLog:
    def __init__(self, files: RunFiles) -> None:
        self._files = files
        self._offset = 0
        self._fired: set[tuple[str, str]] = set()

    def create(self) -> None:
        with disk.storage_errors():
            os.close(disk.open_private(self._files.hooks))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps every other process from firing the run's hooks, and reads what they have fired."""
        with in_turn(self._files.hooks):
            with disk.storage_errors(), self._files.hooks.open("rb") as file:
                file.seek(self._offset)
                self._fired.update((entry.occurrence, entry.hook) for entry in _entries(file.read()))
                self._offset = file.tell()
            yield

    def has(self, occurrence: str, hook: str) -> bool:
        return (occurrence, hook) in self._fired

    def add(self, entry: FiredHook) -> None:
        """The caller holds the lock."""
        self._fired.add((entry.occurrence, entry.hook))
        with disk.storage_errors():
            if entry.output:
                disk.make_folder(self._files.hook_output, durable=False)
                disk.write_private(self._files.hook_output / _output_name(entry), entry.output.encode())
            # The line break comes first, so that it also ends a line which a crash has torn.
            line = b"\n" + msgspec.json.encode(msgspec.structs.replace(entry, output=None))
            with open(disk.open_private(self._files.hooks, os.O_APPEND), "wb") as file:
                file.write(line)
            if self._files.durable:
                disk.sync(self._files.hooks)
                disk.sync(self._files.hooks.parent)


def read(files: RunFiles) -> list[FiredHook]:
    """Returns the hooks in the order in which they fired."""
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        return [_with_output(files, entry) for entry in _entries(files.hooks.read_bytes())]
    return []


def _entries(content: bytes) -> Iterator[FiredHook]:
    for line in content.splitlines():
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield msgspec.json.decode(line, type=FiredHook)


def _with_output(files: RunFiles, entry: FiredHook) -> FiredHook:
    if entry.failure:
        with contextlib.suppress(OSError):
            output = (files.hook_output / _output_name(entry)).read_text("utf-8", "replace")
            return msgspec.structs.replace(entry, output=output)
    return entry


def _output_name(entry: FiredHook) -> str:
    return fingerprint([entry.occurrence, entry.hook])[:32]
