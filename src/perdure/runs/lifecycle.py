"""`start` and `resume`: which runs may have a further execution, and what it needs.

    stored status                      start, same ID    resume
    running, suspended, interrupted    executes          executes
    completed                          replays           replays
    failed                             replays           refused
    cancelled                          refused           refused

A run found `running` under the executor lock has lost its executor.
"""

import contextlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import JsonObject, canonical
from perdure.definition.descriptor import Definition, workflow_run
from perdure.definition.git_sources import LegacyReader, RetainedSources
from perdure.engine import semantics
from perdure.engine.driver import Director, Driver
from perdure.engine.requests import Program
from perdure.engine.run_dirs import Places
from perdure.errors import (
    Diagnostic,
    WorkflowRequestError,
    WorkflowRunConflictError,
    WorkflowRunNotFoundError,
    WorkflowSchemaVersionError,
)
from perdure.execution import declared_environment, temp_dirs
from perdure.execution.current_run import installed
from perdure.execution.directories import RunDirectories
from perdure.execution.drivers.live import LiveDriver
from perdure.execution.executor import Executor
from perdure.execution.host import Host
from perdure.execution.isolation import Isolation
from perdure.execution.job_queue import JobLimits
from perdure.execution.locations import RunLocations, usable_directory
from perdure.execution.orphan_processes import survivors
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import Retention
from perdure.journal import codec
from perdure.journal.models import Decider, Status, checked
from perdure.journal.output import Transcript
from perdure.journal.records import DriftAccepted
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.next_commands import command
from perdure.remote.routing import Fleet, chosen, require_extra
from perdure.runs import create, xmd_sources
from perdure.runs.build.rebuild import rebuild_command
from perdure.runs.cancel_remote import change_over
from perdure.runs.fork import gate_changes
from perdure.runs.load import Candidate, workflow_of
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.source_edits import find_edits
from perdure.runs.stale_executions import recover
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.models import ENDED, RunRecord
from perdure.store.sealed import SealedItems
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.database import RunDatabase, open_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import tidy

Watch = Callable[[Program[JsonObject]], Program[JsonObject]]
"""Runs a program inside one of its own, which takes the notes of its evaluations."""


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
    """For a new run. Any other keeps its own, but for the number of jobs."""
    legacy_reader: LegacyReader | None = None
    output_dir: Path | None = None
    """For a new build, in place of its file's."""
    director: Callable[[OpenRun], Director] | None = None
    """Gives what takes the place of the world."""
    watch: Watch | None = None
    serving: create.Serving | None = None
    fleet: Fleet | None = None
    """Changes to the run's own."""


def program_of(
    workflow: Workflow, props: JsonObject, options: Options, places: Places, watch: Watch | None
) -> Program[JsonObject]:
    if watch is None:
        return workflow.program(props, options, places)
    return watch(workflow.program(props, replace(options, explained=True), places))


def start(
    store: Store,
    candidate: Candidate,
    props: JsonObject,
    invocation: Invocation,
    run_id: str | None = None,
    provenance: JsonObject | None = None,
) -> Status:
    with begun(store, candidate, props, invocation, run_id, provenance) as (run, is_new):
        if is_new:
            # Opening the run has verified that the committed bytes are the ones that were parsed.
            return execute_new(run, candidate.workflow, invocation)
        return go_on(run, invocation, replayed=("completed", "failed"))


