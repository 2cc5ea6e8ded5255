"""Carries out one Python action. Unless it is a file action, its process ends with it."""

import inspect
import json
import os
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.connectors import built_in, freshforge
from perdure.connectors.python import import_reports, libraries, preloading
from perdure.connectors.python.arguments import signature_of
from perdure.connectors.python.local_code import Compiled, LocalCode
from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject, check_depth
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.plugins import ActionError, Call, Connector


class Memory(Struct):
    """All that a worker keeps from one action for the next. None of it can change what an action does."""

    compiled: Compiled = {}
    library_digests: dict[int, dict[str, str]] = {}
    """By state of the installation, and then by location."""
    earlier: dict[str, list[Any]] = {}
    """By scope, the results of a graph's earlier nodes, which the executor sends only once."""

    def add(self, news: "Memory") -> None:
        self.compiled |= news.compiled
        self.library_digests = news.library_digests or self.library_digests
        for scope, results in news.earlier.items():
            self.earlier.setdefault(scope, []).extend(results)


class Inheritance(Struct):
    """What an action has from the worker's parent process."""

    own_modules: frozenset[str]
    """The modules that were loaded before any library was."""
    trace: import_reports.Trace
    memory: Memory


def enter(place: JsonObject) -> None:
    """Takes on an action's directory and variables."""
    os.chdir(place["directory"])
    os.environ.update(place["environment"])
    if "TZ" in place["environment"]:
        time.tzset()


class PythonAction:
    def __init__(self, task: JsonObject, inheritance: Inheritance) -> None:
        self._task = task
        self._inheritance = inheritance
        self._local = LocalCode(inheritance.memory.compiled)
        self._remarks: JsonObject = {}
        self.news = Memory(self._local.compiled)
        """What the worker is to remember."""

    def reply(self) -> bytes:
        try:
            encoded = _encoded(self._perform(), self._task)
        except ActionError as error:
            encoded = _failure(str(error.code), str(error))
        except (Exception, SystemExit) as error:
            encoded = _failure("action.failed", f"{type(error).__name__}: {error}{_where(error)}")
        # The remarks are ours, so they are not subject to what a result must obey.
        return encoded[:-1] + b"," + json.dumps(self._remarks).encode()[1:] if self._remarks else encoded

    def _perform(self) -> JsonObject:
        task = self._task
        if isinstance(task["with"], str):
            task = task | {"with": json.loads(task["with"])}
        if task["module"] is None:
            os.chdir(task["directory"])
            return {"value": _invoked(_function(built_in.file, task), _call(task), built_in.located(task))}

        enter(task)
        # Plug-ins and providers are installed, so they are not looked for beside the workflow.
        roots = list(dict.fromkeys(task["modules"])) if task["call"] == PYTHON else []
        watch = self._watch() if task["staged"] else None
        # With "bundle" the document is an <Execution>'s, and has its own folder in place of a snapshot.
        snapshot = task["environment"].get("PERDURE_BUNDLE") if roots and "bundle" not in task else None
        self._local.install(snapshot, [each for each in roots if each != snapshot], task["module"])
        if task.get("survey"):
            began = time.monotonic()
            found = preloading.survey(freshforge.modules() if "node" in task else [task["module"]])
            self._remarks["survey"] = {"imports": found, "seconds": time.monotonic() - began}
        result = self._result(task)
        if watch:
            modules = sys.modules.keys() - self._inheritance.own_modules
            self._remarks["imports"] = watch.report(modules, self._local.run)
        return result

    def _watch(self) -> import_reports.Watch:
        sys.dont_write_bytecode = True
        state = libraries.installation()
        known = self.news.library_digests[state] = self._inheritance.memory.library_digests.get(state, {})
        return import_reports.Watch(self._task, self._inheritance.trace, known)

    def _result(self, task: JsonObject) -> JsonObject:
        if "node" in task:
            earlier = self._inheritance.memory.earlier.get(task["scope"], []) + task["earlier"]
            return freshforge.run_node(task, earlier)
        call = _call(task)
        if task["call"] != PYTHON:
            plug_in = pkgutil.resolve_name(task["target"])
            return {"value": _invoked(_function(plug_in, task), call, task["with"])}
        value = _invoked(built_in.call, call, task["with"])
        untaken = call.inputs and built_in.untaken(task["with"]["function"], call)
        return {"value": value} | ({"untaken": untaken} if untaken else {})


def warm_up() -> None:
    """Goes through the motions of an action, so that a real one finds done what is done on first use."""
    task = {"staged": False, "with": "", "call": PYTHON}
    given = json.loads('{"function": "os:fspath", "args": [""], "kwargs": {}}')
    _encoded({"value": _invoked(built_in.call, Call(idempotency_key=""), given)}, task)


def _function(connector: Connector, task: JsonObject) -> Callable[..., Any]:
    return connector._actions[task["call"].rpartition(".")[2]][0]


def _call(task: JsonObject) -> Call:
    return Call(
        idempotency_key=task["environment"]["PERDURE_IDEMPOTENCY_KEY"],
        inputs=task.get("values", {}) | {name: Path(path) for name, path in task["inputs"].items()},
        artifacts={name: Path(path) for name, path in task["artifacts"].items()},
    )


def _failure(code: str, message: str) -> bytes:
    message = message.encode(errors="replace").decode()[: limits.RETAINED_ARGUMENT]
    return json.dumps({"error": {"code": code, "message": message}}).encode()


def _invoked(function: Callable[..., Any], call: Call, given: JsonObject) -> Any:
    value = signature_of(function).invoke(call, (), given)
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    return value


def _encoded(result: JsonObject, task: JsonObject) -> bytes:
    try:
        value: Json = msgspec.to_builtins(result, str_keys=True, enc_hook=_built_in)
        value = json.loads(json.dumps(value, allow_nan=False))
        check_depth(value)
        if task["staged"] and "node" in task:
            value = freshforge.portable(value, task["workdir"])
        elif task["staged"] and task["call"] != "file.read":
            _refuse_paths(value["value"], task)
        if isinstance(task["with"], str):  # A Workfile's values are text in both directions.
            value = {"value": workfile_json.encode(value["value"])}
        encoded = json.dumps(value, ensure_ascii=False).encode()
        if len(encoded) >= limits.VALUE_BYTES:
            raise ValueError(f"it is larger than {limits.size(limits.VALUE_BYTES)}; write it to a file")
    except (TypeError, ValueError, RecursionError) as error:
        code = "node.execution.invalid_result" if "node" in task else "action.result"
        raise ActionError(code, f"The action ran, but its result cannot be stored as JSON: {error}") from None
    return encoded


def _refuse_paths(value: Json, task: JsonObject) -> None:
    """In a build, a node's folder is gone when it ends, and its checkpoint may be used from another place."""
    private, folder = os.path.dirname(task["workdir"]), task["directory"].rstrip("/") + "/"
    for text in withheld.strings(value):
        if private in text or text in task["inputs"].values() or (folder != "/" and text.startswith(folder)):
            raise ActionError(
                "action.result",
                "The action ran, but its result has the path of a file, which in a build means nothing to"
                " another node; declare an artifact, and take it with inputs: {NAME: NODE.ARTIFACT}",
            )


def _built_in(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return value.tolist()
    if isinstance(value, str | float | int):
        return next(kind for kind in (str, float, int) if isinstance(value, kind))(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _where(error: BaseException) -> str:
    """The last place in the code that was called, rather than in a library under that."""
    ours = str(Path(__file__).parents[2])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        each for each in frames if not each.filename.startswith((ours, "<", os.path.dirname(os.__file__)))
    ]
    return f" ({Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else ""
