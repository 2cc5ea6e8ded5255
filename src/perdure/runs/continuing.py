"""A successor: a fork at the last point up to which a source, perhaps a changed one, fits a run's journal."""

from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical import JsonObject
from perdure.errors import WorkflowRequestError
from perdure.evidence.progress import Progress
from perdure.evidence.run_record import RunRecord
from perdure.runs import inheritance
from perdure.runs.candidate import Candidate
from perdure.runs.forking import Fork, Origin
from perdure.runs.lifecycle import Invocation
from perdure.runs.playback import Divergence
from perdure.runs.preflight import UNFIT
from perdure.store.layout import Store
from perdure.store.records import Event


class Succession(Struct, frozen=True):
    fork: Fork
    reused: list[str]
    invalidated: list[str]
    """The steps whose records it does not inherit."""
    reason: str | None
    """Why the first of them does not fit, unless it only failed."""


def successor(
    store: Store,
    origin: Origin,
    candidate: Candidate,
    props: JsonObject,
    invocation: Invocation,
    run_id: str | None,
    *,
    force: bool,
) -> Succession:
    """Nothing is stored until its fork is run."""
    events, given = list(origin.database.events()), (store, origin, candidate, props, invocation, run_id)
    (progress := Progress(events)).require("inputs", "arguments", "results", "events")
    is_retry, reason = progress.ending() == "failed", None
    cancel = next((each for each in events if each.type == "cancel_request"), None)
    plan = inheritance.before(events, cancel) if cancel else None
    try:
        Fork(*given, is_retry=is_retry, force=True, plan=plan).check()
    except Divergence as error:
        is_retry, reason = False, str(error).removeprefix(f"{UNFIT}: ")
        plan = inheritance.before(events, error.event)
    fork = Fork(*given, is_retry=is_retry, force=force, plan=plan)
    kept = {each.id for each in fork.inherited}
    left = [each for each in events if each.id not in kept]
    if not force and (doubts := _dropped_doubts(events, left)):
        raise WorkflowRequestError(
            "a successor would not know that these steps may have taken effect:\n"
            f"{inheritance.listing(doubts)}\n"
            "Resolve them in the run itself first, or pass --force to have them run again"
        )
    return Succession(fork, _paths(fork.inherited), _paths(left), reason)


def _dropped_doubts(events: list[Event], left: list[Event]) -> list[Event]:
    """The intents of the writes whose last attempt has no known outcome."""
    steps = RunRecord(events).steps
    last = {
        path: each.attempts[-1]
        for path, each in steps.items()
        if each.attempts and each.outcome != "succeeded"
    }
    doubtful = {path for path, each in last.items() if each.dispatch == "ambiguous" and not each.resolved_by}
    return [e for e in left if e.facts and e.facts.opens == "action" and e.facts.step_id.untried in doubtful]


def _paths(events: Iterable[Event]) -> list[str]:
    closed = (each.facts for each in events if each.facts and each.facts.closes and not each.facts.background)
    return list(
        dict.fromkeys(facts.step_id.owner for facts in closed if not facts.step_id.owner.startswith("$"))
    )
