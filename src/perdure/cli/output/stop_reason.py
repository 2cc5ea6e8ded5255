"""Says why a run has stopped short, where, and what to type next."""

import json
import textwrap
from collections.abc import Iterator

from perdure.cli import control_text
from perdure.definition.canonical_json import Json
from perdure.engine import step_path
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowFleetError, some_of
from perdure.journal.item_labels import ItemLabels
from perdure.journal.payload_classes import in_order
from perdure.next_commands import command
from perdure.runs import gate_status, next_actions
from perdure.runs.decisions import listened_for
from perdure.runs.status import OpenHold, OpenWait, RunStatus
from perdure.store.models import ENDED, HostReason
from perdure.store.sqlite.served_marker import Served

_SHOWN_LINES = 8
_SHOWN_HOLDS = 10


def explain(run: RunStatus, artifact: str | None = None) -> Iterator[str]:
    """Yields the lines of advice. `artifact` is the path of the artifact that the run was read from."""
    labels = ItemLabels(run.progress.item_names.values())
    for line in _advice(run, artifact):
        yield labels.in_text(line) if line.startswith("Step ") else line


def _advice(run: RunStatus, artifact: str | None) -> Iterator[str]:
    yield from control_text.decisions(run)
    yield from _failure_and_reductions(run)
    if artifact:
        yield from _from_artifact(run, artifact)
        return
    if run.rebuild and run.failure:
        yield from _rebuilding(run.rebuild)
    yield from _cancellation(run)
    if run.state == "abandoned":
        yield "The run's executor died."
    yield from _waits(run)
    yield from _holds(run)
    yield from _timers(run)
    if run.stop:
        reason = f": {run.stop['reason']}" if run.stop["reason"] else "."
        yield f"Stopped at step {run.stop['step']}{reason}"
    yield from _unfinished_steps(run)
    yield from _retrying(run)
    if run.served and not run.executing:
        yield from _as_served(run, run.served)
    elif run.record.status not in ENDED and not run.executing:
        yield from _resuming(run)


def _failure_and_reductions(run: RunStatus) -> Iterator[str]:
    if run.failure:
        yield f"Failed: {str(run.failure).rstrip()}"
    if removed := run.progress.removed:
        yield f"Reduced: its {', '.join(in_order(removed))} have been removed."
    if keys := run.progress.removed_keys:
        yield f"Reduced: it no longer has {', '.join(sorted(keys))}."


def _from_artifact(run: RunStatus, artifact: str) -> Iterator[str]:
    can_go_on = run.state not in ("completed", "cancelled")
    if run.rebuild and (run.failure or can_go_on):
        yield from _rebuilding(run.rebuild)
    for wait in run.waits:
        yield from describe_wait(wait)
    for hold in run.holds:
        yield from describe_hold(hold)
    if can_go_on and not run.rebuild and next_actions.keeps_enough_to_go_on(run):
        yield "Go on from it here, as a new run, with:"
        yield "  " + command("retry" if run.failure else "fork", options=("--artifact", artifact))


def _rebuilding(build_command: str) -> Iterator[str]:
    yield "Remove the cause, and build again, which reuses what is unchanged:"
    yield "  " + build_command


def _waits(run: RunStatus) -> Iterator[str]:
    run_id = run.record.run_id
    for wait in run.waits:
        if wait.answered:
            yield f"The wait{_at(wait)} is answered."
        elif events := listened_for(wait.request):
            from perdure.languages.common.events import example

            yield from describe_wait(wait)
            yield "Send it with:" if len(events) == 1 else "Send one with:"
            yield from (
                "  " + command("send", wanted["event"], example(wanted), options=("--id", run_id))
                for wanted in events
            )
        else:
            yield from describe_wait(wait)
            if typed := gate_status.commands(run_id, wait):
                yield "Approve with this, or put `decline` in its place:"
                yield from (f"  {each}" for each in typed)
            elif not wait.expired:
                sample = next_actions.sample_answer(wait.response_schema)
                yield "Answer with:"
                yield "  " + command("answer", run_id, gate_status.name(wait), sample)


