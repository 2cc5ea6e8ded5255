"""The few facts that say which run this is and how it stands, alike for a root and a child."""

from typing import Protocol

from perdure.definition.descriptor import GitDefinition
from perdure.engine import step_path
from perdure.journal.models import Row
from perdure.journal.state import Progress
from perdure.store.models import ENDED, RunRecord, State


class Summarised(Protocol):
    """The part of a `RunStatus` that a summary is made from."""

    record: RunRecord
    progress: Progress

    @property
    def state(self) -> State: ...

    @property
    def undecided_holds(self) -> list[str]: ...


class Parent(Row, frozen=True):
    run_id: str
    step: str


class Summary(Row, frozen=True, kw_only=True):
    run_id: str
    workflow: str
    """Its file's logical path, which all revisions share."""
    name: str | None = None
    outcome: str
    code: str | None = None
    dry_run: bool
    started_at: str
    ended_at: str | None = None
    parent: Parent | None = None


def summary(run: Summarised, call: str | None = None) -> Summary:
    """Return the summary of the root, or of the child run at `call`."""
    return _of_root(run) if call is None else _of_child(run, call)


def _of_root(run: Summarised) -> Summary:
    record, settings, close, definition = (
        run.record,
        run.progress.settings,
        run.progress.close,
        run.record.descriptor,
    )
    failure = run.progress.failure()
    return Summary(
        run_id=record.run_id,
        workflow=definition.root_document_path
        if isinstance(definition, GitDefinition)
        else definition.entrypoint,
        name=settings.name if settings else None,
        outcome="stopped" if close and close.conclusion.stop else _outcome(run, is_held=run.state == "held"),
        code=failure.code if failure else None,
        dry_run=_is_dry(run),
        started_at=record.created_at,
        ended_at=_ended_at(run),
    )


def _of_child(run: Summarised, call: str) -> Summary:
    root_id, caller, child = run.record.run_id, run.progress.caller_of(call), run.progress.child_runs[call]
    if child.end:
        outcome = child.end.note.outcome
    elif run.record.status in ENDED:
        outcome = "cancelled"
    else:
        is_held = run.state == "held" and any(step_path.relative(path, call) for path in run.undecided_holds)
        outcome = _outcome(run, is_held=is_held)
    return Summary(
        run_id=f"{root_id}/{call}",
        workflow=child.start.workflow,
        outcome="stopped" if outcome == "completed" and child.stopped_at else outcome,
        code=child.end.note.code if child.end and outcome == "failed" else None,
        dry_run=_is_dry(run),
        started_at=child.start.at,
        ended_at=child.end.at if child.end else _ended_at(run),
        parent=Parent(f"{root_id}/{caller}", step_path.relative(call, caller) or call)
        if caller
        else Parent(root_id, call),
    )


def _outcome(run: Summarised, *, is_held: bool) -> str:
    if is_held:
        return "held"
    return run.record.status if run.record.status in (*ENDED, "suspended") else "active"


def _is_dry(run: Summarised) -> bool:
    return bool(run.progress.settings and run.progress.settings.options.get("dryRun"))


def _ended_at(run: Summarised) -> str | None:
    if run.record.status not in ENDED:
        return None
    return (run.progress.close and run.progress.close.at) or run.record.updated_at
