"""Finds what a node depends on without declaring it: what its scripts name, and what those name in turn."""

import contextlib
import functools
import os
import posixpath
import shutil
import stat
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from perdure import limits
from perdure.builds import python_imports
from perdure.builds.digests import is_executable, opened
from perdure.engine.catalog import SHELL
from perdure.languages.common.python_imports import Imports, imports_of
from perdure.languages.graph import mentions
from perdure.languages.graph.artifacts import is_contained
from perdure.languages.graph.mentions import Use
from perdure.languages.graph.tasks import Task
from perdure.lazy_regex import lazily

# Programs read these without being told to, and write other bytes for them.
ALWAYS_READ = "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ", "SOURCE_DATE_EPOCH"
# These say where a build was called from, and nothing about what it should make.
_NEVER = "PWD", "OLDPWD", "SHLVL", "_", "TMPDIR"
_NOT_FILES = "/dev/", "/proc/", "/sys/"
_SYSTEM = *_NOT_FILES, "/bin/", "/etc/", "/lib/", "/run/", "/sbin/", "/usr/", "/var/"
_LONGEST_SCRIPT = 256 * limits.KIB
_PYTHON_FIRST_LINE = lazily(r"#!.*python")
# These run a command in the project's virtual environment, without naming it.
_RUNNERS = frozenset(["uv", "poetry", "pdm"])
_PROJECT_PYTHON = ".venv/bin/python"


class Dependencies(Struct):
    """What one node's scripts name."""

    files: dict[str, Use] = {}
    """By path from the graph's folder, or absolute. Each has its first use, and need not exist."""
    written: set[str] = set()
    """The files that it writes, whether or not it reads them first."""
    patterns: set[str] = set()
    folders: set[str] = set()
    """The folders of which it may read any file."""
    programs: dict[str, str] = {}
    """By name, the path that the node's own $PATH gives."""
    variables: set[str] = set()
    """The variables that it names and that are set."""

    def writes(self, path: str) -> bool:
        return self.files.get(path) in ("writes", "appends")


class _Script(Struct, frozen=True):
    text: str
    path: str
    """It is empty for a script that stands in the graph."""
    is_shell: bool


class _Words(Struct, frozen=True):
    """What one script may name."""

    variables: set[str]
    programs: set[str]
    paths: list[tuple[str, Use]]
    folders: set[str]
    imports: Imports
    roots: list[str]
    """The folders in which its Python may look for modules."""


def is_input_variable(name: str) -> bool:
    return name not in _NEVER and not name.startswith("PERDURE_")


