"""Finds the run that a person means, and opens it to be read or changed."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.definition.git_sources import RetainedSources
from perdure.errors import WorkflowRequestError, some_of
from perdure.journal.state import Progress
from perdure.lazy_regex import lazily
from perdure.store.local.disk import storage_errors
from perdure.store.sqlite.database import RunDatabase, open_run, require_run
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import RunWriter

_SHORTEST_PREFIX = 4
_GENERATED = lazily(r"[0-9a-f-]{36}")


def full_id(store: Store, given: str, *, changing: bool) -> str:
    """Returns the one ID that begins with `given`, or else `given` itself.

    `release-1` must never cancel `release-10`, so a command that is `changing` a run expands only the
    beginning of a generated ID.
    """
    with storage_errors():
        files = store.files(given)
        if files.database.exists() or files.tombstone.exists() or len(given) < _SHORTEST_PREFIX:
            return given
    from perdure.runs import run_index

    found = run_index.ask(store, lambda index: index.columns(["run_id"], run_index.Query(prefix=given)))
    matches = [run_id for (run_id,) in found]
    if changing:
        matches = [match for match in matches if _GENERATED.fullmatch(match) and _was_generated(store, match)]
    if len(matches) > 1:
        raise WorkflowRequestError(
            f"{given!r} begins {len(matches)} run IDs, so type more of it: {some_of(sorted(matches))}"
        )
    return matches[0] if matches else given


class OpenSource(Struct, frozen=True):
    """A stored run or an artifact's run that is open to be read."""

    database: RunDatabase
    artifact: JsonObject | None = None
    """The identity and the frontier of an artifact, as reports give them."""
    sources: RetainedSources | None = None
    """The documents in an artifact of format 1."""


@contextlib.contextmanager
def open_source(store: Store, source: str | Path, *, lenient: bool = False) -> Iterator[OpenSource]:
    """`source` is a run's ID or an artifact's path. `lenient` also opens a run whose source is damaged."""
    if isinstance(source, Path):
        from perdure.store.artifacts.reader import open_artifact

        with open_artifact(source) as artifact:
            about = {"identity": artifact.identity, "frontier": artifact.frontier}
            yield OpenSource(artifact.database, about, artifact.sources)
    else:
        with open_run(store.files(source), source, lenient=lenient) as database:
            yield OpenSource(database)


class OpenRun:
    """A run that is open for a change."""

    def __init__(self, database: RunDatabase) -> None:
        self.database = database
        self.files = database.files
        self.record = database.record
        self.progress = Progress(database.events())
        self.writer = RunWriter.on(database, self.progress.changes)


@contextlib.contextmanager
def locked_run(store: Store, run_id: str) -> Iterator[OpenRun]:
    """Opens a run under its executor lock. Raises `WorkflowRunBusyError` if another process has that."""
    files = store.files(run_id)
    require_run(files, run_id)
    with executor_lock(files), open_run(files, run_id, writable=True) as database:
        yield OpenRun(database)


def _was_generated(store: Store, run_id: str) -> bool:
    with open_run(store.files(run_id), run_id) as database:
        settings = Progress(database.events()).settings
    return settings is not None and settings.generated_id
