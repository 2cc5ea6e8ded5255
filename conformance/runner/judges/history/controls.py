"""The format of an operation and its controls."""

import re
from collections.abc import Collection

from conformance.runner import documents
from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import Mismatch, closed, require
from conformance.runner.judges.history import shapes
from conformance.runner.judges.timeline.shapes import is_name, listed

_ANY = "view", "override", "damage", "dependencies"
_CONTINUING = "definition", "resolve", "actions", "timers"
_SUCCEEDING = "context", "environment"
_DAMAGE = "unsupported-standard", "inconsistent-history"
_ARTIFACT = re.compile(r"(connector|overlay):\w+")
_VERSIONS = {
    r"(connector|filter-package):\w+": r"\d+\.\d+\.\d+([-+][\w.+-]+)?",
    "tzdb": r"\d{4}[a-z]+",
}


def lint(operation: Value, data: Record, views: Collection[str]) -> None:
    kind = shapes.mapping(operation, "an operation").get("operation")
    require(kind in list(shapes.STATUSES), f"{encode(kind)} is no operation on a history")
    allowed = *_ANY, *_CONTINUING * (kind == "continue"), *_SUCCEEDING * ("definition" in operation)
    closed(operation, f"the operation {operation.get('id')}", ("id", "operation", "expect"), allowed)
    require(operation.get("view", "original") in list(views), f"{operation['id']} has an unknown view")
    require(operation.get("damage", _DAMAGE[0]) in _DAMAGE, f"{operation['id']} has an unknown damage")
    for key, text in shapes.mapping(operation.get("override", {}), "override").items():
        check_primary(key)
        shapes.check_text(text, f"the override of {key}")
    files = data.get("files", {})
    for each in listed(operation.get("dependencies", []), "dependencies"):
        _lint_dependency(each, files)
    lint_script(operation)
    if "definition" in operation:
        _lint_successor(operation, files)


def distinct(names: Value, what: str) -> list[str]:
    require(listed(names, what) and all(map(is_name, names)), f"{what} is not a list of names")
    require(len(set(names)) == len(names), f"{what} are not distinct")
    return list(names)


def check_primary(key: str) -> None:
    kind, _, name = key.partition(":")
    require(kind in shapes.CLASS_OF and name, f"{key} is no primary key of a payload")


def _lint_dependency(entry: Value, files: Record) -> None:
    source = shapes.mapping(entry, "a dependency").get("source")
    require(source in ("retained", "missing", "mismatch"), "a dependency has no known source")
    closed(entry, f"a {source} dependency", ("path", "source", *["content"] * (source == "mismatch")))
    path = entry["path"]
    require(is_name(path) and (path in files or _ARTIFACT.fullmatch(path)), f"{path} cannot have been pinned")
    if source == "mismatch":
        is_other = isinstance(entry["content"], str) and entry["content"] != files.get(path)
        require(is_other, f"the mismatch of {path} has no other content")


def lint_script(operation: Record) -> None:
    for each in listed(operation.get("actions", []), "actions"):
        shapes.check_answer(each, ("success", "failure", "unknown"))
    for each in listed(operation.get("resolve", []), "resolve"):
        shapes.check_answer(each, ("success", "failure"), "actor")
    for key in operation.keys() & {"actions", "resolve"}:
        distinct([each["boundary"] for each in operation[key]], f"the boundaries of {key}")
    if "timers" in operation:
        for each in distinct(operation["timers"], "timers"):
            shapes.check_boundary(each, shapes.TIMER, "a timer")


def _lint_successor(operation: Record, files: Record) -> None:
    require(
        _document(operation["definition"], files).keys() & {"steps", "states"}, "definition is no Workfile"
    )
    context = closed(operation.get("context", {"dry_run": False}), "context", ("dry_run",))
    require(isinstance(context["dry_run"], bool), "context.dry_run is no bool")
    environment = closed(operation.get("environment", {}), "environment", (), ("artifacts", "constraints"))
    for each in listed(environment.get("artifacts", []), "artifacts"):
        identity = closed(each, "an artifact", ("identity", "path"))["identity"]
        require(is_name(identity) and _ARTIFACT.fullmatch(identity), f"{identity} is no artifact's identity")
        kind, _, name = identity.partition(":")
        require(_document(each["path"], files).get(kind) == name, f"{each['path']} is not {identity}")
    for each in listed(environment.get("constraints", []), "constraints"):
        told = closed(each, "a constraint", ("owner", "identity", "version"))
        is_exact = all(map(is_name, told.values())) and any(
            re.fullmatch(identity, told["identity"]) and re.fullmatch(version, told["version"])
            for identity, version in _VERSIONS.items()
        )
        require(is_exact, f"{encode(each)} is no exact version of something that has one")


def _document(path: Value, files: Record) -> Record:
    require(is_name(path) and isinstance(files.get(path), str), f"{path} is not among the texts of files")
    try:
        return shapes.mapping(documents.load(files[path]), path)
    except ValueError as error:
        raise Mismatch(f"{path}: {error}") from None
