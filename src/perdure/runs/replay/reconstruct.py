"""Replays a run without changing it: from its history alone, or by evaluating its source again."""

from collections.abc import Mapping

from perdure.definition.canonical_json import JsonObject
from perdure.errors import WorkflowRequestError
from perdure.journal.records import Closing
from perdure.runs.replay import soundness
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.reevaluate import Difference, Reevaluation
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite.database import RunDatabase


def reconstruct(database: RunDatabase) -> JsonObject:
    """Reports the run's state from its journal. It reads no source, and evaluates nothing."""
    try:
        state = _state(database, needs_source=False)
        if removed := soundness.first_removed(state, lambda payload: payload.of_class != "arguments"):
            raise soundness.missing(removed)
    except Refusal as refusal:
        return refused(database, refusal)
    return {"status": "reconstructed"} | state.to_json()


def reevaluate(database: RunDatabase, environment: Mapping[str, str]) -> JsonObject:
    """Runs the source on the recorded results, and reports the first difference from the journal."""
    try:
        state = _state(database, needs_source=True)
    except Refusal as refusal:
        return refused(database, refusal)
    reevaluation = Reevaluation(database, state, environment)
    report = {"runId": database.record.run_id, "evaluations": reevaluation.evaluations}
    try:
        reevaluation.run()
    except Refusal as refusal:
        return refused(database, refusal) | report
    except Difference as difference:
        return {"status": "diverged"} | report | {"diagnostic": difference.diagnostic}
    outcomes = sum(isinstance(event, Closing) for event in state.events)
    return {"status": "matched", "boundaries": outcomes} | state.to_json() | report


def refused(database: RunDatabase, refusal: Refusal) -> JsonObject:
    return {"status": "refused", "runId": database.record.run_id, "diagnostic": refusal.diagnostic}


def _state(database: RunDatabase, *, needs_source: bool) -> State:
    state = soundness.sound_state(database, needs_source=needs_source)
    if state.progress.settings is None:
        raise WorkflowRequestError(
            "only xmd has executed this run, and its journal does not say enough; see `history`"
        )
    return state
