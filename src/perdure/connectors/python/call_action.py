"""Carries out one Python action in a worker's child, and encodes its result."""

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
from msgspec import Struct, field

from perdure import limits
from perdure.connectors import built_in, freshforge
from perdure.connectors.python import libraries, messages, preloading
from perdure.connectors.python.arguments import signature_of
from perdure.connectors.python.import_reports import ImportTrace, ImportWatcher
from perdure.connectors.python.local_code import KeptModule, LocalCode
from perdure.connectors.python.memory import WorkerMemory
from perdure.connectors.python.process_state import Surroundings
from perdure.definition import workfile_json
from perdure.definition.canonical_json import SAFE_INTEGER, Json, JsonObject, check_depth
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.plugins import ActionError, Call, Connector

_PARAMETER_TYPES = {"function": str, "args": list, "kwargs": dict}
_STRICT_JSON = json.JSONEncoder(allow_nan=False)


class WorkerState(Struct):
    """What an action needs of the worker that it runs in."""

    own_modules: frozenset[str]
    """The modules that were loaded before any library was."""
    trace: ImportTrace
    memory: WorkerMemory = field(default_factory=WorkerMemory)
    news: WorkerMemory = field(default_factory=WorkerMemory)
    """What this child has learned, for the parent to add to its memory."""
    surroundings: Surroundings = field(default_factory=Surroundings)


class PythonAction:
    def __init__(self, task: JsonObject, worker: WorkerState, kept: KeptModule | None = None) -> None:
        """`kept` may serve in place of running the action's module."""
        self._kept = kept
        self._task = task
        self._worker = worker
        self._encoded = b""
        self.local_code = LocalCode(worker.memory.compiled)
        self.remarks: JsonObject = {}
        """What the pool and a build should know besides the result."""

    def perform(self) -> None:
        try:
            self._encoded = _encode_result(self._result(), self._task)
        except ActionError as error:
            self._encoded = _encode_failure(str(error.code), str(error))
        except (Exception, SystemExit) as error:
            self._encoded = _encode_failure(
                "action.failed", f"{type(error).__name__}: {error}{_place_of(error)}"
            )

    def reply(self) -> bytes:
        """Returns a line of JSON. The remarks are ours, so the limits on a result do not apply to them."""
        if self.remarks:
            return b"%s,%s\n" % (self._encoded[:-1], messages.encode(self.remarks)[1:])
        return self._encoded + b"\n"

    def _result(self) -> JsonObject:
        task = self._task
        if isinstance(task["with"], str):
            task = task | {"with": messages.decode(task["with"])}
        if task["module"] is None:
            self._worker.surroundings.enter(task["directory"], {})
            function = _function_of(built_in.file, task)
            return {"value": _invoke(function, _call_of(task), built_in.file_parameters(task))}

        if "node" in task:
            self._worker.news.earlier_results[task["scope"]] = task["earlier"]
        self._worker.surroundings.enter(task["directory"], task["environment"])
        # Plug-ins and providers are installed, so they are not looked for beside the workflow.
        roots = list(dict.fromkeys(task["modules"])) if task["call"] == PYTHON else []
        watcher = self._watch_imports() if task["staged"] else None
        # With "bundle" the document is an <Execution>'s, and has its own folder in place of a snapshot.
        snapshot = task["environment"].get("PERDURE_BUNDLE") if roots and "bundle" not in task else None
        self.local_code.install(snapshot, [root for root in roots if root != snapshot], task["module"])
        if self._kept:
            self.local_code.adopt(self._kept)
        if task["survey"]:
            began = time.monotonic()
            imports = preloading.survey(freshforge.modules() if "node" in task else [task["module"]])
            self.remarks["survey"] = {"imports": imports, "seconds": time.monotonic() - began}
        result = self._call_function(task)
        if watcher:
            sources = {path: module.source for path, module in self.local_code.run.items()}
            self.remarks["imports"] = watcher.report(sys.modules.keys() - self._worker.own_modules, sources)
        return result

    def _watch_imports(self) -> ImportWatcher:
        sys.dont_write_bytecode = True
        installation = libraries.installation()
        digests = self._worker.memory.library_digests.get(installation, {})
        self._worker.news.library_digests[installation] = digests
        return ImportWatcher(self._task, self._worker.trace, digests)

    def _call_function(self, task: JsonObject) -> JsonObject:
        if "node" in task:
            earlier = self._worker.memory.earlier_results.get(task["scope"], []) + task["earlier"]
            return freshforge.run_node(task, earlier)
        call = _call_of(task)
        if task["call"] != PYTHON:
            plug_in = pkgutil.resolve_name(task["target"])
            return {"value": _invoke(_function_of(plug_in, task), call, task["with"])}
        result = {"value": _python_call(call, task["with"])}
        if call.inputs and (untaken := built_in.untaken_inputs(task["with"]["function"], call)):
            result["untaken"] = untaken
        return result


