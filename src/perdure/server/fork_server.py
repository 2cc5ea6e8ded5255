"""The idle process from which executors are forked. It ends with the socket that is its standard input."""

import contextlib
import importlib
import os
import signal
import socket
import traceback
from multiprocessing.connection import Connection

from perdure.languages import loader, registry
from perdure.server import executor_child


def main() -> None:
    # What every executor needs is imported once, before the forks.
    importlib.import_module("perdure.runs.resume_served")
    for form in registry.FORMS:
        loader.loader_of(form).preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as server:
        while descriptors := socket.recv_fds(server, 1, 1)[1]:
            with Connection(descriptors[0]) as line:
                if os.fork() == 0:
                    try:
                        server.close()
                        _execute(line)
                    finally:
                        os._exit(0)


def _execute(line: Connection) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.set_inheritable(line.fileno(), False)
    fault = None
    try:
        root, run_id, environment, private, folder = line.recv()
        executor_child.execute(root, run_id, environment, private, folder, lambda: line.send(os.getpid()))
    except Exception as error:
        # The error's message is left out, because it may quote a secret.
        place = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"it met a {type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}"
    with contextlib.suppress(OSError):
        line.send(fault)
