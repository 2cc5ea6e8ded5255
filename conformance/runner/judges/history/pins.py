"""The digests that a run must have pinned, worked out from what its case supplies."""

import functools
from pathlib import Path

from conformance.runner import documents
from conformance.runner.canonical import Record, Value, document_digest, file_digest
from conformance.runner.cases import Case
from conformance.runner.comparing import require, require_members, require_same
from conformance.runner.judges.history import shapes


def judge(case: Case, pins: Value, contexts: Record, operation: Record | None = None) -> None:
    """`operation` is the one that made a successor. `contexts` tell which artifacts the run has used."""
    shapes.check_pins(pins)
    files, operation = case.data.get("files", {}), operation or {}
    definition = files[operation["definition"]] if "definition" in operation else case.data["workfile"]
    required = {"definition": _digest(definition)}
    for each in operation.get("environment", {}).get("artifacts", ()):
        required[each["identity"]] = _digest(files[each["path"]])
    supplied = _shared(case.suite) | _named(case.data.get("manifests", ())) | required
    supplied |= {path: file_digest(text.encode()) for path, text in files.items() if isinstance(text, str)}
    require_members(pins, required | {key: supplied[key] for key in pins if key in supplied}, "pins")
    for boundary, context in contexts.items():
        used = context["operation"]
        key = used if context["kind"] == "child" else f"connector:{used.partition('.')[0]}"
        if context["kind"] != "agent" and key in supplied:
            require(key in pins, f"pins lacks {key}, which {boundary} used")
            require_same(context["artifact"], pins[key], f"the artifact of {boundary}")


def _digest(document: Value) -> str:
    return document_digest(documents.load(document) if isinstance(document, str) else document)


def _named(manifests: list[Record]) -> dict[str, str]:
    kinds = {"connector": "connector", "filter_package": "filter-package"}
    return {f"{kinds[key]}:{each[key]}": _digest(each) for each in manifests for key in kinds if key in each}


@functools.cache
def _shared(suite: Path) -> dict[str, str]:
    paths = (path for folder in ("connectors", "library") for path in sorted((suite / folder).glob("*.yaml")))
    return _named([documents.load(path.read_text("utf-8")) for path in paths])
