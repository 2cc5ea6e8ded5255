"""Finds what a command's Python can import, without running it: libraries, editable installs and modules."""

import contextlib
import functools
import glob
import os
import posixpath
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from perdure.builds.digests import opened
from perdure.connectors.python.libraries import is_installed
from perdure.languages.common.python_imports import Imports, imports_of
from perdure.lazy_regex import lazily

# Below the folder above a Python's: its own, Debian's for pip, and those to which a shim of pyenv may lead.
_SITES = "lib/python*/*-packages", "local/lib/python*/*-packages", "versions/*/lib/python*/*-packages"
_USER_SITE = "~/.local/lib/python*/site-packages"
_MAPPING = lazily(r"(?m)^MAPPING\b.*")
_MAPPED = lazily(r"""['"]([\w.]+)['"]: ['"](/[^'"]+)['"]""")
_INLINE = lazily(r"""(?m)(?:^|["';:])[ \t]*((?:import|from [\w.]+ import) [\w., *]+)""")
_MAIN = lazily(r"python[\d.]*[\"']?\s+(?:-\w+\s+)*?-m\s*([\w.]+)")


class Editables(Struct):
    """The editable installs of one Python."""

    roots: list[str] = []
    """The folders that they add to `sys.path`."""
    packages: dict[str, str] = {}
    """By top-level name, a package's folder or a module's file."""


def is_in_environment(program: str) -> bool:
    """Whether it is in the bin folder of a virtual environment."""
    parent = os.path.dirname(program)
    return os.path.basename(parent) == "bin" and os.path.exists(f"{os.path.dirname(parent)}/pyvenv.cfg")


def is_python(program: str) -> bool:
    return os.path.basename(program).startswith("python")


def libraries_of(program: str) -> list[str]:
    """The names and versions of what is installed for a Python, or for a program in a virtual environment."""
    return sorted(name for site in _sites(program) for name in glob.glob("*.*-info", root_dir=site))


def editables_of(program: str) -> Editables:
    """An installer lists a folder in a .pth file, or else writes a finder that maps names to paths."""
    found = Editables()
    for site in _sites(program):
        for name in sorted(glob.glob("*.pth", root_dir=site)):
            paths = (os.path.join(site, line.strip(), "") for line in _text(f"{site}/{name}").splitlines())
            roots = (path for path in paths if os.path.isdir(path) and not is_installed(path))
            found.roots += map(os.path.normpath, roots)
        for name in sorted(glob.glob("__editable__*finder.py", root_dir=site)):
            for top, path in _MAPPED.findall("".join(_MAPPING.findall(_text(f"{site}/{name}")))):
                found.packages[top] = path if os.path.isdir(path) else f"{path}.py"
    for root in found.roots:
        for path in glob.glob("*.py", root_dir=root) + glob.glob("*/__init__.py", root_dir=root):
            top = path.partition("/")[0]
            found.packages.setdefault(top.removesuffix(".py"), f"{root}/{top}")
    return found


def inline_imports(script: str) -> Imports:
    """The imports of `python -c`, `python -m` and a here-document."""
    statements = _INLINE.findall(script)
    found = imports_of("\n".join(statements)) if statements else Imports()
    found.modules += (f"{name}.__main__" for name in _MAIN.findall(script))
    return found


def runs_library(program: str) -> bool:
    """Whether it is a command that a library has installed, such as sphinx-build."""
    return is_in_environment(program) and not is_python(program)


class ImportFollower:
    """Follows imports through the user's own code. Each file is read once, however many nodes import it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_file = functools.cache(lambda path: os.path.isfile(os.path.join(folder, path)))
        self.imports = functools.cache(self._read_imports)

    def reached(self, start: Imports, roots: Iterable[str]) -> tuple[set[str], set[str]]:
        """The files that may be run, and the top-level names that are imported on the way."""
        files: set[str] = set()
        names: set[str] = set()
        searched, pending = dict.fromkeys(roots), [start]
        while pending:
            imports = pending.pop()
            added = {_joined(root, folder) for root in searched for folder in imports.folders}
            searched |= dict.fromkeys(
                folder for folder in sorted(added) if os.path.isdir(self._folder / folder)
            )
            for name in [*imports.modules, *self._members(imports.open_packages, searched)]:
                names.add(name.partition(".")[0])
                for path, package in self._files(name, searched):
                    if path not in files:
                        files.add(path)
                        pending.append(self.imports(path, package))
        return files, names - sys.stdlib_module_names

    def _files(self, name: str, roots: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The files of a module and of the packages above it, each with where its relative imports start."""
        parts = name.split(".")
        for root in roots:
            for count in range(1, len(parts) + 1):
                stem = _joined(root, *parts[:count])
                for path, depth in (f"{stem}/__init__.py", count), (f"{stem}.py", count - 1):
                    if self._is_file(path):
                        yield path, ".".join(parts[:depth])

    def _members(self, packages: list[str], roots: Iterable[str]) -> Iterator[str]:
        for package in packages:
            yield from filter(None, [package])
            for root in roots:
                for name in glob.glob("*.py", root_dir=self._folder / root / package.replace(".", "/")):
                    yield f"{package}.{name.removesuffix('.py')}".lstrip(".")

    def _read_imports(self, path: str, package: str) -> Imports:
        return imports_of(_text(self._folder / path), package)


def _joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def _sites(program: str) -> list[str]:
    if not (is_python(program) or is_in_environment(program)):
        return []
    prefix = glob.escape(os.path.dirname(os.path.dirname(program)))
    shared = () if is_in_environment(program) else [os.path.expanduser(_USER_SITE)]
    patterns = (*(f"{prefix}/{site_pattern}" for site_pattern in _SITES), *shared)
    return [site for pattern in patterns for site in sorted(glob.glob(pattern))]


def _text(path: str | Path) -> str:
    with contextlib.suppress(OSError), opened(path) as file:
        return file.read().decode(errors="replace")
    return ""
