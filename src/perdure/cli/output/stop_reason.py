"""Says why a run has stopped short, where, and what to type next."""

import json
import textwrap
from collections.abc import Iterator

from perdure.cli.options import client
from perdure.definition.canonical_json import Json
from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowFleetError, some_of
from perdure.journal.payload_classes import in_order
from perdure.next_commands import command
from perdure.runs import next_actions
from perdure.runs.decisions import listened_for
from perdure.runs.status import OpenHold, OpenWait, RunStatus
from perdure.store.models import ENDED, HostReason
from perdure.store.sqlite.served_marker import Served

_SHOWN_LINES = 8
_SHOWN_HOLDS = 10


def explain(run: RunStatus, artifact: str | None = None) -> Iterator[str]:
    run_id, state = run.record.run_id, run.state
    if run.failure:
        yield f"Failed: {str(run.failure).rstrip()}"
    if removed := run.progress.removed:
        yield f"Reduced: its {', '.join(in_order(removed))} have been removed."
    if keys := run.progress.removed_keys:
        yield f"Reduced: it no longer has {', '.join(sorted(keys))}."
    can_retry = next_actions.keeps_enough_to_go_on(run)
    if run.rebuild and (run.failure or (artifact and state not in ("completed", "cancelled"))):
        yield "Remove the cause, and build again, which reuses what is unchanged:"
        yield "  " + run.rebuild
    if artifact:
        yield from (line for wait in run.waits for line in question(wait))
        yield from (line for hold in run.holds for line in doubt(hold))
        if state not in ("completed", "cancelled") and not run.rebuild and can_retry:
            yield "Go on from it here, as a new run, with:"
            yield "  " + command("retry" if run.failure else "fork", options=("--artifact", artifact))
        return
    yield from _cancellation(run)
    if state == "abandoned":
        yield "The run's executor died."
    for wait in run.waits:
        if wait.answered:
            yield f"The wait{_at(wait)} is answered."
        elif listed := listened_for(wait.request):
            from perdure.languages.common.events import example

            yield from question(wait)
            yield "Send it with:" if len(listed) == 1 else "Send one with:"
            yield from (
                "  " + command("send", each["event"], example(each), options=("--id", run_id))
                for each in listed
            )
        else:
            yield from question(wait)
            yield "Answer with:"
            yield "  " + command("answer", run_id, wait.id, next_actions.sample_answer(wait.response_schema))
    yield from _holds(run)
    for timer in () if run.executing else run.timers[:_SHOWN_LINES]:
        owner = StepId(timer.step).owner.removeprefix("$timeout")
        verb = "times out at" if timer.is_deadline else "waits until"
        yield f"{f'Step {owner}' if owner else 'The run'} {verb} {timer.due}."
    if run.stop:
        yield f"Stopped at step {run.stop['step']}" + (
            f": {run.stop['reason']}" if run.stop["reason"] else "."
        )
    for step, position in next_actions.left_in_doubt(run).items():
        yield f"Step {step} at {position} was cut off, and may or may not have taken effect."
    if run.record.stop_reason == HostReason(WorkflowFleetError.__name__):
        yield "Its workers could not be used. If a setting is the cause, resume with --runs-on, --objects or"
        yield "--temporal, which reads the namespace afresh. With --temporal none, its steps run here."
    if run.in_flight and not run.executing:
        first, others = next(iter(run.in_flight)).path, len(run.in_flight) - 1
        steps = f"Steps {first} and {others:,} more are" if others else f"Step {first} is"
        yield f"{steps} with the workers. A resume takes up what becomes of that, and a cancel ends it."
    for survivor in run.survivors:
        yield f"Warning: {survivor}. Nothing repeats it until it has ended. To end it:"
        yield "  " + command("resolve", run_id, survivor.step.path, options=("--kill",))
    if run.failure and (successor := client().retried_as(run)):
        yield "It has been retried. See what became of that with:"
        yield "  " + command("status", successor)
    elif run.failure and not run.rebuild and can_retry:
        if run.failure.code == "approval.declined":
            yield "Ask again, in a new run that goes on from there, with:"
        elif run.needs_correction:
            yield "The workflow raised this itself. Correct its file, and go on from there:"
        else:
            yield "Remove the cause, and go on from there. A corrected file may follow the ID:"
        yield "  " + command("retry", run_id, *["FILE"] * run.needs_correction)
    if run.edits and can_retry and not (run.failure and client().retried_as(run)):
        yield f"{run.edits.difference}. To use the edits:"
        yield "  " + run.edits.command(run_id, has_failed=bool(run.failure))
    if run.served and not run.executing:
        yield from _as_served(run, run.served)
    elif run.record.status not in ENDED and not run.executing:
        needs_person = state in ("waiting", "held") or any(not hold.decision for hold in run.holds)
        sleeps = state == "waiting" and not run.waits
        yield (
            "Go on then, or sleep until then with:"
            if sleeps
            else "Then go on with:"
            if needs_person
            else "Go on with:"
        )
        yield "  " + command("resume", run_id, options=("--wait",) * sleeps)


