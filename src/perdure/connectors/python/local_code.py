"""How a worker imports the modules that are not libraries: those beside a workflow, and editable installs."""

import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import CodeType

from perdure.connectors.python import libraries
from perdure.connectors.python.snapshot_imports import SnapshotFinder

Compiled = dict[str, tuple[bytes, CodeType]]
"""By path, a module's source and its code."""


class LocalCode:
    """Runs each module from the bytes that it has now.

    Python trusts cached bytecode by the size of the source and the second of its last change, so it can miss
    an edit. The code that earlier actions compiled is used instead, if the source is the very same.
    """

    def __init__(self, earlier: Compiled) -> None:
        self._earlier = earlier
        self.compiled: Compiled = {}
        """What had to be compiled."""
        self.run: dict[str, bytes] = {}
        """By path, the source of each module that has been run."""

    def install(self, snapshot: str | None, folders: Sequence[str], called: str) -> None:
        """Makes the snapshot and then `folders` importable. `called` is the module of the action."""
        roots = [snapshot, *folders] if snapshot else list(folders)
        sys.path[:0] = roots
        for root in roots:
            sys.path_importer_cache.pop(root, None)  # An earlier step may have written a module there.
        if snapshot:
            parts = called.split(".")
            with_packages = {".".join(parts[: count + 1]) for count in range(len(parts))}
            SnapshotFinder(snapshot, folders, with_packages).install()
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            is_library = type(loader) is SourceFileLoader and libraries.is_library(loader.path)
            return usual(loader, name) if is_library else self._code(loader)

        # On the class, since editable installs and importlib.util make loaders of their own.
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def _code(self, loader: SourceFileLoader) -> CodeType:
        path = loader.path
        source = self.run[path] = loader.get_data(path)
        if (known := self._earlier.get(path)) is None or known[0] != source:
            known = self.compiled[path] = source, loader.source_to_code(source, path)
        return known[1]
