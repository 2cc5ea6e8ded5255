"""Keeps a new build from silently repeating what was cut off in an earlier one."""

import contextlib
import os
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.builds.cache import Cache
from perdure.engine.policy import WITHHELD
from perdure.engine.requests import StepId
from perdure.errors import Diagnostic, PerdureError, WorkflowRunNotFoundError, WorkflowStepAliveError
from perdure.runs.advice import command
from perdure.runs.status import RunStatus, status
from perdure.store.database import RunDatabase
from perdure.store.layout import Store
from perdure.store.locks import has_executor


class _Note(Struct, frozen=True):
    run_id: str
    store: bytes


class Abandoned(Struct, frozen=True):
    """A build that has stopped short of its end, and that nothing is executing."""

    note: Path
    store: Store
    run: RunStatus

    @property
    def cut_off(self) -> set[str]:
        doubts = self.run.cut_off.items()
        return {StepId(path).owner for path, each in doubts if each.facts and each.facts.code != WITHHELD}

    def refuse_if_alive(self, steps: Collection[str], ours: Store) -> None:
        run_id = self.run.record.run_id
        for survivor in self.run.survivors:
            if survivor.step.owner in steps:
                is_ours = os.path.realpath(ours.root) == os.path.realpath(self.store.root)
                where = "" if is_ours else f"PERDURE_RUNS={shlex.quote(str(self.store.root))} "
                raise WorkflowStepAliveError(
                    f"in the unfinished build {run_id}, {survivor}; let it end, or end it with:"
                    f" {where}{command('resolve', run_id, survivor.step.path, options=('--kill',))}"
                )

    def warnings(self, repeated: Collection[str]) -> Iterator[Diagnostic]:
        for step in sorted(self.cut_off.intersection(repeated)):
            message = (
                f"node {step} was cut off in the build {self.run.record.run_id}, and may have taken effect;"
                " it is not idempotent, and this build runs it again"
            )
            yield Diagnostic("warning", "build.repeats", message)


def remember(cache: Cache, database: RunDatabase) -> None:
    """Under the executor lock, before any node begins. A cache that is unusable fails a later step."""
    note = _Note(database.record.run_id, os.fsencode(database.files.database.parent))
    with contextlib.suppress(OSError):
        cache.create()
        cache.note_unfinished(note.run_id, msgspec.json.encode(note))


def forget(note: Path) -> None:
    with contextlib.suppress(OSError):
        note.unlink()


def abandoned(cache: Cache) -> Iterator[Abandoned]:
    for path in cache.unfinished():
        # In a shared cache it may be another user's, or have been removed just now.
        with contextlib.suppress(OSError, msgspec.DecodeError, PerdureError):
            note = msgspec.json.decode(path.read_bytes(), type=_Note)
            store = Store(Path(os.fsdecode(note.store)))
            try:
                if not has_executor(store.files(note.run_id)):
                    yield Abandoned(path, store, status(store, note.run_id))
            except WorkflowRunNotFoundError:
                forget(path)
