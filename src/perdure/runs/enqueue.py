"""Stores new runs as queued, for whichever server has room to execute them."""

from perdure.definition.canonical_json import JsonObject
from perdure.errors import WorkflowRunConflictError
from perdure.journal.state import Progress
from perdure.runs import lifecycle
from perdure.runs.client_types import Amendment, RetryChoices, StartedRun
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.runs.start_fork import planned_fork
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.paths import Store


def enqueue(
    store: Store, candidate: Candidate, props: JsonObject, invocation: Invocation, run_id: str | None
) -> StartedRun:
    """A repeated request finds its run without taking the executor lock, so that run may be executing."""
    if run_id is None or not run_exists(store.files(run_id)):
        with lifecycle.opened_or_created(store, candidate, props, invocation, run_id) as (run, is_new):
            return StartedRun(run.record.run_id, is_new)
    with open_run(store.files(run_id), run_id) as database:
        try:
            lifecycle.check_reuse(database.record, candidate.definition, candidate.retained, props)
        except WorkflowRunConflictError:
            # The props may differ only because a reduction has removed them.
            Progress(database.events()).require("inputs")
            raise
    return StartedRun(run_id, False)


def enqueue_retry(
    store: Store,
    source_id: str,
    invocation: Invocation,
    run_id: str | None,
    *,
    force: bool,
    choices: RetryChoices,
) -> StartedRun:
    with planned_fork(
        store, source_id, Amendment(), invocation, run_id, is_retry=True, force=force, choices=choices
    ) as fork:
        if fork.exists():
            return StartedRun(fork.run_id, False)
        with fork.admitted() as (_, is_new):
            return StartedRun(fork.run_id, is_new)
