"""Ends a worker's commands if the worker dies, since nobody could tell afterwards that they still run.

It is a process of its own, which waits for the end of a pipe that only the worker holds.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perdure.connectors.shell.process_group import ProcessGroup, end_all
from perdure.errors import WorkflowEnvironmentError
from perdure.store.local import process_log
from perdure.temporary import remove_tree

_MAIN = "import sys; sys.path[:] = sys.argv[2:]; from perdure.worker.watchdog import main; main(sys.argv[1])"


@contextlib.contextmanager
def guarded_folder(directory: Path) -> Iterator[Path]:
    """Makes the folder for the attempts' private folders. It is removed however the worker ends."""
    try:
        folder = tempfile.mkdtemp(prefix=".perdure-worker-", dir=directory)
    except OSError as error:
        raise WorkflowEnvironmentError(f"cannot work in {directory}: {error.strerror}") from None
    command = [sys.executable, "-c", _MAIN, folder, *map(os.path.abspath, sys.path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield Path(folder)


def main(folder: str) -> None:
    sys.stdin.buffer.read()
    noted = (process_log.read(path).values() for path in Path(folder).glob("*/store/*.d/steps/processes"))
    end_all({ProcessGroup.decode(group) for groups in noted for group in groups})
    with contextlib.suppress(OSError):
        remove_tree(Path(folder))
