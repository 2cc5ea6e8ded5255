"""`answer`: stores the answer to one of a run's waits, for its executor to act on."""

from perdure.definition.canonical_json import Json
from perdure.errors import WorkflowRequestError, some_of
from perdure.journal.gates import confirmed_by
from perdure.languages.common import json_schema
from perdure.languages.common.json_schema_issues import report
from perdure.next_commands import command
from perdure.runs.decisions import Operator, check_storable, deciding, listened_for, retain_answers
from perdure.runs.status import RunStatus
from perdure.store.sqlite.paths import Store


def answer(store: Store, run_id: str, wait: str | None, value: Json, operator: Operator) -> str:
    """Returns the ID of the wait that was answered."""
    with deciding(store, run_id) as (database, run):
        request = run.progress.waits[_chosen_wait(run, wait)]
        if events := listened_for(request.payload.arguments["request"]):
            sending = command("send", events[0]["event"], "JSON", options=("--id", run_id))
            raise WorkflowRequestError(f"that wait is for an event, which is sent with: {sending}")
        try:
            issues = json_schema.Schema(request.payload.arguments["responseSchema"]).issues(value)
        except ValueError as error:
            raise WorkflowRequestError(f"the wait's schema cannot be used: {error}") from None
        if issues:
            raise WorkflowRequestError(report("the answer does not fit the wait's schema:", issues))
        check_storable(value, "the answer", run, operator)
        retain_answers(database, [(request, value)], operator.by)
        return request.name


def _chosen_wait(run: RunStatus, wait: str | None) -> str:
    """Returns the ID of the open wait that `wait` names by its ID or its step."""
    run_id, steps_by_wait = run.record.run_id, run.progress.all_waits
    if (asking := run.progress.gates.asking) and asking.step:
        # The question whether earlier approvals still hold takes the place of the inherited gates that it
        # asks about. It does not take the place of a gate that was answered in this very run, since the
        # command for that gate might have been typed twice.
        gates = run.progress.gates.inherited(confirmed_by(asking), run.progress.inherited_until)
        if wait is not None and wait in map(steps_by_wait.get, gates):
            wait = asking.name
        steps_by_wait = {id: step for id, step in steps_by_wait.items() if id not in gates or id == wait}
    unanswered = [open_wait.id for open_wait in run.waits if not open_wait.answered]
    see = f"see: {command('status', run_id)}"
    if not steps_by_wait:
        raise WorkflowRequestError(f"run {run_id} is not waiting for an answer; {see}")
    if wait is not None:
        wait = next((id for id, step in steps_by_wait.items() if step == wait), wait)
    elif len(steps_by_wait) == 1:
        (wait,) = steps_by_wait
    else:
        # Otherwise a command that was typed twice would pass the next gate as well.
        raise WorkflowRequestError(
            f"run {run_id} has had more than one wait, so name the one you mean; {see}"
        )
    if wait not in steps_by_wait:
        listed = f", but waits at {some_of(unanswered)}" if unanswered else ""
        raise WorkflowRequestError(f"run {run_id} has no wait {wait}{listed}; {see}")
    if wait not in unanswered:
        raise WorkflowRequestError(f"wait {wait} has been answered already; {see}")
    return wait