def warm_up() -> None:
    """Goes through the motions of an action, so that a real one finds done what is done on first use."""
    task = {"staged": False, "with": "", "call": PYTHON}
    given = json.loads('{"function": "os:fspath", "args": [""], "kwargs": {}}')
    _encode_result({"value": _python_call(Call(idempotency_key=""), given)}, task)


def _function_of(connector: Connector, task: JsonObject) -> Callable[..., Any]:
    return connector._actions[task["call"].rpartition(".")[2]][0]


def _call_of(task: JsonObject) -> Call:
    return Call(
        idempotency_key=task["environment"]["PERDURE_IDEMPOTENCY_KEY"],
        inputs=task.get("values", {}) | {name: Path(path) for name, path in task["inputs"].items()},
        artifacts={name: Path(path) for name, path in task["artifacts"].items()},
    )


def _python_call(call: Call, given: JsonObject) -> Any:
    """Checking the parameters of python.call itself is slow, and needless if they have the right types."""
    if (
        all(type(value) is _PARAMETER_TYPES.get(name) for name, value in given.items())
        and "function" in given
    ):
        return _awaited(built_in.call(call, **given))
    return _invoke(built_in.call, call, given)


def _invoke(function: Callable[..., Any], call: Call, given: JsonObject) -> Any:
    return _awaited(signature_of(function).invoke(call, (), given))


def _awaited(value: Any) -> Any:
    if inspect.iscoroutine(value):
        import asyncio

        return asyncio.run(value)
    return value


def _encode_failure(code: str, message: str) -> bytes:
    message = message.encode(errors="replace").decode()[: limits.RETAINED_ARGUMENT]
    return messages.encode({"error": {"code": code, "message": message}})


def _encode_result(result: JsonObject, task: JsonObject) -> bytes:
    try:
        value = _as_json(result)
        if task["staged"] and "node" in task:
            value = freshforge.portable(value, task["workdir"])
        elif task["staged"] and task["call"] != "file.read":
            _refuse_paths(value["value"], task)
        if isinstance(task["with"], str):  # A Workfile's values are text in both directions.
            value = {"value": workfile_json.encode(value["value"])}
        encoded = msgspec.json.encode(value)
        if len(encoded) >= limits.VALUE_BYTES:
            raise ValueError(f"it is larger than {limits.size(limits.VALUE_BYTES)}; write it to a file")
    except (TypeError, ValueError, RecursionError) as error:
        code = "node.execution.invalid_result" if "node" in task else "action.result"
        raise ActionError(code, f"The action ran, but its result cannot be stored as JSON: {error}") from None
    return encoded


def _as_json(result: JsonObject) -> Json:
    """Returns the result as it would be read back from JSON. Raises TypeError or ValueError if it is none."""
    match result:
        case {"value": None | True | False} if len(result) == 1:
            return result
        case {"value": number} if len(result) == 1 and type(number) is int and abs(number) <= SAFE_INTEGER:
            return result
    text = _STRICT_JSON.encode(msgspec.to_builtins(result, str_keys=True, enc_hook=_to_built_in))
    value = json.loads(text)
    if len(text) > limits.DATA_DEPTH:
        check_depth(value)
    return value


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


def _to_built_in(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers have this method.
        return value.tolist()
    if isinstance(value, str | float | int):
        return next(kind for kind in (str, float, int) if isinstance(value, kind))(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _place_of(error: BaseException) -> str:
    """Names the last line that the error passed through, leaving out our own code and that of Python."""
    not_theirs = str(Path(__file__).parents[2]), "<", os.path.dirname(os.__file__)
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not frame.f_code.co_filename.startswith(not_theirs):
            place = f" ({Path(frame.f_code.co_filename).name}:{line})"
    return place
