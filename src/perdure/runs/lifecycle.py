"""`start` and `resume`: which runs may have a further execution, and what it needs.

    stored status                      start, same ID    resume
    running, suspended, interrupted    executes          executes
    completed                          replays           replays
    failed                             replays           refused
    cancelled                          refused           refused

A run found `running` under the executor lock has lost its executor.
"""

import contextlib
import os
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from perdure.definition.canonical import JsonObject, canonical
from perdure.engine.places import Places
from perdure.errors import (
    LegacyWorkflowSourceReaderUnavailableError,
    WorkflowEnvironmentError,
    WorkflowRequestError,
    WorkflowRunConflictError,
    WorkflowRunNotFoundError,
    WorkflowSchemaVersionError,
)
from perdure.evidence.transcript import Transcript
from perdure.languages.markdown.runbook import Runbook
from perdure.languages.options import Options
from perdure.runs import creation, surroundings
from perdure.runs.candidate import Candidate
from perdure.runs.executor import Executor
from perdure.runs.host import Host
from perdure.runs.live import LiveDriver
from perdure.runs.lookup import OpenRun, locked_run
from perdure.runs.recovery import recover
from perdure.runs.survivors import survivors
from perdure.secrets.masking import Secrets
from perdure.store import records
from perdure.store.database import open_run, run_exists
from perdure.store.layout import Store
from perdure.store.locks import executor_lock
from perdure.store.records import HOST, SEMANTICS, Facts, ok
from perdure.store.rows import ENDED, Decider, Status, checked, timestamp
from perdure.store.writer import tidy


class Invocation(Struct, frozen=True):
    """The circumstances of one `start` or `resume`."""

    host: Host
    environment: Mapping[str, str]
    actor: str
    directory: Path | None = None
    """Replaces the run's directory. A new run otherwise gets the working directory."""
    secret_detection: bool | None = None
    """None keeps what the run was started with."""
    accept_drift: bool = False
    options: Options = Options()
    """For a new run. Any other keeps its own."""


def start(
    store: Store,
    candidate: Candidate,
    props: JsonObject,
    invocation: Invocation,
    run_id: str | None = None,
    provenance: JsonObject | None = None,
) -> Status:
    runbook, environment = candidate.runbook, invocation.environment
    runbook.checked_props(props)
    generated_id, run_id = run_id is None, str(uuid.uuid4()) if run_id is None else run_id
    files = store.files(run_id)

    def checked_settings() -> records.Settings:
        guessing = invocation.secret_detection is not False
        secrets = surroundings.read_secrets(runbook.surroundings.secrets, environment, guessing=guessing)
        surroundings.refuse_secrets_in_source(candidate.bundle.sources, secrets)
        for name, value in props.items():
            surroundings.refuse_secrets({name: value}, f"the prop {name}", secrets)
        surroundings.check_programs(runbook.surroundings.requires, environment)
        pinned = surroundings.pin(runbook.surroundings.env, environment, secrets)
        return creation.new_settings(
            candidate, props, pinned, invocation.options, generated_id=generated_id, guessing=guessing
        )

    # A new run is checked before anything is made in the store. A replay needs no secret and no program.
    settings = None if run_exists(files) else checked_settings()
    with executor_lock(files):
        with (
            contextlib.suppress(WorkflowRunNotFoundError),
            open_run(files, run_id, writable=True) as database,
        ):
            run = OpenRun(database)
            _check_reuse(run, candidate, props)
            return _go_on(run, invocation, replayed=("completed", "failed"))

        retrieval: JsonObject = {
            "version": 1,
            "kind": "directory",
            "directory": str(usable_directory(invocation.directory)),
        }
        retrieval |= {"git": provenance} if provenance else {}
        settings = settings or checked_settings()
        creation.create(store, run_id, candidate, props, settings, retrieval, invocation.actor)
        with open_run(files, run_id, writable=True) as database:
            for warning in runbook.diagnostics:
                invocation.host.warn(warning)
            run = OpenRun(database)
            # Opening the run has verified that the committed bytes are the ones that were parsed.
            return _execute(run, runbook, _secrets(run, invocation), _stored_directory(run), invocation)


def resume(store: Store, run_id: str, invocation: Invocation) -> Status:
    with locked_run(store, run_id) as run:
        return _go_on(run, invocation, replayed=("completed",))


