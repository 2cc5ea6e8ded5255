"""Starts, signals and reaps the processes in which a server's runs are executed."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Collection, Mapping
from multiprocessing.connection import Connection, Pipe

from perdure.store.sqlite.paths import Store

# With -P, a script in the working directory cannot take the place of a module.
_MAIN = "import sys; sys.path[:] = sys.argv[1:]; from perdure.server.fork_server import main; main()"
DIED = "it was killed"


class ExecutorPool:
    """Each executor is forked from an idle process that has the engine loaded, and none of the server's
    threads or locks."""

    def __init__(self, store: Store, environment: Mapping[str, str], folder: str) -> None:
        self._folder = folder
        self._store = store
        self._environment = dict(environment)
        self._fork_server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._asked_to_yield: set[str] = set()
        self.processes: dict[str, tuple[int, Connection]] = {}
        """For each run ID, its executor's process ID and the pipe on which that reports how it has ended."""

    def prepare(self) -> socket.socket:
        """Starts the fork server unless it is running, and returns the socket that leads to it."""
        if self._fork_server and self._fork_server[0].poll() is None:
            return self._fork_server[1]
        self.close()
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", _MAIN, *map(os.path.abspath, sys.path)]
            process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )
        self._fork_server = process, ours
        return ours

    def close(self) -> None:
        if self._fork_server:
            self._fork_server[1].close()
            self._fork_server[0].wait()

    def launch(self, run_id: str, private: Collection[str]) -> None:
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self.prepare(), [b"!"], [theirs.fileno()])
        ours.send((self._store.root, run_id, self._environment, private, self._folder))
        self.processes[run_id] = ours.recv(), ours

    def reap(self) -> dict[str, str | None]:
        """Returns the IDs of the runs whose executor has ended, each with what went wrong, if anything
        did."""
        ended: dict[str, str | None] = {}
        for run_id, (_, pipe) in list(self.processes.items()):
            if pipe.poll():
                ended[run_id] = DIED
                with pipe, contextlib.suppress(EOFError, ConnectionError):
                    ended[run_id] = pipe.recv()
                del self.processes[run_id]
                self._asked_to_yield.discard(run_id)
        return ended

    def stop(self, *, cut: bool) -> None:
        """Has the executors begin no further step. With `cut`, they also cut off the steps that are under
        way."""
        self._signal(self.processes, signal.SIGINT if cut else signal.SIGTERM)

    def ask_to_yield(self) -> None:
        """Tells the executors to suspend rather than sleep, since other runs are waiting for a place."""
        self._signal(self.processes.keys() - self._asked_to_yield, signal.SIGUSR1)
        self._asked_to_yield.update(self.processes)

    def _signal(self, run_ids: Collection[str], number: int) -> None:
        for pid, pipe in map(self.processes.__getitem__, run_ids):
            with contextlib.suppress(ProcessLookupError):
                if not pipe.poll():
                    os.kill(pid, number)

    @property
    def sentinels(self) -> list[Connection]:
        """Each of these pipes becomes readable once its process has ended."""
        return [pipe for _, pipe in self.processes.values()]
