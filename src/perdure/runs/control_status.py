"""How operators have steered a run: skipped steps, going back, retries, and a lock that it has kept."""

from typing import Literal, Protocol

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic
from perdure.journal.models import Decider, Row
from perdure.journal.state import Progress
from perdure.store.models import RunRecord
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.paths import Store


class StandingRun(Protocol):
    """The part of a run's status that this module reads."""

    record: RunRecord
    progress: Progress
    store: Store | None
    failure: Diagnostic | None


class ControlDecision(Row, frozen=True):
    kind: Literal["skip", "from"]
    step: str
    by: Decider


def decisions(progress: Progress) -> list[ControlDecision]:
    """Lists them in the order in which they were made, with the skips that a retry is yet to come to."""
    from perdure.engine.step_path import is_within

    found = [
        ControlDecision("from", retry.carried.from_step, retry.by)
        for retry in progress.rewinds
        if retry.carried.from_step and retry.by
    ]
    taken = {record.step.untried: record.by for record in progress.skipped.values() if record.by}
    ahead = {path: by for path, by in progress.skips.items() if not any(is_within(t, path) for t in taken)}
    found += (ControlDecision("skip", path, by) for path, by in (taken | ahead).items())
    return sorted(found, key=lambda decision: decision.by.at)


def latest_successor(store: Store, record: RunRecord) -> RunRecord | None:
    """Follows a chain of retries to the last run of it that is still stored."""
    from perdure.runs.fork.safety_checks import retried_as

    latest, seen = None, {record.run_id}
    while (successor := retried_as(store, record)) and successor not in seen:
        if not run_exists(files := store.files(successor)):
            break
        seen.add(successor)
        with open_run(files, successor, lenient=True) as database:
            lineage = database.lineage()
            if not lineage or lineage.source_run_id != record.run_id:
                break  # The retry was never made, and another run has taken its ID.
            latest = record = database.record
    return latest


def lock_state(store: Store, run: StandingRun) -> Decider | Literal["kept"] | None:
    """Says that a failed run keeps its lock, or who has released that."""
    settings = run.progress.settings
    if not (settings and settings.keeps_lock):
        return None
    from perdure.runs import kept_locks

    is_kept = kept_locks.kept_key(store, run.record, settings)
    return "kept" if is_kept else kept_locks.released_by(store, run.record)


def members(run: StandingRun) -> JsonObject:
    """Returns its members of `status --json`. One that is None is left out."""
    store = run.store if run.failure else None
    successor, lock = store and latest_successor(store, run.record), store and lock_state(store, run)
    return {
        "originId": run.progress.origin_id,
        "latestSuccessor": successor and successor.run_id,
        "decisions": decisions(run.progress) or None,
        "keepsLock": lock == "kept" or None,
        "lockReleased": lock if isinstance(lock, Decider) else None,
    }
