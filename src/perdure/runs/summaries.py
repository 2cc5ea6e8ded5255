"""The few facts that say which run this is and how it stands, alike for a root and a child."""

from typing import TYPE_CHECKING

from perdure.definition.descriptor import GitDefinition
from perdure.engine.requests import StepId
from perdure.journal.codec import FACTS
from perdure.journal.models import Row
from perdure.journal.state import inside
from perdure.store.models import ENDED

if TYPE_CHECKING:
    from perdure.runs.status import RunStatus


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


def summary(run: "RunStatus", call: str | None = None) -> Summary:
    """Of the root, or else of the child run at `call`."""
    return _of_root(run) if call is None else _of_child(run, call)


def _of_root(run: "RunStatus") -> Summary:
    record, settings, definition = run.record, run.progress.settings, run.record.descriptor
    return Summary(
        run_id=record.run_id,
        workflow=definition.root_document_path
        if isinstance(definition, GitDefinition)
        else definition.entrypoint,
        name=settings.name if settings else None,
        outcome="stopped" if run.stop else _outcome(run, is_held=run.state == "held"),
        code=run.failure.code if run.failure else None,
        dry_run=_is_dry(run),
        started_at=record.created_at,
        ended_at=_ended_at(run),
    )


def _of_child(run: "RunStatus", call: str) -> Summary:
    root_id, above, (start, *ends) = (
        run.record.run_id,
        run.progress.caller_of(call),
        run.progress.children[call],
    )
    told = ends[0].description if ends else {}
    holds = (StepId(each.step).untried for each in run.holds if not each.decision)
    is_held = run.state == "held" and any(inside(call, each) for each in holds)
    outcome = told.get("outcome") or (
        "cancelled" if run.record.status in ENDED else _outcome(run, is_held=is_held)
    )
    assert start.facts is not None
    return Summary(
        run_id=f"{root_id}/{call}",
        workflow=str(start.description.get("workflow")),
        outcome="stopped" if outcome == "completed" and call in run.progress.stops else outcome,
        code=told.get("code") if outcome == "failed" else None,
        dry_run=_is_dry(run),
        started_at=start.facts.at,
        ended_at=ends[0].facts.at if ends and ends[0].facts else _ended_at(run),
        parent=Parent(f"{root_id}/{above}" if above else root_id, inside(above, call) or call),
    )


def _outcome(run: "RunStatus", *, is_held: bool) -> str:
    status = run.record.status
    return "held" if is_held else status if status in (*ENDED, "suspended") else "active"


def _is_dry(run: "RunStatus") -> bool:
    return bool(run.progress.settings and run.progress.settings.options.get("dryRun"))


def _ended_at(run: "RunStatus") -> str | None:
    if run.record.status not in ENDED:
        return None
    return str(run.progress.closing_value().get(FACTS, {}).get("at") or run.record.updated_at)
