"""Keeps a new build from repeating a write of an earlier one that has not ended.

Such a build has a marker in its cache, where builds that use another store find it, and one in its store,
which outlasts the cache.
"""

import contextlib
import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.builds.cache import Cache
from perdure.definition.canonical_json import sha256
from perdure.engine import step_path
from perdure.engine.unknown_outcome import was_killed
from perdure.errors import (
    Diagnostic,
    PerdureError,
    WorkflowCandidateError,
    WorkflowRunNotFoundError,
    WorkflowStepAliveError,
    some_of,
)
from perdure.journal.records import ActionEnded, Record, Resolved
from perdure.next_commands import command
from perdure.runs.next_actions import cut_off_writes
from perdure.runs.status import RunStatus, look_at
from perdure.store.local import disk
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store

_MOST_NAMED = 5


class _Marker(Struct, frozen=True):
    run_id: str
    store: bytes


class AbandonedBuild(Struct, frozen=True):
    """A build that has stopped short of its end, and that nothing is executing."""

    store: Store
    run: RunStatus
    recorded: set[str]
    """The nodes whose write the journal has as done."""

    @property
    def cut_off(self) -> set[str]:
        return set(map(step_path.owner, cut_off_writes(self.run)))

    def refuse_if_alive(self, steps: Collection[str], own_store: Store) -> None:
        for survivor in self.run.survivors:
            if survivor.step.owner in steps:
                ending = self._command(own_store, "resolve", survivor.step.path, options=("--kill",))
                raise WorkflowStepAliveError(
                    f"in the unfinished build {self.run.record.run_id}, {survivor}; let it end, or end it"
                    f" with: {ending}"
                )

    def refuse_to_repeat(self, repeated: Collection[str], own_store: Store) -> None:
        """Cancelling the build counts as a decision on all its nodes, and resolving a node as one on that
        node."""
        if self.run.record.status in ENDED or self.run.progress.ending():
            return
        decided = {
            step_path.owner(hold.step) for hold in self.run.holds if hold.decision in ("again", "fail")
        }
        done = sorted(self.recorded.intersection(repeated))
        doubtful = sorted((self.cut_off - decided).intersection(repeated))
        reasons = [f"{_listed(done)} ran"] if done else []
        reasons += [f"{_listed(doubtful)} was cut off, and may have taken effect"] if doubtful else []
        if reasons:
            raise WorkflowCandidateError(
                "build.unfinished",
                f"this build would repeat a write of the unfinished build {self.run.record.run_id}, in which"
                f" {', and '.join(reasons)}. Go on with that one: {self._command(own_store, 'resume')};"
                " or give it up,"
                f" so that a new build may repeat its nodes: {self._command(own_store, 'cancel')}",
            )

    def warnings(self, repeated: Collection[str]) -> Iterator[Diagnostic]:
        for step in sorted(self.cut_off.intersection(repeated)):
            message = (
                f"node {step} was cut off in the build {self.run.record.run_id}, and may have taken effect;"
                " it is not idempotent, and this build runs it again"
            )
            yield Diagnostic("warning", "build.repeats", message)

    def _command(self, own_store: Store, name: str, *words: str, options: tuple[str, ...] = ()) -> str:
        is_ours = os.path.realpath(own_store.root) == os.path.realpath(self.store.root)
        where = "" if is_ours else f"PERDURE_RUNS={shlex.quote(str(self.store.root))} "
        return where + command(name, self.run.record.run_id, *words, options=options)


def recorded_nodes(journal: Iterable[Record]) -> set[str]:
    """Returns the nodes whose own action has a recorded outcome that is not a definite failure."""
    nodes = set()
    for record in journal:
        if not isinstance(record, ActionEnded) or record.did_no_work or record.cause:
            continue
        result = record.value if isinstance(record.value, dict) else {}
        has_failed = (record.exit_code or "error" in result) and not was_killed(result)
        if not (has_failed or step_path.is_helper(record.step.path)):
            nodes.add(record.step.untried)
    return nodes


class BuildMarkers:
    """The markers of one graph's unfinished builds."""

    def __init__(self, cache: Cache, store: Store, folder: Path) -> None:
        self._cache = cache
        self._store = store
        self._graph = sha256(os.fsencode(f"{cache.workflow_id} {os.path.realpath(folder)}"))[:16]

    def remember(self, run_id: str) -> None:
        """Called under the executor lock, before any node begins. An unusable cache fails a later step
        instead."""
        content = msgspec.json.encode(_Marker(run_id, os.fsencode(self._store.root)))
        with disk.storage_errors():
            disk.replace_private(self._in_store(run_id), content)
        with contextlib.suppress(OSError):
            self._cache.create()
            disk.replace_private(self._cache.note_of(run_id), content)

    def forget(self, run_id: str) -> None:
        for path in (self._in_store(run_id), self._cache.note_of(run_id)):
            with contextlib.suppress(OSError):
                path.unlink()

    def abandoned(self) -> Iterator[AbandonedBuild]:
        for marker in self._markers():
            store = Store(Path(os.fsdecode(marker.store)))
            # In a shared cache, the marker may name a store that only another user can read.
            with contextlib.suppress(OSError, PerdureError):
                try:
                    if has_executor(files := store.files(marker.run_id)):
                        continue
                    with open_run(files, marker.run_id) as database:
                        found = _abandoned(store, database)
                except WorkflowRunNotFoundError:
                    self.forget(marker.run_id)
                else:
                    yield found

    def _markers(self) -> set[_Marker]:
        markers = set()
        for path in (*self._cache.unfinished(), *self._store.root.glob(f"builds/{self._graph}-*")):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                markers.add(msgspec.json.decode(path.read_bytes(), type=_Marker))
        return markers

    def _in_store(self, run_id: str) -> Path:
        return self._store.root / "builds" / f"{self._graph}-{sha256(run_id.encode())[:32]}"


def _abandoned(store: Store, database: RunDatabase) -> AbandonedBuild:
    events = list(database.events())
    resolved_as_done = (
        record.step.owner for record in events if isinstance(record, Resolved) and record.decision == "done"
    )
    return AbandonedBuild(store, look_at(database), {*recorded_nodes(events), *resolved_as_done})


def _listed(steps: list[str]) -> str:
    return f"node {some_of(steps, _MOST_NAMED)}"
