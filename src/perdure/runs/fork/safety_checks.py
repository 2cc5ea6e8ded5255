"""Keeps a retry or a successor from repeating or skipping work unnoticed. `--force` overrides each check."""

import contextlib
from collections.abc import Iterator, Sequence

from perdure.errors import WorkflowRequestError
from perdure.journal import writes
from perdure.journal.records import Forked, Intent, OfStep, Record, StepDropped, XmdRecord
from perdure.journal.writes import Write
from perdure.next_commands import command
from perdure.runs.fork import inherit
from perdure.runs.fork.inherit import Inheritance, is_named, listing
from perdure.runs.replay.soundness import Refusal
from perdure.store.local import disk
from perdure.store.models import RunRecord
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import RunDatabase, open_run, run_exists
from perdure.store.sqlite.locks import claim_key
from perdure.store.sqlite.paths import Store


def retried_as(store: Store, source: RunRecord) -> str | None:
    """Returns the ID that was claimed for the last retry or successor, which may never have been made."""
    with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
        return store.retry_marker(source.run_id, source.created_at).read_text("utf-8")
    return None


def heir(store: Store, source: RunRecord) -> str | None:
    """Returns the run that has taken over the source's work.

    One that failed or was cancelled before any write of its own does not count.
    """
    while (successor := retried_as(store, source)) and _already_made(store, source, successor):
        if not run_exists(files := store.files(successor)):
            return successor
        with open_run(files, successor, lenient=True) as database:
            source, has_acted = database.record, _has_own_write(database)
        if has_acted or source.status not in ("failed", "cancelled"):
            return successor
    return None


def _has_own_write(database: RunDatabase) -> bool:
    """Says whether the journal has an intent after its last inherited record."""
    has_intent = False
    for record in database.events():
        if isinstance(record, Intent):
            has_intent = True
        elif isinstance(record, Forked):
            has_intent = False
    return has_intent


def repetition(store: Store, source: RunRecord) -> Iterator[Refusal]:
    """Objects if another run has taken over the source's work already."""
    if (successor := retried_as(store, source)) is not None and (
        message := _already_made(store, source, successor)
    ):
        yield Refusal("already-continued", "root", message)


def clean_up(
    source: RunRecord, events: Sequence[Record], every_write: Sequence[Write], plan: Inheritance
) -> Iterator[Refusal]:
    """Objects if clean-up ran after the source ended, and may have undone steps that are inherited."""
    undos = (undo for _, undo in writes.forgotten_undos(every_write, plan.events))
    if clean_up_steps := list({record.id: record for record in (*plan.undone_by, *undos)}.values()):
        ending = "cancellation" if source.status == "cancelled" else "failure"
        yield Refusal(
            "cleaned-up",
            "root",
            f"clean-up ran after the {ending}, and may have undone work that the new run would take as"
            f" done:\n{listing(clean_up_steps)}\n"
            "Pass --force if it has not. Otherwise fork before that work. This does all of it again, from"
            " the run's own source and props unless you add a file or --props- flags:\n  "
            + command("fork", source.run_id, options=("--at", inherit.before_any_write(events).id)),
        )


def doubts(plan: Inheritance) -> Iterator[Refusal]:
    """Objects if a clean-up step was cut off, since a retry might repeat it."""
    if plan.in_doubt:
        yield Refusal(
            "write-in-doubt",
            "root",
            "clean-up ran after the failure, and was cut off. It may have taken effect, and a retry may"
            f" repeat it:\n{listing(plan.in_doubt)}\nPass --force if that is safe",
        )


def failed_step(plan: Inheritance, *, is_same: bool, keeps_paths: bool) -> Iterator[Refusal]:
    """Objects if a retry would only fail again, or might give the failed step another idempotency key."""
    if is_same and not plan.has_failed_step:
        yield Refusal(
            "would-fail-again",
            "root",
            "no step failed: the document raised the error itself, and would raise it again."
            " Give a corrected file, or fork at an event before the step whose result it rejected",
        )
    keyed = [step for step in plan.failed if "PERDURE_IDEMPOTENCY_KEY" in step.text and not is_named(step)]
    if keyed and not keeps_paths:
        yield Refusal(
            "key-may-change",
            "root",
            "this step is known by its number, and other steps have changed, so it might get another"
            f" idempotency key:\n{listing(keyed)}\nCorrect only that step, or pass --force",
        )


def overtaking(store: Store, source: RunDatabase) -> str | None:
    """Returns a message if the source is an artifact whose run has gone further in this store."""
    if source.is_stored:
        return None
    record, files = source.record, store.files(source.record.run_id)
    if run_exists(files):
        with open_run(files, record.run_id, lenient=True) as stored:
            is_ahead = stored.record.created_at == record.created_at and _count_step_records(
                stored
            ) > _count_step_records(source)
    else:
        tombstone = tombstones.read(files)
        is_ahead = bool(
            tombstone and tombstone.created_at == record.created_at and tombstone.status != record.status
        )
    if not is_ahead:
        return None
    return (
        f"run {record.run_id} has gone further in this store since it was exported, and what it has done"
        f" since may run again; see {command('status', record.run_id)}"
    )


def _count_step_records(database: RunDatabase) -> int:
    """Counts the records of the run's steps. A cancellation that only gives steps up adds none."""
    return sum(
        record.effect != "close" if isinstance(record, XmdRecord) else not isinstance(record, StepDropped)
        for record in database.events()
        if isinstance(record, OfStep | XmdRecord)
    )


@contextlib.contextmanager
def mark_taken_over(store: Store, source: RunRecord, successor: str, *, force: bool) -> Iterator[None]:
    """Marks the source as taken over, so that of two retries at once only one goes ahead.

    The mark counts once its run exists, and outlives that run.
    """

    def refuse(named: str) -> None:
        if not force and (message := _already_made(store, source, named)):
            raise WorkflowRequestError(message)

    marker = store.retry_marker(source.run_id, source.created_at)
    with claim_key(marker, successor, refuse):
        yield
        with disk.storage_errors():
            disk.write_private(marker.with_suffix(".made"), b"")


def _already_made(store: Store, source: RunRecord, successor: str) -> str | None:
    """Returns a message if that successor exists, or once did."""
    if successor and run_exists(store.files(successor)):
        see = f"see {command('status', successor)}"
    elif store.retry_marker(source.run_id, source.created_at).with_suffix(".made").exists():
        is_evicted = successor and tombstones.exists(store.files(successor))
        see = f"run {successor} has been evicted since" if is_evicted else "that run has been deleted since"
    else:
        return None
    how = "retried" if source.status == "failed" else "continued"
    return (
        f"run {source.run_id} has been {how} already, so another new run would repeat that work; {see}."
        " Pass --force to do so"
    )