class DependencyFinder:
    """Each file and word is looked at once, however many nodes name it."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._real = os.path.realpath(folder)
        self._environment = environment
        self._inputs = set(filter(is_input_variable, environment))
        self._script = functools.cache(self._read_script)
        self._status = functools.cache(self._read_status)
        self._program = functools.cache(self._find_program)
        self._words = functools.cache(self._read_words)
        self._editables = functools.cache(python_imports.editables_of)
        self._portable = functools.cache(self._find_portable)
        self._modules = python_imports.ImportFollower(folder)

    def of(self, task: Task) -> Dependencies:
        own = task.environment
        environment = {**self._environment, **own}
        implied = Dependencies(variables=self._inputs.intersection(ALWAYS_READ))
        commands = [command for artifact in task.artifacts.values() for command in artifact.commands]
        if task.contract.name == SHELL:
            commands += str(task.parameters.get("script", "")), *map(str, task.parameters.get("argv", ()))
        queue = [_Script(text, "", True) for text in (*commands, *task.variables.values())]
        if task.contract.name != SHELL:
            queue.append(_Script(repr(task.parameters), "", False))
        tools = [tool.split()[0] for tool in task.tools]
        followed = {*task.sources.values(), *task.modules, *tools}
        queue += filter(None, map(self._script, sorted(followed)))
        search = environment.get("PATH", os.defpath)
        roots = {".": None} | dict.fromkeys(map(self._portable, environment.get("PYTHONPATH", "").split(":")))
        imports = Imports()

        def follow(paths: Iterable[tuple[str, Use]]) -> None:
            for path, use in paths:
                if use in ("writes", "appends"):
                    implied.written.add(path)
                if mentions.is_pattern(path):
                    if not path.startswith("/") or self._is_own_folder(_fixed_folder(path)):
                        implied.patterns.add(path)
                elif implied.files.setdefault(path, use) in ("reads", "names") and path not in followed:
                    followed.add(path)
                    queue.extend(filter(None, [self._script(path)]))

        while queue:
            words = self._words(script := queue.pop(0))
            implied.variables |= words.variables
            implied.programs |= {w: found for w in words.programs if (found := self._program(w, search))}
            implied.folders |= words.folders
            roots |= dict.fromkeys(words.roots)
            follow(words.paths)
            if script.path not in task.modules:  # An action reports what it has imported.
                imports.modules += words.imports.modules
                imports.open_packages += words.imports.open_packages
            if not queue:
                implied.programs |= {path: found for path in followed if (found := self._python_of(path))}
                follow((path, "reads") for path in sorted(self._imported(imports, roots, implied)))
        implied.variables -= own.keys()
        implied.folders = {
            folder
            for folder in implied.folders - implied.written
            if not any(f"{folder}/".startswith(f"{source}/") for source in task.sources.values())
        }
        return implied

    def _imported(self, imports: Imports, roots: Iterable[str], implied: Dependencies) -> set[str]:
        """The modules that its Python runs. An editable package elsewhere is added whole, for its data."""
        editables = [self._editables(program) for program in sorted(set(implied.programs.values()))]
        packages = {
            name: self._portable(path) for installed in editables for name, path in installed.packages.items()
        }
        roots = [
            *roots,
            *(self._portable(root) for installed in editables for root in installed.roots),
            *(posixpath.dirname(path) for path in packages.values()),
        ]
        files, names = self._modules.reached(imports, roots)
        # A library's command, as Sphinx's is, may import any of them by a name in its settings.
        is_open = any(map(python_imports.runs_library, implied.programs.values()))
        for name, path in packages.items():
            if (is_open or name in names) and path.startswith("/"):
                (files if path.endswith(".py") else implied.folders).add(path)
        return files

    def _read_words(self, script: _Script) -> _Words:
        text, beside, is_shell = script.text, posixpath.dirname(script.path), script.is_shell

        def named(words: Iterable[str]) -> list[str]:
            return sorted({p for word in words for p in mentions.paths(word, beside, self._environment)})

        entered = named(mentions.entered(text)) if is_shell else []
        words = list(dict.fromkeys(mentions.shell_words(text) if is_shell else mentions.literals(text)))
        paths: list[tuple[str, Use]] = [
            (path, use)
            for word, use in words
            if use != "tests"  # What is only tested for is a lock or a signal.
            for start in (beside, *entered)
            for path in mentions.paths(word, start, self._environment)
            if not path.startswith(_NOT_FILES) and (use != "names" or "." in path or self._status(path))
        ]
        programs = {word for word, _ in words if "/" not in word}
        paths += [(_PROJECT_PYTHON, "names")] if programs & _RUNNERS else []
        folders = [
            *named(mentions.folder_words(text, is_shell=is_shell)),
            *filterfalse(is_contained, entered),
        ]
        is_python = script.path.endswith(".py") or bool(_PYTHON_FIRST_LINE.match(text))
        imports = (
            imports_of(text) if is_python else python_imports.inline_imports(text) if is_shell else Imports()
        )
        added = [posixpath.join(start, folder) for folder in imports.folders for start in ("", beside)]
        return _Words(
            mentions.variables(text) & self._inputs,
            programs,
            paths,
            {self._portable(folder) for folder in folders if self._is_own_folder(folder)},
            imports,
            [beside, *entered, *named(mentions.python_path(text)), *added],
        )

    def _find_portable(self, path: str) -> str:
        """The path from the graph's folder if it is under that, and otherwise the path as it is."""
        inside = os.path.relpath(os.path.realpath(self._folder / path), self._real)
        return inside if inside.partition("/")[0] != ".." else posixpath.normpath(path)

    def _is_own_folder(self, path: str) -> bool:
        """Whether it is a folder of the user's, rather than the system's or one around the graph's."""
        if not os.path.isdir(whole := os.path.join(self._folder, path)):
            return False
        real = os.path.join(os.path.realpath(whole), "")
        surrounding = (
            self._real,
            self._environment.get("HOME", ""),
            self._environment.get("TMPDIR", ""),
            "/tmp",
        )
        if any(f"{outer}/".startswith(real) for outer in surrounding):
            return False
        return not (path.startswith("/") and real.startswith(_SYSTEM))

    def _python_of(self, path: str) -> str | None:
        """The program that stands for the libraries of one that is named by its path, or activated."""
        if "bin/" not in path or not self._status(path):
            return None
        whole = os.path.normpath(self._folder / path)
        if path.endswith("/activate"):
            whole = os.path.join(os.path.dirname(whole), "python")
        return whole if python_imports.is_python(whole) or python_imports.is_in_environment(whole) else None

    def _read_status(self, path: str) -> os.stat_result | None:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((status := os.stat(os.path.join(self._folder, path))).st_mode):
                return status
        return None

    def _read_script(self, path: str) -> _Script | None:
        """Returns None unless the file looks like a script."""
        suffix = posixpath.splitext(path)[1]
        if not (status := self._status(path)) or status.st_size > _LONGEST_SCRIPT:
            return None
        if suffix and not (mentions.is_script(path) or is_executable(status)):
            return None
        with contextlib.suppress(OSError), opened(self._folder / path) as file:
            if b"\0" not in (content := file.read()):
                is_shell = suffix in ("", ".sh", ".bash", ".mk")
                return _Script(content.decode(errors="replace"), path, is_shell)
        return None

    def _find_program(self, word: str, search: str) -> str | None:
        folders = (os.path.join(self._folder, folder) for folder in search.split(os.pathsep))
        return shutil.which(word, path=os.pathsep.join(folders))


def _fixed_folder(pattern: str) -> str:
    return posixpath.dirname(pattern.replace("?", "*").partition("*")[0])
