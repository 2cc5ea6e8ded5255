"""`resolve`: stores what an operator says became of held steps, and ends commands that outlived a crash."""

from collections.abc import Sequence

from perdure.engine import step_path
from perdure.errors import WorkflowRequestError, WorkflowStepAliveError
from perdure.execution.orphan_processes import Survivor, kill_all
from perdure.runs.client_types import Resolution, SurvivingCommand
from perdure.runs.decisions import Operator, check_storable, deciding
from perdure.runs.holds import StepNames, named_holds, post_decision, undecided_holds
from perdure.runs.operator_results import HoldDecision, decided_result
from perdure.runs.status import OpenHold, RunStatus, status
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.inbox import Message
from perdure.store.sqlite.paths import Store

_SEVERAL_HELD = "name the ones you mean, or decide on all of them with --all"


def resolve(
    store: Store,
    run_id: str,
    steps: Sequence[str],
    verdict: HoldDecision,
    operator: Operator,
    *,
    all_held: bool = False,
    kill: bool = False,
) -> Resolution:
    """Checks the verdict against every chosen step before it kills a command or decides on a step."""
    with deciding(store, run_id) as (database, run):
        if all_held:
            holds = undecided_holds(run_id, run.holds)
        else:
            holds = named_holds(run_id, run.holds, steps, _SEVERAL_HELD)
        messages = _checked_messages(run, holds, verdict, operator)
        chosen = {hold.step for hold in holds}
        alive = [survivor for survivor in run.survivors if survivor.step.path in chosen]
        if kill:
            kill_all(alive)
            alive = []
        if alive and verdict.decision == "again":
            raise WorkflowStepAliveError(f"{alive[0]}; let it finish, or add --kill")
        for hold, message in zip(holds, messages, strict=True):
            post_decision(database, run, hold, message)
    still_held = [hold.path for hold in run.holds if not hold.decision and hold.step not in chosen]
    return Resolution([hold.path for hold in holds], _described(alive), still_held)


def kill_survivors(store: Store, run_id: str, steps: Sequence[str]) -> list[SurvivingCommand]:
    """Ends the surviving commands of the named steps, or without names all of them."""
    survivors = status(store, run_id).survivors
    if steps:
        lookup = StepNames(survivor.step.path for survivor in survivors)
        _require_steps(store, run_id, [name for name in steps if not lookup.paths(name)])
        paths = {path for name in steps for path in lookup.paths(name)}
        survivors = [survivor for survivor in survivors if survivor.step.path in paths]
    kill_all(survivors)
    return _described(survivors)


def _require_steps(store: Store, run_id: str, names: list[str]) -> None:
    """Refuses a name that means no step of the run, so that a typing error does not pass for "all ended"."""
    if not names:
        return
    from perdure.runs.inspect import Inspection

    with open_run(store.files(run_id), run_id) as database:
        inspection = Inspection(database)
        lookup = StepNames(inspection.steps)
        for name in names:
            if not lookup.paths(name) and not lookup.paths(step_path.untried(name)):
                raise inspection.no_such_step(name)


def _checked_messages(
    run: RunStatus, holds: list[OpenHold], verdict: HoldDecision, operator: Operator
) -> list[Message]:
    messages: list[Message] = []
    for hold in holds:
        try:
            result, unknown = decided_result(run.record.run_id, hold, verdict)
            # Many steps usually get the same result, and looking for secrets in it is the costly check.
            if not messages or result != messages[-1].result:
                check_storable(result, "the result", run, operator)
        except WorkflowRequestError as error:
            if len(holds) == 1:
                raise
            raise WorkflowRequestError(
                f"none of the {len(holds):,} steps is resolved, because of step {hold.path}: {error}"
            ) from None
        messages.append(Message(operator.by, verdict.decision, result, unknown))
    return messages


def _described(survivors: list[Survivor]) -> list[SurvivingCommand]:
    return [SurvivingCommand(survivor.step.path, survivor.group.id) for survivor in survivors]
