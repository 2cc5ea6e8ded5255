"""`export`: seals a run into an artifact, which is one file that can be audited or continued elsewhere."""

from pathlib import Path

from perdure.definition.git_sources import LegacyReader
from perdure.runs.xmd_sources import sources_of
from perdure.store.artifacts.writer import Exported, check_destination, write_artifact
from perdure.store.sqlite.database import open_run, require_run
from perdure.store.sqlite.locks import without_executor
from perdure.store.sqlite.paths import Store


def export(
    store: Store, run_id: str, path: Path, reader: LegacyReader | None, checkout: str | None = None
) -> Exported:
    """Changes nothing in the run, and refuses one that is executing."""
    check_destination(path)
    require_run(files := store.files(run_id), run_id)
    with without_executor(files), open_run(files, run_id) as database:
        return write_artifact(database, sources_of(database, reader, checkout), path)
