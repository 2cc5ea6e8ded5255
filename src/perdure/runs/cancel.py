"""`cancel`: ends a run for good, once its clean-up has run.

The request goes to the run's inbox, where an executor takes it and runs the clean-up. A run that nothing is
executing is given an executor for that, unless it has nothing to clean up, and then it is simply marked.
"""

import contextlib
import time
from collections.abc import Callable, Iterator

from perdure import limits
from perdure.engine import semantics
from perdure.errors import PerdureError, WorkflowEnvironmentError, WorkflowRequestError, WorkflowRunBusyError
from perdure.execution import declared_environment
from perdure.execution.orphan_processes import kill_all, remove_bindings_files, survivors
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import CancelRequested, CleanupSkipped
from perdure.journal.timestamps import timestamp
from perdure.next_commands import command
from perdure.runs import wakeups
from perdure.runs.cancel_remote import recall
from perdure.runs.children import FoundRun
from perdure.runs.decisions import Operator, check_storable, deciding, known_secrets
from perdure.runs.fork import safety_checks
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.stale_executions import recover
from perdure.runs.status import RunStatus, status
from perdure.store.models import CANCELLED, ENDED
from perdure.store.sealed import SealedItems
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message, about_child
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import tidy

_PATIENCE_SECONDS = limits.EXPRESSION_SECONDS + 2 * limits.GRACE_SECONDS + 10
_POLL_SECONDS = 0.02

Execute = Callable[[], object]
"""Resumes the run, and returns once that execution has stopped."""


def cancel_run(
    store: Store, run_id: str, operator: Operator, execute: Execute | None, *, by_server: bool = False
) -> None:
    """Without `execute`, the run ends with no clean-up. Returns only once the run has ended as cancelled.

    A caller that is `by_server` has a server's own secrets around it, and leaves the run's hooks to that.
    """
    files = store.files(run_id)
    secrets = known_secrets(status(store, run_id).progress.settings, operator)
    declared_environment.refuse_secrets(operator.by.reason, "the reason", secrets)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(WorkflowRunBusyError):
            return _cancel_idle(store, run_id, operator, execute, by_server)
        if not (execute and status(store, run_id).progress.cancel_requested):
            Inbox(files).post(CANCEL, Message(operator.by, skips_cleanup=execute is None))
        while has_executor(files) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    if execute and status(store, run_id).progress.cancel_requested:
        raise WorkflowRunBusyError(
            "the run's clean-up is still going on, and the run ends with it. To cut that short: "
            + _without_cleanup(run_id)
        )
    raise WorkflowRunBusyError(
        "the run's executor has been asked to stop, and has not yet. The request stands; if the executor is"
        " paused, as by Ctrl-Z, let it go on"
    )


def cancel_child(store: Store, found: FoundRun, operator: Operator, *, cleanup: bool = True) -> None:
    """The child's caller goes on with a failed step: at once if it is executing, else when it is resumed."""
    child, root_id = found.child, found.root.record.run_id
    if child.status in ENDED:
        raise WorkflowRequestError(f"run {child.id} has ended as {child.status}, and cannot be cancelled")
    if not cleanup:
        raise WorkflowRequestError(
            f"{child.id} is a child run, and only a whole run ends without its clean-up;"
            f" give the ID {root_id} for that"
        )
    with deciding(store, root_id) as (database, run):
        check_storable(None, "the reason", run, operator)
        Inbox(database.files).post(about_child(run.progress.watch_of(child.step)), Message(operator.by))


def resume_on_server(store: Store, run_id: str, by: Decider) -> Execute:
    """Returns an `Execute` that hands the run to a server, and waits until the server has executed it."""
    files = store.files(run_id)

    def execute() -> None:
        before = status(store, run_id)
        wakeups.hand_over(store, run_id, by)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(5 * _POLL_SECONDS)
            if has_executor(files):
                continue
            run = status(store, run_id)
            if run.served and run.served.fault:
                if before.served:
                    served_marker.write(files, before.served)
                else:
                    served_marker.remove(files)
                raise WorkflowEnvironmentError(f"on the server, {run.served.fault}")
            if run.record.status != "running" and run.executions != before.executions:
                return
        raise WorkflowRunBusyError("the server has not finished the run's clean-up")

    return execute


