"""Stores the new run of a fork that has passed its checks, and warns the user of what may surprise them."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from perdure.definition.canonical_json import Json
from perdure.errors import Diagnostic, WorkflowEnvironmentError
from perdure.execution import sealed_files
from perdure.execution.locations import RunLocations
from perdure.execution.sealed_values import Sealer
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import CarriedOver, Forked
from perdure.journal.sends import Sends
from perdure.journal.settings import Settings
from perdure.journal.timestamps import timestamp
from perdure.runs import create, kept_locks
from perdure.runs.fork import gate_changes, handover, safety_checks
from perdure.runs.fork.copy_journal import copy_journal
from perdure.runs.fork.plan import ForkKind, ForkPlan
from perdure.runs.fork.preflight import PreflightResult
from perdure.runs.source_edits import find_edits
from perdure.store.sqlite.writer import RunWriter
from perdure.store.workspace.trees import Tree


def create_run(plan: ForkPlan, settings: Settings, replayed: PreflightResult) -> None:
    """Creates the run, whose executor lock the caller holds."""
    invocation, inherited = plan.invocation, plan.inherited
    source, contents = plan.origin.database.record, plan.origin.database.contents
    retrieval = plan.retrieval()
    tree = contents.tree(inherited.root, inherited.changes)
    secrets = plan.secrets(settings)
    changes = gate_changes.masked(plan.changes(settings), secrets)
    keeps_key = plan.origin.database.is_stored and kept_locks.kept_key(
        plan.store, source, plan.origin.progress.settings
    )

    def fill(writer: RunWriter) -> None:
        copy_journal(inherited, tree, contents, writer, source.run_id, secrets)
        handover.prepare_folders(plan.files, plan.origin_files_if_stored, inherited, tree, contents)
        by = Decider(invocation.actor, timestamp(time.time()), plan.reason and secrets.mask(plan.reason))
        writer.set_lineage(source.run_id, inherited.checkpoint.id, by.at)
        writer.append(codec.encode(_forked_record(plan, replayed, by)))
        if changes:
            writer.append(gate_changes.record(changes, by))

    with contextlib.ExitStack() as stack:
        if plan.takes_over:
            stack.enter_context(
                safety_checks.mark_taken_over(plan.store, source, plan.run_id, force=plan.force)
            )
        create.create(
            plan.store,
            plan.run_id,
            plan.candidate,
            plan.props,
            settings,
            retrieval,
            invocation.actor,
            fill,
            invocation.serving,
            plan.origin_files,
            keeper=source.run_id if keeps_key and not plan.dry_run else None,
        )

    warnings = [] if settings.isolated else _bring_files(plan, tree, retrieval)
    warnings += _warnings(plan, retrieval, replayed)
    for warning in warnings:
        invocation.host.warn(warning)


def _forked_record(plan: ForkPlan, replayed: PreflightResult, by: Decider) -> Forked:
    """Makes the record that ends the inherited part of the journal."""
    all_sends, inherited_sends = Sends(plan.origin.events), Sends(plan.inherited.events)
    first_id = plan.origin.progress.origin_id or plan.origin.database.record.run_id
    carried = CarriedOver(
        notes=replayed.notes if plan.inherited.notes is None else plan.inherited.notes,
        forced=plan.force,
        origin_id=first_id if plan.kind.is_retry else None,
        starters=plan.origin.progress.gates.starters,
        skip=plan.skip,
        from_step=plan.from_step,
        sent=all_sends.key_uses_beyond(inherited_sends),
        unsettled=None if plan.kind is ForkKind.FORK else all_sends.unsettled_beyond(inherited_sends),
    )
    name = "retry" if plan.kind.is_retry else "fork"
    return Forked(at=by.at, by=by, name=name, emitted=replayed.emitted, carried=carried)


def _bring_files(plan: ForkPlan, tree: Tree, retrieval: Json) -> list[Diagnostic]:
    """Writes the inherited files into the new run's directory, if that is not its origin's."""
    directory = retrieval.get("directory") if isinstance(retrieval, dict) else None
    if not directory or Path(directory) == plan.origin.locations.directory:
        return []
    contents, sealer = plan.origin.database.contents, Sealer(plan.files, plan.invocation.environment)
    with contextlib.suppress(WorkflowEnvironmentError):  # No key at hand opens the sealed files.
        tree, contents, _ = sealed_files.with_sealed(tree, contents, plan.inherited.progress, sealer)
    return list(handover.bring_files(tree, contents, Path(directory)))


def _warnings(plan: ForkPlan, retrieval: Json, replayed: PreflightResult) -> Iterator[Diagnostic]:
    origin, progress = plan.origin, plan.origin.progress
    is_open_end = progress.ending() is None and plan.inherited.checkpoint.id == origin.events[-1].id
    # A run without settings is xmd's, which records no intents, so its last step may have begun unseen.
    may_repeat = is_open_end and progress.settings is None and not progress.waits
    is_fork = plan.kind is ForkKind.FORK
    yield from handover.warnings(plan.inherited, plan.origin_files, is_fork=is_fork, may_repeat=may_repeat)
    if repeats := plan.repeats_warning():
        yield repeats
    for path in plan.skip:
        yield Diagnostic("warning", "retry.skips", f"step {path} is skipped")
    keeps_source = plan.candidate.file is None and origin.database.is_stored
    if keeps_source and (edits := find_edits(plan.candidate.definition, RunLocations.stored(retrieval))):
        yield edits.warning(plan.run_id)
    if replayed.unchecked:
        message = f"the rest is checked once the withheld value of step {replayed.unchecked} is known"
        yield Diagnostic("warning", "fork.unchecked", message)
