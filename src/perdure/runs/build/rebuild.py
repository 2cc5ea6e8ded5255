"""The `build` command that takes the place of `retry` and `fork` for a build.

A fork would inherit what the build saw of its sources, and its hygiene verdicts, whatever has changed
since.
"""

import os
from pathlib import Path

from perdure.errors import WorkflowRequestError
from perdure.execution.locations import RunLocations
from perdure.journal.settings import Settings
from perdure.next_commands import command
from perdure.store.sqlite.database import RunDatabase


def rebuild_command(database: RunDatabase, settings: Settings | None) -> str | None:
    """Returns the command that builds the same targets again, or None if the run is not a build."""
    if not (settings and settings.options.get("building") and database.bundle):
        return None
    stored, name = database.retrieval(), database.bundle.definition.entrypoint
    where = RunLocations.stored(stored and stored.metadata)
    options = [word for role in settings.options.get("targets", ()) for word in ("--target", role)]
    if "outputDir" in where.beside:
        options += "--output-dir", _short_path(where.output_dir(""))
    return command(
        "build", _short_path(where.folder / name) if where.directory else name, options=tuple(options)
    )


def refuse_to_inherit(database: RunDatabase, settings: Settings | None) -> None:
    if again := rebuild_command(database, settings):
        raise WorkflowRequestError(
            f"run {database.record.run_id} is a build, which is neither retried nor forked;"
            f" build again, which reuses its checkpoints: {again}"
        )


def _short_path(path: Path) -> str:
    """Spells the path relative to the working directory, if it is inside that."""
    try:
        relative = os.path.relpath(path)
    except OSError:  # The working directory is gone.
        return str(path)
    return str(path) if relative.startswith("..") else relative
