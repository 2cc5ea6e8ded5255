"""Hands runs over to a server, and says when a served run is due for its next execution."""

from perdure import limits
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decider
from perdure.runs.status import RunStatus, status
from perdure.store.models import ENDED, INTERRUPTED, QUEUED, STEP_ALIVE
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.inbox import CANCEL, Inbox, about_child
from perdure.store.sqlite.paths import RunFiles, Store

GIVEN_UP = f"its executor has died {limits.RECOVERIES + 1} times in a row"
"""The fault of a run that no server tries again until a person hands it over anew."""


def hand_over(store: Store, run_id: str, by: Decider, *, accept_drift: bool = False) -> None:
    """Marks the run as served. This also has a server try again where it had given up."""
    if (found := status(store, run_id).record.status) in ENDED:
        raise WorkflowRequestError(f"run {run_id} has ended as {found}, and cannot be carried on")
    served_marker.write(store.files(run_id), served_marker.Served(by, accept_drift=accept_drift))


def take_back(store: Store, run_id: str) -> None:
    """Removes the run's served marker. An execution that is under way goes on until the run next stops."""
    status(store, run_id)  # This raises if there is no such run.
    served_marker.remove(store.files(run_id))


def wakes_at(run: RunStatus, files: RunFiles) -> str | None:
    """Returns the time from which a resume would take a served run further.

    It returns None while the run needs a person, is executing, or is not served.
    """
    record, marker = run.record, run.served
    if marker is None or run.executing:
        return None
    if marker.fault or marker.retry_at:
        return marker.retry_at
    if record.status == "interrupted":
        if record.stop_reason != INTERRUPTED:
            return record.updated_at  # An error stopped it, which may not recur on this server.
        # A person interrupted the run, so it goes on only if it has been handed over again since.
        return marker.by.at if marker.by.at > record.updated_at else None
    if record.status == "running" or record.stop_reason == QUEUED or _is_being_cancelled(run, files):
        return record.updated_at
    if record.stop_reason == STEP_ALIVE:
        is_free = not run.survivors or any(hold.decision in ("done", "fail") for hold in run.holds)
        return record.updated_at if is_free else None
    has_reply = any(wait.answered for wait in run.waits) or any(hold.decision for hold in run.holds)
    if has_reply or not (run.waits or run.holds or run.timers):
        return record.updated_at
    return run.timers[0].due if run.timers else None


def _is_being_cancelled(run: RunStatus, files: RunFiles) -> bool:
    """Whether the inbox has a request to cancel the run or one of its children."""
    if not (posted := set(Inbox(files).subjects())):
        return False
    watches = (run.progress.watch_of(child.step) for child in run.children if child.status not in ENDED)
    return CANCEL in posted or any(about_child(watch) in posted for watch in watches)
