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
    """Loads the module whose `__file__` is `path` from the bytes in `kept`."""

    def __init__(self, name: str, path: str, kept: str) -> None:
        super().__init__(name, path)
        self.kept = kept

    def get_data(self, path: str) -> bytes:
        return super().get_data(self.kept if path == self.path else path)

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError  # Without them, Python neither reads nor writes cached bytecode.

    def source_to_code(self, data: bytes, path: str) -> CodeType:  # type: ignore[override]
        return compile(data, self.kept, "exec", dont_inherit=True)


class SnapshotFinder:
    def __init__(self, snapshot: str, originals: Sequence[str], called: Container[str] = ()) -> None:
        """`originals` are the folders that may have the rest of what the snapshot has a part of. The
        `__file__` of the modules in `called` is always the snapshot's."""
        self._snapshot = snapshot
        self._originals = originals
        self._called = called

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec: ModuleSpec | None
        if path is None and self._is_top_level_file(name):
            file = f"{self._snapshot}/{name}.py"
            spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
            spec.has_location = True
        else:
            spec = PathFinder.find_spec(name, path, target)
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return spec
        origin = os.path.abspath(spec.origin)
        root = next(
            (each for each in (self._snapshot, *self._originals) if origin.startswith(f"{each}/")), None
        )
        if root is None or not os.path.isfile(kept := self._snapshot + (relative := origin[len(root) :])):
            return spec
        spec.origin = kept
        if name not in self._called:
            # A module may well read and write files beside itself, and expects to find them where they were.
            on_disk = [folder + relative for folder in self._originals if os.path.isfile(folder + relative)]
            if on_disk and not self._has_data(kept):
                spec.origin = on_disk[0]
        spec.loader = SnapshotLoader(name, spec.origin, kept)
        if spec.submodule_search_locations is not None:
            folders = (each + os.path.dirname(relative) for each in (self._snapshot, *self._originals))
            spec.submodule_search_locations = list(filter(os.path.isdir, folders))
        return spec

    def _is_top_level_file(self, name: str) -> bool:
        """Whether PathFinder would find NAME.py in the snapshot. Asking it takes several times as long."""
        if sys.path[:1] != [self._snapshot]:
            return False
        try:
            entries = os.listdir(self._snapshot)
        except OSError:
            return False
        return [entry for entry in entries if entry.partition(".")[0] == name] == [f"{name}.py"]

    def _has_data(self, kept: str) -> bool:
        """Whether the snapshot has data for a module: any in its package, or else some that it names."""
        folder = os.path.dirname(kept)
        data = [
            os.path.relpath(os.path.join(below, name), folder).split("/")[0]
            for below, _, names in os.walk(folder)
            for name in names
            if not name.endswith((".py", ".pyc"))
        ]
        if folder != self._snapshot:
            return bool(data)
        with open(kept, "rb") as file:
            source = file.read()
        return any(os.fsencode(name) in source for name in data)


def use_snapshot(directory: str) -> None:
    """For a runbook's block. Its `directory` is absolute, or a path from the run's own."""
    if bundle := os.environ.get("PERDURE_BUNDLE"):
        snapshot = os.path.normpath(os.path.join(bundle, directory))
        at = sys.path.index("") if "" in sys.path else 0
        sys.path[at : at + 1] = [snapshot, *sys.path[at : at + 1], bundle]
        SnapshotFinder(snapshot, [os.getcwd()]).install()
