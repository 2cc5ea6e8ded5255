"""The modules beside a workflow, as a worker imports them."""

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_INSTALLED = {"site-packages", "dist-packages"}
_NOT_LOCAL = os.path.dirname(os.__file__), str(Path(__file__).parents[1])


class LocalCode:
    def __init__(self) -> None:
        self._roots: Sequence[str] = ()
        self._is_stale = False
        self._compiled: set[str] = set()
        """The local modules that are not Python's source, which cannot be imported afresh."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """A bundle may hold only a part of a package. The rest is then found where the package came from."""
        if self._is_stale:
            self._is_stale = False
            importlib.invalidate_caches()  # An earlier step may have written the module.
        folders = [os.path.join(root, *name.split(".")) for root in self._roots]
        if not folders or not os.path.isfile(first := os.path.join(folders[0], "__init__.py")):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin == first and spec.submodule_search_locations is not None:
            spec.submodule_search_locations += filter(os.path.isdir, folders[1:])
        return spec

    @contextlib.contextmanager
    def importable(self, roots: Sequence[str], *, afresh: bool) -> Iterator[list[str]]:
        """With `afresh` the block's local modules are forgotten after it, and the list gets their paths."""
        self._roots, before, imported = (
            list(dict.fromkeys(roots)),
            set(sys.modules if afresh else ()),
            list[str](),
        )
        sys.path[:0] = self._roots
        self._is_stale = True
        # Bytecode is trusted by a file's size and the second of its change, which a build cannot go by.
        sys.dont_write_bytecode |= afresh
        try:
            yield imported
        finally:
            if afresh:
                imported += self._forget(sys.modules.keys() - before)
            self._roots = ()

    def _forget(self, names: set[str]) -> list[str]:
        sources, doomed = set(), []
        for name in names:
            # Not getattr, which would make a lazy module load.
            with contextlib.suppress(AttributeError, KeyError, TypeError):
                members = object.__getattribute__(sys.modules[name], "__dict__")
                if not (file := members.get("__file__")):
                    doomed += [name] * any(map(self._relative, members.get("__path__", ())))
                elif (path := self._relative(file)) and path.endswith(".py"):
                    sources.add(path)
                    doomed.append(name)
                elif path:
                    self._compiled.add(path)
        for name in doomed:
            del sys.modules[name]
        return sorted(sources | self._compiled)

    def _relative(self, file: str) -> str | None:
        path = Path(os.path.abspath(file))
        if not os.path.exists(path) or any(map(path.is_relative_to, _NOT_LOCAL)):
            return None
        inside = next((path.relative_to(root) for root in self._roots if path.is_relative_to(root)), None)
        return inside.as_posix() if inside and _INSTALLED.isdisjoint(inside.parts) else None
