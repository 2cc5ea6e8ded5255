"""Finds out what a Python action reads in a build: its modules, the files it opens, and variables.

The process of such an action serves no other, so nothing that is installed here is taken away again.
"""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from perdure.definition.canonical import JsonObject

REPORT = "read.json"
"""The name of the report, which is left beside the node's `workdir`."""

_INSTALLED = "/site-packages/", "/dist-packages/"
_STANDARD = os.path.dirname(os.__file__) + "/"
_NEVER_INPUTS = f"{Path(__file__).parents[1]}/", "/proc/", "/sys/", "/dev/"

_opened: set[str] = set()
_written: set[str] = set()
_variables: set[str] = set()


def watch() -> None:
    """Call it before the action's code is imported."""
    _distrust_bytecode()
    sys.addaudithook(_audit)
    mapping: Any = type(os.environ)
    get = mapping.__getitem__

    def noted(self: Any, name: str | bytes) -> Any:
        # A copy of the whole environment, as for a subprocess, says nothing about any one variable.
        if sys._getframe(1).f_code.co_name not in ("__iter__", "copy"):
            _variables.add(os.fsdecode(name))
        return get(self, name)

    mapping.__getitem__ = noted


def note(task: JsonObject) -> JsonObject:
    """Call it when the action has returned. Returns what is to be added to the action's result.

    A large library makes a long report, so only a worker on another machine puts it into the result. There
    it has each file's digest, for the runner to compare with its own.
    """
    modules = dict(_modules())
    private = os.path.dirname(task["workdir"]) + "/"
    roots = [os.path.abspath(each) + "/" for each in (*task["modules"], task["directory"])]
    files = {}
    for path in {*modules.values(), *_opened} - _written:
        root = next((each for each in roots if each != "//" and path.startswith(each)), "")
        is_private = path.startswith(private) and not root.startswith(private)
        if _may_be_input(path) and not is_private and os.path.isfile(path):
            files[path.removeprefix(root)] = path
    packages = {name.partition(".")[0] for name, path in modules.items() if path in files}
    report: JsonObject = {"files": files, "packages": sorted(packages), "variables": sorted(_variables)}
    if task.get("is_remote"):
        return {"read": report | {"files": {name: _digest(path) for name, path in files.items()}}}
    Path(private, REPORT).write_text(json.dumps(report))
    return {}


def _distrust_bytecode() -> None:
    """Python trusts a .pyc by its source's size and the second of its last change, which an edit may keep."""
    get_code = SourceFileLoader.get_code

    def from_source(self: SourceFileLoader, name: str) -> CodeType | None:
        if self.path.startswith(_STANDARD) or _is_installed(self.path) or not _may_be_input(self.path):
            return get_code(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        with contextlib.suppress(OSError, TypeError, ValueError):
            is_writing = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (_written if is_writing else _opened).add(os.path.abspath(os.fsdecode(arguments[0])))


def _modules() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            # Not getattr, which would make a lazy module load.
            members = object.__getattribute__(module, "__dict__")
            archive = getattr(members.get("__loader__"), "archive", None)
            yield name, os.path.abspath(archive or members["__file__"])


def _is_installed(path: str) -> bool:
    return any(each in path for each in _INSTALLED)


def _may_be_input(path: str) -> bool:
    """The standard library is covered by Python's version, and bytecode by its source."""
    is_standard = path.startswith(_STANDARD) and not _is_installed(path)
    return not (is_standard or path.startswith(_NEVER_INPUTS) or "/__pycache__/" in path)


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
