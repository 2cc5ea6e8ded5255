"""The functions that `perdure` exports. Each does what the command of its name does."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from perdure import limits
from perdure.definition.git_sources import LegacyReader
from perdure.errors import Diagnostic
from perdure.execution.host import Host
from perdure.execution.sealed_values import Outputs
from perdure.journal.output import LogEntry, Piece
from perdure.languages.options import Options
from perdure.legacy.git import read_git_sources
from perdure.runs.client import LocalClient
from perdure.runs.client_types import (
    Amendment,
    ArgumentError,
    ExecutionSetup,
    JsonText,
    RetryChoices,
    RunSource,
)
from perdure.runs.gate_decision import GateDecision
from perdure.runs.load import Candidate, Document
from perdure.runs.snapshot import Hold, Run, Wait
from perdure.store.artifacts.writer import Exported
from perdure.store.sqlite.paths import Store

__all__ = [
    "Diagnostic",
    "Exported",
    "GateDecision",
    "Hold",
    "LogEntry",
    "Run",
    "Wait",
    "answer",
    "approve",
    "build",
    "cancel",
    "decline",
    "export",
    "fork",
    "inspect",
    "logs",
    "manifest",
    "recover",
    "reduce",
    "resolve",
    "resume",
    "retry",
    "send",
    "start",
    "unlock",
    "withdraw",
]

PathLike: TypeAlias = str | os.PathLike[str]
OnOutput: TypeAlias = Callable[[str, bytes], None]
"""Is given "stdout" or "stderr", and some of what the run prints there."""


def start(
    file: PathLike,
    props: Mapping[str, Any] | None = None,
    *,
    target: str | None = None,
    run_id: str | None = None,
    all_fences: bool = False,
    directory: PathLike | None = None,
    env_files: Iterable[PathLike] = (),
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
    secret_detection: bool | None = None,
    jobs: int | None = None,
    wait: bool = False,
) -> Run:
    """Snapshots a workflow, and executes it until it ends or has to wait. A failed run raises nothing."""
    client, host = _client(store, secret_detection=secret_detection), _CallerHost(on_output, wait=wait)
    candidate = Candidate.read(Document(Path(file), target, all_fences=all_fences))
    if directory is None and candidate.workflow.runs_beside_file:
        directory = Path(file).parent
    setup = ExecutionSetup(host, _path(directory), options=Options(jobs=jobs), env_files=_paths(env_files))
    client.start(candidate, {} if props is None else props, setup, run_id=run_id)
    return client.snapshot(host.run_id, host.outputs)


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
    client, host = _client(store, secret_detection=secret_detection), _CallerHost(on_output)
    candidate, setup = Candidate.read(Document(Path(file))), ExecutionSetup(host, options=Options(jobs=jobs))
    if dry_run:
        return client.plan_build(candidate, setup, targets, _path(output_dir))
    client.build(candidate, setup, targets, _path(output_dir))
    return client.manifest(host.run_id)


def resume(
    run_id: str,
    *,
    directory: PathLike | None = None,
    env_files: Iterable[PathLike] = (),
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
    jobs: int | None = None,
    wait: bool = False,
) -> Run:
    """Carries a run on from where it stopped, until it ends or has to wait."""
    client, host = _client(store, legacy_reader=legacy_reader), _CallerHost(on_output, wait=wait)
    client.resume(
        run_id,
        ExecutionSetup(host, _path(directory), accept_drift, Options(jobs=jobs), env_files=_paths(env_files)),
    )
    return client.snapshot(host.run_id, host.outputs)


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
    env_files: Iterable[PathLike] = (),
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> Run:
    """Executes a new run that inherits another's events up to `at`, or all those of an artifact."""
    client, host = _client(store), _CallerHost(on_output)
    setup, amendment = (
        ExecutionSetup(host, _path(directory), accept_drift, env_files=_paths(env_files)),
        Amendment(_path(file), target, props),
    )
    client.fork(_source(source_id, artifact), setup, amendment, at=at, run_id=run_id, force=force)
    return client.snapshot(host.run_id, host.outputs)