@contextlib.contextmanager
def begun(
    store: Store,
    candidate: Candidate,
    props: JsonObject,
    invocation: Invocation,
    run_id: str | None,
    provenance: JsonObject | None = None,
) -> Iterator[tuple[OpenRun, bool]]:
    """Holds the run's executor lock. Also says whether the run is new, or was there already."""
    candidate.workflow.checked_props(props)
    generated_id, run_id = run_id is None, str(uuid.uuid4()) if run_id is None else run_id
    files = store.files(run_id)
    # A new run is checked before anything is made in the store. A replay needs no secret and no program.
    settings = None if run_exists(files) else checked_settings(candidate, props, invocation, generated_id)
    with executor_lock(files):
        with (
            contextlib.suppress(WorkflowRunNotFoundError),
            open_run(files, run_id, writable=True) as database,
        ):
            (run := OpenRun(database)).progress.require("inputs")
            check_reuse(database.record, candidate.definition, candidate.retained, props)
            yield run, False
            return
        retrieval = candidate.retrieval
        if retrieval is None and isinstance(candidate.retained, Bundle):
            where = RunLocations.new(
                invocation.directory, candidate.folder, invocation.output_dir, candidate.file
            )
            where = replace(where, fleet=chosen(None, invocation.fleet))
            retrieval = where.to_json() | ({"git": provenance} if provenance else {})
        settings = settings or checked_settings(candidate, props, invocation, generated_id)
        create.create(
            store, run_id, candidate, props, settings, retrieval, invocation.actor, serving=invocation.serving
        )
        with open_run(files, run_id, writable=True) as database:
            yield OpenRun(database), True


def checked_settings(
    candidate: Candidate, props: JsonObject, invocation: Invocation, generated_id: bool
) -> Settings:
    declared, environment = candidate.workflow.requirements, invocation.environment
    candidate.workflow.check(invocation.options)
    candidate.workflow.check_start(props, invocation.options)
    guessing, fleet = invocation.secret_detection is not False, chosen(None, invocation.fleet)
    secrets = declared_environment.secrets_at_hand(
        declared.secrets, environment, () if fleet else None, guessing=guessing
    )
    declared_environment.refuse_secrets_in_source(candidate.sources, secrets)
    for name, value in props.items():
        declared_environment.refuse_secrets({name: value}, f"the prop {name}", secrets)
    if trigger := invocation.options.trigger:
        declared_environment.refuse_secrets(json.loads(trigger[1]), "the trigger's payload", secrets)
    declared_environment.check_programs(() if fleet and fleet.takes_all else declared.requires, environment)
    pinned = declared_environment.pin(declared.env, environment, secrets)
    options = (
        replace(invocation.options, legacy=True)
        if isinstance(candidate.retained, str)
        else invocation.options
    )
    return create.new_settings(
        candidate, props, pinned, options, generated_id=generated_id, guessing=guessing
    )


def resume(store: Store, run_id: str, invocation: Invocation) -> Status:
    with locked_run(store, run_id) as run:
        return go_on(run, invocation, replayed=("completed",))


def check_reuse(record: RunRecord, definition: Definition, base: object, props: JsonObject) -> None:
    if record.definition != definition:
        differing = "definition"
    elif record.base not in (None, base):
        differing = "base"
    elif canonical(record.props) != canonical(props):
        differing = "props"
    else:
        return
    raise WorkflowRunConflictError(
        f"run {record.run_id} exists, and differs in its {differing}; resume it, or choose another --id"
    )


def execute_new(run: OpenRun, workflow: Workflow, invocation: Invocation) -> Status:
    for warning in workflow.warnings:
        invocation.host.warn(warning)
    where = stored_locations(run.database)
    return _execute(run, workflow, _secrets(run, invocation, where), where, invocation)


