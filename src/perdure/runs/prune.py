"""`prune`: evicts the old runs in which nothing is going on."""

import time
from collections.abc import Collection

from perdure.errors import PerdureError, WorkflowRunBusyError, WorkflowRunNotFoundError
from perdure.journal.timestamps import timestamp
from perdure.runs import run_index
from perdure.runs.client_types import PrunedRun, Pruning
from perdure.runs.evict import evict_if
from perdure.runs.status import RunStatus, all_runs
from perdure.store.sqlite import leftovers
from perdure.store.sqlite.paths import Store


def prune(store: Store, older_than: float, statuses: Collection[str], *, dry_run: bool) -> Pruning:
    cutoff = timestamp(max(time.time() - older_than, 0))

    def is_due(run: RunStatus) -> bool:
        is_idle = not (run.waits or run.holds or run.timers or run.survivors or run.in_flight)
        return is_idle and run.record.status in statuses and run.record.updated_at < cutoff

    if not dry_run:
        leftovers.remove_unfinished(store)
    indexed, damaged = run_index.ask(
        store, lambda index: (index.columns(("run_id", "updated_at"), run_index.Query()), index.damaged())
    )
    old_runs, errors = all_runs(store, [run_id for run_id, updated_at in indexed if updated_at < cutoff])
    pruned = []
    for record in (run.record for run in old_runs if is_due(run)):
        try:
            if dry_run or evict_if(store, record.run_id, is_due):
                pruned.append(PrunedRun(record.run_id, record.status, record.updated_at))
        except (WorkflowRunBusyError, WorkflowRunNotFoundError):
            pass
        except PerdureError as error:
            errors[record.run_id] = error
    return Pruning(pruned, damaged | {name: f"{error.code}: {error}" for name, error in errors.items()})
