"""The props with which a run's workflow ran, for people: those that were given, and the defaults."""

from perdure.errors import PerdureError
from perdure.journal.payload_slots import Slot, present
from perdure.journal.payloads import root_inputs
from perdure.journal.state import Progress
from perdure.store.sqlite.database import RunDatabase

PARSED_BYTES = 256 * 1024
"""A reader does not parse larger sources, which would take more memory than the run's steps do."""


def is_quick_to_parse(database: RunDatabase) -> bool:
    return database.bundle is not None and sum(map(len, database.bundle.sources.values())) <= PARSED_BYTES


def shown_props(database: RunDatabase, progress: Progress) -> Slot:
    """A Workfile's run records its defaults. Those of another form are read from the run's own source."""
    bundle, given = database.bundle, root_inputs(database.record.props, progress)
    if given.value is None or bundle is None or (progress.settings and progress.settings.pins):
        return given
    if b"default" not in bundle.sources[bundle.definition.entrypoint] or not is_quick_to_parse(database):
        return given
    from perdure.runs.load import workflow_of

    try:
        return present(workflow_of(bundle).props.with_defaults(database.record.props))
    except PerdureError:
        return given
