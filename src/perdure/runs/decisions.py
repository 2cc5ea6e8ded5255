"""`answer`, `resolve` and `recover`: retain what a person has decided, for the executor to act on.

None takes the executor lock or changes the run's status, so all work on a run that is executing.
"""

import contextlib
from collections.abc import Iterator, Mapping

from msgspec import UNSET, Struct

from perdure import limits
from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError, WorkflowStepAliveError
from perdure.execution import declared_environment
from perdure.execution.orphan_processes import Survivor
from perdure.journal.gates import confirmed_by
from perdure.journal.models import Decider, Decision
from perdure.journal.records import Event, Settings
from perdure.languages.common import json_schema
from perdure.languages.common.json_schema_issues import report
from perdure.next_commands import command
from perdure.runs.operator_results import Typed, exact_result, plain_result, stated_failure
from perdure.runs.status import OpenHold, RunStatus
from perdure.secrets.masking import Secrets
from perdure.store.models import ENDED
from perdure.store.sqlite import notify
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.inbox import Inbox, Message, about_hold, about_wait
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import RunWriter


class Operator(Struct, frozen=True):
    by: Decider
    environment: Mapping[str, str]
    secret_detection: bool | None = None


def answer(store: Store, run_id: str, wait: str | None, value: Json, operator: Operator) -> str:
    """Returns the ID of the wait that was answered."""
    with deciding(store, run_id) as (database, run):
        request = run.progress.waits[_chosen_wait(run, wait)]
        if events := listened_for(request.description["request"]):
            sending = command("send", events[0]["event"], "JSON", options=("--id", run_id))
            raise WorkflowRequestError(f"that wait is for an event, which is sent with: {sending}")
        try:
            issues = json_schema.Schema(request.description["responseSchema"]).issues(value)
        except ValueError as error:
            raise WorkflowRequestError(f"the wait's schema cannot be used: {error}") from None
        if issues:
            raise WorkflowRequestError(report("the answer does not fit the wait's schema:", issues))
        check_storable(value, "the answer", run, operator)
        retain_answers(database, [(request, value)], operator.by)
        return request.name


def retain_answers(database: RunDatabase, answers: list[tuple[Event, Json]], by: Decider) -> None:
    """Each is with the request that it answers."""
    writer = RunWriter.on(database, [])
    for request, value in answers:
        Inbox(database.files).post(about_wait(request.name), Message(by))
        writer.add_answer(request, value, by.at)
    writer.commit()
    notify.ring(database.files)


def listened_for(request: Json) -> list[JsonObject]:
    """The events that a wait's request names, if it is for events."""
    is_event = isinstance(request, dict) and request.get("kind") == "event"
    return list(request.get("events", ())) if is_event else []


def resolve(
    store: Store,
    run_id: str,
    step: str | None,
    decision: Decision,
    result: Json,
    operator: Operator,
    *,
    kill: bool,
    code: str | None = None,
    details: Typed | None = None,
) -> tuple[str, list[Survivor]]:
    """`result` may be UNSET or `Typed`. Returns the step, and what may still be running of it."""
    with deciding(store, run_id) as (database, run):
        hold = _chosen_hold(run, step)
        message = Message(operator.by, decision)
        if code is not None or details is not None:
            message = Message(operator.by, decision, stated_failure(hold, decision, code, details))
        elif hold.code == EXHAUSTED:
            if decision != "fail":
                advice = command("recover", run_id, hold.path)
                raise WorkflowRequestError(
                    f"step {hold.path} has failed for certain; use --fail, or: {advice}"
                )
        elif hold.result_type is not None:
            message = Message(operator.by, decision, exact_result(hold, decision, result))
        elif decision == "done":
            result = result.parsed(canonical_json.parse) if isinstance(result, Typed) else result
            message = Message(
                operator.by,
                decision,
                plain_result(hold, result),
                tuple(each for each in hold.captured if each != "report") if result is UNSET else (),
            )
        check_storable(message.result, "the result", run, operator)
        alive = [each for each in run.survivors if each.step.path == hold.step]
        while kill and alive:
            alive.pop().kill()
        if alive and decision == "again":
            raise WorkflowStepAliveError(f"{alive[0]}; let it finish, or add --kill")
        _post(database, run, hold, message)
        return hold.path, alive


def recover(store: Store, run_id: str, step: str | None, operator: Operator) -> str:
    """Allows one more recovery, which does not count as an automatic one. Returns the step that failed."""
    with deciding(store, run_id) as (database, run):
        run.holds = [hold for hold in run.holds if hold.code == EXHAUSTED]
        if not run.holds:
            raise WorkflowRequestError(
                f"run {run_id} is not held for a recovery; see: {command('status', run_id)}"
            )
        hold = _chosen_hold(run, step)
        check_storable(None, "the reason", run, operator)
        _post(database, run, hold, Message(operator.by, "again"))
        return hold.path


