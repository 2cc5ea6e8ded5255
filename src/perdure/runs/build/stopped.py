"""Seals what the nodes of a build have left in their private folders, whenever the build stops.

An executor that is killed cannot do that, so a build that declares secrets has a watcher, which runs
this module.
"""

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from perdure.builds import secret_files
from perdure.builds.staging import private_folder
from perdure.connectors.watcher import run_if_killed
from perdure.errors import PerdureError, WorkflowEnvironmentError
from perdure.runs.status import RunStatus
from perdure.secrets.masking import Secrets
from perdure.store.keys import KEY_VARIABLE, Keys
from perdure.store.local import disk
from perdure.store.sealed import Unopenable
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import RunFiles, Store

_WATCH_SECONDS = 0.2


@contextlib.contextmanager
def executing(database: RunDatabase, environment: Mapping[str, str], *, has_secrets: bool) -> Iterator[None]:
    """Unseals the nodes' folders for the length of the block, and seals them again afterwards."""
    files, run_id, keys = database.files, database.record.run_id, Keys(environment)
    disk.make_folder(files.scratch, durable=False)
    with _locked(files.scratch, wait=True), contextlib.ExitStack() as stack:
        if has_secrets:
            stack.enter_context(run_if_killed(__name__, [str(files.database.parent), run_id], environment))
        stack.callback(_seal, files, run_id, keys)
        try:
            secret_files.unseal_folders(files.scratch, keys)
        except Unopenable:
            raise WorkflowEnvironmentError(
                f"a node's files are sealed under another key; set ${KEY_VARIABLE} to it, or cancel the build"
            ) from None
        yield


def seal_abandoned(files: RunFiles, run_id: str, environment: Mapping[str, str]) -> bool:
    """Seals the folders of a killed build. Returns whether it had to spare one whose command still runs."""
    with contextlib.suppress(OSError), _locked(files.scratch, wait=False):
        return _seal(files, run_id, Keys(environment))
    return False


def _seal(files: RunFiles, run_id: str, keys: Keys) -> bool:
    with contextlib.suppress(PerdureError):
        if any(files.scratch.glob("*-*")):
            with open_run(files, run_id) as database:
                run = RunStatus(database, executing=False)
            settings, spared = (
                run.progress.settings,
                {private_folder(files.scratch, s.step) for s in run.survivors},
            )
            if settings and (settings.secrets or settings.secret_detection):
                # A declared secret may have been rotated since, so its value cannot be looked for.
                guessed = None if settings.secrets else Secrets({}, guessing=True)
                secret_files.seal_folders(files.scratch, spared, keys, guessed)
            return bool(spared)
    return False


@contextlib.contextmanager
def _locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """Takes a lock of its own, since the executor's would make a resume fail rather than wait for the
    watcher."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


if __name__ == "__main__":
    while seal_abandoned(Store(Path(sys.argv[1])).files(sys.argv[2]), sys.argv[2], os.environ):
        time.sleep(_WATCH_SECONDS)
