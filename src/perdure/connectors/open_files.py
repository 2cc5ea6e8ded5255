"""Raises the limit on open files while perdure runs steps, and gives the steps the user's own limit."""

import contextlib
import os
import resource
import threading
from collections.abc import Iterator

from perdure.errors import WorkflowEnvironmentError

FEWEST = 32
# macOS reports no hard limit, and refuses a soft one above the second of these.
_WANTED = 65_536, 10_240

_lock = threading.Lock()
_users_limits: list[int] = []
"""The user's soft limit, once for each execution of this process that has it raised."""


@contextlib.contextmanager
def raised_limit() -> Iterator[None]:
    """Raises the soft limit as far as the hard one allows. The last execution to end puts it back."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < FEWEST:
        raise WorkflowEnvironmentError(
            f"this process may have only {hard} files open, and perdure needs {FEWEST}; raise the limit"
            " where it is set, as with `ulimit -n 1024`"
        )
    with _lock:
        _users_limits.append(users_limit())
        for wanted in _WANTED:
            if 0 <= soft < (allowed := wanted if hard < 0 else min(wanted, hard)) and set_limit(allowed):
                break
    try:
        yield
    finally:
        with _lock:
            if len(_users_limits) == 1:
                set_limit(_users_limits[0])
            _users_limits.pop()


def limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def users_limit() -> int:
    return next(iter(_users_limits), None) or limit()


def set_limit(soft: int) -> bool:
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    except (ValueError, OSError):
        return False
    return True


def restoring_command() -> str:
    """What bash must run first, to have the user's limit."""
    return "" if users_limit() == limit() else f"ulimit -Sn {users_limit()}; "


def count() -> int:
    """How many files this process has open."""
    with contextlib.suppress(FileNotFoundError):
        return len(os.listdir("/dev/fd")) - 1  # Less the one that lists them.
    return 0
