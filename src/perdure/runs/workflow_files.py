"""Tells which file a run was started from. Files of one name in different folders are different workflows."""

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
    """Returns the real path of the folder in which the run's file was, if that is known."""
    from perdure.execution.locations import RunLocations

    where = RunLocations.stored(run.retrieval and run.retrieval.metadata)
    # A run that has not recorded its file was most likely started beside it.
    is_beside = where.directory and not where.file and os.path.exists(where.directory / workflow)
    folder = where.directory if is_beside else where.file and where.file.parent
    return str(folder) if folder and is_unicode(str(folder)) else None


class Selection:
    """The runs that a person means by a workflow's path.

    Only the file's name is compared if the path leads to no file, or if a run's folder is not known.
    """

    def __init__(self, store: Store, given: str) -> None:
        self._given = os.path.normpath(given)
        self._files: set[str] | None = None
        folder, name = os.path.split(given)
        if folder and is_unicode(name) and (os.path.isabs(given) or os.path.isfile(given)):
            home = workflow_homes.find(workflow_homes.read(store, name), Path(folder).absolute())
            folders = os.path.realpath(folder), *(home.folders if home else ())
            self._files = {os.path.join(place, name) for place in folders}

    def includes(self, workflow: str, folder: str | None) -> bool:
        if not f"/{self._given}".endswith(f"/{workflow}"):
            return False
        return folder is None or self._files is None or os.path.join(folder, workflow) in self._files


def labels(store: Store, files: Iterable[tuple[str, str | None]]) -> dict[tuple[str, str | None], str]:
    """Returns for each name and folder the text that selects its runs.

    That is the file's name, or its path if several folders have a file of that name.
    """
    folders: dict[str, list[str | None]] = defaultdict(list)
    for workflow, folder in files:
        folders[workflow].append(folder)
    found = {}
    for workflow, its_folders in folders.items():
        homes = workflow_homes.read(store, workflow) if len(its_folders) > 1 else []
        current_paths = {folder: home.paths[0] for home in homes for folder in home.folders}
        places = {folder: current_paths.get(folder, folder) for folder in its_folders if folder}
        is_shared = len(set(places.values())) > 1
        for folder in its_folders:
            found[workflow, folder] = f"{places[folder]}/{workflow}" if folder and is_shared else workflow
    return found
