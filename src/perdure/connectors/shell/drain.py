"""Keeps reading what commands print if their executor is killed.

A command whose reader is gone gets SIGPIPE, which would end a migration at its next line of progress. So a
copy of each pipe's reading end waits, unreceived, in a socket that a small shell also holds. The shell sleeps
until the executor is gone. It then starts a program that takes the copies, and reads each to its end.
"""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from typing import IO

_PER_MESSAGE = 200
# Linux closes the descriptors for which a receiver has left no room, so they never count against our limit.
_RECEIVED = 0 if sys.platform == "linux" else _PER_MESSAGE
_MESSAGES = 32
"""After so many new ones the copies are renewed, which lets go of the pipes that have been closed."""

_PROGRAM = f"""
import os, selectors, socket, sys
copies, selector = socket.socket(fileno=int(sys.argv[1])), selectors.DefaultSelector()
try:
    while descriptors := socket.recv_fds(copies, 1, {_PER_MESSAGE})[1]:
        for descriptor in descriptors:
            selector.register(descriptor, selectors.EVENT_READ)
except OSError:
    pass
while selector.get_map():
    for key, _ in selector.select():
        if not os.read(key.fd, 65536):
            selector.unregister(key.fd)
"""


class Drain:
    """Holds the copies of the pipes. It is only a safeguard, so no failure of its own stops a command."""

    def __init__(self) -> None:
        self._resources = contextlib.ExitStack()
        self._sockets: tuple[socket.socket, socket.socket] | None = None
        self._pipes: list[IO[bytes]] = []
        self._queued = self._new = 0

    def keep(self, pipes: Sequence[IO[bytes]]) -> None:
        with contextlib.suppress(OSError):
            sender, copies = self._sockets = self._sockets or self._start()
            self._pipes += pipes
            self._new += 1
            stale = 0
            if self._new > _MESSAGES:
                pipes = self._pipes = [pipe for pipe in self._pipes if not pipe.closed]
                stale, self._new = self._queued, 0
            for start in range(0, len(pipes), _PER_MESSAGE):
                socket.send_fds(
                    sender, [b"!"], [pipe.fileno() for pipe in pipes[start : start + _PER_MESSAGE]]
                )
                self._queued += 1
            for _ in range(stale):
                self._queued -= 1
                for descriptor in socket.recv_fds(copies, 1, _RECEIVED)[1]:
                    os.close(descriptor)

    def close(self) -> None:
        self._resources.close()

    def _start(self) -> tuple[socket.socket, socket.socket]:
        sender, copies = socket.socketpair(type=socket.SOCK_DGRAM)
        for end in (sender, copies):
            self._resources.enter_context(end).setblocking(False)
        program = [sys.executable, "-I", "-S", "-c", _PROGRAM, str(copies.fileno())]
        shell = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; exec "$@"', "perdure-drain", *program],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")},
            pass_fds=[copies.fileno()],
            start_new_session=True,
        )
        self._resources.enter_context(shell)
        self._resources.callback(shell.kill)
        return sender, copies
