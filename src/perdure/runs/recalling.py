"""Ends the steps that workers have of a run that nothing is executing."""

import contextlib
from collections.abc import Mapping

from perdure.evidence.progress import Progress
from perdure.remote.fleet import require_extra
from perdure.runs.whereabouts import Whereabouts
from perdure.store import records
from perdure.store.records import Facts
from perdure.store.rows import Retrieval


def recall(
    progress: Progress, stored: Retrieval | None, environment: Mapping[str, str], at: str
) -> list[str]:
    """Returns the records that close those which no worker had begun."""
    fleet, placed = Whereabouts.stored(stored and stored.metadata).fleet, progress.in_flight
    if not (fleet and placed):
        return []
    require_extra()
    from perdure.remote.flights import Flights

    with contextlib.closing(Flights(fleet, environment, lambda: None, is_patient=False)) as flights:
        unbegun = flights.recall(each.id for each in placed.values())
    return [
        records.yielded(
            (intent := progress.intents[step]).coroutine,
            {"type": "step_dropped", "name": intent.name},
            Facts(at=at, closes="action", step=step.path, generation=step.generation, attempt=step.attempt),
            {"status": "cancelled"},
            intent.position,
        )
        for step, each in placed.items()
        if each.id in unbegun
    ]
