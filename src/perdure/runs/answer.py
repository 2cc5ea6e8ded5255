"""`answer`, `approve` and `decline`: store the answer to one of a run's waits, for its executor to act on.

Every answer comes through here, so this is where a gate's rules hold. Approvals collect in the run's inbox,
and the one that makes up the count, or a decline, becomes the wait's answer.
"""

import contextlib

from perdure.definition.canonical_json import Json
from perdure.engine import approval
from perdure.engine.approval import Rules, person
from perdure.errors import WorkflowRequestError, WorkflowRunBusyError, some_of
from perdure.journal.gates import confirmed_by
from perdure.journal.models import Decider
from perdure.languages.common import json_schema
from perdure.languages.common.json_schema_issues import report
from perdure.next_commands import command
from perdure.runs import gate_status
from perdure.runs.decisions import Operator, check_storable, deciding, listened_for
from perdure.runs.gate_decision import GateDecision
from perdure.runs.status import OpenWait, RunStatus
from perdure.store.sqlite import notify
from perdure.store.sqlite.inbox import Inbox, Message, about_wait
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.rewriting import drop_answers
from perdure.store.sqlite.writer import RunWriter

_ANONYMOUS = "anonymous" + approval.VIA_SERVER


def answer(store: Store, run_id: str, wait: str | None, value: Json, operator: Operator) -> str:
    """Returns the ID of the wait that was answered."""
    return _take(store, run_id, wait, value, operator, is_verdict=False).wait


def decide(
    store: Store, run_id: str, gate: str | None, operator: Operator, *, approved: bool
) -> GateDecision:
    """Approves or declines. Any wait that is not an approval is refused."""
    return _take(store, run_id, gate, {"approved": approved}, operator, is_verdict=True)


def withdraw(store: Store, run_id: str, gate: str | None, operator: Operator) -> GateDecision:
    """Takes back the operator's own answer to a gate, and leaves everyone else's."""
    with deciding(store, run_id) as (database, run), contextlib.ExitStack() as stack:
        wait, inbox = _chosen_wait(run, gate), Inbox(database.files)
        name, subject = gate_status.name(wait), about_wait(wait.id)
        if listened_for(wait.request):
            raise WorkflowRequestError(f"wait {name} is for an event, which cannot be withdrawn")
        me, count = person(operator.by.actor), Rules.of(wait.request).count
        given, last = (
            wait.approvals,
            message.by if wait.answered and (message := inbox.read(subject)) else None,
        )
        value = database.pending_answer(wait.id)
        if wait.answered and count > 1:
            given = tuple(Decider(each["by"], each["at"], each["reason"]) for each in value["approvals"])
        if not any(person(by.actor) == me for by in (*given, last) if by):
            raise WorkflowRequestError(f"{operator.by.actor} has no answer at {name} to withdraw")
        if last and person(last.actor) != me and not approval.is_approval(value):
            raise WorkflowRequestError(f"{last.actor} has declined {name}, so no approval stands")
        if wait.answered:
            try:
                # An executor may have read the answer already, and one that starts now must not.
                stack.enter_context(executor_lock(database.files))
            except WorkflowRunBusyError:
                raise WorkflowRequestError(
                    f"it is too late, since the run is acting on the answer at {name}; to stop it, use:"
                    f" {command('cancel', run_id)}"
                ) from None
        writer = RunWriter.on(database, [])
        kept = tuple(by for by in given if person(by.actor) != me)
        inbox.post(
            subject, Message(last or operator.by, approvals=kept, seen=len(run.progress.gates.changes))
        )
        drop_answers(writer, wait.id)
        writer.commit()
        notify.announce(database.files)
        return GateDecision(run_id, wait.id, name, len(kept), count, settled=False)


def _take(
    store: Store, run_id: str, named: str | None, value: Json, operator: Operator, *, is_verdict: bool
) -> GateDecision:
    with deciding(store, run_id) as (database, run):
        wait, by = _chosen_wait(run, named), operator.by
        name, rules = gate_status.name(wait), Rules.of(wait.request)
        _check_answer(run_id, wait, value, is_verdict=is_verdict)
        is_approving = approval.asks_approval(wait.request) and approval.is_approval(value)
        is_declining = approval.asks_approval(wait.request) and not is_approving
        _check_rules(run_id, wait, by.actor, is_declining=is_declining)
        check_storable(value, "the answer", run, operator)

        earlier = tuple(other for other in wait.approvals if person(other.actor) != person(by.actor))
        given = (*earlier, by) if is_approving else earlier
        is_settled = not is_approving or len(given) >= rules.count
        # The last approval counts only through the answer, so that a crash between the two loses it whole.
        message = Message(
            by, approvals=earlier if is_settled else given, seen=len(run.progress.gates.changes)
        )
        Inbox(database.files).post(about_wait(wait.id), message)
        if is_settled:
            if rules.count > 1:
                value = value | {"approvals": [approval.signed(each.signature) for each in given]}
            writer = RunWriter.on(database, [])
            writer.add_answer(run.progress.waits[wait.id], value, by.at)
            writer.commit()
            notify.announce(database.files)
        return GateDecision(run_id, wait.id, name, len(given), rules.count, is_settled)


