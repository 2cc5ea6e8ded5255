"""The manifests that every case resolves against, whose samples must fit their declared types."""

import re
from collections.abc import Iterator
from pathlib import Path

from conformance.runner import documents
from conformance.runner.canonical import Record, Value, same
from conformance.runner.comparing import Mismatch, closed, require
from conformance.runner.judges.cron import TIMESTAMP

_SAMPLED = {
    "actions": {"arguments": "arguments", "result": "result"},
    "triggers": {"settings": "settings", "payload": "payload"},
    "filters": {"value": "takes", "arguments": "parameters", "result": "gives"},
}
"""By section, the keys of a sample and the keys that declare their types."""
_FIELDS = "arguments", "settings", "parameters"
_KINDS: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "timestamp": (str,),
    "duration": (str,),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
    "number": (int, float),
    "list": (list,),
    "map": (dict,),
}
_FORMS = {"timestamp": TIMESTAMP, "duration": re.compile(r"-?([0-9]+(\.[0-9]+)?(ms|min|[dhms]) ?)+")}


def shared(suite: Path) -> Iterator[tuple[str, Record]]:
    """Each with its path in the suite. The samples are in folders below them."""
    for path in sorted(
        path for folder in ("connectors", "library") for path in (suite / folder).glob("*.yaml")
    ):
        name = path.relative_to(suite).as_posix()
        try:
            manifest = documents.load(path.read_text("utf-8"))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if not isinstance(manifest, dict):
            raise ValueError(f"{name}: a manifest is a mapping")
        yield name, manifest


def faults(suite: Path) -> Iterator[str]:
    for name, manifest in shared(suite):
        for section, keys in _SAMPLED.items():
            for member, declared in manifest.get(section, {}).items():
                try:
                    for sample in _samples(declared, (suite / name).parent):
                        _check(closed(sample, "a sample", (), ("description", *keys)), declared, keys)
                except (Mismatch, OSError, ValueError) as error:
                    yield f"{name}: {section}.{member}: {error}"


def _samples(declared: Record, folder: Path) -> Iterator[Value]:
    for each in [*declared.get("samples", ()), *([declared["sample"]] if "sample" in declared else ())]:
        yield documents.load((folder / each).read_text("utf-8")) if isinstance(each, str) else each


def _check(sample: Record, declared: Record, keys: dict[str, str]) -> None:
    for key, declaring in ((key, each) for key, each in keys.items() if key in sample):
        is_sent = declaring in _FIELDS
        wanted = {"fields": declared.get(declaring) or {}} if is_sent else declared.get(declaring, "any")
        _require_fit(sample[key], wanted, f"a sample's {key}", is_closed=is_sent)


def _require_fit(value: Value, declared: Value, what: str, is_closed: bool) -> None:
    wanted = _long_form(declared)
    kind = wanted.get("type", "map" if "fields" in wanted else "string")
    if value is None and (kind == "any" or wanted.get("nullable")):
        return
    require(kind == "any" or type(value) in _KINDS.get(kind, ()), f"{what} is no {kind}")
    require(kind not in _FORMS or _FORMS[kind].fullmatch(value), f"{what} is no {kind}")
    require(any(same(value, each) for each in wanted.get("enum", [value])), f"{what} is not of its enum")
    if kind == "list":
        for position, item in enumerate(value):
            _require_fit(item, wanted.get("items", "any"), f"{what}[{position}]", is_closed)
    elif kind == "map":
        _require_fields(value, wanted, what, is_closed)


def _require_fields(value: Record, wanted: Record, what: str, is_closed: bool) -> None:
    fields = {key: _long_form(each) for key, each in (wanted.get("fields") or {}).items()}
    for key, field in fields.items():
        require(key in value or field.get("nullable") or "default" in field, f"{what} lacks {key}")
    is_open = not is_closed or "items" in wanted or "fields" not in wanted
    for key, item in value.items():
        require(is_open or key in fields, f"{what} has the unknown key {key}")
        _require_fit(item, fields.get(key, wanted.get("items", "any")), f"{what}.{key}", is_closed)


def _long_form(declared: Value) -> Record:
    return declared if isinstance(declared, dict) else {"type": declared}