def _post(database: RunDatabase, run: RunStatus, hold: OpenHold, message: Message) -> None:
    facts = run.cut_off[hold.step].facts
    assert facts is not None
    Inbox(database.files).post(about_hold(facts.step_id), message)


def kill_survivors(store: Store, run_id: str, step: str | None) -> list[Survivor]:
    with open_run(store.files(run_id), run_id) as database:
        run = RunStatus(database, executing=has_executor(database.files))
    chosen = [each for each in run.survivors if step in (None, each.step.path)]
    for survivor in chosen:
        survivor.kill()
    return chosen


@contextlib.contextmanager
def deciding(store: Store, run_id: str) -> Iterator[tuple[RunDatabase, RunStatus]]:
    """Keeps every other writer out, so that of two decisions on one question only the first is taken."""
    with open_run(store.files(run_id), run_id, writable=True) as database:
        database.refresh(lock=True)
        run = RunStatus(
            database, executing=database.record.status == "running" and has_executor(database.files)
        )
        if run.record.status in ENDED:
            raise WorkflowRequestError(
                f"run {run_id} has ended as {run.record.status}, and takes no decision"
            )
        yield database, run


def _chosen_wait(run: RunStatus, wait: str | None) -> str:
    run_id, waits = run.record.run_id, run.progress.all_waits
    if (asking := run.progress.gates.asking) and asking.facts:
        # It stands for the gates that it asks again, unless a command for those could have been typed twice.
        gates = run.progress.gates.inherited(confirmed_by(asking), run.progress.inherited_until)
        wait = asking.name if wait is not None and wait in map(waits.get, gates) else wait
        waits = {name: step for name, step in waits.items() if name not in gates or name == wait}
    unanswered = [each.id for each in run.waits if not each.answered]
    see = f"see: {command('status', run_id)}"
    if not waits:
        raise WorkflowRequestError(f"run {run_id} is not waiting for an answer; {see}")
    if wait is None and len(waits) > 1:
        # Otherwise a command that was typed twice would pass the next gate as well.
        raise WorkflowRequestError(
            f"run {run_id} has had more than one wait, so name the one you mean; {see}"
        )
    # A step's path names one wait for good, as its ID does.
    wait = min(waits) if wait is None else next((k for k, step in waits.items() if step == wait), wait)
    if wait not in waits:
        listed = f", but waits at {', '.join(unanswered)}" if unanswered else ""
        raise WorkflowRequestError(f"run {run_id} has no wait {wait}{listed}; {see}")
    if wait not in unanswered:
        raise WorkflowRequestError(f"wait {wait} has been answered already; {see}")
    return wait


def _chosen_hold(run: RunStatus, step: str | None) -> OpenHold:
    run_id = run.record.run_id
    holds = [hold for hold in run.holds if step in (None, hold.step)]
    holds = holds or [
        hold for hold in run.holds if step in (StepId(hold.step).untried, StepId(hold.step).owner)
    ]
    holds = holds or [
        hold for hold in run.holds if hold.step.endswith(f".{step}") and not str(step).isdigit()
    ]
    undecided = [hold for hold in holds if not hold.decision]
    if len(undecided) == 1:
        return undecided[0]
    if undecided:
        fault = f"holds the steps {', '.join(hold.path for hold in undecided)}, so name the one you mean"
    elif holds and holds[0].code == EXHAUSTED and holds[0].decision == "again":
        fault = f"may recover step {holds[0].path} once more already, which its next resume does"
    elif holds:
        fault = f"has had step {holds[0].path} resolved already (--{holds[0].decision})"
    else:
        fault = "has no step to resolve" if step is None else f"does not hold a step {step}"
    raise WorkflowRequestError(f"run {run_id} {fault}; see: {command('status', run_id)}")


def check_storable(value: Json, what: str, run: RunStatus, operator: Operator) -> None:
    if len(plain(value)) > limits.VALUE_BYTES:
        raise WorkflowRequestError(f"{what} is larger than {limits.size(limits.VALUE_BYTES)}")
    secrets = known_secrets(run.progress.settings, operator)
    declared_environment.refuse_secrets(value, what, secrets)
    declared_environment.refuse_secrets(operator.by.reason, "the reason", secrets)


def known_secrets(settings: Settings | None, operator: Operator) -> Secrets:
    """Whoever decides need not have the run's secrets."""
    names = [name for name in (settings.secrets if settings else ()) if name in operator.environment]
    guessing = operator.secret_detection
    if guessing is None:
        guessing = settings.secret_detection if settings else True
    return declared_environment.read_secrets(names, operator.environment, guessing=guessing)
