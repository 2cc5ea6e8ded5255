"""The process in which Python actions run: one task at a time, a line of JSON in and a line out."""

import contextlib
import inspect
import json
import os
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from perdure import limits
from perdure.connectors import built_in, freshforge
from perdure.connectors.catalog import Catalog
from perdure.connectors.local_code import LocalCode
from perdure.connectors.signatures import signature_of
from perdure.definition import exact
from perdure.definition.canonical import Json, JsonObject, check_depth
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.plugins import ActionError, Call


def main(tasks: int, replies: int) -> None:
    for descriptor in (tasks, replies):
        os.set_inheritable(descriptor, False)
    pid = os.getpid()
    with contextlib.suppress(BrokenPipeError), open(tasks, "rb") as given, open(replies, "wb") as taken:
        worker = _Worker(json.loads(given.readline() or "{}"))
        os.write(replies, b" ")  # It is up.
        # A line that the executor's death cut short is no task.
        while (line := given.readline()).endswith(b"\n"):
            reply = worker.reply(json.loads(line))
            if os.getpid() != pid:
                os._exit(0)  # The action forked, and this is its child.
            taken.write(reply + b"\n")
            taken.flush()


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._own: dict[str, str] = {}
        self._as_set: dict[bytes, bytes] | None = None
        self._variables = os.environ
        self._catalog = Catalog()
        self._sessions: dict[str, freshforge.Session] = defaultdict(freshforge.Session)
        self._path = list(sys.path)
        self._local = LocalCode()

    def reply(self, task: JsonObject) -> bytes:
        try:
            return _encoded(self._perform(task), task)
        except ActionError as error:
            code, message = str(error.code), str(error)
        except (Exception, SystemExit) as error:
            code, message = "action.failed", f"{type(error).__name__}: {error}{_where(error)}"
        message = message.encode(errors="replace").decode()[: limits.RETAINED_ARGUMENT]
        return json.dumps({"error": {"code": code, "message": message}}).encode()

    def _set_environment(self, own: dict[str, str]) -> None:
        """Setting all of it costs more than a quick action, so that is done only if the last changed it."""
        os.environ = self._variables  # noqa: B003  An action may have put a dict in its place.
        # The mapping's own copy, since reading it through the mapping costs as much.
        actual, as_set, self._as_set = vars(os.environ)["_data"], self._as_set, None
        if actual != as_set or own.keys() != self._own.keys():
            os.environ.clear()
            os.environ.update(self._environment | own)
        else:
            os.environ.update(own.items() - self._own.items())
            for name, value in actual.items():
                os.putenv(name, value)  # The mapping does not see `putenv`, or a library's `setenv`.
        self._own, self._as_set = own, dict(actual)

    def _perform(self, task: JsonObject) -> JsonObject:
        os.chdir(task["directory"])
        self._set_environment(task["environment"])
        sys.path[:] = self._path
        if "node" in task:
            return self._sessions[task["scope"]].run(task)
        provider_id, _, name = task["call"].rpartition(".")
        self._catalog.provider(provider_id)
        function, _ = self._catalog.connectors[provider_id]._actions[name]
        call = Call(
            idempotency_key=task["environment"]["PERDURE_IDEMPOTENCY_KEY"],
            inputs=task.get("values", {}) | {name: Path(path) for name, path in task["inputs"].items()},
            artifacts={name: Path(path) for name, path in task["artifacts"].items()},
        )
        if isinstance(task["with"], str):
            task = task | {"with": json.loads(task["with"])}
        if task["call"] != PYTHON:
            given = built_in.located(task) if provider_id == "file" else task["with"]
            return {"value": _invoked(function, call, given)}
        with self._local.importable(task["modules"], afresh=task["staged"]) as imported:
            value = _invoked(function, call, task["with"])
            untaken = call.inputs and built_in.untaken(task["with"]["function"], call)
        remarks = {"imported": imported, "untaken": untaken}
        return {"value": value} | {key: each for key, each in remarks.items() if each}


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
            value = {"value": exact.encode(value["value"])}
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
    ours = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        each for each in frames if not each.filename.startswith((ours, "<", os.path.dirname(os.__file__)))
    ]
    return f" ({Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else ""
