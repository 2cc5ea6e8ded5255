"""The processes in which a server has runs executed."""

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


class Executors:
    """Each is forked from an idle process that has the engine loaded, and no thread or lock of ours."""

    def __init__(self, store: Store, environment: Mapping[str, str]) -> None:
        self._store = store
        self._environment = dict(environment)
        self._nursery: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._crowded: set[str] = set()
        self.processes: dict[str, tuple[int, Connection]] = {}
        """By run ID, its process ID and the line on which it says how it has ended."""

    def prepare(self) -> socket.socket:
        if self._nursery and self._nursery[0].poll() is None:
            return self._nursery[1]
        self.close()
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-c", _MAIN, *map(os.path.abspath, sys.path)]
            process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )
        self._nursery = process, ours
        return ours

    def close(self) -> None:
        if self._nursery:
            self._nursery[1].close()
            self._nursery[0].wait()

    def launch(self, run_id: str, private: Collection[str]) -> None:
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self.prepare(), [b"!"], [theirs.fileno()])
        ours.send((self._store.root, run_id, self._environment, private))
        self.processes[run_id] = ours.recv(), ours

    def reap(self) -> dict[str, str | None]:
        """By run ID, those that have ended, each with what went wrong with it."""
        ended: dict[str, str | None] = {}
        for run_id, (_, line) in list(self.processes.items()):
            if line.poll():
                ended[run_id] = DIED
                with line, contextlib.suppress(EOFError, ConnectionError):
                    ended[run_id] = line.recv()
                del self.processes[run_id]
                self._crowded.discard(run_id)
        return ended

    def stop(self, *, cut: bool) -> None:
        self._signal(self.processes, signal.SIGINT if cut else signal.SIGTERM)

    def crowd(self) -> None:
        """Other runs are waiting for a place, so these are not to sleep in theirs."""
        self._signal(self.processes.keys() - self._crowded, signal.SIGUSR1)
        self._crowded.update(self.processes)

    def _signal(self, run_ids: Collection[str], number: int) -> None:
        for pid, line in map(self.processes.__getitem__, run_ids):
            with contextlib.suppress(ProcessLookupError):
                if not line.poll():
                    os.kill(pid, number)

    @property
    def sentinels(self) -> list[Connection]:
        """Each can be read once its process has ended."""
        return [line for _, line in self.processes.values()]
