"""The functions that read a run, and what they return."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from perdure.definition import canonical_json, workfile_json
from perdure.definition.git_sources import LegacyReader, RetainedSources
from perdure.errors import Diagnostic, WorkflowRequestError
from perdure.execution.sealed_values import Outputs, Sealer
from perdure.journal.history import entries
from perdure.journal.models import Status
from perdure.journal.output import Piece
from perdure.journal.records import FACTS
from perdure.legacy.git import read_git_sources
from perdure.runs import export as exporting
from perdure.runs.logs import logs
from perdure.runs.status import State, look_at
from perdure.store.artifacts.reader import open_artifact
from perdure.store.artifacts.writer import Exported
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import Store

PathLike: TypeAlias = str | os.PathLike[str]


class Wait(Struct, frozen=True):
    """A question that the run has asked."""

    id: str
    step: str | None
    request: Any
    schema: Any
    answered: bool


class Hold(Struct, frozen=True):
    """A step that needs a decision."""

    step: str
    code: str
    decision: Literal["done", "fail", "again"] | None


class Run(Struct, frozen=True):
    """A run as it was at one moment."""

    id: str
    status: Status
    state: State
    waits: tuple[Wait, ...]
    holds: tuple[Hold, ...]
    failure: Diagnostic | None
    value: Any
    """What a document that has `returns` returned."""
    output: str
    """Its standard output, as retained."""
    details: dict[str, Any]
    """What `status --json` prints."""
    history: tuple[dict[str, Any], ...]
    """What `history --json` prints."""

    def __repr__(self) -> str:
        return f"<perdure.Run {self.id!r}: {self.state}>"


def inspect(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> Run:
    """Reads a stored run or an artifact, and changes nothing."""
    return read_run(Store.at(store, os.environ), run_id, artifact)


def read_run(
    store: Store, run_id: str | None, artifact: PathLike | None = None, outputs: Outputs | None = None
) -> Run:
    """`outputs` are those that an execution has just handed over."""
    with opened(store, run_id, artifact) as (database, _, about):
        run = look_at(database)
        if database.is_stored:
            outputs = outputs or Sealer(database.files, os.environ).outputs(run.progress)
        history = tuple(entry for _, entry in entries(database.events(), database.inherited()))
        printed = (streamed(piece) for piece in logs(database, follow=False) if piece is not None)
        output = b"".join(data for stream, data in printed if stream == "stdout").decode(errors="replace")
    ending = run.progress.closing_value()
    value = None if ending.get("value") == ending.get("output") else ending.get("value")
    value = outputs.value if outputs else value
    return Run(
        id=run.record.run_id,
        status=run.record.status,
        state=run.state,
        waits=tuple(Wait(w.id, w.step, w.request, w.response_schema, w.answered) for w in run.waits),
        holds=tuple(Hold(hold.step, hold.code, hold.decision) for hold in run.holds),
        failure=run.failure,
        value=workfile_json.decode(str(value)) if value and ending.get(FACTS, {}).get("exact") else value,
        output=output,
        details=json.loads(canonical_json.plain(run.to_json() | about)),
        history=history,
    )


def manifest(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> dict[str, Any]:
    """What `perdure evidence` prints."""
    from perdure.runs.manifests import manifest_of

    with opened(Store.at(store, os.environ), run_id, artifact) as (database, _, _):
        return manifest_of(database)


def export(
    run_id: str,
    output: PathLike,
    *,
    store: PathLike | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
) -> Exported:
    return exporting.export(Store.at(store, os.environ), run_id, Path(output), legacy_reader)


@contextlib.contextmanager
def opened(
    store: Store, run_id: str | None, artifact: PathLike | None
) -> Iterator[tuple[RunDatabase, RetainedSources | None, dict[str, Any]]]:
    if run_id is not None and artifact is None:
        with open_run(store.files(run_id), run_id) as database:
            yield database, None, {}
    elif run_id is None and artifact is not None:
        with open_artifact(Path(artifact)) as found:
            yield (
                found.database,
                found.sources,
                {"artifact": {"identity": found.identity, "frontier": found.frontier}},
            )
    else:
        raise WorkflowRequestError("give either a run's ID or an artifact")


def streamed(piece: Piece) -> tuple[str, bytes]:
    return ("stdout", piece.encode(errors="replace")) if isinstance(piece, str) else piece