def go_on(run: OpenRun, invocation: Invocation, replayed: tuple[Status, ...]) -> Status:
    given = invocation.directory and usable_directory(invocation.directory)
    sources = xmd_sources.sources_of(run.database, invocation.legacy_reader, str(given) if given else None)
    if run.progress.settings and run.progress.settings.semantics > semantics.CURRENT:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to execute it")

    at = timestamp(time.time())
    if (status := recover(run, at)) in ENDED:
        if status != "failed":
            # Its executor may have died just before it did this.
            SealedItems(run.files).erase_values()
        if status in replayed:
            return _replay(run, status, invocation, at)
        run.writer.commit()
        advice = _way_on_from_failure(run) if status == "failed" else ""
        raise WorkflowRequestError(
            f"run {run.record.run_id} has ended as {status}, and cannot be executed again{advice}"
        )

    create.await_turn(run)
    candidate = _retained(run, sources)
    if run.progress.settings is None:
        _take_over(run, candidate, invocation, at)
    assert run.progress.settings is not None
    before = stored_locations(run.database)
    where = replace(before, fleet=chosen(before.fleet, invocation.fleet))
    if where.fleet and options_of(run.progress.settings).legacy:
        raise WorkflowRequestError("a run that xmd began has its steps carried out here")
    workflow, secrets = candidate.workflow, _secrets(run, invocation, where)
    workflow.check(Options(jobs=invocation.options.jobs))
    if not (where.fleet and where.fleet.takes_all):
        declared_environment.check_programs(workflow.requirements.requires, invocation.environment)
    if before.fleet and run.progress.in_flight:
        change_over(run, before.fleet, where.fleet, invocation.environment, invocation.host, at)
    run.writer.begin_execution(at)
    run.writer.set_status("running", None, at)
    pinned = _checked_pins(run, invocation, secrets, at)
    gate_changes.note_on_resume(
        run, pinned, before, replace(where, directory=given or where.directory), Decider(invocation.actor, at)
    )
    if edits := find_edits(run.record.descriptor, before):
        invocation.host.warn(edits.warning(run.record.run_id))
    if invocation.serving:
        served_marker.write(run.files, served_marker.Served(Decider(invocation.actor, at)))
    if given and sources:
        run.writer.set_retrieval(xmd_sources.local_checkout(str(given)), at)
    elif (where := replace(where, directory=given or where.directory)) != before:
        stored = run.database.retrieval()
        metadata = stored.metadata if stored and isinstance(stored.metadata, dict) else {}
        run.writer.set_retrieval({k: v for k, v in metadata.items() if k != "fleet"} | where.to_json(), at)
    return _execute(run, workflow, secrets, where, invocation)


def _way_on_from_failure(run: OpenRun) -> str:
    run_id, rebuild = run.record.run_id, rebuild_command(run.database, run.progress.settings)
    advice = f"; go on from its failure with: {rebuild or command('retry', run_id)}"
    if not rebuild and (edits := find_edits(run.record.descriptor, stored_locations(run.database))):
        advice += f"\n{edits.difference}. To use the edits: {edits.command(run_id, has_failed=True)}"
    return advice


def _retained(run: OpenRun, sources: RetainedSources | None) -> Candidate:
    if bundle := run.database.bundle:
        is_legacy = run.progress.settings is None or options_of(run.progress.settings).legacy
        return Candidate.of(bundle, workflow_of(bundle, legacy=is_legacy))
    assert sources is not None and run.record.base is not None
    return Candidate.of_git(run.record.definition, run.record.base, sources)


def _take_over(run: OpenRun, candidate: Candidate, invocation: Invocation, at: str) -> None:
    """From here on, a journal that xmd began has our records, intents among them."""
    present = len(list(run.database.events(count=2)))
    as_xmd = replace(invocation, options=Options(legacy=True))
    settings = checked_settings(candidate, run.record.props, as_xmd, generated_id=False)
    opening = create.opening_records(run.record.run_id, candidate, at)[present:]
    for text in (*opening, create.settings_record(settings, invocation.actor, at)):
        run.progress.add(codec.decode(0, run.writer.append(text), text, run.database.root))
    if present and not run.progress.waits:
        invocation.host.warn(xmd_sources.NO_INTENTS)


def _checked_pins(run: OpenRun, invocation: Invocation, secrets: Secrets, at: str) -> dict[str, str | None]:
    pinned = declared_environment.pin(run.progress.pinned, invocation.environment, secrets)
    if pinned != run.progress.pinned:
        if not invocation.accept_drift:
            raise declared_environment.drift(run.progress.pinned, pinned)
        run.writer.append(codec.encode(DriftAccepted(at=at, by=Decider(invocation.actor, at), pinned=pinned)))
    return pinned