def _check_answer(run_id: str, wait: OpenWait, value: Json, *, is_verdict: bool) -> None:
    name = gate_status.name(wait)
    if wait.answered:
        raise WorkflowRequestError(f"wait {name} has been answered already; see: {command('status', run_id)}")
    if events := listened_for(wait.request):
        sending = command("send", events[0]["event"], "JSON", options=("--id", run_id))
        raise WorkflowRequestError(f"that wait is for an event, which is sent with: {sending}")
    if is_verdict and not approval.asks_approval(wait.request):
        answering = command("answer", run_id, name, "JSON")
        raise WorkflowRequestError(f"wait {name} is a question, which is answered with: {answering}")
    try:
        issues = json_schema.Schema(wait.response_schema).issues(value)
    except ValueError as error:
        raise WorkflowRequestError(f"the wait's schema cannot be used: {error}") from None
    if issues:
        raise WorkflowRequestError(report("the answer does not fit the wait's schema:", issues))


def _check_rules(run_id: str, wait: OpenWait, actor: str, *, is_declining: bool) -> None:
    name, rules = gate_status.name(wait), Rules.of(wait.request)
    if wait.expired:
        raise WorkflowRequestError(
            f"the gate {name!r} expired at {wait.expires_at}, and takes no answer; the run learns that with:"
            f" {command('resume', run_id)}"
        )
    if rules.names_people and (actor == _ANONYMOUS or not person(actor)):
        raise WorkflowRequestError(f"the gate {name!r} has to know who answers it; give your name")
    if not rules.admits(actor):
        raise WorkflowRequestError(
            f"{actor} may not answer the gate {name!r}; only {', '.join(rules.people)} may. If you are one of"
            " them, give that name with --actor, or set $PERDURE_ACTOR"
        )
    if is_declining:
        return  # The starter may stop their own run, and an approver may think better of it.
    if person(actor) in map(person, wait.barred):
        raise WorkflowRequestError(f"{actor} started the run, so someone else must answer the gate {name!r}")
    if person(actor) in (person(by.actor) for by in wait.approvals):
        raise WorkflowRequestError(
            f"{actor} has approved the gate {name!r} already, and counts once; it has"
            f" {len(wait.approvals)} of the {rules.count} approvals that it needs"
        )


def _chosen_wait(run: RunStatus, wait: str | None) -> OpenWait:
    """Returns the wait that `wait` names by its ID or its step, if the run has not acted on it."""
    run_id, steps_by_wait = run.record.run_id, run.progress.all_waits
    if (asking := run.progress.gates.asking) and asking.step:
        # The question whether earlier approvals still hold takes the place of the inherited gates that it
        # asks about. It does not take the place of a gate that was answered in this very run, since the
        # command for that gate might have been typed twice.
        gates = run.progress.gates.inherited(confirmed_by(asking), run.progress.inherited_until)
        if wait is not None and wait in map(steps_by_wait.get, gates):
            wait = asking.name
        steps_by_wait = {id: step for id, step in steps_by_wait.items() if id not in gates or id == wait}
    unanswered = [gate_status.name(open_wait) for open_wait in run.waits if not open_wait.answered]
    see = f"see: {command('status', run_id)}"
    if not steps_by_wait:
        raise WorkflowRequestError(f"run {run_id} is not waiting for an answer; {see}")
    if wait is not None:
        # A recovery asks at the same step again, and the latest question is the one that may be open.
        wait = next((id for id, step in reversed(steps_by_wait.items()) if step == wait), wait)
    elif len(steps_by_wait) == 1:
        (wait,) = steps_by_wait
    else:
        # Otherwise a command that was typed twice would pass the next gate as well.
        listed = f" (it waits at {some_of(unanswered)})" if unanswered else ""
        raise WorkflowRequestError(
            f"run {run_id} has had more than one wait, so name the one you mean{listed}; {see}"
        )
    if wait not in steps_by_wait:
        listed = f", but waits at {some_of(unanswered)}" if unanswered else ""
        raise WorkflowRequestError(f"run {run_id} has no wait {wait}{listed}; {see}")
    if found := next((open_wait for open_wait in run.waits if open_wait.id == wait), None):
        return found
    name = steps_by_wait[wait] or wait
    if wait in run.progress.gates.given_up:
        raise WorkflowRequestError(f"wait {name} has expired or was given up, and takes no answer; {see}")
    raise WorkflowRequestError(f"wait {name} has been answered already, and the run has acted on that; {see}")
