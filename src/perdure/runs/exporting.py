"""`export`."""

from pathlib import Path

from perdure.definition.closure import LegacyReader
from perdure.runs.old_sources import sources_of
from perdure.store.artifacts.writer import Exported, check_destination, write_artifact
from perdure.store.database import open_run, require_run
from perdure.store.layout import Store
from perdure.store.locks import without_executor


def export(
    store: Store, run_id: str, path: Path, reader: LegacyReader | None, checkout: str | None = None
) -> Exported:
    """Changes nothing in the run, and refuses one that is executing."""
    check_destination(path)
    require_run(files := store.files(run_id), run_id)
    with without_executor(files), open_run(files, run_id) as database:
        return write_artifact(database, sources_of(database, reader, checkout), path)
