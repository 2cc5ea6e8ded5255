"""`start` and `resume`: makes a run or finds it, and decides whether it may be executed.

    stored status                      start, same ID    resume
    running, suspended, interrupted    executes          executes
    completed                          replays           replays
    failed                             replays           refused
    cancelled                          refused           refused

A run found `running` under the executor lock has lost its executor.
"""

import contextlib
import functools
import time
import uuid
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import JsonObject, canonical
from perdure.definition.descriptor import Definition
from perdure.engine import semantics
from perdure.errors import (
    WorkflowRequestError,
    WorkflowRunConflictError,
    WorkflowRunNotFoundError,
    WorkflowSchemaVersionError,
)
from perdure.execution import assembly
from perdure.execution.assembly import ExecutionPlan, GraphHooks
from perdure.execution.locations import RunLocations, usable_directory
from perdure.execution.programs import options_of
from perdure.execution.sealed_values import Sealer
from perdure.journal.models import Status
from perdure.journal.output import Transcript
from perdure.journal.settings import Settings
from perdure.journal.timestamps import timestamp
from perdure.languages.workflow import Workflow
from perdure.next_commands import command
from perdure.remote.routing import chosen
from perdure.runs import create, env_files, passable_gates, xmd_sources
from perdure.runs.admission import Admitted, admit_first, admit_further, checked_settings, stored_locations
from perdure.runs.build.rebuild import rebuild_command
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.source_edits import find_edits
from perdure.runs.stale_executions import recover
from perdure.store.models import ENDED, RunRecord
from perdure.store.sealed import SealedItems
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store


def start(
    store: Store,
    candidate: Candidate,
    props: JsonObject,
    invocation: Invocation,
    run_id: str | None = None,
    provenance: JsonObject | None = None,
) -> Status:
    invocation = env_files.applied(invocation)
    with opened_or_created(store, candidate, props, invocation, run_id, provenance) as (run, is_new):
        if is_new:
            # Opening the run has verified that the committed bytes are the ones that were parsed.
            return execute_new(run, candidate.workflow, invocation)
        return execute_existing(run, invocation, replayed=("completed", "failed"))


@contextlib.contextmanager
def opened_or_created(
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
    settings = None if run_exists(files) else _checked_start(candidate, props, invocation, generated_id)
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
            locations = RunLocations.new(
                invocation.directory, candidate.folder, invocation.output_dir, candidate.file
            )
            locations = replace(
                locations, fleet=chosen(None, invocation.fleet), env_files=invocation.env_files
            )
            retrieval = locations.to_json() | ({"git": provenance} if provenance else {})
        settings = settings or _checked_start(candidate, props, invocation, generated_id)
        create.create(
            store, run_id, candidate, props, settings, retrieval, invocation.actor, serving=invocation.serving
        )
        with open_run(files, run_id, writable=True) as database:
            yield OpenRun(database), True


def _checked_start(
    candidate: Candidate, props: JsonObject, invocation: Invocation, generated_id: bool
) -> Settings:
    settings = checked_settings(candidate, props, invocation, generated_id)
    passable_gates.check(candidate.workflow.known_gates(), invocation.actor)
    return settings


def resume(store: Store, run_id: str, invocation: Invocation) -> Status:
    with locked_run(store, run_id) as run:
        return execute_existing(run, invocation, replayed=("completed",))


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
    return _execute(run, admit_first(run, workflow, invocation), invocation)


def execute_existing(run: OpenRun, invocation: Invocation, replayed: tuple[Status, ...]) -> Status:
    """Executes a run that exists. One that has ended with a status in `replayed` is only printed again."""
    directory = invocation.directory and usable_directory(invocation.directory)
    sources = xmd_sources.sources_of(
        run.database, invocation.legacy_reader, str(directory) if directory else None
    )
    if run.progress.settings and run.progress.settings.semantics > semantics.CURRENT:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to execute it")

    at = timestamp(time.time())
    if (status := recover(run, at)) in ENDED:
        if status != "failed":
            # Its executor may have died just before it did this.
            SealedItems(run.files).erase_values()
        if run.progress.settings and run.progress.settings.hooks:
            from perdure.runs.hooks.execution import fire_after_crash

            if fire_after_crash(run, invocation) and status not in replayed:
                # Firing them is what this call was for, so it is not refused.
                run.writer.commit()
                invocation.host.admitted(run.record.run_id)
                return status
        if status in replayed:
            return _print_again(run, status, invocation, at)
        run.writer.commit()
        advice = _advice_after_failure(run) if status == "failed" else ""
        raise WorkflowRequestError(
            f"run {run.record.run_id} has ended as {status}, and cannot be executed again{advice}"
        )

    invocation = env_files.applied(invocation, stored_locations(run.database).env_files)
    return _execute(run, admit_further(run, invocation, directory, sources, at), invocation)


def _advice_after_failure(run: OpenRun) -> str:
    from perdure.runs.fork.obstacles import takes_plain_retry

    run_id, rebuild = run.record.run_id, rebuild_command(run.database, run.progress.settings)
    see = command("status", run_id)
    if not (rebuild or takes_plain_retry(run)):
        return f"; a plain retry would be refused too, so see how to go on with: {see}"
    advice = f"; go on from its failure with: {rebuild or command('retry', run_id)}"
    if not rebuild and (edits := find_edits(run.record.descriptor, stored_locations(run.database))):
        advice += f"\n{edits.difference}. See how to use the edits with: {see}"
    return advice


def _execute(run: OpenRun, admitted: Admitted, invocation: Invocation) -> Status:
    origin_id = run.progress.origin_id or run.record.run_id
    if admitted.workflow.all_fences:
        invocation.host.prefer_stepping()
    plan = ExecutionPlan(
        database=run.database,
        writer=run.writer,
        progress=run.progress,
        workflow=admitted.workflow,
        locations=admitted.locations,
        secrets=admitted.secrets,
        environment={**invocation.environment, "PERDURE_ORIGIN_ID": origin_id},
        host=invocation.host,
        jobs=invocation.options.jobs,
        graphs=_graph_hooks(run, admitted, invocation) if admitted.workflow.has_graphs else None,
        make_director=functools.partial(invocation.director, run) if invocation.director else None,
        watch=invocation.watch,
    )
    if run.progress.settings and run.progress.settings.hooks:
        from perdure.runs.hooks.execution import execute_with_hooks

        return execute_with_hooks(plan)
    return assembly.execute(plan)


def _graph_hooks(run: OpenRun, admitted: Admitted, invocation: Invocation) -> GraphHooks:
    from perdure.runs.build import finish

    assert run.progress.settings is not None
    about = run.database, admitted.workflow, options_of(run.progress.settings), admitted.locations
    return GraphHooks(
        lambda home, scratch: finish.graph_files(
            *about, home, scratch, invocation.environment, admitted.secrets
        ),
        lambda build: finish.conclude(run.database, build, invocation.host),
    )


def _print_again(run: OpenRun, status: Status, invocation: Invocation, at: str) -> Status:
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
    for record in run.database.events():
        for piece in transcript.pieces(record):
            host.print(piece)
    return status
