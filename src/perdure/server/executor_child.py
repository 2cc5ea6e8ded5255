"""One execution of a served run, in a process of its own that needs nothing more from its server.

SIGTERM has it begin no further step, and SIGINT also cuts off those under way. Either leaves the run queued.
After SIGUSR1 it suspends the run for any timer.
"""

import os
import signal
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from perdure import limits
from perdure.execution.host import Host
from perdure.runs.client import LocalClient
from perdure.store.local.watched_runs import WatchedRuns
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.paths import RunFiles, Store


class _UnattendedHost(Host):
    sleep_seconds = limits.SERVED_SLEEP_SECONDS

    def __init__(self, files: RunFiles, watched: WatchedRuns) -> None:
        self._watched = watched
        self._files = files
        self._signals: set[int] = set()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: self._signals.add(number))
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "sleep_seconds", 0))

    def retires(self) -> bool:
        return bool(self._signals)

    def interrupted(self) -> bool:
        return signal.SIGINT in self._signals

    def admitted(self, run_id: str) -> None:
        served_marker.amend(self._files, accept_drift=False, fault=None, behind=None, retry_at=None)
        if self._files.hooks.exists():
            # If this process dies before it has fired the run's hooks, a server fires them.
            self._watched.add(self._files)


def execute(
    root: Path,
    run_id: str,
    environment: Mapping[str, str],
    private: Collection[str],
    folder: str,
    ready: Callable[[], None],
) -> None:
    """`private` are the server's own variables, which a run gets only if it declares them. `ready` is called
    once signals may come."""
    store = Store(root)
    host = _UnattendedHost(store.files(run_id), WatchedRuns(store, folder))
    _detach()
    ready()

    def install_environment(declared: Collection[str]) -> Mapping[str, str]:
        os.environ.clear()
        os.environ.update({k: v for k, v in environment.items() if k not in private or k in declared})
        return os.environ

    LocalClient(store, environment).resume_served(run_id, host, install_environment)


def _detach() -> None:
    os.setsid()
    sys.setrecursionlimit(limits.FRAMES)
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_device, descriptor)
    os.close(null_device)
