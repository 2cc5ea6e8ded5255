"""Loads an action's libraries once, in a worker's parent process, where that changes nothing but the time.

That holds for the libraries that a module imports before it does anything else, since nothing can have
configured them yet. It does not hold for a library that starts a thread or opens a file as it loads: a fork
would lack the thread, and share the file. Random generators are seeded again in each fork.
"""

import _thread
import ast
import contextlib
import functools
import gc
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from typing import Any

from perdure.connectors.python import libraries

Import = tuple[str, list[str]]
"""A module, and the names that are taken from it."""


def survey(modules: Sequence[str]) -> list[Import]:
    """Imports the libraries that `modules` begin with. Returns those that a parent may load instead."""
    loadable: list[Import] = []
    threads_and_files = _threads_and_files()
    for name, members in itertools.chain.from_iterable(map(_LeadingImports, modules)):
        before = set(sys.modules)
        try:
            __import__(name, fromlist=members)
        except Exception:
            break  # The module's own import will meet this again, and report it.
        files = filter(None, (libraries.file_of(sys.modules[new]) for new in sys.modules.keys() - before))
        if _threads_and_files() != threads_and_files or not all(map(libraries.is_library, files)):
            break
        if sys.modules.keys() != before:
            loadable.append((name, members))
    return loadable


def preload(imports: Sequence[Import]) -> list[Callable[[], object]]:
    """Imports the libraries. Returns what a fork must call first, to be as if it had done so itself."""
    import random

    renewals: dict[int, Callable[[], object]] = {}
    seed = random.Random.seed

    def seed_and_remember(generator: random.Random, *args: Any, **kwargs: Any) -> None:
        renewals[id(generator)] = functools.partial(seed, generator, *args, **kwargs)
        seed(generator, *args, **kwargs)

    random.Random.seed = seed_and_remember  # type: ignore[method-assign,assignment]
    try:
        for name, members in imports:
            # A library that has been removed since the survey is left for the action to find missing.
            with contextlib.suppress(Exception):
                __import__(name, fromlist=members)
    finally:
        random.Random.seed = seed  # type: ignore[method-assign]
    calls = list(renewals.values())
    if numpy_random := sys.modules.get("numpy.random"):
        calls.append(numpy_random.seed)
    if torch := sys.modules.get("torch"):
        calls.append(torch.default_generator.seed)
    # What a library removes at exit, such as a temporary folder, is the parent's to remove.
    finalizers = (found for found in gc.get_objects() if type(found) is weakref.finalize)
    return calls + [functools.partial(setattr, finalizer, "atexit", False) for finalizer in finalizers]


def _threads_and_files() -> tuple[int, list[str]]:
    return _thread._count(), os.listdir("/dev/fd")


class _EndOfLeadingImports(Exception):
    """The next statement may do more than define something, so later imports may depend on it."""


class _LeadingImports:
    """Reads a module, and the local modules that it imports, in the order in which Python would run them."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._specs: dict[str, ModuleSpec | None] = {}
        self._visited: set[str] = set()

    def __iter__(self) -> Iterator[Import]:
        try:
            yield from self._import(self._module, [])
        except (
            _EndOfLeadingImports,
            ImportError,
            LookupError,
            OSError,
            SyntaxError,
            ValueError,
            RecursionError,
        ):
            return

    def _import(self, name: str, members: list[str]) -> Iterator[Import]:
        parts = name.split(".")
        if self._is_library(parts[0]):
            yield name, members
            return
        for count in range(len(parts)):
            yield from self._imports_of(".".join(parts[: count + 1]))
        for submodule in (f"{name}.{member}" for member in members):
            if self._spec(submodule):
                yield from self._imports_of(submodule)

    def _is_library(self, top: str) -> bool:
        """The action's own package is imported by each action, wherever it is installed."""
        if top in sys.modules:
            return True
        if (spec := self._spec(top)) is None:
            raise _EndOfLeadingImports
        locations = spec.submodule_search_locations or ([spec.origin or ""] if spec.has_location else [])
        is_own = top == self._module.partition(".")[0]
        return all(map(libraries.is_ours_or_standard if is_own else libraries.is_library, locations))

    def _spec(self, name: str) -> ModuleSpec | None:
        if name not in self._specs:
            package = name.rpartition(".")[0]
            parent = self._specs.get(package)
            path = parent.submodule_search_locations if parent else None
            found = (finder.find_spec(name, path) for finder in sys.meta_path if path or not package)
            self._specs[name] = next(filter(None, found), None)
        return self._specs[name]

    def _imports_of(self, name: str) -> Iterator[Import]:
        from importlib.util import resolve_name

        if (spec := self._spec(name)) is None:
            raise _EndOfLeadingImports
        if name in self._visited or not spec.has_location:
            return
        self._visited.add(name)
        if not hasattr(spec.loader, "get_source") or (source := spec.loader.get_source(name)) is None:  # type: ignore[union-attr]
            raise _EndOfLeadingImports
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    yield from self._import(alias.name, [])
            elif isinstance(statement, ast.ImportFrom):
                module = resolve_name("." * statement.level + (statement.module or ""), spec.parent)
                yield from self._import(module, [alias.name for alias in statement.names])
            elif not _only_defines(statement):
                raise _EndOfLeadingImports


def _only_defines(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return not any(map(_has_call, [statement.args, *statement.decorator_list]))
        case ast.ClassDef():
            return not any(map(_has_call, statement.decorator_list)) and all(
                map(_only_defines, statement.body)
            )
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()) | ast.Expr() | ast.Pass():
            return not _has_call(statement)
        case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=[]):
            return True
    return False


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast.walk(node))
