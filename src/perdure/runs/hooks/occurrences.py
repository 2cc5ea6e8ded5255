"""Finds what has happened to a run, and puts it in words for someone who is not looking at the run."""

import contextlib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from perdure.engine import step_path
from perdure.engine.notes import ChildEnded
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import PerdureError, shortened
from perdure.journal.records import Noted, is_note
from perdure.journal.state import Progress
from perdure.next_commands import command
from perdure.runs import gate_status, next_actions
from perdure.runs.decisions import listened_for
from perdure.runs.open_run import OpenRun
from perdure.runs.status import OpenHold, OpenWait, RunStatus
from perdure.runs.summaries import summary
from perdure.store.models import ENDED, INTERRUPTED, HostReason
from perdure.store.sqlite.database import RunDatabase, open_run

_DETAIL_CHARACTERS = 2000


class Occurrence(Struct, frozen=True, kw_only=True):
    event: str
    key: str
    """It is the same whoever finds the occurrence, and differs from that of any other in the run."""
    run_id: str
    run_created_at: str = ""
    origin_id: str = ""
    workflow: str
    headline: str
    """The words that follow the run's name in a sentence."""
    detail: str = ""
    next_command: str = ""
    step: str = ""
    concerns: tuple[str | None, ...] = (None,)
    """Whose hooks it fires: None stands for the run's own, and a file for those of a called workflow."""

    @property
    def title(self) -> str:
        return f"{self.workflow} (run {self.run_id}) {self.headline}"

    @property
    def summary(self) -> str:
        detail = shortened(self.detail.strip(), _DETAIL_CHARACTERS)
        return f"{self.title}:\n{detail}" if detail else f"{self.title}."


class RunFollower:
    """Folds a run's journal as it grows."""

    def __init__(self) -> None:
        self.progress = Progress()
        self._child_ends: list[tuple[str, Noted[ChildEnded]]] = []
        """Each with its workflow. The fold keeps only the latest child run of a call that is tried again."""

    def catch_up(self, database: RunDatabase) -> bool:
        """Returns whether any new record may be an occurrence, short of the run's end."""
        progress, is_news = self.progress, False
        for record in database.events(after=progress.last.sequence if progress.last else 0):
            child = progress.child_runs.get(record.name)
            if is_note(record, ChildEnded) and child and not child.end:
                self._child_ends.append((child.start.workflow, record))
                is_news = True
            progress.add(record)
            is_news |= getattr(record, "kind", None) in ("wait", "hold")
        return is_news

    def occurrences(self, run: RunStatus, fault: str | None = None) -> Iterator[Occurrence]:
        """Yields the ends so far, and what the run now needs a person for. `fault` is the message of an error
        that has just stopped its execution."""
        for workflow, end in self._child_ends:
            if end.sequence > self.progress.inherited_until:
                yield _child_end(run, workflow, end)
        if run.record.status in ENDED:
            yield _end(run)
            return
        yield from (_wait(run, wait) for wait in run.waits if not (wait.answered or wait.expired))
        for hold in run.holds:
            # A write that a signal or a crash has cut off is held only once an execution has come to it.
            if not hold.decision and (hold.step in self.progress.held or run.state == "held"):
                yield _hold(run, hold)
        if why := fault or _stored_fault(run):
            yield _fault(run, why)


def occurrence_of(run: RunStatus, **members: Any) -> Occurrence:
    """Makes an occurrence that names the run, unless `members` name a child run."""
    about = summary(run)
    names: dict[str, Any] = {"run_id": about.run_id, "workflow": about.name or about.workflow}
    return Occurrence(
        run_created_at=about.started_at, origin_id=run.progress.origin_id or about.run_id, **(names | members)
    )


