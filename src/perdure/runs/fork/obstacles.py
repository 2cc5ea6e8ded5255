"""Finds what would refuse a retry of a failed run, whatever source it is given, without planning one."""

from perdure.errors import PerdureError
from perdure.runs.fork import handover, inherit, safety_checks
from perdure.runs.fork.origin import Origin
from perdure.runs.open_run import OpenRun
from perdure.store.sqlite.paths import Store


def obstacles(store: Store, origin: Origin) -> list[str]:
    """Returns the reasons of the objections, all of which `--force` overrides."""
    record, inherited = origin.database.record, inherit.before_failure(origin.events)
    objections = [
        *safety_checks.repetition(store, record),
        *safety_checks.clean_up(record, origin.events, origin.writes, inherited),
        *safety_checks.doubts(inherited),
        *(() if inherited.undone_by else handover.lost_folders(inherited, origin.database.files)),
        *handover.changed_sources(inherited, origin.locations.folder, store.root),
    ]
    return list(dict.fromkeys(objection.diagnostic["reason"] for objection in objections))


def takes_plain_retry(run: OpenRun) -> bool:
    """Whether `retry ID` alone would be accepted for a run that has failed."""
    progress = run.progress
    if progress.close and progress.close.at and not progress.close.failed_step:
        return False
    try:
        progress.require("inputs", "arguments", "results")
        return not obstacles(Store(run.files.database.parent), Origin(run.database))
    except PerdureError:
        return False
