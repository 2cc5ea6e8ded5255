"""The files that nodes leave beside their graph, such as logs, which must not make a later build rerun.

Nothing portable says which process wrote a file. One that appears while a node runs is taken for the node's.
One that was there before and changes is the node's only if its script writes to that name, or it is a log.
Any other change may be a person's edit, and is treated as one.
"""

import contextlib
import fnmatch
import glob
import os
import sys
from collections.abc import Container, Mapping

from msgspec import Struct

from perdure.builds.digests import opened
from perdure.builds.implied_dependencies import Dependencies
from perdure.builds.scanning import FileState
from perdure.languages.graph.mentions import is_script
from perdure.lazy_regex import lazily

_TAIL_BYTES = 16384
_LOG = lazily(r"(?i)(?:^|[/._-])logs?(?:$|[/._-])|^nohup\.out$")


class Leftover(Struct):
    fingerprint: str
    size: int
    is_log: bool
    """A log is an input only of a node that names it."""
    writers: dict[str, str] = {}
    """By node, the fingerprint of what it left there."""


def own_output() -> Leftover:
    """The entry for a file to which the build's own output goes. It grows after the last look, which is no
    edit."""
    return Leftover("", sys.maxsize, is_log=True)


def ends_with_mention(folder: str, path: str, run_id: str) -> bool:
    """A build prints its ID first, so this finds the file to which `tee` copies its output."""
    with contextlib.suppress(OSError), opened(os.path.join(folder, path)) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        return f"run: {run_id}".encode() in file.read(_TAIL_BYTES)
    return False


def is_log(path: str, running: Mapping[str, Dependencies]) -> bool:
    return bool(_LOG.search(path)) or any(
        implied.files.get(path) == "appends" for implied in running.values()
    )


def is_read(path: str, running: Mapping[str, Dependencies]) -> bool:
    """Whether the file is evidently an input: a script, or a file that a running node's script reads."""
    return is_script(path) or any(implied.files.get(path) == "reads" for implied in running.values())


def is_written_by_nodes(
    path: str, running: Mapping[str, Dependencies], before: Mapping[str, FileState], left: Container[str]
) -> bool:
    """Whether the running nodes wrote a file that has changed. `left` has the known leftovers."""
    if any(implied.writes(path) for implied in running.values()):
        return True
    if running and path not in before:
        # A new chapter, as against a scratch file, is one more of the files that a pattern or folder takes.
        patterns = [pattern for implied in running.values() for pattern in implied.patterns]
        if suffix := os.path.splitext(path)[1]:
            patterns += (
                f"{glob.escape(name)}/*{suffix}" for implied in running.values() for name in implied.folders
            )
        taking = (pattern for pattern in patterns if fnmatch.fnmatchcase(path, pattern))
        return not any(name not in left for pattern in taking for name in fnmatch.filter(before, pattern))
    return is_log(path, running) and not is_read(path, running)


def was_edited(leftover: Leftover, now: FileState) -> bool:
    """Whether someone has changed it since the last build, other than by emptying it or cutting a log."""
    is_cut = now.size == 0 or (leftover.is_log and now.size <= leftover.size)
    return now.fingerprint != leftover.fingerprint and not is_cut