def _end(run: RunStatus) -> Occurrence:
    run_id, status, close = run.record.run_id, run.record.status, run.progress.close
    step, detail, next_command = "", "", command("status", run_id)
    if run.failure:
        step, detail = (close and close.failed_step) or "", str(run.failure)
        if run.rebuild:
            next_command = run.rebuild
        elif _takes_plain_retry(run):
            next_command = command("retry", run_id)
    elif run.stop:
        detail = f"It stopped at step {run.stop['step']}. {run.stop['reason'] or ''}"
    elif in_doubt := next_actions.left_in_doubt(run):
        detail = "\n".join(f"Step {path} was cut off, and may have taken effect." for path in in_doubt)
    headline = "was cancelled" if status == "cancelled" else f"has {status}"
    return occurrence_of(
        run,
        event=status,
        key=status,
        headline=f"{headline} at step {step}" if step else headline,
        detail=detail,
        next_command=next_command,
        step=step,
    )


def _takes_plain_retry(run: RunStatus) -> bool:
    """If not, `status` explains what stands in the way."""
    from perdure.runs.fork.obstacles import takes_plain_retry

    assert run.files is not None
    with contextlib.suppress(PerdureError), open_run(run.files, None, verified=True) as database:
        return takes_plain_retry(OpenRun(database))
    return False


def _child_end(run: RunStatus, workflow: str, end: Noted[ChildEnded]) -> Occurrence:
    run_id, outcome = f"{run.record.run_id}/{end.name}", end.note.outcome
    return occurrence_of(
        run,
        event=outcome,
        key=f"child:{end.sequence}",
        run_id=run_id,
        workflow=workflow,
        headline="was cancelled" if outcome == "cancelled" else f"has {outcome}",
        detail=end.note.code or "",
        next_command=command("status", run_id),
        step=end.name,
        concerns=(workflow,),
    )


def _wait(run: RunStatus, wait: OpenWait) -> Occurrence:
    run_id, request = run.record.run_id, wait.request if isinstance(wait.request, dict) else {}
    if events := listened_for(request):
        from perdure.languages.common.events import example

        awaited = " or ".join(wanted["event"] for wanted in events)
        next_command = command("send", events[0]["event"], example(events[0]), options=("--id", run_id))
    else:
        awaited = "approval" if request.get("kind") == "approval" else "an answer"
        answering = command(
            "answer", run_id, gate_status.name(wait), next_actions.sample_answer(wait.response_schema)
        )
        next_command = next(iter(gate_status.commands(run_id, wait)), answering)
    message = request["message"].strip() if isinstance(request.get("message"), str) else ""
    return occurrence_of(
        run,
        event="waiting",
        key=f"wait:{wait.id}",
        headline=f"is waiting for {awaited}",
        detail="\n".join([message, *gate_status.standing(wait)]),
        next_command=next_command,
        step=wait.step or "",
        concerns=_owners(run, wait.step or ""),
    )


def _hold(run: RunStatus, hold: OpenHold) -> Occurrence:
    run_id = run.record.run_id
    return occurrence_of(
        run,
        event="held",
        key=f"hold:{run.cut_off[hold.step].sequence}",
        headline=f"is held at step {hold.path}",
        detail=f"The step {next_actions.why_held(hold)}:\n{next_actions.held_command(hold)}",
        # Only a person can tell whether the step is done, and `status` gives the command for each decision.
        next_command=command("recover", run_id, hold.path)
        if hold.code == EXHAUSTED
        else command("status", run_id),
        step=hold.path,
        concerns=_owners(run, hold.step),
    )


def _stored_fault(run: RunStatus) -> str | None:
    if run.served and run.served.fault:
        return run.served.fault
    reason = run.record.stop_reason
    if run.record.status == "interrupted" and isinstance(reason, HostReason) and reason != INTERRUPTED:
        return f"A {reason.code} stopped its execution."
    return None


def _fault(run: RunStatus, why: str) -> Occurrence:
    """A server tries again and again. That is one occurrence, for as long as the run gets no further."""
    run_id, last = run.record.run_id, run.progress.last
    return occurrence_of(
        run,
        event="held",
        key=f"fault:{last.sequence if last else 0}",
        headline="cannot go on",
        detail=why,
        next_command=command("resume", run_id, options=("--served",) if run.served else ()),
    )


def _owners(run: RunStatus, path: str) -> tuple[str | None, ...]:
    """A step is the run's, and also that of each child run which it is inside."""
    children = run.progress.child_runs
    return None, *(children[call].start.workflow for call in step_path.above(path) if call in children)
