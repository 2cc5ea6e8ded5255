"""An interpreter that imports perdure once, and then forks a process for each command that it is sent.

Its standard input is a socket. A request arrives there as four descriptors: a connection for that request,
and the standard streams of the new process. The server reads the command from the connection, and answers
with two numbers: the process ID and, when the process has ended, its wait status.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import re
import runpy
import signal
import socket
import struct
import sys
import tempfile
import threading
import traceback

NUMBER = struct.Struct("i")


def main(left_out):
    """`left_out` matches the names of the modules that are not to be imported in advance."""
    _import_package("perdure", re.compile(left_out))
    _compile_patterns()
    _compile_templates()
    gc.freeze()
    requests, connections = socket.socket(fileno=os.dup(0)), {}
    signal.signal(signal.SIGCHLD, lambda *_: _report_ended(connections))
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        connection, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with connection.makefile("rb") as lines:
            command = json.loads(lines.readline())
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        if (pid := os.fork()) == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            for inherited in (requests, connection, *connections.values()):
                inherited.close()
            _become(streams, **command)
        for descriptor in streams:
            os.close(descriptor)
        connections[pid] = connection
        connection.sendall(NUMBER.pack(pid))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def _import_package(name, left_out):
    """A module that cannot be imported is left to fail the commands that need it."""
    with contextlib.suppress(Exception):
        for module in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
            if not left_out.search(module.name):
                _import_package(f"{name}.{module.name}", left_out)


def _compile_patterns():
    for found in gc.get_objects():
        if type(found).__module__ == "perdure.lazy_regex":
            found.match  # noqa: B018


def _compile_templates():
    if templating := sys.modules.get("perdure.web.templating"):
        environment = templating.environment()
        for name in environment.list_templates(extensions=["html"]):
            environment.get_template(name)


def _report_ended(connections):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    for pid in list(connections):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with connections.pop(pid) as connection, contextlib.suppress(OSError):
                connection.sendall(NUMBER.pack(status))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def _become(streams, arguments, cwd, env, umask):
    """Does what `python ARGUMENTS` would, from its start to its exit. It never returns."""
    code = 1
    try:
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.chdir(cwd)
        os.umask(umask)
        if env.get("PYTHONPATH") != os.environ.get("PYTHONPATH"):
            sys.path.insert(0, env["PYTHONPATH"])
        sys.dont_write_bytecode = bool(env.get("PYTHONDONTWRITEBYTECODE"))
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        code = _run(arguments)
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _run(arguments):
    try:
        if arguments[0] == "-m":
            sys.argv = arguments[1:]
            sys.path.insert(0, os.getcwd())
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = arguments
            sys.path.insert(0, os.path.dirname(arguments[0]))
            runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    main(sys.argv[1])
