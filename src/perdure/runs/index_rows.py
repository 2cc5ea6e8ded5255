"""Reads a run's row of the index from the run's own file. It is imported only when a run has changed."""

from perdure.definition.canonical_json import is_unicode
from perdure.execution.locations import RunLocations
from perdure.runs.current_step import current_step
from perdure.runs.status import look_at
from perdure.runs.summaries import summary
from perdure.runs.wakeups import wakes_at
from perdure.runs.workflow_files import folder_of
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import RunFiles


def read_row(files: RunFiles) -> dict[str, object]:
    with open_run(files, None) as database:
        run = look_at(database)
    record, about = run.record, summary(run)
    directory = RunLocations.stored(run.retrieval and run.retrieval.metadata).directory
    return {
        "run_id": record.run_id,
        "workflow": about.workflow,
        "folder": folder_of(run, about.workflow),
        "directory": str(directory) if directory and is_unicode(str(directory)) else None,
        "name": about.name,
        "definition": str(record.definition),
        "root": run.root,
        "status": record.status,
        "state": run.state,
        "step": current_step(run),
        "code": about.code,
        "dry_run": about.dry_run,
        "started_at": about.started_at,
        "updated_at": record.updated_at,
        "ended_at": about.ended_at,
        "due": run.timers[0].due if run.timers else None,
        "served": run.served is not None,
        "served_by": run.served and run.served.by.actor,
        "fault": run.served and run.served.fault,
        "executing": run.executing,
        "has_survivors": bool(run.survivors) and not about.ended_at,
        "has_waits": bool(run.waits),
        "wakes_at": wakes_at(run, files),
    }
