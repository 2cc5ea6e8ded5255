"""`replay --continue`: plans how a run can go on under another source, and executes that plan."""

from collections.abc import Callable

from perdure.errors import PerdureError
from perdure.runs.client_types import Amendment, ContinuationPlan, Continued, RunSource
from perdure.runs.fork.inherit import listing
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.open_run import open_source
from perdure.runs.replay.continuation import Changes, Continuation, source_state
from perdure.runs.replay.reconstruct import refused
from perdure.runs.replay.soundness import Refusal
from perdure.runs.start_fork import amended
from perdure.store.sqlite.paths import Store


def continue_run(
    store: Store,
    source: RunSource,
    amendment: Amendment,
    invocation: Invocation,
    run_id: str | None,
    confirm: Callable[[ContinuationPlan], bool],
    *,
    force: bool,
    again: bool,
    with_report: bool,
) -> Continued:
    """Once the source is open, an error is returned rather than raised, since it too has a report."""
    with open_source(store, source, lenient=True) as opened:
        origin, changes = Origin(opened.database, opened.sources), None
        try:
            if amendment != Amendment() or run_id:
                source_state(origin)  # A history that cannot go on is reported before a mistake in the file.
                candidate, props = amended(origin, amendment, invocation)
                changes = Changes(candidate=candidate, props=props, run_id=run_id)
            continuation = Continuation(store, origin, invocation, changes, force=force, again=again)
            continuation.check()
        except PerdureError as error:
            refusal = error if isinstance(error, Refusal) else Refusal(error.code, "root", str(error))
            return Continued(None, error, refused(opened.database, refusal) if with_report else None)

        status, failure = None, None
        if confirm(_plan_of(continuation, opened.database.record.run_id)) and not continuation.refusals:
            try:
                status = continuation.run()
            except PerdureError as error:
                failure = error
    return Continued(status, failure, continuation.to_json() if with_report else None)


def _plan_of(continuation: Continuation, source_id: str) -> ContinuationPlan:
    steps, repeats = continuation.summary, continuation.repeats
    is_listed = any(refusal.diagnostic["reason"] == "write-repeated" for refusal in continuation.refusals)
    return ContinuationPlan(
        source_id=source_id,
        reused=steps.reused,
        open=steps.open,
        in_doubt=steps.in_doubt,
        invalidated=steps.invalidated,
        reason=continuation.reason,
        repeated_writes=listing(repeats) if repeats and not is_listed else None,
        asked_again=continuation.asked_again,
        untaken=steps.untaken,
        leaves_source_open=continuation.leaves_source_open,
        refusals=list(continuation.refusals),
    )
