"""Marks a run that a server is to carry on. The file is beside the run, so no fork or artifact has it."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from perdure.journal.models import Decider, Row, checked, load_json
from perdure.journal.timestamps import Timestamp
from perdure.store.local import disk
from perdure.store.sqlite import notify
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import RunFiles

_WHAT = "the mark of a served run"


class Served(Row, frozen=True):
    by: Decider
    """Who handed it over."""
    recoveries: int = 0
    """How often in a row it has been taken up from an executor that died."""
    fault: str | None = None
    """Why no server is carrying it on."""
    behind: str | None = None
    """A message that names the run which is ahead of it for its `workflow.lock` key."""
    retry_at: Timestamp | None = None
    """When a server next looks whether the fault has passed, or the key is free."""
    tries: int = 0
    accept_drift: bool = False
    """This applies only to its next execution."""


def read(files: RunFiles) -> Served | None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        return checked(load_json(files.served.read_text("utf-8", "replace"), _WHAT), Served, _WHAT)
    return None


def write(files: RunFiles, mark: Served) -> None:
    with _changing(files):
        disk.replace_private(files.served, msgspec.json.encode(mark))


def amend(files: RunFiles, **changes: Any) -> None:
    """Does nothing if the run is no longer served."""
    if (mark := read(files)) is None or replace(mark, **changes) == mark:
        return
    with _changing(files):
        if (mark := read(files)) and (changed := replace(mark, **changes)) != mark:
            disk.replace_private(files.served, msgspec.json.encode(changed))


def remove(files: RunFiles) -> None:
    if files.served.exists():
        with _changing(files):
            files.served.unlink(missing_ok=True)
            disk.sync(files.served.parent)


@contextlib.contextmanager
def _changing(files: RunFiles) -> Iterator[None]:
    with in_turn(files.served.parent / "locks" / "served"), disk.storage_errors():
        yield
    notify.announce(files)
