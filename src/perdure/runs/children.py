"""Child runs, whose IDs are ROOT/PATH: their root run's, and the path of the step that called them."""

from msgspec import Struct

from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, WorkflowRunNotFoundError
from perdure.runs import decisions
from perdure.runs.decisions import Operator
from perdure.runs.status import ChildRun, RunStatus, status
from perdure.store import tombstones
from perdure.store.database import run_exists
from perdure.store.inbox import Inbox, Message, about_child
from perdure.store.layout import RunFiles, Store
from perdure.store.rows import ENDED


class Found(Struct, frozen=True):
    root: RunStatus
    child: ChildRun

    def owns(self, step: str | None) -> bool:
        return StepId(step or "").untried.startswith(f"{self.child.step}.")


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


def refuse_child(store: Store, run_id: str, done: str) -> None:
    if found := find(store, run_id):
        raise WorkflowRequestError(
            f"a child run is kept in its root's file, and is {done} with run {found.root.record.run_id}"
            " (invalid-request)"
        )


def _is_known(files: RunFiles) -> bool:
    return run_exists(files) or tombstones.exists(files)


def cancel(store: Store, found: Found, operator: Operator) -> None:
    """Its caller goes on, with a failed step: at once if it is executing, else when it is resumed."""
    if found.child.status in ENDED:
        raise WorkflowRequestError(
            f"run {found.child.id} has ended as {found.child.status}, and cannot be cancelled"
        )
    with decisions.deciding(store, found.root.record.run_id) as (database, run):
        decisions.check_storable(None, "the reason", run, operator)
        Inbox(database.files).post(about_child(found.child.step), Message(operator.by))
