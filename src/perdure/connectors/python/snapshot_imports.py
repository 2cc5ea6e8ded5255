"""Makes `import` take local modules from the run's snapshot, whatever has become of them on the disk.

This file's text is also given to the user's Python, which may be 3.9, so it imports nothing of ours.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Container, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType


class SnapshotLoader(SourceFileLoader):
    """Loads the module whose `__file__` is `path` from the bytes of its `copy` in the snapshot."""

    def __init__(self, name: str, path: str, copy: str) -> None:
        super().__init__(name, path)
        self.copy = copy

    def get_data(self, path: str) -> bytes:
        return super().get_data(self.copy if path == self.path else path)

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError  # Without these, Python neither reads nor writes cached bytecode.

    def source_to_code(self, data: bytes, path: str) -> CodeType:  # type: ignore[override]
        return compile(data, self.copy, "exec", dont_inherit=True)


class SnapshotFinder:
    """Finds a module as Python would, and has it loaded from the snapshot if that has a copy."""

    def __init__(self, snapshot: str, originals: Sequence[str], called: Container[str] = ()) -> None:
        """`originals` are the folders that the snapshot was taken from, which may have more modules.

        The `__file__` of the modules in `called` is always the snapshot's.
        """
        self._snapshot = snapshot
        self._originals = originals
        self._roots = [snapshot, *originals]
        self._called = called

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec: ModuleSpec | None
        if path is None and self.is_top_level_file(name):
            file = f"{self._snapshot}/{name}.py"
            spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
            spec.has_location = True
        else:
            spec = PathFinder.find_spec(name, path, target)
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return spec
        origin = os.path.abspath(spec.origin)
        root = next((folder for folder in self._roots if origin.startswith(f"{folder}/")), None)
        if root is None or not os.path.isfile(copy := self._snapshot + (relative := origin[len(root) :])):
            return spec
        spec.origin = copy
        if name not in self._called:
            # A module may well read and write files beside itself, and expects to find them where they were.
            on_disk = [folder + relative for folder in self._originals if os.path.isfile(folder + relative)]
            if on_disk and not self._has_data(copy):
                spec.origin = on_disk[0]
        spec.loader = SnapshotLoader(name, spec.origin, copy)
        if spec.submodule_search_locations is not None:
            folders = (folder + os.path.dirname(relative) for folder in self._roots)
            spec.submodule_search_locations = list(filter(os.path.isdir, folders))
        return spec

    def is_top_level_file(self, name: str) -> bool:
        """Whether PathFinder would find NAME.py in the snapshot. Asking it takes several times as long."""
        if sys.path[:1] != [self._snapshot]:
            return False
        try:
            entries = os.listdir(self._snapshot)
        except OSError:
            return False
        return [entry for entry in entries if entry.partition(".")[0] == name] == [f"{name}.py"]

    def _has_data(self, copy: str) -> bool:
        """Whether the snapshot has data for a module: any in its package, or else some that it names."""
        folder = os.path.dirname(copy)
        data = [
            os.path.relpath(os.path.join(below, name), folder).split("/")[0]
            for below, _, names in os.walk(folder)
            for name in names
            if not name.endswith((".py", ".pyc"))
        ]
        if folder != self._snapshot:
            return bool(data)
        with open(copy, "rb") as file:
            source = file.read()
        return any(os.fsencode(name) in source for name in data)


def use_snapshot(directory: str) -> None:
    """Sets up the imports of a runbook's block, whose `directory` may be relative to the run's."""
    if bundle := os.environ.get("PERDURE_BUNDLE"):
        snapshot = os.path.normpath(os.path.join(bundle, directory))
        at = sys.path.index("") if "" in sys.path else 0
        sys.path[at : at + 1] = [snapshot, *sys.path[at : at + 1], bundle]
        SnapshotFinder(snapshot, [os.getcwd()]).install()
