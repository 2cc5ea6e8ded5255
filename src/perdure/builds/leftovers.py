"""The files that nodes leave beside their graph, such as logs, which must not make a later build rerun.

Nothing portable says which process wrote a file. One that appears while a node runs is taken for the node's.
One that was there before and changes is the node's only if its script writes to that name, or it is a log.
Any other change may be a person's edit, and is treated as one.
"""

import fnmatch
import os
from collections.abc import Mapping

from msgspec import Struct

from perdure.builds.implied import Implied
from perdure.languages.graph.mentions import is_script
from perdure.patterns import lazily

_LOG = lazily(r"(?i)(?:^|[/._-])logs?(?:$|[/._-])|^nohup\.out$")


class Seen(Struct, frozen=True, gc=False):
    """A file as one look at the folder found it."""

    fingerprint: str
    size: int
    modified: int


class Leftover(Struct):
    fingerprint: str
    size: int
    is_log: bool
    """A log is an input only of a node that names it."""
    writers: dict[str, str] = {}
    """By node, the fingerprint of what it left there."""


def is_log(path: str, running: Mapping[str, Implied]) -> bool:
    return bool(_LOG.search(path)) or any(each.files.get(path) == "appends" for each in running.values())


def is_read(path: str, running: Mapping[str, Implied]) -> bool:
    """Whether it is evidently an input: a script, or a file that one of theirs reads."""
    return is_script(path) or any(each.files.get(path) == "reads" for each in running.values())


def is_theirs(path: str, running: Mapping[str, Implied], before: Mapping[str, Seen]) -> bool:
    """Whether a file that has changed while these nodes ran was written by them."""
    if any(each.writes(path) for each in running.values()):
        return True
    if path not in before:
        # A new chapter, as against a scratch file, is one more of the files that a pattern takes.
        patterns = (p for each in running.values() for p in each.patterns if fnmatch.fnmatchcase(path, p))
        return not any(fnmatch.filter(before, each) for each in patterns)
    return is_log(path, running) and not is_read(path, running)


def was_edited(leftover: Leftover, now: Seen) -> bool:
    """Whether someone has changed it since the last build, other than by emptying it or cutting a log."""
    is_cut = now.size == 0 or (leftover.is_log and now.size < leftover.size)
    return now.fingerprint != leftover.fingerprint and not is_cut


def own_streams() -> set[tuple[int, int]]:
    """The devices and inodes of the files to which this process's output is redirected."""
    found = set()
    for descriptor in (1, 2):
        try:
            status = os.fstat(descriptor)
        except OSError:
            continue
        found.add((status.st_dev, status.st_ino))
    return found
