"""Which file a run is of. Files with one name in different folders are different workflows."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from perdure.definition.canonical_json import is_unicode
from perdure.store.sqlite import workflow_homes
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.runs.status import RunStatus


def folder_of(run: "RunStatus", workflow: str) -> str | None:
    """The real path of the folder in which the run's file was, if that is known."""
    from perdure.execution.locations import Whereabouts

    where = Whereabouts.stored(run.retrieval and run.retrieval.metadata)
    # A run that has not recorded its file was most likely started beside it.
    is_beside = where.directory and not where.file and os.path.exists(where.directory / workflow)
    folder = where.directory if is_beside else where.file and where.file.parent
    return str(folder) if folder and is_unicode(str(folder)) else None


class Selection:
    """The runs that a person means by a path. The name alone counts for a path that leads to no file, and
    for a run whose folder is not known."""

    def __init__(self, store: Store, given: str) -> None:
        self._given = os.path.normpath(given)
        self._files: set[str] | None = None
        folder, name = os.path.split(given)
        if folder and is_unicode(name) and (os.path.isabs(given) or os.path.isfile(given)):
            home = workflow_homes.find(workflow_homes.read(store, name), Path(folder).absolute())
            folders = os.path.realpath(folder), *(home.folders if home else ())
            self._files = {os.path.join(each, name) for each in folders}

    def includes(self, workflow: str, folder: str | None) -> bool:
        if not f"/{self._given}".endswith(f"/{workflow}"):
            return False
        return folder is None or self._files is None or os.path.join(folder, workflow) in self._files


def labels(store: Store, files: Iterable[tuple[str, str | None]]) -> dict[tuple[str, str | None], str]:
    """For each name and folder, what selects its runs: the name, or the path if the name has several."""
    folders: dict[str, list[str | None]] = defaultdict(list)
    for workflow, folder in files:
        folders[workflow].append(folder)
    found = {}
    for workflow, its in folders.items():
        homes = workflow_homes.read(store, workflow) if len(its) > 1 else []
        today = {folder: home.paths[0] for home in homes for folder in home.folders}
        places = {folder: today.get(folder, folder) for folder in its if folder}
        is_shared = len(set(places.values())) > 1
        for folder in its:
            found[workflow, folder] = f"{places[folder]}/{workflow}" if folder and is_shared else workflow
    return found
