"""The registry of codes."""

from pathlib import Path

from conformance.runner import canonical
from conformance.runner.canonical import Record

FILE = "error-codes.json"


def read(suite: Path) -> Record:
    try:
        return dict(canonical.decode((suite / FILE).read_text("utf-8")))
    except ValueError as error:
        raise ValueError(f"{FILE}: {error}") from None


def registered(suite: Path) -> set[str]:
    registry = read(suite)
    return {
        code for section in ("validation", "warnings", "faults", "failures") for code in registry[section]
    }
