"""Takes into a bundle the local modules that its Python imports, however indirectly."""

import os
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path

from perdure.definition import names
from perdure.languages.common.python_imports import Imports, imports_of
from perdure.languages.descriptions import PythonUse


def gather(use: PythonUse, home: Path, read: Callable[[str, str], bytes], seen: set[object]) -> None:
    """Adds the modules that one use imports.

    `home` is the entrypoint's folder. `read` bundles a file, given its logical path and its path from `home`.
    `seen` keeps one file from being followed again for each of many uses.
    """
    _Search(use, home, read, seen).run()


class _Search:
    """Paths begin at the folder of the use. A root is a folder in which top-level modules are looked for."""

    def __init__(
        self, use: PythonUse, home: Path, read: Callable[[str, str], bytes], seen: set[object]
    ) -> None:
        self._use = use
        self._folder = home / use.written_folder
        self._read = read
        self._seen = seen
        self._home = home
        self._named = set(use.files)
        """The files that the workflow names itself, which no ignore file keeps out."""
        self._pending: list[tuple[Imports, tuple[str, ...], str]] = []
        """What is still to be looked for, in which roots, and the folder of the file that imports it."""

    def run(self) -> None:
        called = Imports()
        for function in self._use.functions:
            called.add_function(function)
        self._named.update(path for name in called.modules for path in self._files("", name))
        self._pending += ((imports, ("",), "") for imports in (called, *map(imports_of, self._use.blocks)))
        for path in self._use.files:
            # It may be run as a script, and then imports from its own folder.
            self._take(path, "", ("", posixpath.dirname(path)))
        while self._pending:
            self._follow(*self._pending.pop())

    def _follow(self, imports: Imports, roots: tuple[str, ...], here: str) -> None:
        added = (
            posixpath.normpath(posixpath.join(base, folder))
            for folder in imports.folders
            for base in ("", here)
        )
        roots = tuple(sorted({*roots, *(folder for folder in added if self._is_inside(folder))}))
        for root in roots:
            paths = [
                path for name in imports.modules + imports.open_packages for path in self._files(root, name)
            ]
            paths += (path for package in imports.open_packages for path in self._members(root, package))
            for path in paths:
                self._take(path, root, roots)

    def _is_inside(self, folder: str) -> bool:
        return not names.path_fault(self._logical(folder)) and os.path.isdir(self._folder / folder)

    def _logical(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._use.folder, path))

    def _files(self, root: str, name: str) -> Iterator[str]:
        """Yields the files that importing `name` runs. As in Python, a package comes
        before a module of its name.
        """
        stem = root
        for part in filter(None, name.split(".")):
            stem = posixpath.join(stem, part)
            if os.path.isfile(self._folder / stem / "__init__.py"):
                yield f"{stem}/__init__.py"
            elif os.path.isfile(self._folder / f"{stem}.py"):
                yield f"{stem}.py"
                return

    def _members(self, root: str, package: str) -> Iterator[str]:
        """Yields a package's modules and subpackages. The top level may hold anything, so
        there it yields only modules.
        """
        folder = posixpath.join(root, *package.split("."))
        for pattern in ("*.py", "*/__init__.py") if package else ("*.py",):
            for path in sorted((self._folder / folder).glob(pattern)):
                if path.is_file() and all(
                    map(str.isidentifier, path.relative_to(self._folder / folder).with_suffix("").parts)
                ):
                    yield path.relative_to(self._folder).as_posix()

    def _is_ignored(self, written: str) -> bool:
        """An ignored module is usually generated, perhaps by this workflow, or holds a machine's settings."""
        from perdure.builds.folder_walk import FolderWalk

        return FolderWalk(self._home, (), ()).is_ignored(posixpath.normpath(written))

    def _take(self, path: str, root: str, roots: tuple[str, ...]) -> None:
        logical, written = self._logical(path), posixpath.join(self._use.written_folder, path)
        if (key := (logical, self._use.folder, root, roots)) in self._seen:
            return
        self._seen.add(key)
        if (
            path in self._use.generated
            or names.path_fault(logical)
            or not os.path.isfile(self._folder / path)
        ):
            return
        if path not in self._named and self._is_ignored(written):
            return
        here = posixpath.dirname(path)
        package = here.removeprefix(root).strip("/").replace("/", ".")
        self._pending.append((imports_of(self._read(logical, written), package), roots, here))
