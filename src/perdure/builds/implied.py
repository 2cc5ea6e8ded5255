"""What a node depends on without declaring it: whatever its scripts name, and the scripts that those name."""

import contextlib
import functools
import glob
import os
import posixpath
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from perdure import limits
from perdure.builds.digests import is_executable, opened
from perdure.engine.catalog import SHELL
from perdure.languages.graph import mentions
from perdure.languages.graph.mentions import Use
from perdure.languages.graph.tasks import Task

# Programs read these without being told to, and write other bytes for them.
ALWAYS_READ = "LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ", "SOURCE_DATE_EPOCH"
# These say where a build was called from, and nothing about what it should make.
_NEVER = "PWD", "OLDPWD", "SHLVL", "_", "TMPDIR"
_NOT_FILES = "/dev/", "/proc/", "/sys/"
_LONGEST_SCRIPT = 256 * limits.KIB


class Implied(Struct):
    files: dict[str, Use] = {}
    """By path from the graph's folder, or absolute. Each has its first use, and need not exist."""
    written: set[str] = set()
    """Those that it writes, whether or not it reads them first."""
    patterns: set[str] = set()
    programs: dict[str, str] = {}
    """By name, the path that the node's own $PATH gives."""
    variables: set[str] = set()
    """Only those that are set."""

    def writes(self, path: str) -> bool:
        return self.files.get(path) in ("writes", "appends")


def is_input_variable(name: str) -> bool:
    return name not in _NEVER and not name.startswith("PERDURE_")


class Implications:
    """Each file and word is looked at once, however many nodes name it."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._environment = environment
        self._inputs = set(filter(is_input_variable, environment))
        self._script = functools.cache(self._read_script)
        self._status = functools.cache(self._read_status)
        self._program = functools.cache(self._find_program)
        self._words = functools.cache(self._read_words)

    def of(self, task: Task) -> Implied:
        own = task.environment
        implied = Implied(variables=self._inputs.intersection(ALWAYS_READ))
        commands = [command for each in task.artifacts.values() for command in each.commands]
        if task.contract.name == SHELL:
            commands += str(task.parameters.get("script", "")), *map(str, task.parameters.get("argv", ()))
        queue = [(text, "", True) for text in (*commands, *task.variables.values())]
        if task.contract.name != SHELL:
            queue.append((repr(task.parameters), "", False))
        followed = {*task.sources.values(), *task.modules, *(each.split()[0] for each in task.tools)}
        queue += filter(None, map(self._script, sorted(followed)))
        search = own.get("PATH", self._environment.get("PATH", os.defpath))
        for text, beside, is_shell in queue:
            names, words, paths = self._words(text, beside, is_shell)
            implied.variables |= names
            implied.programs |= {word: found for word in words if (found := self._program(word, search))}
            for path, use in paths:
                if use in ("writes", "appends"):
                    implied.written.add(path)
                if mentions.is_pattern(path):
                    implied.patterns.update(() if path.startswith("/") else [path])
                elif implied.files.setdefault(path, use) in ("reads", "names") and path not in followed:
                    followed.add(path)
                    queue += filter(None, [self._script(path)])
        implied.variables -= own.keys()
        return implied

    def _read_words(
        self, text: str, beside: str, is_shell: bool
    ) -> tuple[set[str], set[str], list[tuple[str, Use]]]:
        """The variables that a script names, the words that may be programs, and those that may be files."""
        words = list(dict.fromkeys(mentions.shell_words(text) if is_shell else mentions.literals(text)))
        paths: list[tuple[str, Use]] = [
            (path, use)
            for word, use in words
            if use != "tests"  # What is only tested for is a lock or a signal.
            for path in mentions.paths(word, beside, self._environment)
            if not path.startswith(_NOT_FILES) and (use != "names" or "." in path or self._status(path))
        ]
        programs = {word for word, _ in words if "/" not in word}
        return mentions.variables(text) & self._inputs, programs, paths

    def _read_status(self, path: str) -> os.stat_result | None:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((status := os.stat(os.path.join(self._folder, path))).st_mode):
                return status
        return None

    def _read_script(self, path: str) -> tuple[str, str, bool] | None:
        """Its text, its folder and whether it is for a shell. None unless the file looks like a script."""
        suffix = posixpath.splitext(path)[1]
        if not (status := self._status(path)) or status.st_size > _LONGEST_SCRIPT:
            return None
        if suffix and not (mentions.is_script(path) or is_executable(status)):
            return None
        with contextlib.suppress(OSError), opened(self._folder / path) as file:
            if b"\0" not in (content := file.read()):
                is_shell = suffix in ("", ".sh", ".bash", ".mk")
                return content.decode(errors="replace"), posixpath.dirname(path), is_shell
        return None

    def _find_program(self, word: str, search: str) -> str | None:
        folders = (os.path.join(self._folder, each) for each in search.split(os.pathsep))
        return shutil.which(word, path=os.pathsep.join(folders))


def libraries_of(program: str) -> Iterator[str]:
    """The names and versions of what is installed for a Python, or for a program in a virtual environment."""
    prefix = os.path.dirname(os.path.dirname(program))
    if os.path.basename(program).startswith("python") or os.path.exists(f"{prefix}/pyvenv.cfg"):
        yield from sorted(glob.glob("lib/python*/*-packages/*.*-info", root_dir=prefix))
