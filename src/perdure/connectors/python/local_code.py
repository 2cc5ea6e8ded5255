"""How a worker imports the modules that are not libraries: those beside a workflow, and editable installs."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from msgspec import Struct

from perdure.connectors.python import arguments, libraries
from perdure.connectors.python.snapshot_imports import SnapshotFinder, SnapshotLoader
from perdure.connectors.python.stateless_code import ModuleSummary, summarize

_USUAL_GET_CODE = SourceFileLoader.get_code


class CompiledModule(Struct):
    source: bytes
    code: Any
    """A code object. msgspec has no type for it."""
    summary: ModuleSummary | None = None
    """It is made when it is first needed."""


class KeptModule(Struct):
    """A module that an action has left exactly as running it afresh would."""

    module: ModuleType
    loader: SnapshotLoader
    compiled: CompiledModule

    def is_current(self) -> bool:
        try:
            with open(self.loader.copy, "rb", buffering=0) as file:
                return file.read() == self.compiled.source
        except OSError:
            return False

    def discard(self) -> None:
        """The collector no longer looks at the module, so its cycles are broken here."""
        arguments.forget()
        vars(self.module).clear()


class LocalCode:
    """Runs the local modules of one action, each from the bytes that it has now.

    Python trusts cached bytecode by the size of the source and the second of its last change, so it can miss
    an edit. The code that earlier actions compiled is used instead, if the source is the very same.

    It is also the first finder on `sys.meta_path`, where it notes what is imported and finds nothing.
    """

    def __init__(self, earlier: dict[str, CompiledModule]) -> None:
        self._earlier = earlier
        self.news: dict[str, CompiledModule] = {}
        """By path, the modules that had to be compiled or summarized."""
        self.run: dict[str, CompiledModule] = {}
        """By path, the modules that have been run."""
        self.run_names: set[str] = set()
        self.sought_names: list[str] = []
        """The modules that were not loaded yet when something imported them."""
        self._snapshot: SnapshotFinder | None = None
        self._called_file: str | None = None
        """Where the snapshot would have the action's module, if that is in no package."""
        self._path = sys.path[:]
        self._finders = sys.meta_path[:]
        self._cached_folders = set(sys.path_importer_cache)

    def install(self, snapshot: str | None, folders: Sequence[str], called: str) -> None:
        """Makes the snapshot and then `folders` importable. `called` is the module of the action."""
        roots = [snapshot, *folders] if snapshot else list(folders)
        sys.path[:0] = roots
        for root in roots:
            sys.path_importer_cache.pop(root, None)  # An earlier step may have written a module there.
        if snapshot:
            parts = called.split(".")
            with_packages = {".".join(parts[: count + 1]) for count in range(len(parts))}
            self._snapshot = SnapshotFinder(snapshot, folders, with_packages)
            self._snapshot.install()
            self._called_file = f"{snapshot}/{called}.py"
        sys.meta_path.insert(0, self)

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            is_library = type(loader) is SourceFileLoader and libraries.is_library(loader.path)
            return _USUAL_GET_CODE(loader, name) if is_library else self._code(loader, name)

        # It goes on the class, since editable installs and importlib.util make loaders of their own.
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def adopt(self, kept: KeptModule) -> None:
        """Takes an earlier action's module as imported, if importing it would run the same bytes again."""
        name, path = kept.loader.name, kept.loader.path
        is_found = path == self._called_file and self._snapshot and self._snapshot.is_top_level_file(name)
        if is_found and kept.is_current():
            sys.modules[name], self.run[path] = kept.module, kept.compiled
            self.run_names.add(name)
            self.sought_names.append(name)
        else:
            kept.discard()

    def set_aside(self) -> KeptModule | None:
        """Takes the action's module out of `sys.modules`, if it is inert and is all that has been imported.

        The action must have been proved stateless.
        """
        compiled = self.run.get(self._called_file or "")
        if not (compiled and compiled.summary and compiled.summary.is_inert) or len(self.sought_names) != 1:
            return None
        loader = getattr(sys.modules.get(self.sought_names[0]), "__loader__", None)
        if not isinstance(loader, SnapshotLoader):
            return None
        return KeptModule(sys.modules.pop(loader.name), loader, compiled)

    def uninstall(self) -> None:
        sys.path[:], sys.meta_path[:] = self._path, self._finders
        for folder in sys.path_importer_cache.keys() - self._cached_folders:
            del sys.path_importer_cache[folder]
        SourceFileLoader.get_code = _USUAL_GET_CODE  # type: ignore[method-assign]

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        self.sought_names.append(name)
        return None

    def summaries(self) -> list[ModuleSummary]:
        """Returns the summary of each module that has been run."""
        summaries = []
        for path, module in self.run.items():
            if module.summary is None:
                module.summary = summarize(module.source)
                self.news[path] = module
            summaries.append(module.summary)
        return summaries

    def _code(self, loader: SourceFileLoader, name: str) -> CodeType:
        path = loader.path
        source = loader.get_data(path)
        module = self._earlier.get(path)
        if module is None or module.source != source:
            # A module that does not compile is an input of the action too.
            self.run[path] = CompiledModule(source, None)
            module = self.news[path] = CompiledModule(source, loader.source_to_code(source, path))
        self.run[path] = module
        self.run_names.add(name)
        code: CodeType = module.code
        return code
