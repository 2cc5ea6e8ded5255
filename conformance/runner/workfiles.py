"""The Workfiles that a case may run, and the steps in them."""

import contextlib
from collections.abc import Iterator

from conformance.runner import documents
from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case

_VALUES = "set", "with", "result", "outputs", "inputs", "state", "into", "match", "schema", "details", "in"
"""Under these keys is data, which may look like anything."""
_NAMED = "states", "branches", "cases"
"""Under these, the keys are the author's."""


def of(case: Case) -> Iterator[Record]:
    """Callees and successors too. A file that is no Workfile, such as a template, is passed over."""
    data = case.data
    for each in (data.get("workfile"), *data.get("workflows", {}).values(), *data.get("files", {}).values()):
        with contextlib.suppress(ValueError):
            document = documents.load(each) if isinstance(each, str) else each
            if isinstance(document, dict) and document.keys() & {"steps", "states"}:
                yield document


def steps(holder: Value) -> Iterator[Record]:
    """At any depth, those of handlers too."""
    if isinstance(holder, list):
        for each in holder:
            yield from steps(each)
    elif isinstance(holder, dict):
        if "id" in holder:
            yield holder
        for key, each in holder.items():
            if key not in _VALUES and not key.startswith("x-"):
                yield from steps(list(each.values()) if key in _NAMED and isinstance(each, dict) else each)
