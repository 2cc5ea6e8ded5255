"""Runs one Python eval block. This file's text is given to the user's Python, so it imports nothing of ours.

The file that $PERDURE_CHANNEL numbers holds the task, and gets the result. A binding travels as JSON where
that is exact, as source where a statement defined it, and otherwise as a pickle in the text protocol, in
which secrets can be found.
"""

from __future__ import annotations

import ast
import contextlib
import copyreg
import io
import json
import math
import os
import pickle
import resource
import signal
import sys
import traceback
import types
from typing import Any

_FILE = "<block>"
_COROUTINE = 0x80


class _Object(dict):  # type: ignore[type-arg]
    """A JSON object, whose members are attributes too: props.version."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"the object has no member {name!r}")

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """By default the text protocol refuses slots, and pickles a connection as an empty object."""
        by_name = isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType))
        return NotImplemented if by_name or type(value) in copyreg.dispatch_table else value.__reduce_ex__(2)


def _pickled(value: Any) -> str:
    _Pickler(file := io.BytesIO(), 0).dump(value)
    return file.getvalue().decode("latin-1")


class _Return(BaseException):
    """Carries the value of a `return` at the block's top level."""


class _TopLevel(ast.NodeTransformer):
    """Makes `return` work, and notes the source of what each definition or import binds."""

    def visit_Return(self, node: ast.Return) -> ast.AST:
        call = ast.Call(ast.Name("__perdure_return", ast.Load()), [node.value or ast.Constant(None)], [])
        return ast.copy_location(ast.Raise(call, None), node)

    def visit_Try(self, node: ast.Try) -> ast.AST:
        self.generic_visit(node)
        if node.handlers:
            node.handlers.insert(
                0, ast.ExceptHandler(ast.Name("__perdure_return", ast.Load()), None, [ast.Raise()])
            )
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Any:
        return self._with_notes(node, {node.name: ast.unparse(node)})

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Assign(self, node: ast.Assign) -> Any:
        target = node.targets[0]
        is_function = isinstance(target, ast.Name) and isinstance(node.value, ast.Lambda)
        return self._with_notes(node, {ast.unparse(target): ast.unparse(node)} if is_function else {})

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> Any:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            return node
        start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
        sources: dict[str, str] = {}
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            sources[name] = sources.get(name, "") + f"{start}import {ast.unparse(alias)}\n"
        return self._with_notes(node, sources)

    visit_ImportFrom = visit_Import

    def _with_notes(self, node: ast.stmt, sources: dict[str, str]) -> list[ast.stmt]:
        return [node, *(ast.parse(f"__perdure_defined({k!r}, {v!r})").body[0] for k, v in sources.items())]


