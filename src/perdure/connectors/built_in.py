"""The built-in actions that are Python functions. `shell.run` is a command, and has no function."""

import contextlib
import os
import pkgutil
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from perdure.connectors import files
from perdure.connectors.python.arguments import signature_of
from perdure.definition.canonical_json import JsonObject
from perdure.plugins import ActionError, Call, Connector

file = Connector("file", version="1", description="Files, relative to the run's directory.")
python = Connector("python", version="1", description="Python functions, in perdure's own interpreter.")

# For each parameter that is a path, whether it names one of a node's inputs or one of its artifacts.
_PATHS = {
    "file.read": {"path": "inputs"},
    "file.write": {"path": "artifacts"},
    "file.copy": {"source": "inputs", "destination": "artifacts"},
}


@python.action()
def call(
    call: Call, function: str, args: list[Any] | None = None, kwargs: dict[str, Any] | None = None
) -> Any:
    """Calls MODULE:NAME, also with those of a node's files and inputs that it has parameters for."""
    try:
        found = pkgutil.resolve_name(function)
    except (ImportError, AttributeError, ValueError) as error:
        raise ActionError("python.import", f"Cannot find {function}: {error}") from None
    if not callable(found):
        raise ActionError("python.import", f"{function} is no function; name one as MODULE:NAME")
    signature, offered = signature_of(found), {**call.inputs, **call.artifacts}
    if both := signature.types.keys() & call.inputs.keys() & call.artifacts.keys():
        raise ActionError("action.arguments", f"{min(both)} names both an input and an artifact; rename one")
    taken = {name: value for name, value in offered.items() if signature.is_open or name in signature.types}
    return signature.invoke(call, args or (), taken | (kwargs or {}))


@file.action(effect="read")
def read(call: Call, path: Path | None = None) -> dict[str, str]:
    """Gives the content of a UTF-8 file: by default, the node's only input."""
    with _errors_naming(chosen := _given_or_only(path, "path", call.inputs)):
        found = files.read(chosen)
    if found["kind"] == "refused":
        raise ActionError("file.failed", f"Cannot use {chosen.name}: {found['detail']}")
    return {"content": found["content"]}


@file.action(effect="safe")
def write(call: Call, content: str, path: Path | None = None) -> dict[str, int]:
    """Replaces a file with text, atomically: by default, the node's only artifact."""
    with (
        _errors_naming(chosen := _given_or_only(path, "path", call.artifacts)),
        files.replacing(chosen, call.idempotency_key) as to,
    ):
        return {"bytes": to.write(files.encoded(content))}


@file.action(effect="safe")
def copy(call: Call, source: Path | None = None, destination: Path | None = None) -> dict[str, int]:
    """Replaces a file with another's bytes, atomically: by default, the only artifact with the only input."""
    source, destination = (
        _given_or_only(source, "source", call.inputs),
        _given_or_only(destination, "destination", call.artifacts),
    )
    with _errors_naming(source):
        files.check_regular(source.stat())
        with (
            source.open("rb") as origin,
            _errors_naming(destination),
            files.replacing(destination, call.idempotency_key) as to,
        ):
            shutil.copyfileobj(origin, to)
            return {"bytes": to.tell()}


def file_parameters(task: JsonObject) -> JsonObject:
    """Returns a file action's parameters, with the paths that its node declares replaced by the real ones.

    A build or a namespace may have put such a file elsewhere.
    """
    given, declared = dict(task["with"]), task.get("files", {})
    inputs = {name: spec["path"] for name, spec in declared.get("inputs", {}).items()}
    written = {"inputs": declared.get("sources", {}) | inputs, "artifacts": declared.get("artifacts", {})}
    for parameter, kind in _PATHS[task["call"]].items():
        if isinstance(path := given.get(parameter), str):
            found = {
                task[kind][name]
                for name, spelled in written[kind].items()
                if spelled == os.path.normpath(path)
            }
            if len(found) > 1:
                raise ActionError("action.arguments", f"The node has several {kind} at {path}; rename one")
            given[parameter] = found.pop() if found else path
    return given


def untaken_inputs(function: str, call: Call) -> list[str]:
    """Returns the inputs that python.call has no way to give to a function."""
    signature = signature_of(pkgutil.resolve_name(function))
    if signature.is_open or signature.takes_call:
        return []
    return sorted(call.inputs.keys() - signature.types.keys())


def _given_or_only(given: Path | None, parameter: str, declared: Mapping[str, Any]) -> Path:
    paths = [given] if given else [path for path in declared.values() if isinstance(path, Path)]
    if len(paths) != 1:
        raise ActionError(
            "action.arguments", f"Give the parameter {parameter}, or declare exactly one such file"
        )
    return Path(os.path.realpath(paths[0]))


@contextlib.contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ActionError("file.failed", f"Cannot use {path.name}: {error.strerror}") from None
