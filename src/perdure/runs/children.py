"""Child runs, whose IDs are ROOT/PATH: their root run's, and the path of the step that called them."""

import copy

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, WorkflowRunNotFoundError
from perdure.journal.state import inside
from perdure.runs import decisions
from perdure.runs.decisions import Operator
from perdure.runs.status import ChildRun, RunStatus, status
from perdure.runs.summaries import summary
from perdure.store.models import ENDED
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import run_exists
from perdure.store.sqlite.inbox import Inbox, Message, about_child
from perdure.store.sqlite.paths import RunFiles, Store


class Found(Struct, frozen=True):
    root: RunStatus
    child: ChildRun

    def owns(self, step: str | None) -> bool:
        return bool(inside(self.child.step, StepId(step or "").untried))

    @property
    def state(self) -> str:
        """In the words of its root's `state`."""
        if self.child.status in ENDED:
            return self.child.status
        outcome = summary(self.root, self.child.step).outcome
        return "waiting" if self.root.state == "held" and outcome != "held" else self.root.state

    def narrowed(self) -> RunStatus:
        """The root's status, with only what is the child's."""
        run = copy.copy(self.root)
        run.waits = [each for each in run.waits if self.owns(each.step)]
        run.holds = [each for each in run.holds if self.owns(each.step)]
        run.timers = [each for each in run.timers if self.owns(each.step)]
        run.children = [each for each in run.children if self.owns(each.step)]
        return run

    def to_json(self) -> JsonObject:
        child, run = self.child, self.narrowed()
        members = {
            "record": {"runId": child.id, "status": child.status},
            "summary": summary(self.root, child.step),
            "parent": run.record.run_id,
            "step": child.step,
            "workflow": child.workflow,
            "state": self.state,
            "code": child.code,
            "waits": run.waits,
            "holds": run.holds,
            "timers": run.timers or None,
            "children": run.children or None,
        }
        return {name: msgspec.to_builtins(value) for name, value in members.items() if value is not None}


def find(store: Store, run_id: str) -> Found | None:
    """None where the ID is not of that form, or a run of its own has it."""
    root_id, _, path = run_id.rpartition("/")
    if not root_id or _is_known(store.files(run_id)) or not _is_known(store.files(root_id)):
        return None
    root = status(store, root_id)
    for child in root.children:
        if child.step == path:
            return Found(root, child)
    raise WorkflowRunNotFoundError(f"run {root_id} has no child run at {path} (run-not-found)")


def refuse_child(store: Store, run_id: str) -> None:
    if found := find(store, run_id):
        raise WorkflowRequestError(
            f"{run_id} is a child run, which is kept and driven with its root;"
            f" give the ID {found.root.record.run_id} instead (invalid-request)"
        )


def _is_known(files: RunFiles) -> bool:
    return run_exists(files) or tombstones.exists(files)


def cancel(store: Store, found: Found, operator: Operator, *, cleanup: bool = True) -> None:
    """Its caller goes on, with a failed step: at once if it is executing, else when it is resumed."""
    if found.child.status in ENDED:
        raise WorkflowRequestError(
            f"run {found.child.id} has ended as {found.child.status}, and cannot be cancelled"
        )
    if not cleanup:
        raise WorkflowRequestError(
            f"{found.child.id} is a child run, and only a whole run ends without its clean-up;"
            f" give the ID {found.root.record.run_id} for that"
        )
    with decisions.deciding(store, found.root.record.run_id) as (database, run):
        decisions.check_storable(None, "the reason", run, operator)
        Inbox(database.files).post(about_child(run.progress.watch_of(found.child.step)), Message(operator.by))
