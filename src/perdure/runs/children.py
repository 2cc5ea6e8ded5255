"""Child runs, whose IDs are ROOT/PATH: their root run's, and the path of the step that called them."""

import copy

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path
from perdure.errors import WorkflowRequestError, WorkflowRunNotFoundError
from perdure.runs.status import CalledRun, RunStatus, status
from perdure.runs.summaries import summary
from perdure.store.models import ENDED
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import run_exists
from perdure.store.sqlite.paths import RunFiles, Store


class FoundRun(Struct, frozen=True):
    """A child run, with the status of its root."""

    root: RunStatus
    child: CalledRun

    def owns(self, step: str | None) -> bool:
        return bool(step_path.relative(step_path.untried(step or ""), self.child.step))

    @property
    def state(self) -> str:
        """The child's state, in the same words as a root's."""
        if self.child.status in ENDED:
            return self.child.status
        outcome = summary(self.root, self.child.step).outcome
        return "waiting" if self.root.state == "held" and outcome != "held" else self.root.state

    def narrowed(self) -> RunStatus:
        """Return a copy of the root's status that has only the child's open steps."""
        run = copy.copy(self.root)
        run.waits = [wait for wait in run.waits if self.owns(wait.step)]
        run.holds = [hold for hold in run.holds if self.owns(hold.step)]
        run.timers = [timer for timer in run.timers if self.owns(timer.step)]
        run.children = [child for child in run.children if self.owns(child.step)]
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


def split_id(store: Store, run_id: str) -> tuple[str, str | None]:
    """Return the root's ID and the path of the call. The path is None unless the ID is that of a child."""
    root_id, _, call = run_id.rpartition("/")
    if not root_id or _is_known(store.files(run_id)) or not _is_known(store.files(root_id)):
        return run_id, None
    return root_id, call


def child_of(root: RunStatus, call: str) -> FoundRun:
    if call not in root.progress.child_runs:
        raise WorkflowRunNotFoundError(f"run {root.record.run_id} has no child run at {call} (run-not-found)")
    return FoundRun(root, root.child(call))


def find(store: Store, run_id: str) -> FoundRun | None:
    """Return None if the ID is not that of a child run."""
    root_id, call = split_id(store, run_id)
    return None if call is None else child_of(status(store, root_id), call)


def refuse_child(store: Store, run_id: str) -> None:
    if found := find(store, run_id):
        raise WorkflowRequestError(
            f"{run_id} is a child run, which is kept and driven with its root;"
            f" give the ID {found.root.record.run_id} instead (invalid-request)"
        )


def _is_known(files: RunFiles) -> bool:
    return run_exists(files) or tombstones.exists(files)
