"""`files`: lists the files that a run has retained, and extracts them."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from perdure.execution.sealed_files import with_sealed
from perdure.execution.sealed_values import Sealer
from perdure.journal.file_changes import Entry
from perdure.journal.state import Progress
from perdure.runs.client_types import RunSource
from perdure.runs.fork.inherit import prefix_to
from perdure.runs.open_run import open_source
from perdure.store.sqlite.paths import Store
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.extract import extract


class RetainedFiles(Struct, frozen=True):
    """All paths begin with a slash."""

    entries: list[Entry]
    """Sealed files are left out, since the real name of one may hold a secret."""
    withheld: list[str]
    removed: list[str]
    """The files that a reduction has removed."""
    extracted: int
    not_extracted: list[str]


def retained_files(
    store: Store, source: RunSource, at: str | None, destination: Path | None, environment: Mapping[str, str]
) -> RetainedFiles:
    with open_source(store, source) as opened:
        database = opened.database
        whole = Progress(database.events())
        progress = whole if at is None else Progress(prefix_to(list(database.events()), at))
        contents = Contents(database.connection)
        tree = contents.tree(progress.last.root if at and progress.last else database.root, progress.changes)
        extracted, lacking = tree, progress.withheld
        if destination:
            if progress.removed_files:
                whole.require("results")
            if database.is_stored:
                sealer = Sealer(database.files, environment)
                extracted, contents, lacking = with_sealed(tree, contents, progress, sealer)
            extract(extracted, contents, destination)
    return RetainedFiles(
        entries=[tree[path] for path in sorted(tree) if path != "/"],
        withheld=sorted(progress.withheld),
        removed=sorted(progress.removed_files),
        extracted=sum(entry.kind != "directory" for entry in extracted.values()) if destination else 0,
        not_extracted=sorted({*lacking, *progress.removed_files}) if destination else [],
    )