def retry(
    source_id: str | None = None,
    file: PathLike | None = None,
    props: Mapping[str, Any] | None = None,
    *,
    skip: Sequence[str] = (),
    from_step: str | None = None,
    reason: str | None = None,
    actor: str | None = None,
    force: bool = False,
    artifact: PathLike | None = None,
    target: str | None = None,
    run_id: str | None = None,
    directory: PathLike | None = None,
    env_files: Iterable[PathLike] = (),
    accept_drift: bool = False,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> Run:
    """Executes a new run that goes on from the step at which another failed."""
    client, host = _client(store, actor=actor), _CallerHost(on_output)
    setup, amendment = (
        ExecutionSetup(host, _path(directory), accept_drift, env_files=_paths(env_files)),
        Amendment(_path(file), target, props),
    )
    choices = RetryChoices(skip, from_step, reason)
    client.retry(_source(source_id, artifact), setup, amendment, run_id=run_id, force=force, choices=choices)
    return client.snapshot(host.run_id, host.outputs)


def unlock(
    run_id: str, *, actor: str | None = None, reason: str | None = None, store: PathLike | None = None
) -> None:
    """Releases the lock that a failed run has kept."""
    _client(store, actor=actor).unlock(run_id, reason=reason)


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
    _client(store, actor=actor).answer(run_id, value, wait=wait, reason=reason)


def approve(
    run_id: str,
    gate: Wait | str | None = None,
    *,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> GateDecision:
    """`gate` is a wait, its step or its ID. It may be left out while the run has had only one."""
    gate = gate.id if isinstance(gate, Wait) else gate
    return _client(store, actor=actor).approve(run_id, gate=gate, reason=reason)


def decline(
    run_id: str,
    gate: Wait | str | None = None,
    *,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> GateDecision:
    """One decline settles a gate, however many have approved."""
    gate = gate.id if isinstance(gate, Wait) else gate
    return _client(store, actor=actor).decline(run_id, gate=gate, reason=reason)


def withdraw(
    run_id: str, gate: Wait | str | None = None, *, actor: str | None = None, store: PathLike | None = None
) -> GateDecision:
    """Takes back the actor's answer to a gate. It raises once the run has acted on that."""
    return _client(store, actor=actor).withdraw(run_id, gate=gate.id if isinstance(gate, Wait) else gate)


def send(
    event: str,
    payload: Any = None,
    *,
    run_id: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Returns the IDs of the runs that took the event. It raises if nobody is listening."""
    client = _client(store, actor=actor)
    deliveries = client.send(event, {} if payload is None else payload, run_id=run_id, reason=reason)
    return list(dict.fromkeys(delivery.run_id for delivery in deliveries))


def resolve(
    run_id: str,
    decision: Literal["done", "again", "fail"] | None,
    *,
    step: str | Iterable[str] | None = None,
    all: bool = False,
    result: Any = None,
    code: str | None = None,
    details: Any = None,
    kill: bool = False,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Decides on one held `step`, on several, or on `all` of them, and returns their paths. If the decision
    does not fit one of the steps, none is decided.

    With `kill` and a decision of None, it only ends the commands that have outlived their executor.
    """
    client = _client(store, actor=actor)
    if kill and (decision, result, code, details) == (None, None, None, None):
        return [killed.step for killed in client.kill(run_id, steps=step, all_held=all)]
    return client.resolve(
        run_id,
        decision,
        steps=step,
        all_held=all,
        result=None if result is None else JsonText.of(result, "the result"),
        code=code,
        details=None if details is None else JsonText.of(details, "the details"),
        kill=kill,
        reason=reason,
    ).steps


def recover(
    run_id: str,
    *,
    step: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    """Allows a Workfile one more recovery, which its next resume carries out."""
    _client(store, actor=actor).recover(run_id, step=step, reason=reason)


def cancel(
    run_id: str,
    *,
    cleanup: bool = True,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> None:
    """Ends a run for good. If nothing is executing the run, its clean-up runs in this process."""
    client = _client(store, actor=actor)
    clean_up = functools.partial(client.resume, run_id, ExecutionSetup(_CallerHost(on_output)))
    client.cancel(run_id, cleanup=cleanup, resume=clean_up, reason=reason)


def reduce(
    run_id: str,
    classes: Iterable[str],
    *,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Removes payloads from a run that has ended. Returns all the classes that it has lost by now."""
    return _client(store, actor=actor).reduce(run_id, classes=classes, reason=reason).classes


def inspect(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> Run:
    """Reads a stored run or an artifact, and changes nothing."""
    return _client(store).snapshot(_source(run_id, artifact))


def logs(
    run_id: str | None = None,
    *,
    step: str | None = None,
    follow: bool = False,
    artifact: PathLike | None = None,
    store: PathLike | None = None,
) -> Iterator[LogEntry]:
    """Yields what a run, a child run or one step has printed. `follow` goes on while the run is executing."""
    entries = _client(store).logs(_source(run_id, artifact), step=step, follow=follow)
    return (entry for entry in entries if entry and entry.data)


def manifest(
    run_id: str | None = None, *, artifact: PathLike | None = None, store: PathLike | None = None
) -> dict[str, Any]:
    """Returns what `perdure evidence` prints."""
    return _client(store).manifest(_source(run_id, artifact))


def export(
    run_id: str,
    output: PathLike,
    *,
    store: PathLike | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
) -> Exported:
    """Seals a run into one new file."""
    return _client(store, legacy_reader=legacy_reader).export(run_id, Path(output))


class _CallerHost(Host):
    """Passes an execution's output to the calling program, and its warnings to Python's `warnings`."""

    def __init__(self, on_output: OnOutput | None, *, wait: bool = False) -> None:
        self._on_output = on_output
        self.patience = "replies" if wait else None
        self.run_id = ""
        self.outputs: Outputs | None = None

    def admitted(self, run_id: str) -> None:
        self.run_id = run_id

    def returned(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def print(self, piece: Piece) -> None:
        # A runbook's own text counts as standard output.
        stream, data = ("stdout", piece.encode(errors="replace")) if isinstance(piece, str) else piece
        if self._on_output and data:
            self._on_output(stream, data)

    def warn(self, warning: Diagnostic) -> None:
        warnings.warn_explicit(str(warning), UserWarning, "perdure", 0)


def _client(
    store: PathLike | None,
    *,
    actor: str | None = None,
    secret_detection: bool | None = None,
    legacy_reader: LegacyReader | None = read_git_sources,
) -> LocalClient:
    # The limit is not put back afterwards, since another thread may be executing a run too.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.FRAMES))
    return LocalClient(
        Store.at(store, os.environ),
        os.environ,
        actor=actor,
        secret_detection=secret_detection,
        legacy_reader=legacy_reader,
    )


def _source(run_id: str | None, artifact: PathLike | None) -> RunSource:
    if isinstance(run_id, str) and artifact is None:
        return run_id
    if run_id is None and artifact is not None:
        return Path(artifact)
    raise ArgumentError("give either a run's ID or an artifact")


def _paths(given: Iterable[PathLike]) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | os.PathLike) else tuple(map(Path, given))


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)