def _execute(
    run: OpenRun, workflow: Workflow, secrets: Secrets, where: RunLocations, invocation: Invocation
) -> Status:
    assert run.progress.settings is not None
    host, options, workspace = invocation.host, options_of(run.progress.settings), run.writer.workspace
    sealer = Sealer(run.files, invocation.environment, host.warn)
    sealer.unseal(run.progress, secrets)
    scratch, retention = Path(os.path.realpath(run.files.scratch)), Retention(workspace, secrets, sealer)
    home = directory = where.directory
    if workflow.requirements.isolated or options.legacy:
        home = directory = scratch / "workspace"
        retention = Isolation(workspace, secrets, sealer, directory, run.progress, host.warn)
    if options.legacy:
        home = Path("/")  # xmd's commands cannot see the Workspace.
    graph_files, jobs, environment = (
        None,
        invocation.options.jobs or options.jobs or 1,
        invocation.environment,
    )
    if workflow.has_graphs:
        from perdure.runs.build import finish

        graph_files = finish.graph_files(
            run.database, workflow, options, where, home or Path("/"), scratch, environment, secrets
        )
    environment = without_key(environment)
    alive, places = survivors(run.files, run.progress), Places(str(home), str(scratch))
    directories = RunDirectories(directory, home, where, graph_files, jobs)
    with contextlib.ExitStack() as stack:
        stack.enter_context(temp_dirs.opened(scratch, secrets, sealer, is_in_use=bool(alive)))
        if graph_files:
            stack.callback(graph_files.close)
        director = invocation.director(run) if invocation.director else None
        driver: Driver
        pools, remote = JobLimits(jobs), None
        if director:
            driver = director
        else:
            live = LiveDriver(run.database, directories, retention, environment, secrets, host, alive)
            driver = stack.enter_context(contextlib.closing(live))
            if where.fleet:
                require_extra()
                from perdure.execution.drivers.remote import FleetDriver

                requires = workflow.requirements.requires
                remote = FleetDriver(
                    live,
                    run.database,
                    run.progress,
                    where.fleet,
                    directories,
                    requires,
                    retention,
                    environment,
                    secrets,
                    host,
                    sealer,
                )
                driver = stack.enter_context(contextlib.closing(remote))
                pools = JobLimits(
                    jobs, invocation.options.jobs or options.jobs or limits.IN_FLIGHT, where.fleet.queue_of
                )
        stack.enter_context(
            installed(workflow_run(run.record.run_id, run.record.descriptor, run.record.base))
        )
        executor = Executor(
            run.database,
            run.writer,
            run.progress,
            secrets,
            driver,
            host,
            places,
            retention,
            sealer,
            pools,
            director,
        )
        status = executor.execute(
            lambda: program_of(workflow, run.record.props, options, places, invocation.watch)
        )
        if remote and remote.was_needless and status == "completed":
            message = "no step went to a worker; give steps a runs_on, or the run a --runs-on"
            host.warn(Diagnostic("warning", "fleet.unused", message))
        if graph_files and graph_files.build:
            finish.conclude(run.database, graph_files.build, host)
    if status in ENDED:
        tidy(run.files)
    elif isinstance(retention, Isolation) and sealer.items.names("file") and not _has_open_steps(run):
        retention.put_away()
    if status in ("completed", "cancelled"):
        sealer.items.erase_values()
    return status


def _has_open_steps(run: OpenRun) -> bool:
    """By the journal as the execution has left it."""
    progress = Progress(run.database.events())
    return bool(progress.intents or progress.doubts)


def _replay(run: OpenRun, status: Status, invocation: Invocation, at: str) -> Status:
    """Prints what the run printed, and executes nothing."""
    run.progress.require("results", "outputs")
    run.writer.begin_execution(at)
    run.writer.stop_executions(status, run.record.stop_reason, at)
    run.writer.commit()
    host = invocation.host
    host.admitted(run.record.run_id)
    if outputs := Sealer(run.files, invocation.environment).outputs(run.progress):
        host.returned(outputs)
    transcript = Transcript()
    for event in run.database.events():
        for piece in transcript.pieces(event):
            host.print(piece)
    return status


def _secrets(run: OpenRun, invocation: Invocation, where: RunLocations) -> Secrets:
    settings, guessing = run.progress.settings, invocation.secret_detection
    assert settings is not None
    guessing = settings.secret_detection if guessing is None else guessing
    needed = run.progress.referenced if where.fleet else None
    return declared_environment.secrets_at_hand(
        settings.secrets, invocation.environment, needed, guessing=guessing
    )


def stored_locations(database: RunDatabase) -> RunLocations:
    stored = database.retrieval()
    return RunLocations.stored(stored and stored.metadata)


def options_of(settings: Settings) -> Options:
    return checked(settings.options, Options, "the record of the run's settings")
