"""The functions that execute a run."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from perdure import limits
from perdure.api.reading import PathLike, Run, manifest, opened, read_run, streamed
from perdure.definition.git_sources import LegacyReader
from perdure.errors import Diagnostic, WorkflowRequestError
from perdure.execution.host import Host
from perdure.execution.sealed_values import Outputs
from perdure.journal.output import Piece
from perdure.languages.options import Options
from perdure.legacy.git import read_git_sources
from perdure.runs import lifecycle
from perdure.runs.actors import default_actor
from perdure.runs.fork.fork import Fork, Origin
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store

OnOutput: TypeAlias = Callable[[str, bytes], None]
"""Is given "stdout" or "stderr", and some of what the run prints there."""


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
    call = _Call(
        store, on_output, directory=directory, secret_detection=secret_detection, jobs=jobs, wait=wait
    )
    candidate = Candidate.read(Document(Path(file), target))
    lifecycle.start(call.store, candidate, _props(candidate, props), call.invocation, run_id)
    return call.result()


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
    from perdure.runs.build import start as build_starts

    call = _Call(store, on_output, secret_detection=secret_detection, jobs=jobs)
    candidate, folder = Candidate.read(Document(Path(file))), None if output_dir is None else Path(output_dir)
    roles = [targets] if isinstance(targets, str) else targets
    invocation = build_starts.invocation(candidate, call.invocation, roles, folder)
    if dry_run:
        return build_starts.planned(call.store, candidate, invocation)
    build_starts.start(call.store, candidate, invocation)
    return manifest(call.host.run_id, store=call.store.root)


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
    call = _Call(
        store,
        on_output,
        directory=directory,
        accept_drift=accept_drift,
        legacy_reader=legacy_reader,
        jobs=jobs,
        wait=wait,
    )
    lifecycle.resume(call.store, run_id, call.invocation)
    return call.result()


def fork(
    source_id: str | None = None,
    file: PathLike | None = None,
    props: Mapping[str, Any] | None = None,
    *,
    at: str | None = None,
    force: bool = False,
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
    call = _Call(store, on_output, directory=directory, accept_drift=accept_drift)
    _branch_off(call, source_id, artifact, file, target, props, run_id, at=at, force=force)
    return call.result()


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
    call = _Call(store, on_output, directory=directory, accept_drift=accept_drift)
    _branch_off(call, source_id, artifact, file, target, props, run_id, is_retry=True, force=force)
    return call.result()


class _Caller(Host):
    def __init__(self, on_output: OnOutput | None) -> None:
        self._on_output = on_output
        self.run_id: str | None = None
        self.outputs: Outputs | None = None

    def returned(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def admitted(self, run_id: str) -> None:
        self.run_id = run_id

    def print(self, piece: Piece) -> None:
        stream, data = streamed(piece)
        if self._on_output and data:
            self._on_output(stream, data)

    def warn(self, warning: Diagnostic) -> None:
        warnings.warn_explicit(str(warning), UserWarning, "perdure", 0)


class _Call:
    """What a function's arguments say about how to execute a run."""

    def __init__(
        self,
        store: PathLike | None,
        on_output: OnOutput | None,
        *,
        directory: PathLike | None = None,
        secret_detection: bool | None = None,
        accept_drift: bool = False,
        legacy_reader: LegacyReader | None = read_git_sources,
        jobs: int | None = None,
        wait: bool = False,
    ) -> None:
        if jobs is not None and (type(jobs) is not int or jobs < 1):
            raise WorkflowRequestError("`jobs` is a whole number of at least 1")
        # It is not put back, since another thread may be executing a run too.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.FRAMES))
        home = None if directory is None else Path(directory)
        self.host = _Caller(on_output)
        self.host.patience = "replies" if wait else None
        self.store = Store.at(store, os.environ)
        self.invocation = lifecycle.Invocation(
            self.host,
            os.environ,
            default_actor(),
            directory=home,
            secret_detection=secret_detection,
            accept_drift=accept_drift,
            options=Options(jobs=jobs),
            legacy_reader=legacy_reader,
        )

    def result(self) -> Run:
        return read_run(self.store, self.host.run_id, outputs=self.host.outputs)


def _branch_off(
    call: _Call,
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
    store, invocation = call.store, call.invocation
    with opened(store, source_id, artifact) as (database, sources, _):
        origin = Origin(database, sources)
        candidate = (
            origin.retained(invocation) if file is None else Candidate.read(Document(Path(file), target))
        )
        Fork(store, origin, candidate, _props(candidate, props), invocation, run_id, **how).run()


def _props(candidate: Candidate, props: Mapping[str, Any] | None) -> dict[str, Any]:
    return candidate.workflow.stored_props({} if props is None else props)
