"""The functions that `perdure` exports. Each does what the command of its name does."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from msgspec import UNSET, Struct

from perdure import limits
from perdure.definition import canonical, exact
from perdure.definition.closure import LegacyReader, RetainedSources
from perdure.errors import Diagnostic, WorkflowRequestError
from perdure.evidence.history import entries
from perdure.evidence.transcript import Piece
from perdure.languages.options import Options
from perdure.legacy.git import read_git_sources
from perdure.runs import children, decisions, ending, exporting, lifecycle
from perdure.runs.actors import decider, default_actor
from perdure.runs.candidate import Candidate, Document
from perdure.runs.forking import Fork, Origin
from perdure.runs.host import Host
from perdure.runs.logs import logs
from perdure.runs.status import State, look_at
from perdure.runs.vouching import Typed
from perdure.store.artifacts.reader import open_artifact
from perdure.store.artifacts.writer import Exported
from perdure.store.database import RunDatabase, open_run
from perdure.store.layout import Store
from perdure.store.records import FACTS
from perdure.store.rows import Status

PathLike: TypeAlias = str | os.PathLike[str]
OnOutput: TypeAlias = Callable[[str, bytes], None]
"""Is given "stdout" or "stderr", and some of what the run prints there."""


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


def start(
    file: PathLike,
    props: Mapping[str, Any] | None = None,
    *,
    target: str | None = None,
    run_id: str | None = None,
    directory: PathLike | None = None,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
    secret_detection: bool = True,
    jobs: int | None = None,
    wait: bool = False,
) -> Run:
    """Snapshots a workflow, and executes it until it ends or has to wait. A failed run raises nothing."""
    runs, invocation = _prepared(store, on_output, directory, secret_detection, jobs=jobs, wait=wait)
    candidate = Candidate.read(Document(Path(file), target))
    lifecycle.start(runs, candidate, _props(candidate, props), invocation, run_id)
    return _executed(runs, invocation)


def build(
    file: PathLike,
    *,
    targets: Iterable[str] = (),
    output_dir: PathLike | None = None,
    dry_run: bool = False,
    jobs: int | None = None,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
    secret_detection: bool = True,
) -> dict[str, Any]:
    """Returns the manifest. A build that fails raises nothing, so look at its "state"."""
    from perdure.runs import build_starts

    runs, invocation = _prepared(store, on_output, None, secret_detection, jobs=jobs)
    candidate, folder = Candidate.read(Document(Path(file))), None if output_dir is None else Path(output_dir)
    roles = [targets] if isinstance(targets, str) else targets
    invocation = build_starts.invocation(candidate, invocation, roles, folder)
    if dry_run:
        return build_starts.planned(runs, candidate, invocation)
    build_starts.start(runs, candidate, invocation)
    assert isinstance(invocation.host, _Caller)
    return manifest(invocation.host.run_id, store=runs.root)


def manifest(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> dict[str, Any]:
    """What `perdure evidence` prints."""
    from perdure.runs.manifests import manifest_of

    with _opened(Store.at(store, os.environ), run_id, artifact) as (database, _, _):
        return manifest_of(database)


def resume(
    run_id: str,
    *,
    directory: PathLike | None = None,
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
    jobs: int | None = None,
    wait: bool = False,
) -> Run:
    runs, invocation = _prepared(store, on_output, directory, None, accept_drift, legacy_reader, jobs, wait)
    lifecycle.resume(runs, run_id, invocation)
    return _executed(runs, invocation)


def fork(
    source_id: str | None = None,
    file: PathLike | None = None,
    props: Mapping[str, Any] | None = None,
    *,
    at: str | None = None,
    artifact: PathLike | None = None,
    target: str | None = None,
    run_id: str | None = None,
    directory: PathLike | None = None,
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> Run:
    """Executes a new run that inherits another's events up to `at`, or all those of an artifact."""
    if not isinstance(at, str) and not (at is None and artifact):
        raise WorkflowRequestError("`at` must name the last event or step to inherit")
    runs, invocation = _prepared(store, on_output, directory, None, accept_drift)
    _branch_off(runs, invocation, source_id, artifact, file, target, props, run_id, at=at)
    return _executed(runs, invocation)


