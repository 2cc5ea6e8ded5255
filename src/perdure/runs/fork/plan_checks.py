"""Decides whether a planned fork may be made. An *objection* yields to `--force`; other refusals do not."""

from collections.abc import Iterator

from perdure.errors import WorkflowRequestError, WorkflowRunConflictError, WorkflowStepAliveError
from perdure.execution.orphan_processes import survivors
from perdure.execution.programs import Watch
from perdure.journal import writes
from perdure.journal.records import Question
from perdure.journal.settings import Settings
from perdure.runs import lifecycle, passable_gates
from perdure.runs.fork import failure_cut, handover, inherit, safety_checks
from perdure.runs.fork.origin import Origin
from perdure.runs.fork.plan import ForkKind, ForkPlan
from perdure.runs.fork.preflight import PreflightResult, preflight
from perdure.runs.open_run import OpenRun
from perdure.runs.replay.soundness import Refusal
from perdure.store.models import ENDED


def check(plan: ForkPlan, watch: Watch | None, *, looks_ahead: bool) -> tuple[Settings, PreflightResult]:
    """Raises whatever refuses the fork. Otherwise it returns what is needed to create the new run."""
    if not (plan.force or plan.kind.is_successor) and (objection := next(objections(plan), None)):
        raise WorkflowRequestError(objection.diagnostic["message"])
    _refuse_undone_steps(plan)
    _refuse_inherited_failure(plan)
    _refuse_changed_isolation(plan)
    _refuse_running_steps(plan.origin)
    settings = plan.settings()
    _refuse_impassable_gates(plan, settings)
    return settings, preflight(
        plan.candidate.workflow,
        plan.props,
        settings,
        plan.inherited.events,
        plan.secrets(settings),
        plan.origin.database,
        watch,
        looks_ahead=looks_ahead,
    )


def objections(plan: ForkPlan) -> Iterator[Refusal]:
    origin, inherited, record = plan.origin, plan.inherited, plan.origin.database.record
    if message := safety_checks.overtaking(plan.store, origin.database):
        yield Refusal("source-ahead", "root", f"{message}. Go on from that run, or pass --force")
    if plan.takes_over:
        yield from safety_checks.repetition(plan.store, record)
    if plan.kind is not ForkKind.FORK:
        yield from safety_checks.clean_up(record, origin.events, origin.writes, inherited)
    if plan.kind is ForkKind.RETRY:
        yield from safety_checks.doubts(inherited)
    if plan.kind.is_retry:
        yield from safety_checks.failed_step(
            inherited, is_same=plan.is_unchanged, keeps_paths=plan.keeps_paths
        )
    if not inherited.undone_by:
        yield from handover.lost_folders(inherited, plan.origin_files_if_stored)
    yield from handover.changed_sources(inherited, plan.locations.folder, plan.store.root)


def refuse_other_run(plan: ForkPlan, existing: OpenRun) -> None:
    """Refuses the run that already has the fork's ID, unless it is this very fork."""
    existing.progress.require("inputs")
    lifecycle.check_reuse(existing.record, plan.candidate.definition, plan.candidate.retained, plan.props)
    lineage = existing.database.lineage()
    if not lineage or lineage.source_run_id != plan.origin.database.record.run_id:
        raise WorkflowRunConflictError(f"run {plan.run_id} exists, and differs in its source run")
    if lineage.checkpoint_event_id != plan.inherited.checkpoint.id:
        raise WorkflowRunConflictError(f"run {plan.run_id} exists, and differs in its checkpoint")
    if tuple(existing.progress.skips) != plan.skip:
        raise WorkflowRunConflictError(f"run {plan.run_id} exists, and differs in the steps that it skips")


def _refuse_undone_steps(plan: ForkPlan) -> None:
    if plan.kind is not ForkKind.FORK:
        return
    if undone := [step for step, _ in writes.forgotten_undos(plan.origin.writes, plan.inherited.events)]:
        undone.sort(key=lambda step: step.sequence)
        at = inherit.preceding(plan.origin.events, undone[0]).id
        raise WorkflowRequestError(
            "the fork would take these steps as done, and a recovery has run their undo since:\n"
            f"{inherit.listing(undone)}\nFork after that recovery, or before them with: --at {at}"
        )


def _refuse_inherited_failure(plan: ForkPlan) -> None:
    if plan.kind.is_retry or not plan.is_unchanged or plan.origin.progress.ending() != "failed":
        return
    if plan.inherited.checkpoint.sequence >= failure_cut.failure(plan.origin.events).sequence:
        raise WorkflowRequestError(
            "the fork would inherit the run's failure, and fail again at once;"
            " use `retry` to go on from the step that failed, or fork at an earlier event"
        )


def _refuse_changed_isolation(plan: ForkPlan) -> None:
    before, is_isolated = plan.origin.progress.settings, plan.candidate.workflow.requirements.isolated
    if before and before.isolated != is_isolated and plan.inherited.has_writes:
        raise WorkflowRequestError(
            "workflow.workspace has changed, so the inherited steps' files would be missing"
        )


def _refuse_impassable_gates(plan: ForkPlan, settings: Settings) -> None:
    """Whoever makes the new run counts as a starter, in it and in every retry of it."""
    questions = (event for event in plan.inherited.events if isinstance(event, Question))
    closed = {each.position for each in questions if each.name not in plan.inherited.progress.waits}
    asked = [
        *((gate.request.position, gate.rules) for gate in plan.stale_gates(settings)),
        *((at, rules) for at, rules in plan.candidate.workflow.known_gates() if at not in closed),
    ]
    passable_gates.check(asked, plan.invocation.actor, plan.origin.progress.gates.starters)


def _refuse_running_steps(origin: Origin) -> None:
    if not origin.database.is_stored:
        return
    for survivor in survivors(origin.database.files, origin.progress):
        raise WorkflowStepAliveError(f"in the earlier run, {survivor}; let it end first")
    if origin.database.record.status in ENDED:
        return
    for step in origin.progress.in_flight:
        raise WorkflowStepAliveError(
            f"in the earlier run, step {step.path} is with a worker; resume or cancel that run first"
        )