class _Block:
    def __init__(self, task: dict[str, Any]) -> None:
        self.task = task
        self.module = types.ModuleType("__main__")
        self.names = self.module.__dict__
        self.sources: dict[str, tuple[Any, str]] = {}
        self.missing: dict[str, str] = {}
        self.output: str | None = None
        self.own_output = self.set_output
        self.names.update({"output": self.own_output, "__perdure_return": _Return})
        self.names["__perdure_defined"] = self.note_definition

    def set_output(self, value: object) -> None:
        self.output = str(value)

    def note_definition(self, name: str, source: str) -> None:
        """Remembers the source that bound a name, from which a later block can bind it again."""
        if name == "*":
            found: dict[str, Any] = {}
            exec(source, found)
            for imported in found.keys() - {"__builtins__"}:
                self.note_definition(imported, source.replace("*", imported))
            return
        # Both `import a.b` and `import a.c` bind a.
        value, earlier = self.sources.get(name, (None, ""))
        extends_earlier = value is self.names[name] and source not in earlier
        self.sources[name] = self.names[name], earlier + source if extends_earlier else source

    def restore(self) -> None:
        """Rebuilds the bindings of earlier blocks. One may need another, so whatever fails is tried again."""
        waiting = dict(self.task["input"])
        for _ in range(len(waiting)):
            before = len(waiting)
            for name, given in list(waiting.items()):
                try:
                    if "source" in given:
                        exec(given["source"], self.names)
                        self.note_definition(name, given["source"])
                    elif "pickle" in given:
                        self.names[name] = pickle.loads(given["pickle"].encode("latin-1"))
                    else:
                        self.names[name] = given["value"]
                    del waiting[name]
                except Exception as error:
                    self.missing[name] = given.get("lost") or f"{name} cannot be rebuilt: {error}"
            if len(waiting) == before:
                break

    def run(self) -> dict[str, Any]:
        self.restore()
        restored = [name for name in self.task["input"] if name in self.names]
        before = {name: (self.names[name], self.packed(name)) for name in restored}
        tree = ast.fix_missing_locations(_TopLevel().visit(ast.parse(self.task["source"], _FILE)))
        code = compile(tree, _FILE, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        try:
            running = eval(code, self.names)
            if code.co_flags & _COROUTINE:
                import asyncio

                asyncio.run(running)
        except _Return as returned:
            if self.output is None and returned.args[0] is not None:
                self.set_output(returned.args[0])
        except SystemExit as stop:
            if stop.code:
                raise
        return self.result(before)

    def result(self, before: dict[str, Any]) -> dict[str, Any]:
        """Returns the new and changed bindings. `before` has each earlier one, and how it was packed."""
        result: dict[str, Any] = {"value": {}, "python": {}, "lost": {}, "changed": []}
        room = self.task["valueBytes"]
        for name, value in list(self.names.items()):
            if name.startswith("__") or value is self.own_output:
                continue
            text, recipe = self.packed(name)
            if name in before and (text, recipe) == before[name][1]:
                continue
            if (size := len(text) + len(json.dumps(recipe))) > room:
                recipe = {"lost": "it is too large"}
            if "lost" in recipe:
                result["lost"][name] = recipe["lost"]
                continue
            room -= size
            result["value"][name] = json.loads(text)
            if recipe:
                result["python"][name] = recipe
            if name in before and value is before[name][0]:
                result["changed"].append(name)
        if self.output is not None:
            if len(self.output) > self.task["valueBytes"]:
                raise ValueError("the block's output is too large")
            result["value"]["__output"] = self.output
        return result

    def packed(self, name: str) -> tuple[str, dict[str, str]]:
        """Returns a binding as JSON text, and a recipe for rebuilding it where that text is not exact."""
        value = self.names[name]
        defined, source = self.sources.get(name, (None, ""))
        if source and defined is value:
            return json.dumps(value if _is_json(value) else f"<Python {name}>"), {"source": source}
        if isinstance(value, types.ModuleType):
            return json.dumps(f"<Python {name}>"), {"source": f"import {value.__name__} as {name}"}
        if _is_json(value):
            return json.dumps(value), {}
        try:
            recipe = {"pickle": _pickled(value)}
            return json.dumps(_nearest_json(value)), recipe
        except Exception:
            return "", {"lost": f"a {type(value).__name__} cannot outlive its block"}


def _is_json(value: Any, depth: int = 0) -> bool:
    kind = type(value)
    if kind is list:
        return depth < 32 and all(_is_json(item, depth + 1) for item in value)
    if kind in (dict, _Object):
        return depth < 32 and all(type(k) is str and _is_json(v, depth + 1) for k, v in value.items())
    if kind in (int, float):
        return abs(value) < 2**53 if kind is int else math.isfinite(value)
    return value is None or kind in (str, bool)


def _nearest_json(value: Any, depth: int = 0) -> Any:
    if depth >= 32:
        raise RecursionError
    if isinstance(value, dict):
        return {str(key): _nearest_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        items = [_nearest_json(item, depth + 1) for item in value]
        return sorted(items, key=str) if isinstance(value, (set, frozenset)) else items
    return value if _is_json(value) else str(value)


def _failure(error: BaseException, block: _Block) -> dict[str, Any]:
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE
    ]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, MemoryError):
        block.names.clear()
        message = f"MemoryError: out of memory; a block may use {block.task['memoryBytes'] >> 20} MiB"
    elif isinstance(error, NameError):
        message += "".join(f" ({why})" for name, why in block.missing.items() if f"'{name}'" in message)
    return {
        "error": message,
        "line": lines[-1] if lines else 0,
        "cutOff": isinstance(error, MemoryError),
    }


def main(use_snapshot: Any) -> None:
    sys.path.insert(0, "")
    with open(int(os.environ.pop("PERDURE_CHANNEL")), "r+", encoding="ascii") as channel:
        os.set_inheritable(channel.fileno(), False)
        task = json.load(channel, object_hook=_Object)
        if task["hasSnapshot"]:
            use_snapshot(task["directory"])
        channel.seek(0)
        channel.truncate()
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_DATA, (task["memoryBytes"], resource.getrlimit(resource.RLIMIT_DATA)[1])
            )
        # This timer's signal kills even a loop in C, and no child process inherits the timer.
        signal.setitimer(signal.ITIMER_PROF, task["cpuSeconds"])
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        block, owner = _Block(task), os.getpid()
        block.names["__runner"], sys.modules["__main__"] = sys.modules["__main__"], block.module
        try:
            result = block.run()
        except (Exception, SystemExit) as error:
            result = _failure(error, block)
        if os.getpid() == owner:
            json.dump(result, channel)