def _holds(run: RunStatus) -> Iterator[str]:
    run_id = run.record.run_id
    decided = [hold for hold in run.holds if hold.decision]
    undecided = [hold for hold in run.holds if not hold.decision]
    for hold in decided[:_SHOWN_HOLDS]:
        if hold.code == EXHAUSTED and hold.decision == "again":
            yield f"Step {hold.path}{_at(hold)} may be recovered once more."
        else:
            yield f"Step {hold.path}{_at(hold)} is resolved (--{hold.decision})."
    if unshown := decided[_SHOWN_HOLDS:]:
        yield f"Also resolved: {some_of([hold.path for hold in unshown])}."
    for hold in undecided[:_SHOWN_HOLDS]:
        yield from doubt(hold)
        yield "Decide with one of:"
        yield from _ways_to_decide(run_id, hold)
    if unshown := undecided[_SHOWN_HOLDS:]:
        yield f"Also held: {some_of([hold.path for hold in unshown])}. `status --json` lists all."
    if len(undecided) > 1:
        # The status of a child run shows only its own holds, while --all would take its root's too.
        are_all = not run.progress.children or run.cut_off.keys() <= {hold.step for hold in run.holds}
        steps = () if are_all else [hold.path for hold in undecided]
        yield f"Or decide on all {len(undecided):,} steps at once (or name several in one command):"
        for decision in next_actions.decisions_for_all(run_id, undecided):
            flags = ("--all", f"--{decision}") if are_all else (f"--{decision}",)
            yield "  " + command("resolve", run_id, *steps, options=flags)


def _ways_to_decide(run_id: str, hold: OpenHold) -> Iterator[str]:
    def resolving(*flags: str) -> str:
        return "  " + command("resolve", run_id, hold.path, options=flags)

    result = next_actions.sample_result(hold) if next_actions.may_be_done(hold) else None
    if hold.code == EXHAUSTED:
        yield "  " + command("recover", run_id, hold.path)
    if next_actions.may_be_done(hold):
        yield resolving("--done", "--result", result) if result else resolving("--done")
    if next_actions.may_run_again(hold):
        yield resolving("--again")
    yield resolving("--fail")
    if result:
        yield "That result only shows the shape: give the real one, since the run goes on with it."


def _cancellation(run: RunStatus) -> Iterator[str]:
    if by := run.progress.cleanup_skipped:
        yield f"{by.actor} cancelled it without its clean-up."
    elif run.progress.cancel_requested and run.record.status not in ENDED:
        yield "It has been cancelled, and ends once its clean-up has."
    elif run.state == "cancelled" and run.progress.gates.stale():
        yield "Its changes were never approved, so no step ran with them, not even as clean-up."


def _as_served(run: RunStatus, mark: Served) -> Iterator[str]:
    if mark.fault:
        yield f"The server cannot carry it on: {mark.fault.rstrip()}"
        yield from [f"It tries again at {mark.retry_at}."] if mark.retry_at else ()
    elif mark.behind:
        yield f"It waits for its turn: {mark.behind}"
    if mark.fault or (run.state == "stopped" and mark.by.at <= run.record.updated_at):
        yield "Go on from here, and hand it back to the server, with:"
        yield "  " + command("resume", run.record.run_id, options=("--served",))
    else:
        yield f"It is served: `perdure serve` carries it on{' then' * (run.state in ('waiting', 'held'))}."


def question(wait: OpenWait) -> Iterator[str]:
    request = wait.request if isinstance(wait.request, dict) else {}
    if listed := listened_for(request):
        yield f"Step {wait.step}{_at(wait)} is waiting for {' or '.join(each['event'] for each in listed)}."
        return
    is_approval = request.get("kind") == "approval"
    yield f"Waiting for {'approval' if is_approval else 'an answer'}{_at(wait)}:"
    yield _quoted(request["message"] if isinstance(request.get("message"), str) else _line(wait.request))
    if not is_approval:
        yield f"The answer's schema: {_line(wait.response_schema)}"


def doubt(hold: OpenHold) -> Iterator[str]:
    yield f"Step {hold.path}{_at(hold)} {next_actions.why_held(hold)} ({hold.code}):"
    lines = next_actions.held_command(hold).split("\n")
    yield _quoted(
        "\n".join([line[:200] for line in lines[:_SHOWN_LINES]] + ["…"] * (len(lines) > _SHOWN_LINES))
    )
    if remedy := next_actions.remedy(hold):
        yield remedy


def _at(step: OpenWait | OpenHold) -> str:
    return f" at {step.location}" if step.location else ""


def _quoted(text: str) -> str:
    return textwrap.indent(textwrap.dedent(text).strip("\n").rstrip(), "  | ", lambda _: True)


def _line(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
