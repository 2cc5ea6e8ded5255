"""`send`: hands an event to the runs that are listening for it. It is kept for no run that listens later."""

from collections.abc import Iterator

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.errors import WorkflowRequestError, WorkflowRunNotFoundError, suggestion
from perdure.languages.common import events
from perdure.next_commands import command
from perdure.runs import decisions, run_index
from perdure.runs.client_types import EventDelivery
from perdure.runs.decisions import Operator, listened_for
from perdure.runs.run_index import Query
from perdure.runs.status import OpenWait, RunStatus, all_runs, status
from perdure.store.models import ENDED
from perdure.store.sqlite.paths import Store


def send(
    store: Store, event: str, payload: Value, run_id: str | None, operator: Operator, wait: str | None = None
) -> list[EventDelivery]:
    """Raises if no step takes the event, and says why. `wait` keeps it from the run's other waits."""
    runs = all_runs(store, _waiting_runs(store))[0] if run_id is None else [status(store, run_id)]
    reasons: list[str] = []
    delivered: list[EventDelivery] = []
    for run in runs:
        if any(_listeners(run, event, payload, operator.by.at, reasons)):
            try:
                delivered += deliver(store, run.record.run_id, event, payload, operator, wait)
            except (WorkflowRequestError, WorkflowRunNotFoundError) as error:
                reasons.append(str(error))
    if delivered:
        return delivered
    known = {
        wanted["event"]
        for run in runs
        for listening in run.waits
        for wanted in listened_for(listening.request)
    }
    if run_id is not None and runs[0].record.status in ENDED:
        reasons.append(f"run {run_id} has ended as {runs[0].record.status}")
    near = "" if event in known else suggestion(event, known)
    listed = "".join(f"\n  {reason}" for reason in reasons[:10])
    raise WorkflowRequestError(f"nobody is listening for {event}{near}, and it is not kept{listed}")


def _waiting_runs(store: Store) -> list[str]:
    found = run_index.ask(store, lambda index: index.columns(("run_id", "has_waits"), Query(is_open=True)))
    return [run_id for run_id, has_waits in found if has_waits]


def deliver(
    store: Store, run_id: str, event: str, payload: Value, operator: Operator, only: str | None = None
) -> list[EventDelivery]:
    """Reads the run again with every other writer kept out, and answers its waits. `only` is a wait's ID."""
    with decisions.deciding(store, run_id) as (database, run):
        found = _listeners(run, event, payload, operator.by.at, [])
        listeners = [(wait, name) for wait, name in found if only in (None, wait.id)]
        decisions.check_storable(workfile_json.encode(payload), "the event", run, operator)
        answers = [(run.progress.waits[wait.id], events.delivery(name, payload)) for wait, name in listeners]
        decisions.retain_answers(database, answers, operator.by)
        return [EventDelivery(run_id, wait.step or "") for wait, _ in listeners]


def _listeners(
    run: RunStatus, event: str, payload: Value, sent: str, reasons: list[str]
) -> Iterator[tuple[OpenWait, str]]:
    """Yields each wait that takes the event, with its subscription's name. Adds to `reasons` for the rest."""
    stale = (gate.request.payload.arguments["request"] for gate in run.progress.gates.stale())
    if run.waits and any(wanted["event"] == event for request in stale for wanted in listened_for(request)):
        see = command("status", run.record.run_id)
        reasons.append(f"run {run.record.run_id} has had it, and asks whether it still holds; see: {see}")
    for wait in run.waits:
        name, why = events.taker(listened_for(wait.request), event, payload)
        if name and wait.answered:
            name, why = None, "has an event already, and takes no other until it is resumed"
        elif name and run.is_too_late_for(wait.step or "", sent):
            name, why = None, "has timed out"
        if name:
            yield wait, name
        elif why:
            reasons.append(f"step {wait.step} of run {run.record.run_id} {why}")
