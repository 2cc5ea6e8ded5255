"""Starts a build, or only plans one."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from perdure.builds.cache import unusable
from perdure.builds.cache_lookup import Lookup
from perdure.definition.canonical_json import JsonObject
from perdure.errors import WorkflowCandidateError
from perdure.evidence import entries, manifest
from perdure.evidence.graph_entries import GraphEntries
from perdure.evidence.protected_terms import guarded
from perdure.execution.declared_environment import refuse_secrets_in_source
from perdure.execution.locations import RunLocations
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.models import Status
from perdure.journal.timestamps import timestamp
from perdure.languages.graph.interpreter import GraphInterpreter
from perdure.languages.graph.reports import LookupResult
from perdure.languages.graph.workflow import GraphFile
from perdure.runs import lifecycle
from perdure.runs.build import stopped, unfinished
from perdure.runs.build.finish import build_context_of, cache_of
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.paths import Store


def build_invocation(
    candidate: Candidate, invocation: Invocation, targets: Iterable[str], output_dir: Path | None
) -> Invocation:
    """Checks a build's arguments. It runs in its file's folder, wherever it is called from."""
    if candidate.folder is None or not isinstance(file := candidate.workflow, GraphFile):
        raise WorkflowCandidateError("source.form", "only a graph can be built")
    options = replace(
        invocation.options,
        building=True,
        targets=tuple(dict.fromkeys(targets)),
        output_name=None if output_dir is None else entries.folder_name(str(output_dir)),
    )
    candidate.workflow.check(options)
    assert file.graph and file.graph.build
    output = output_dir or candidate.folder / file.graph.build.output_dir
    if (existing := next(filter(os.path.lexists, (output, *output.parents)), None)) and not os.path.isdir(
        existing
    ):
        raise WorkflowCandidateError(
            "build.output_dir.invalid",
            f"{output} cannot be the output directory, since {existing} is no folder",
        )
    return replace(invocation, options=options, directory=candidate.folder, output_dir=output_dir)


def start_build(store: Store, candidate: Candidate, invocation: Invocation) -> Status:
    file, folder = candidate.workflow, candidate.folder
    assert isinstance(file, GraphFile) and folder is not None
    markers = unfinished.BuildMarkers(cache_of(file, folder, invocation.environment), store, folder)
    earlier = list(markers.abandoned())
    superseded = _check_against_earlier(store, candidate, invocation, earlier) if earlier else []
    status = lifecycle.start(store, candidate, {}, invocation)
    if status in ("completed", "failed"):
        for run_id in superseded:
            markers.forget(run_id)
    return status


def _check_against_earlier(
    store: Store, candidate: Candidate, invocation: Invocation, earlier: list[unfinished.AbandonedBuild]
) -> list[str]:
    """Refuses to repeat a write of an unfinished build. Returns the IDs of those that this one supersedes."""
    file = candidate.workflow
    assert isinstance(file, GraphFile)
    interpreter = GraphInterpreter(file, invocation.options)
    chosen = {job.step: job.task for job in interpreter.jobs}
    for build in earlier:
        run_id = build.run.record.run_id
        stopped.seal_abandoned(build.store.files(run_id), run_id, invocation.environment)
        build.refuse_if_alive(chosen, store)
    _, found = _forecast(store, candidate, invocation, interpreter)
    reused = {step for step, lookup in found.items() if lookup.hit}
    writes = {
        step for step, task in chosen.items() if task.contract.effect == "write" and not task.idempotent
    }
    for build in earlier:
        build.refuse_to_repeat(writes - reused, store)
    unchosen = file.cases[0].graph.plan.keys() - chosen.keys()
    superseded = []
    for build in earlier:
        for warning in build.warnings(writes - reused):
            invocation.host.warn(warning)
        if not (build.run.survivors or (build.cut_off | build.recorded) & unchosen):
            superseded.append(build.run.record.run_id)
    return superseded


def _forecast(
    store: Store, candidate: Candidate, invocation: Invocation, interpreter: GraphInterpreter
) -> tuple[Lookup, dict[str, LookupResult]]:
    """Finds out which nodes the cache would supply, without changing the cache."""
    file, folder, environment = candidate.workflow, candidate.folder, invocation.environment
    assert isinstance(file, GraphFile) and folder is not None
    where = RunLocations.new(folder, folder, invocation.output_dir)
    build = build_context_of(file, where, environment, timestamp(time.time()))
    checkpoints, ignored = build.checkpoints(store.root, None), [store.root, *build.written]
    lookup = Lookup(folder, build.cache, build.environment, ignored, checkpoints=checkpoints, dry=True)
    try:
        return lookup, lookup.find(*interpreter.survey(), lambda: True)
    except OSError as error:
        raise WorkflowCandidateError("cache.failed", unusable(error)) from None


def plan_build(store: Store, candidate: Candidate, invocation: Invocation) -> JsonObject:
    """Returns the manifest of a dry run. It reads the sources and the cache, and writes and runs nothing."""
    file = candidate.workflow
    assert isinstance(file, GraphFile)
    refuse_secrets_in_source(
        candidate.sources, Secrets({}, guessing=invocation.secret_detection is not False)
    )
    interpreter, notes, at = GraphInterpreter(file, invocation.options), GraphNotes(), timestamp(time.time())
    (lookup, found), diagnostics = _forecast(store, candidate, invocation, interpreter), []
    for job in interpreter.jobs:
        alone = replace(job.request(), uses=(), cached=False)
        node = found.get(job.step) or lookup.find([alone], {}, lambda: True)[job.step]
        job.report.sources, job.report.tools = node.sources, node.tools
        is_certain = job.step in found or not job.is_cached
        fate = (
            "be reused" if node.hit else "run" if is_certain else "run, unless its inputs come out as before"
        )
        job.report.reason = f"dry run: it would {fate}"
        notes.nodes[job.step] = job.report, {}
        if node.fault:
            diagnostics.append(entries.diagnostic("warning", node.fault.code, node.fault.message, job.step))
    graph, report = GraphEntries(notes, interpreter.report, at), interpreter.report
    source = candidate.sources[candidate.root]
    heading = manifest.Heading(
        f"planned {report.plan}", report.plan, source, at, at, report.output_dir or "."
    )
    planned = manifest.assembled(
        heading, "planned", graph.steps, graph.artifacts, diagnostics, graph.toolchain
    )
    return guarded(planned, report)
