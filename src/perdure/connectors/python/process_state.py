"""The state of the process in which an action runs: setting it up, finalizing it and putting it back."""

import atexit
import contextlib
import gc
import io
import linecache
import os
import re
import sys
import time
import typing
import warnings
from collections.abc import Mapping
from typing import Any

from perdure.connectors.python import arguments

# Unlike io.IOBase, this is no abstract class, so asking about it runs no Python code.
_FILE: Any = io.IOBase.__base__


class Surroundings:
    """The directory and the variables of the latest action, on top of those of the worker."""

    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        self._replaced: dict[str, str | None] = {}

    def enter(self, directory: str, variables: Mapping[str, str]) -> None:
        os.chdir(directory)
        # Most steps set the same variables as the last one, and only two of them to another value.
        if list(variables) != list(self._variables):
            self._restore_variables()
        for name, value in variables.items():
            if value != self._variables.get(name):
                replaced = self._replaced[name] if name in self._replaced else os.environ.get(name)
                os.environ[name] = value
                self._variables[name], self._replaced[name] = value, replaced
        if "TZ" in variables:
            time.tzset()

    def _restore_variables(self) -> None:
        for name, value in self._replaced.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        if "TZ" in self._replaced:
            time.tzset()
        self._variables, self._replaced = {}, {}


def fingerprint() -> object:
    """Returns what is cheap to see of the process. It is a second line of defence behind the proof."""
    return (
        os.listdir("/dev/fd"),
        len(sys.modules),
        len(sys._current_frames()),
        sys.stdout.closed,
        sys.stderr.closed,
    )


def clear_caches() -> None:
    """Empties the standard library's caches of things that warn only once, or that could be told apart."""
    re.purge()
    linecache.clearcache()
    with warnings.catch_warnings():
        pass  # Leaving the block makes Python forget which warnings it has shown.
    _clear_typing_caches()


def has_lingering_threads() -> bool:
    threading = sys.modules.get("threading")
    return bool(threading and sum(not thread.daemon for thread in threading.enumerate()) > 1)


def finalize(inherited_modules: int) -> None:
    """Does for the action's own objects what Python does at exit. The process can run no action after it."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    unload(inherited_modules)


def unload(inherited_modules: int) -> None:
    """Destroys the action's modules, which come after the inherited ones, and so closes its files."""
    # The collector may close a file before the buffer around it, so the buffers are flushed first.
    flush_files()
    if len(sys.modules) > inherited_modules:
        while len(sys.modules) > inherited_modules:
            sys.modules.popitem()
        arguments.forget()
        _clear_typing_caches()
    gc.collect()


def flush_files() -> None:
    for found in [*gc.get_objects(), sys.stdout, sys.stderr]:
        if issubclass(type(found), _FILE):
            with contextlib.suppress(Exception):
                found.flush()


def _clear_typing_caches() -> None:
    """They keep an action's classes alive, as in `Optional[Row]`."""
    for clear in getattr(typing, "_cleanups", ()):
        clear()
