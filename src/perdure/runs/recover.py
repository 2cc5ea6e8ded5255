"""`recover`: allows a Workfile one more recovery, which does not count as an automatic one."""

from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError
from perdure.next_commands import command
from perdure.runs.decisions import Operator, check_storable, deciding
from perdure.runs.holds import named_holds, post_decision
from perdure.store.sqlite.inbox import Message
from perdure.store.sqlite.paths import Store


def recover(store: Store, run_id: str, step: str | None, operator: Operator) -> str:
    """Returns the step that failed."""
    with deciding(store, run_id) as (database, run):
        exhausted = [hold for hold in run.holds if hold.code == EXHAUSTED]
        if not exhausted:
            raise WorkflowRequestError(
                f"run {run_id} is not held for a recovery; see: {command('status', run_id)}"
            )
        (hold,) = named_holds(run_id, exhausted, [] if step is None else [step], "name the one you mean")
        check_storable(None, "the reason", run, operator)
        post_decision(database, run, hold, Message(operator.by, "again"))
        return hold.path
