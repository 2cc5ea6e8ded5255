"""Gives each served workflow the name under which the store knows its triggers.

The store keeps a *home* for each folder from which a file is served. The first folder to have a file gets
the file's own name, and any other gets `FILE~FOLDER`. Older stores kept no homes and have all runs under
the file's name, so a new home takes over those of them that ran in its folder.
"""

import contextlib
import itertools
import os
import re
import time
import unicodedata
from pathlib import Path

from msgspec import Struct

from perdure.errors import PerdureError, WorkflowRunNotFoundError
from perdure.execution.locations import RunLocations
from perdure.journal.timestamps import seconds_of
from perdure.runs import run_index
from perdure.runs.run_index import Query
from perdure.store.models import ENDED
from perdure.store.sqlite import tombstones, workflow_homes
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.workflow_homes import Home

_UPGRADE_SECONDS = 24 * 60 * 60
"""A folder that is first seen within this time of the first home may also have been served before homes."""


class Identity(Struct, frozen=True):
    store: Store
    file: str
    home: Home
    homes_since: float
    """A run that is older than this was stored under the file's name, whichever folder it came from."""

    def run_id(self, trigger: str, firing: str) -> str:
        return f"{self.home.name}@{trigger}@{firing}"

    def earlier_id(self, trigger: str, firing: str) -> str:
        return f"{self.file}@{trigger}@{firing}"

    @property
    def may_have_earlier_runs(self) -> bool:
        return self.home.earlier_runs or self.home.known_since - self.homes_since < _UPGRADE_SECONDS

    def owns_earlier(self, run_id: str) -> bool:
        """Whether a run from before homes were kept belongs to this folder.

        A tombstone or a damaged run names no folder, so it counts for every folder that may have made it.
        """
        if not self.may_have_earlier_runs:
            return False
        files = self.store.files(run_id)
        try:
            with open_run(files, run_id) as database:
                stored, created = database.retrieval(), seconds_of(database.record.created_at)
            directory = RunLocations.stored(stored and stored.metadata).directory
            return created < self.homes_since and str(directory) in self.home.folders
        except WorkflowRunNotFoundError:
            pass
        except PerdureError:
            return True
        tombstone = tombstones.read(files)
        return tombstone is not None and seconds_of(tombstone.created_at) < self.homes_since


def identify(store: Store, folder: Path, file: str) -> Identity:
    file, real = unicodedata.normalize("NFC", file), os.path.realpath(folder)
    with workflow_homes.changing(store, file) as homes:
        home = workflow_homes.find(homes, folder) or _moved(homes, folder)
        if home is None:
            homes.append(home := _new_home(store, homes, folder, file))
        home.paths = list(dict.fromkeys([*home.paths, str(folder)]))
        home.folders, home.inode = list(dict.fromkeys([*home.folders, real])), _inode(folder)
    return Identity(store, file, home, homes[0].known_since)


def _moved(homes: list[Home], folder: Path) -> Home | None:
    """Returns the home whose folder is gone and is most like this one, which then takes its place."""

    def likeness(home: Home) -> tuple[bool, bool]:
        return home.inode == _inode(folder), Path(home.paths[0]).name == folder.name

    gone = (home for home in homes if not any(map(os.path.isdir, home.paths)))
    if home := max(gone, key=likeness, default=None):
        home.paths = []
    return home


def _new_home(store: Store, homes: list[Home], folder: Path, file: str) -> Home:
    now = time.time()
    query, columns = Query(prefix=f"{file}@"), ("run_id", "directory", "status", "started_at")
    earlier = [
        row
        for row in run_index.ask(store, lambda index: index.columns(columns, query))
        if row[1] and not (homes and seconds_of(row[3]) >= homes[0].known_since)
    ]
    directories = {directory for _, directory, *_ in earlier}
    taken = {directory for home in homes for directory in home.folders}
    ours = {directory for directory in directories - taken if _was_at(folder, directory)}
    label = re.sub(r"[^\w.-]", "-", Path(os.path.normpath(folder)).name)
    names = itertools.chain(
        [file] if ours == directories else [],
        [f"{file}~{label}"],
        (f"{file}~{label}-{number}" for number in itertools.count(2)),
    )
    used = {home.name for home in homes}
    return Home(
        name=next(name for name in names if name not in used),
        paths=[],
        folders=sorted(ours),
        known_since=now,
        earlier_runs=bool(ours),
        unfinished=[id for id, directory, status, _ in earlier if directory in ours and status not in ENDED],
    )


def _was_at(folder: Path, directory: str) -> bool:
    """Whether a run's directory is this folder, where it was moved from, or an older target of its link."""
    now, then = Path(os.path.realpath(folder)).parts, Path(directory).parts
    if now == then or not os.path.isdir(directory):
        return True
    differing = [ours for ours, theirs in zip(now, then, strict=False) if ours != theirs]
    return len(now) == len(then) and len(differing) == 1 and differing[0] not in folder.parts


def _inode(folder: Path) -> int:
    with contextlib.suppress(OSError):
        return folder.stat().st_ino
    return 0
