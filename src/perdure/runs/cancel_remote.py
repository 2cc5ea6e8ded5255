"""Ends the steps that workers still have of a run which nothing is executing."""

import contextlib
from collections.abc import Mapping

from msgspec.structs import replace

from perdure.errors import Diagnostic, WorkflowEnvironmentError
from perdure.execution.host import Host
from perdure.execution.locations import RunLocations
from perdure.journal import codec, records
from perdure.journal.state import Progress
from perdure.remote.routing import Fleet, require_extra
from perdure.runs.open_run import OpenRun
from perdure.store.models import Retrieval


def recall(
    progress: Progress, stored: Retrieval | None, environment: Mapping[str, str], at: str
) -> list[str]:
    """Ends the run's remote attempts. Returns the records that close those which no worker had begun."""
    fleet, placed = RunLocations.stored(stored and stored.metadata).fleet, progress.in_flight
    if not (fleet and placed):
        return []
    require_extra()
    from perdure.remote.attempts import AttemptTracker

    with contextlib.closing(AttemptTracker(fleet, environment, lambda: None, is_patient=False)) as tracker:
        unbegun = tracker.recall(placement.id for placement in placed.values())
    return [
        codec.encode(records.dropped(progress.intents[step], at))
        for step, placement in placed.items()
        if placement.id in unbegun
    ]


def change_over(
    run: OpenRun, old: Fleet, new: Fleet | None, environment: Mapping[str, str], host: Host, at: str
) -> None:
    """Warns of steps that may be left on an old fleet, and ends them if the run now has none.

    Another address may lead to the same server, so a run that only changes its fleet keeps its steps.
    """
    if new and replace(new, runs_on=old.runs_on, objects=new.objects if old.objects else None) == old:
        return
    try:
        for text in () if new else recall(run.progress, run.database.retrieval(), environment, at):
            run.progress.add(codec.decode(0, run.writer.append(text), text, run.database.root))
        run.writer.commit()
        why = new and "unless the new settings lead to the same place"
    except WorkflowEnvironmentError as error:
        why = f"and cannot be ended: {error}"
    if why:
        message = f"steps that went to {old.address} may still run there, {why}"
        host.warn(Diagnostic("warning", "fleet.changed", message))
