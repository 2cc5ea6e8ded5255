"""What takes the place of `retry` and `fork` for a build.

They would inherit what the build saw of its sources, and hygiene's verdicts, whatever has changed since.
"""

import os
from pathlib import Path

from perdure.errors import WorkflowRequestError
from perdure.execution.locations import Whereabouts
from perdure.journal.records import Settings
from perdure.next_commands import command
from perdure.store.sqlite.database import RunDatabase


def rebuild_command(database: RunDatabase, settings: Settings | None) -> str | None:
    """None unless the run is a build."""
    if not (settings and settings.options.get("building") and database.bundle):
        return None
    stored, name = database.retrieval(), database.bundle.definition.entrypoint
    where = Whereabouts.stored(stored and stored.metadata)
    options = [word for role in settings.options.get("targets", ()) for word in ("--target", role)]
    if "outputDir" in where.beside:
        options += "--output-dir", _nearby(where.output_dir(""))
    return command("build", _nearby(where.folder / name) if where.directory else name, options=tuple(options))


def refuse_to_inherit(database: RunDatabase, settings: Settings | None) -> None:
    if again := rebuild_command(database, settings):
        raise WorkflowRequestError(
            f"run {database.record.run_id} is a build, which is neither retried nor forked;"
            f" build again, which reuses its checkpoints: {again}"
        )


def _nearby(path: Path) -> str:
    try:
        near = os.path.relpath(path)
    except OSError:  # The working directory is gone.
        return str(path)
    return str(path) if near.startswith("..") else near