def _timers(run: RunStatus) -> Iterator[str]:
    for timer in () if run.executing else run.timers[:_SHOWN_LINES]:
        if step_path.role(timer.step) is Role.EXPIRES:
            continue  # Its gate says so.
        owner = step_path.without(step_path.owner(timer.step), Role.TIMEOUT)
        subject = f"Step {owner}" if owner else "The run"
        yield f"{subject} {'times out at' if timer.is_deadline else 'waits until'} {timer.due}."


def _unfinished_steps(run: RunStatus) -> Iterator[str]:
    """Describes the steps that a cancellation cut off, that workers have, or whose commands still run."""
    run_id = run.record.run_id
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


def _retrying(run: RunStatus) -> Iterator[str]:
    run_id = run.record.run_id
    if run.failure:
        yield from () if run.rebuild else control_text.after_failure(run)
    elif next_actions.keeps_enough_to_go_on(run) and run.edits:
        yield f"{run.edits.difference}. To use the edits:"
        yield "  " + run.edits.command(run_id, has_failed=False)


def _resuming(run: RunStatus) -> Iterator[str]:
    if run.state == "waiting" and not run.waits:
        yield "Go on then, or sleep until then with:"
        yield "  " + command("resume", run.record.run_id, options=("--wait",))
        return
    needs_person = run.state in ("waiting", "held") or any(not hold.decision for hold in run.holds)
    yield "Then go on with:" if needs_person else "Go on with:"
    yield "  " + command("resume", run.record.run_id)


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
        yield from describe_hold(hold)
        yield "Decide with one of:"
        yield from _ways_to_decide(run_id, hold)
    if unshown := undecided[_SHOWN_HOLDS:]:
        yield f"Also held: {some_of([hold.path for hold in unshown])}. `status --json` lists all."
    if len(undecided) > 1:
        # The status of a child run shows only its own holds, while --all would take its root's too.
        are_all = not run.progress.child_runs or run.cut_off.keys() <= {hold.step for hold in run.holds}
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


def _as_served(run: RunStatus, marker: Served) -> Iterator[str]:
    if marker.fault:
        yield f"The server cannot carry it on: {marker.fault.rstrip()}"
        if marker.retry_at:
            yield f"It tries again at {marker.retry_at}."
    elif marker.behind:
        yield f"It waits for its turn: {marker.behind}"
    if marker.fault or (run.state == "stopped" and marker.by.at <= run.record.updated_at):
        yield "Go on from here, and hand it back to the server, with:"
        yield "  " + command("resume", run.record.run_id, options=("--served",))
    else:
        when = " then" if run.state in ("waiting", "held") else ""
        yield f"It is served: `perdure serve` carries it on{when}."


def describe_wait(wait: OpenWait) -> Iterator[str]:
    request = wait.request if isinstance(wait.request, dict) else {}
    if events := listened_for(request):
        names = " or ".join(wanted["event"] for wanted in events)
        yield f"Step {wait.step}{_at(wait)} is waiting for {names}."
        return
    is_approval = request.get("kind") == "approval"
    verb = "No longer waiting" if wait.expired else "Waiting"
    yield f"{verb} for {'approval' if is_approval else 'an answer'}{_at(wait)}:"
    yield _quoted(request["message"] if isinstance(request.get("message"), str) else _line(wait.request))
    if not is_approval:
        yield f"The answer's schema: {_line(wait.response_schema)}"
    if wait.following and not wait.expired:
        yield "These commands follow:"
        yield _quoted("\n".join(wait.following))
    yield from gate_status.standing(wait)


def describe_hold(hold: OpenHold) -> Iterator[str]:
    yield f"Step {hold.path}{_at(hold)} {next_actions.why_held(hold)} ({hold.code}):"
    lines = next_actions.held_command(hold).split("\n")
    shown = [line[:200] for line in lines[:_SHOWN_LINES]]
    yield _quoted("\n".join([*shown, "…"] if len(lines) > _SHOWN_LINES else shown))
    if remedy := next_actions.remedy(hold):
        yield remedy


def _at(step: OpenWait | OpenHold) -> str:
    return f" at {step.location}" if step.location else ""


def _quoted(text: str) -> str:
    return textwrap.indent(textwrap.dedent(text).strip("\n").rstrip(), "  | ", lambda _: True)


def _line(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
