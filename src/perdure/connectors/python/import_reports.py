"""Reports what a Python action imported, for a build's checkpoint, and checks that it is still the same.

A report has these members:

    python      the interpreter's version, which stands for the standard library
    files       by path, the digest of each module that it ran and that is no library's, and the size and
                times of each file that it read from outside the graph's folder. A path under that folder
                is relative
    data        by relative path, the size and times of each file that it read under the graph's folder
    names       for each top-level name that it imported or tried to, what that name resolves to: a library's
                digest, a path, or "" for nothing
    variables   the names of the environment variables that it read. Their values are the build's to compare
"""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from perdure.connectors.python import libraries
from perdure.definition.canonical_json import JsonObject, sha256

_STAT_PREFIX = "stat"
_SYSTEM_FOLDERS = "/proc/", "/sys/", "/dev/"


class ImportResolver:
    """Says what names and paths stand for, without importing anything."""

    def __init__(self, roots: Sequence[str], library_digests: dict[str, str]) -> None:
        """`library_digests` are known already, by location. New ones are added to it."""
        self._roots = [os.path.join(os.path.abspath(root), "") for root in roots]
        self._path = [*roots, *sys.path]
        self._finders = [finder for finder in sys.meta_path if finder is not PathFinder]
        self._library_digests = library_digests

    def portable(self, path: str) -> str:
        """Makes a path relative if it is under one of the roots."""
        path = os.path.abspath(path)
        return next((path.removeprefix(root) for root in self._roots if path.startswith(root)), path)

    def locations(self, name: str) -> list[str]:
        """Returns the file of a top-level module, or the folders of a package."""
        spec = PathFinder.find_spec(name, self._path)
        for finder in self._finders:  # An editable install may have one of its own.
            spec = spec or finder.find_spec(name, None)
        if spec is None:
            return []
        return list(spec.submodule_search_locations or ([spec.origin or ""] if spec.has_location else []))

    def meaning(self, name: str) -> str:
        """Returns a library's digest, the path of other code, or "" if the name cannot be imported."""
        return " ".join(dict.fromkeys(map(self._meaning_of_location, self.locations(name))))

    def _meaning_of_location(self, location: str) -> str:
        if not libraries.is_installed(location):
            return self.portable(location)
        if location not in self._library_digests:
            self._library_digests[location] = libraries.digest(location)
        return self._library_digests[location]


class ImportChecker:
    """Compares reports with the files and libraries of today. It looks at each of those once."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = os.fspath(folder)
        self._resolver = ImportResolver([self._folder], {})
        self._files: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def changed(self, report: JsonObject) -> list[str]:
        """Returns the paths and names in `report` that now stand for something else."""
        for name in report["names"].keys() - self._names.keys():
            self._names[name] = self._resolver.meaning(name)
        return [
            *([] if report["python"] == sys.version else ["python"]),
            *(path for path, digest in report["files"].items() if not self._is_current(path, digest)),
            *(name for name, meaning in report["names"].items() if meaning != self._names[name]),
        ]

    def _is_current(self, path: str, recorded: str) -> bool:
        if recorded.startswith(_STAT_PREFIX):
            return recorded == _stat_mark(path)
        if path not in self._files:
            self._files[path] = _digest(os.path.join(self._folder, path))
        return recorded == self._files[path]


def is_as_read(path: str | os.PathLike[str], mark: str) -> bool:
    """Whether a file of a report's `data` has the size and times that it had when it was opened."""
    return mark == _stat_mark(os.fspath(path))


class ImportTrace:
    """Notes the imports that fail and the variables that are read, from the start of a worker on.

    It is the last finder on `sys.meta_path`, and finds nothing.
    """

    def __init__(self) -> None:
        self.failed: set[str] = set()
        self.variables: set[str] = set()
        self._marked_variables: set[str] = set()

    def mark(self) -> None:
        self._marked_variables = set(self.variables)

    def rewind(self) -> None:
        """Forgets the variables that have been read since `mark`, which are not the next action's."""
        self.variables &= self._marked_variables

    def install(self) -> None:
        sys.meta_path.append(self)
        mapping: Any = type(os.environ)
        get = mapping.__getitem__

        def get_and_note(environment: Any, name: str | bytes) -> Any:
            # A copy of the whole environment, as for a subprocess, says nothing about any one variable.
            if sys._getframe(1).f_code.co_name not in ("__iter__", "copy") and isinstance(name, str | bytes):
                self.variables.add(os.fsdecode(name))
            return get(environment, name)

        mapping.__getitem__ = get_and_note

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        self.failed.add(name.partition(".")[0])
        return None


class ImportWatcher:
    """Observes one action of a build, in the process that runs it, and writes its report."""

    def __init__(self, task: JsonObject, trace: ImportTrace, library_digests: dict[str, str]) -> None:
        self._trace = trace
        self._resolver = ImportResolver(task["modules"], library_digests)
        self._installation = libraries.installation()
        self._own_variables = {*task["environment"], "PERDURE_RUN_ID", "PERDURE_ORIGIN_ID"}
        self._own_files = (
            *_SYSTEM_FOLDERS,
            os.path.join(os.path.dirname(task["workdir"]), ""),
            *task["inputs"].values(),
        )
        self._read: dict[str, str] = {}
        """By path, the mark that each file had when it was first opened."""
        self._written: set[str] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            with contextlib.suppress(OSError, ValueError):
                path = os.path.abspath(os.fsdecode(arguments[0]))
                if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                    self._written.add(path)
                elif path not in self._read and not libraries.is_library(path):
                    self._read[path] = _stat_mark(path)

    def report(self, modules: Iterable[str], run: dict[str, bytes]) -> JsonObject:
        """`modules` are those that the action had loaded. `run` has the source that it ran, by path."""
        resolver, read = self._resolver, dict(self._read)
        variables = sorted(self._trace.variables - self._own_variables)
        loaded = {name: file for name in modules if (file := libraries.file_of(sys.modules.get(name)))}
        loaded = {name: file for name, file in loaded.items() if not libraries.is_ours_or_standard(file)}
        names = {name.partition(".")[0] for name in loaded} | (self._trace.failed - sys.stdlib_module_names)
        locations = (location for name in names for location in resolver.locations(name))
        installed = tuple(filter(libraries.is_installed, locations))

        marks = {
            resolver.portable(path): mark
            for path, mark in read.items()
            if not (path in self._written or path.startswith(self._own_files)) and os.path.isfile(path)
        }
        files = {path: mark for path, mark in marks.items() if os.path.isabs(path)}
        for path in set(loaded.values()).difference(run):  # An extension module is loaded, but has no source.
            if not path.startswith(installed) and os.path.isfile(path):
                files[resolver.portable(path)] = _digest(path)
        files |= {resolver.portable(path): sha256(source) for path, source in run.items()}
        is_settled = libraries.installation() == self._installation
        return {
            "python": sys.version if is_settled else "libraries were installed while it ran",
            "files": dict(sorted(files.items())),
            "data": {path: marks[path] for path in sorted(marks.keys() - files.keys())},
            "names": {name: resolver.meaning(name) for name in sorted(names)},
            "variables": variables,
        }


def _stat_mark(path: str) -> str:
    """Identifies a data file by its size and times. A digest would be slow, and could give a secret away."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{_STAT_PREFIX} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return _STAT_PREFIX


def _digest(path: str) -> str:
    """Returns "" for a file that cannot be read."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
