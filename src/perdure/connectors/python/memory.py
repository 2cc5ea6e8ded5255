"""What a worker carries from one action to the next. None of it can change what an action does."""

import marshal
from typing import Any

import msgspec
from msgspec import Struct

from perdure.connectors.python.local_code import CompiledModule
from perdure.connectors.python.stateless_code import ModuleSummary


class WorkerMemory(Struct):
    compiled: dict[str, CompiledModule] = {}
    """By path, the local modules that actions have run."""
    library_digests: dict[int, dict[str, str]] = {}
    """By state of the installation, and then by location."""
    earlier_results: dict[str, list[Any]] = {}
    """By scope, the results of a graph's earlier nodes, which the executor sends only once."""

    def add(self, news: "WorkerMemory") -> None:
        self.compiled |= news.compiled
        self.library_digests = news.library_digests or self.library_digests
        for scope, results in news.earlier_results.items():
            self.earlier_results.setdefault(scope, []).extend(results)

    def encode(self) -> bytes:
        """Uses marshal, which alone can write code objects."""
        compiled = {
            path: (module.source, module.code, msgspec.to_builtins(module.summary))
            for path, module in self.compiled.items()
        }
        return marshal.dumps((compiled, self.library_digests, self.earlier_results))

    @classmethod
    def decode(cls, data: bytes) -> "WorkerMemory":
        compiled, library_digests, earlier_results = marshal.loads(data)
        modules = {
            path: CompiledModule(source, code, summary and msgspec.convert(summary, ModuleSummary))
            for path, (source, code, summary) in compiled.items()
        }
        return cls(modules, library_digests, earlier_results)
