"""What keeps a retry from repeating or skipping work unnoticed. `--force` overrides all of it."""

import contextlib
from collections.abc import Iterator

from perdure.errors import WorkflowRequestError
from perdure.runs.advice import command
from perdure.runs.inheritance import Inheritance, is_named, listing
from perdure.store import disk
from perdure.store.database import run_exists
from perdure.store.layout import Store
from perdure.store.locks import claim_key
from perdure.store.rows import RunRecord


def check(store: Store, failed: RunRecord, plan: Inheritance, *, is_same: bool, keeps_paths: bool) -> None:
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        _refuse_if_made(
            store, failed, store.retry_marker(failed.run_id, failed.created_at).read_text("utf-8")
        )
    if plan.undone_by:
        raise WorkflowRequestError(
            "clean-up ran after the failure, and may have undone work that a retry would take as done:\n"
            + listing(plan.undone_by)
            + "\nPass --force if it has not. Otherwise fork before that work; this does all of it again:\n  "
            + command("fork", failed.run_id, options=("--at", plan.before_any_write))
        )
    if plan.in_doubt:
        raise WorkflowRequestError(
            "clean-up ran after the failure, and was cut off. It may have taken effect, and a retry may"
            f" repeat it:\n{listing(plan.in_doubt)}\nPass --force if that is safe"
        )
    if is_same and not plan.has_failed_step:
        raise WorkflowRequestError(
            "no step failed: the document raised the error itself, and would raise it again."
            " Give a corrected file, or fork at an event before the step whose result it rejected"
        )
    keyed = [each for each in plan.failed if "PERDURE_IDEMPOTENCY_KEY" in each.text and not is_named(each)]
    if keyed and not keeps_paths:
        raise WorkflowRequestError(
            "this step is known by its number, and other steps have changed, so it might get another"
            f" idempotency key:\n{listing(keyed)}\nCorrect only that step, or pass --force"
        )


@contextlib.contextmanager
def marking(store: Store, failed: RunRecord, successor: str, *, force: bool) -> Iterator[None]:
    """Of two retries at once, one goes ahead. The mark counts once its run exists, and outlives that run."""
    marker = store.retry_marker(failed.run_id, failed.created_at)
    with claim_key(marker, successor, lambda named: None if force else _refuse_if_made(store, failed, named)):
        yield
        with disk.storage_errors():
            disk.write_private(marker.with_suffix(".made"), b"")


def _refuse_if_made(store: Store, failed: RunRecord, successor: str) -> None:
    exists = bool(successor) and run_exists(store.files(successor))
    if exists or store.retry_marker(failed.run_id, failed.created_at).with_suffix(".made").exists():
        see = f"see {command('status', successor)}" if exists else "that run has been deleted since"
        raise WorkflowRequestError(
            f"run {failed.run_id} has been retried already, so another retry would repeat that work; {see}."
            " Pass --force to do so"
        )