def _check_reuse(run: OpenRun, candidate: Candidate, props: JsonObject) -> None:
    if run.record.definition != candidate.bundle.definition:
        differing = "definition"
    elif canonical(run.record.props) != canonical(props):
        differing = "props"
    else:
        return
    raise WorkflowRunConflictError(
        f"run {run.record.run_id} exists, and differs in its {differing}; resume it, or choose another --id"
    )


def _go_on(run: OpenRun, invocation: Invocation, replayed: tuple[Status, ...]) -> Status:
    if run.database.bundle is None:
        raise LegacyWorkflowSourceReaderUnavailableError(
            "this version-1 run keeps its source in Git; use a Git-capable XMD host to execute it"
        )
    if run.progress.settings is None:
        raise WorkflowRequestError("xmd began this run, and records no intents; use xmd to execute it")
    if run.progress.settings.semantics > SEMANTICS:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to execute it")

    at = timestamp(time.time())
    if (status := recover(run, at)) in ENDED:
        if status in replayed:
            return _replay(run, status, invocation.host, at)
        run.writer.commit()
        raise WorkflowRequestError(
            f"run {run.record.run_id} has ended as {status}, and cannot be executed again"
        )

    runbook, secrets = Runbook.of(run.database.bundle), _secrets(run, invocation)
    surroundings.check_programs(runbook.surroundings.requires, invocation.environment)
    run.writer.begin_execution(at)
    run.writer.set_status("running", None, at)
    _check_drift(run, invocation, secrets, at)
    directory = _stored_directory(run)
    if invocation.directory and (given := usable_directory(invocation.directory)) != directory:
        directory, stored = given, run.database.retrieval()
        metadata = stored.metadata if stored else {"version": 1, "kind": "directory"}
        run.writer.set_retrieval(metadata | {"directory": str(directory)}, at)
    return _execute(run, runbook, secrets, directory, invocation)


def _check_drift(run: OpenRun, invocation: Invocation, secrets: Secrets, at: str) -> None:
    pinned = surroundings.pin(run.progress.pinned, invocation.environment, secrets)
    if pinned != run.progress.pinned:
        if not invocation.accept_drift:
            raise surroundings.drift(run.progress.pinned, pinned)
        description = {"type": "drift_accepted", "name": "drift_accepted"}
        run.writer.append(
            records.yielded(HOST, description, Facts(at=at, by=Decider(invocation.actor, at)), ok(pinned))
        )


def _execute(
    run: OpenRun, runbook: Runbook, secrets: Secrets, directory: Path | None, invocation: Invocation
) -> Status:
    host, alive = invocation.host, survivors(run.files, run.progress)
    driver = LiveDriver(run.database, directory, invocation.environment, secrets, host, alive)
    assert run.progress.settings is not None
    options = checked(run.progress.settings.options, Options, "the record of the run's settings")
    places = Places(str(directory), os.path.realpath(run.files.scratch))
    with contextlib.closing(driver):
        executor = Executor(run.database, run.writer, run.progress, secrets, driver, host, places)
        status = executor.execute(lambda: runbook.program(run.record.props, options, places))
    if status in ENDED:
        tidy(run.files)
    return status


def _replay(run: OpenRun, status: Status, host: Host, at: str) -> Status:
    """Prints what the run printed, and executes nothing."""
    run.writer.begin_execution(at)
    run.writer.stop_executions(status, run.record.stop_reason, at)
    run.writer.commit()
    host.admitted(run.record.run_id)
    transcript = Transcript()
    for event in run.database.events():
        for piece in transcript.pieces(event):
            host.print(piece)
    return status


def _secrets(run: OpenRun, invocation: Invocation) -> Secrets:
    settings, guessing = run.progress.settings, invocation.secret_detection
    assert settings is not None
    guessing = settings.secret_detection if guessing is None else guessing
    return surroundings.read_secrets(settings.secrets, invocation.environment, guessing=guessing)


def usable_directory(given: Path | None) -> Path:
    try:
        directory = (given or Path()).resolve(strict=True)
    except OSError as error:
        raise WorkflowEnvironmentError(
            f"cannot use {given or 'the working directory'}: {error.strerror}"
        ) from None
    if not directory.is_dir():
        raise WorkflowEnvironmentError(f"{given} is not a directory")
    return directory


def _stored_directory(run: OpenRun) -> Path | None:
    stored = run.database.retrieval()
    directory = stored.metadata.get("directory") if stored and isinstance(stored.metadata, dict) else None
    return Path(directory) if isinstance(directory, str) else None
