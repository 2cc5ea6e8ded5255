"""Removes Python's bytecode where it is older than its source.

Python trusts bytecode by its source's size and the second of its last change. An edit may keep both, and a
node that is rerun for that edit would then run the old code.
"""

import contextlib
import os
from collections.abc import Collection, Container, Iterable

from perdure.builds.digests import walk


def remove_outdated(
    folder: str, files: Iterable[str], sources: Collection[str], ignored: Container[str]
) -> None:
    """Looks beside the Python files among `files` and `sources`, and in the sources that are folders."""
    paths = [*files, *sources]
    for source in sources:
        with contextlib.suppress(OSError):
            paths += (f"{source}/{name}" for name, _ in walk(os.path.join(folder, source), ignored))
    for parent in {os.path.join(folder, os.path.dirname(path)) for path in paths if path.endswith(".py")}:
        with contextlib.suppress(OSError), os.scandir(os.path.join(parent, "__pycache__")) as compiled:
            for entry in compiled:
                with contextlib.suppress(OSError):
                    source_status = os.stat(os.path.join(parent, entry.name.partition(".")[0] + ".py"))
                    if source_status.st_ctime_ns >= entry.stat().st_mtime_ns:
                        os.unlink(entry)
