"""Starts perdure for a test, as a fork of a warm interpreter wherever that makes no difference.

A fork is a process of its own, with its own directory, environment, streams and exit status, and it can be
signalled. It only skips Python's start and the imports. A command gets a new interpreter if it has another
launcher, an environment that changes how Python starts, or a `Popen` option that a fork does not support.
`pytest --fresh` gives every command a new interpreter.
"""

import json
import os
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path

from support import warm_server

PERDURE = [sys.executable, "-m", "perdure"]
FRESH = [sys.executable, "-m", "perdure.__main__"]
"""The launcher for a test of start-up itself. It always gets a new interpreter."""
CRASHING = str(Path(__file__).with_name("crashing.py"))

_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "DYLD_", "TZ", "OPENSSL_")
_FORK_OPTIONS = {"stdin", "stdout", "stderr", "text", "bufsize"}

# Few commands need these modules, and every fork would pay for their memory.
_RARE_MODULES = "__main__|remote|worker|hosting|legacy|pdf|adapter"
_WEB_MODULES = "serve|web|api"

may_fork = True
plain_folders = set()
"""Values of PYTHONPATH that a fork can add late, since they hide no module and run nothing at start-up."""


def start(command, *, cwd, env, **options):
    """Like `subprocess.Popen`."""
    command = [os.fspath(word) for word in command]
    is_perdure = command[:3] == PERDURE or command[:2] == [sys.executable, CRASHING]
    forks = may_fork and is_perdure and options.keys() <= _FORK_OPTIONS and _settings(env) == _USUAL_SETTINGS
    return (_Fork if forks else subprocess.Popen)(command, cwd=cwd, env=env, **options)


def stop_servers():
    for server in _servers.values():
        server.stop()
    _servers.clear()


def _settings(env):
    """The variables that Python reads as it starts, and that a fork cannot apply afterwards."""
    settings = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    settings.pop("PYTHONDONTWRITEBYTECODE", None)
    if settings.get("PYTHONPATH") in plain_folders:
        del settings["PYTHONPATH"]
    return settings


_USUAL_ENVIRONMENT = dict(os.environ)
_USUAL_SETTINGS = _settings(_USUAL_ENVIRONMENT)


class _Server:
    def __init__(self, left_out):
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", warm_server.__file__, left_out],
                env=_USUAL_ENVIRONMENT,
                stdin=theirs,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )

    def fork(self, streams, **command):
        """Returns the process ID, and the connection on which the wait status will arrive."""
        connection, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._requests, [b"."], [theirs.fileno(), *streams])
            connection.sendall(json.dumps(command, default=os.fspath).encode() + b"\n")
            return _receive_number(connection), connection
        except OSError:
            connection.close()
            output = self._process.stdout.read().decode(errors="replace")
            raise RuntimeError(f"the warm interpreter has ended:\n{output}") from None

    def stop(self):
        with self._process:
            self._requests.close()


_servers = {}
_starting = threading.Lock()


def _server_for(command):
    """Forks of one interpreter hash alike, which would hide a replay that depends on the order of a set.

    So the commands that replay a run are forked from a second interpreter. `serve` and `report` have a third,
    which imports the web modules too.
    """
    replays = not {"resume", "retry", "fork", "replay"}.isdisjoint(command)
    is_web = "serve" in command or "report" in command
    kind = "web" if is_web else "replay" if replays else "usual"
    with _starting:
        if kind not in _servers:
            _servers[kind] = _Server(_RARE_MODULES if is_web else f"{_RARE_MODULES}|{_WEB_MODULES}")
        return _servers[kind]


def _receive_number(connection):
    data = connection.recv(warm_server.NUMBER.size, socket.MSG_WAITALL)
    if not data:
        raise ConnectionError("the warm interpreter has ended")
    return warm_server.NUMBER.unpack(data)[0]


class _Fork(subprocess.Popen):
    """Replaces the three methods in which `Popen` makes a child and waits for it."""

    def _execute_child(self, command, _executable, _preexec, _close, _pass, cwd, env, *rest):
        pipes = rest[3:9]
        stdin, _, _, stdout, _, stderr = pipes
        streams = [own if given == -1 else given for own, given in enumerate((stdin, stdout, stderr))]
        os.umask(umask := os.umask(0o022))
        self.pid, self._connection = _server_for(command).fork(
            streams, arguments=command[1:], cwd=cwd, env=env, umask=umask
        )
        self._child_created = True
        self._close_pipe_fds(*pipes)

    def _try_wait(self, flags):
        if flags & os.WNOHANG and not select.select([self._connection], [], [], 0.005)[0]:
            return 0, 0
        with self._connection:
            return self.pid, _receive_number(self._connection)

    def _internal_poll(self, **_):
        if self.returncode is None and self._waitpid_lock.acquire(blocking=False):
            try:
                if self.returncode is None and (ended := self._try_wait(os.WNOHANG))[0]:
                    self._handle_exitstatus(ended[1])
            finally:
                self._waitpid_lock.release()
        return self.returncode
