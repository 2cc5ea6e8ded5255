"""Names the classes of payload that a reduction removes, and finds those that a record has lost."""

from collections.abc import Iterable

from perdure.errors import WorkflowRequestError, suggestion
from perdure.journal.records import Record, RunClosed

CLASSES = "inputs", "arguments", "results", "events", "outputs"

CLASS_OF = {"input": "inputs", "trigger": "inputs", "arguments": "arguments", "request": "arguments"}
CLASS_OF |= dict.fromkeys(("result", "details", "binding", "ending", "agent-tools"), "results")
CLASS_OF |= {"event": "events", "output": "outputs"}
"""The class of each kind of payload. The kind is what stands before the colon in a payload's key."""


def parse(given: Iterable[str]) -> frozenset[str]:
    """Reads class names. Each item is a class, `all`, or several with commas between them."""
    names = {name.strip() for item in given for name in str(item).split(",")}
    if unknown := (names or {""}) - {*CLASSES, "all"}:
        name = min(unknown)
        raise WorkflowRequestError(
            f"{name!r} is no class of payload{suggestion(name, CLASSES)};"
            f" give some of {', '.join(CLASSES)}, or all (invalid-request)"
        )
    return frozenset(CLASSES if "all" in names else names)


def in_order(classes: Iterable[str]) -> list[str]:
    present = set(classes)
    return [name for name in CLASSES if name in present]


def of_keys(keys: Iterable[str]) -> set[str]:
    return {CLASS_OF.get(key.partition(":")[0], "") for key in keys}


def removed_from(record: Record) -> list[str]:
    """Returns the classes of which the record of a step or a note has lost a payload."""
    if isinstance(record, RunClosed):
        return []
    removed = (name for name, absence in record.missing.items() if absence == "removed")
    return in_order("results" if name == "binding" else name for name in removed)