def _cancel_idle(
    store: Store, run_id: str, operator: Operator, execute: Execute | None, by_server: bool
) -> None:
    """Cancels a run that nothing is executing. Raises `WorkflowRunBusyError` if an executor has it after
    all."""
    with locked_run(store, run_id) as run:
        if not (execute and _has_cleanup(run, operator)):
            with _firing_hooks(store, run, operator, by_server):
                return _mark_cancelled(run, operator, skips_cleanup=execute is None)
        if heir := safety_checks.heir(store, run.record):
            raise WorkflowRequestError(
                f"run {run_id} is not cancelled, since run {heir} has taken over its work, and the clean-up"
                f" with it.\nEnd the run without its clean-up: {_without_cleanup(run_id)}"
            )
        if run.progress.gates.stale():
            why = "it would run with changes that nobody has approved"
            raise WorkflowRequestError(_refusal_message(run_id, why, f"See {command('status', run_id)}"))
        _end_survivors(run)
        inbox = Inbox(run.files)
        if not run.progress.cancel_requested:
            inbox.post(CANCEL, Message(operator.by))
    try:
        execute()
    except WorkflowRunBusyError:
        raise
    except PerdureError as error:
        if status(store, run_id).record.status not in ENDED:
            inbox.remove(CANCEL)
            why = str(error).replace(", or pass --accept-drift", "")
            raise WorkflowEnvironmentError(
                _refusal_message(run_id, why, "Remove the cause and cancel again")
            ) from None
    with locked_run(store, run_id) as run:
        if run.record.status in ENDED:
            return _mark_cancelled(run, operator, skips_cleanup=False)
        inbox.remove(CANCEL)
        raise WorkflowRequestError(
            _unfinished_cleanup_message(RunStatus(run.database, executing=False, progress=run.progress))
        )


@contextlib.contextmanager
def _firing_hooks(store: Store, run: OpenRun, operator: Operator, by_server: bool) -> Iterator[None]:
    """Fires the hooks of a run that the block cancels without an execution, or leaves them to a server."""
    if not (run.progress.settings and (hooks := run.progress.settings.hooks)):
        yield
        return
    from perdure.execution.host import Host
    from perdure.runs.hooks.checks import url_variables
    from perdure.runs.hooks.execution import fire_for_ended
    from perdure.store.local.watched_runs import ANY_SERVER, WatchedRuns

    lacks_url = not all(map(operator.environment.get, url_variables(hooks)))
    if is_left := by_server or (lacks_url and run.files.served.exists()):
        WatchedRuns(store, ANY_SERVER).add(run.files)
    yield
    if not is_left:
        fire_for_ended(run, operator.environment, Host())


def _has_cleanup(run: OpenRun, operator: Operator) -> bool:
    if run.record.status in ENDED or run.progress.close or not run.database.executions():
        return False
    bundle = run.database.bundle
    # Only a <Finally> or a `finally` runs steps for a cancellation, so most workflows need not be parsed.
    if not bundle or not any(b"finally" in content.lower() for content in bundle.sources.values()):
        return False
    from perdure.runs import cleanup_check

    return cleanup_check.is_due(run, bundle, operator)


def _mark_cancelled(run: OpenRun, operator: Operator, *, skips_cleanup: bool) -> None:
    """Ends the run without executing it, or only tidies up if it has ended already."""
    at, progress = timestamp(time.time()), run.progress
    stored = recover(run, at)
    recall_records = (
        [] if stored in ENDED else recall(progress, run.database.retrieval(), operator.environment, at)
    )
    if stored not in ("completed", "failed"):
        _end_survivors(run)
    if stored in ("suspended", "interrupted"):
        if progress.settings and not progress.cancel_requested:
            run.writer.append(
                codec.encode(CancelRequested(at=at, semantics=semantics.CURRENT, by=operator.by))
            )
        if progress.settings and skips_cleanup:
            run.writer.append(
                codec.encode(CleanupSkipped(at=at, semantics=semantics.CURRENT, by=operator.by))
            )
        for record in recall_records:
            run.writer.append(record)
        run.writer.set_status("cancelled", CANCELLED, at)
    run.writer.commit()
    run.writer.checkpoint()
    Inbox(run.files).remove(CANCEL)
    if stored != "failed":
        SealedItems(run.files).erase_values()
    tidy(run.files)
    if stored in ("completed", "failed"):
        raise WorkflowRequestError(f"run {run.record.run_id} has ended as {stored}, and cannot be cancelled")


def _end_survivors(run: OpenRun) -> None:
    kill_all(survivors(run.files, run.progress))
    remove_bindings_files(run.progress)


def _refusal_message(run_id: str, why: str, remedy: str) -> str:
    return (
        f"run {run_id} is not cancelled, since its clean-up cannot run: {why.rstrip('.')}.\n"
        f"{remedy}, or end the run without its clean-up: {_without_cleanup(run_id)}"
    )


def _unfinished_cleanup_message(run: RunStatus) -> str:
    run_id = run.record.run_id
    why = {"waiting": "is waiting", "held": "is held for a decision"}.get(run.state, "was interrupted")
    return (
        f"run {run_id} has not ended, since its clean-up {why}; see {command('status', run_id)}\n"
        f"Then cancel again, or end the run without the rest of its clean-up: {_without_cleanup(run_id)}"
    )


def _without_cleanup(run_id: str) -> str:
    return command("cancel", run_id, options=("--no-cleanup",))