def retry(
    source_id: str | None = None,
    file: PathLike | None = None,
    props: Mapping[str, Any] | None = None,
    *,
    force: bool = False,
    artifact: PathLike | None = None,
    target: str | None = None,
    run_id: str | None = None,
    directory: PathLike | None = None,
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> Run:
    """Executes a new run that goes on from the step at which another failed."""
    runs, invocation = _prepared(store, on_output, directory, None, accept_drift)
    _branch_off(
        runs, invocation, source_id, artifact, file, target, props, run_id, is_retry=True, force=force
    )
    return _executed(runs, invocation)


def answer(
    run_id: str,
    value: Any,
    *,
    wait: Wait | str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    """`wait` is a wait, its ID or its step. It may be left out while the run has had only one."""
    wait = wait.id if isinstance(wait, Wait) else wait
    operator = decisions.Operator(decider(actor, reason), os.environ)
    decisions.answer(
        Store.at(store, os.environ), run_id, wait, canonical.owned(value, "the answer"), operator
    )


def send(
    event: str,
    payload: Any = None,
    *,
    run_id: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Returns the IDs of the runs that took it. It raises if nobody is listening."""
    from perdure.runs import events

    value = exact.decode(_exact({} if payload is None else payload, "the event"))
    operator = decisions.Operator(decider(actor, reason), os.environ)
    delivered = events.send(Store.at(store, os.environ), event, value, run_id, operator)
    return list(dict.fromkeys(each.run_id for each in delivered))


def resolve(
    run_id: str,
    decision: Literal["done", "again", "fail"],
    *,
    step: str | None = None,
    result: Any = None,
    code: str | None = None,
    details: Any = None,
    kill: bool = False,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    if decision not in ("done", "again", "fail") or (result is not None and decision != "done"):
        raise WorkflowRequestError('a decision is "done", "again" or "fail", and only "done" takes a result')
    given = UNSET if result is None else Typed(_exact(result, "the result"))
    operator = decisions.Operator(decider(actor, reason), os.environ)
    told, where = (
        None if details is None else Typed(_exact(details, "the details")),
        Store.at(store, os.environ),
    )
    decisions.resolve(where, run_id, step, decision, given, operator, kill=kill, code=code, details=told)


def recover(
    run_id: str,
    *,
    step: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    operator = decisions.Operator(decider(actor, reason), os.environ)
    decisions.recover(Store.at(store, os.environ), run_id, step, operator)


def cancel(
    run_id: str, *, actor: str | None = None, reason: str | None = None, store: PathLike | None = None
) -> None:
    runs, operator = Store.at(store, os.environ), decisions.Operator(decider(actor, reason), os.environ)
    if found := children.find(runs, run_id):
        children.cancel(runs, found, operator)
    else:
        ending.cancel(runs, run_id, operator)


def reduce(
    run_id: str,
    classes: Iterable[str],
    *,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Removes payloads from a run that has ended. Returns all the classes that it has lost by now."""
    from perdure.evidence.classes import parse
    from perdure.runs import reducing

    wanted = parse([classes] if isinstance(classes, str) else classes)
    operator = decisions.Operator(decider(actor, reason), os.environ)
    return reducing.reduce(Store.at(store, os.environ), run_id, wanted, operator)


def inspect(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> Run:
    """Reads a stored run or an artifact, and changes nothing."""
    with _opened(Store.at(store, os.environ), run_id, artifact) as (database, _, about):
        run = look_at(database)
        history = tuple(entry for _, entry in entries(database.events(), database.inherited()))
        printed = (_streamed(piece) for piece in logs(database, follow=False) if piece is not None)
        output = b"".join(data for stream, data in printed if stream == "stdout").decode(errors="replace")
    ending = run.progress.closing_value()
    value = None if ending.get("value") == ending.get("output") else ending.get("value")
    return Run(
        id=run.record.run_id,
        status=run.record.status,
        state=run.state,
        waits=tuple(Wait(w.id, w.step, w.request, w.response_schema, w.answered) for w in run.waits),
        holds=tuple(Hold(hold.step, hold.code, hold.decision) for hold in run.holds),
        failure=run.failure,
        value=exact.decode(str(value)) if value and ending.get(FACTS, {}).get("exact") else value,
        output=output,
        details=json.loads(canonical.plain(run.to_json() | about)),
        history=history,
    )


def export(
    run_id: str,
    output: PathLike,
    *,
    store: PathLike | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
) -> Exported:
    return exporting.export(Store.at(store, os.environ), run_id, Path(output), legacy_reader)


class _Caller(Host):
    def __init__(self, on_output: OnOutput | None) -> None:
        self._on_output = on_output
        self.run_id: str | None = None

    def admitted(self, run_id: str) -> None:
        self.run_id = run_id

    def print(self, piece: Piece) -> None:
        stream, data = _streamed(piece)
        if self._on_output and data:
            self._on_output(stream, data)

    def warn(self, warning: Diagnostic) -> None:
        warnings.warn_explicit(str(warning), UserWarning, "perdure", 0)


def _prepared(
    store: PathLike | None,
    on_output: OnOutput | None,
    directory: PathLike | None,
    secret_detection: bool | None,
    accept_drift: bool = False,
    reader: LegacyReader | None = read_git_sources,
    jobs: int | None = None,
    wait: bool = False,
) -> tuple[Store, lifecycle.Invocation]:
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise WorkflowRequestError("`jobs` is a whole number of at least 1")
    # It is not put back, since another thread may be executing a run too.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.FRAMES))
    home = None if directory is None else Path(directory)
    host = _Caller(on_output)
    host.patience = "replies" if wait else None
    return (
        Store.at(store, os.environ),
        lifecycle.Invocation(
            host,
            os.environ,
            default_actor(),
            home,
            secret_detection,
            accept_drift,
            Options(jobs=jobs),
            reader,
        ),
    )


def _executed(store: Store, invocation: lifecycle.Invocation) -> Run:
    assert isinstance(invocation.host, _Caller)
    return inspect(invocation.host.run_id, store=store.root)


def _branch_off(
    store: Store,
    invocation: lifecycle.Invocation,
    source_id: str | None,
    artifact: PathLike | None,
    file: PathLike | None,
    target: str | None,
    props: Mapping[str, Any] | None,
    run_id: str | None,
    **how: Any,
) -> None:
    if target is not None and file is None:
        raise WorkflowRequestError("a target goes with a file")
    with _opened(store, source_id, artifact) as (database, sources, _):
        origin = Origin(database, sources)
        candidate = (
            origin.retained(invocation) if file is None else Candidate.read(Document(Path(file), target))
        )
        Fork(store, origin, candidate, _props(candidate, props), invocation, run_id, **how).run()


@contextlib.contextmanager
def _opened(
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


def _props(candidate: Candidate, props: Mapping[str, Any] | None) -> dict[str, Any]:
    return candidate.workflow.stored_props({} if props is None else props)


def _exact(value: Any, what: str) -> str:
    try:
        exact.decode(text := exact.encode(dict(value) if isinstance(value, Mapping) else value))
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise WorkflowRequestError(f"{what} cannot be stored as JSON: {error}") from None
    return text


def _streamed(piece: Piece) -> tuple[str, bytes]:
    return ("stdout", piece.encode(errors="replace")) if isinstance(piece, str) else piece
