"""The suite's cases, as read from its folders."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.runner import canonical, documents
from conformance.runner.canonical import Record

SUITE = Path(__file__).resolve().parent.parent

KINDS = {
    "validation": "validation",
    "digests": "digest",
    "expressions": "expression",
    "triggers": "cron",
    "traces": "trace",
    "run-records": "run-records",
}
"""By folder, the `kind` of a request."""


@dataclass(frozen=True)
class Case:
    name: str
    """Its file's path in the suite, and for JSON Lines also a colon and its line."""
    kind: str
    data: Record
    suite: Path = SUITE

    @property
    def path(self) -> str:
        return self.name.partition(":")[0]

    @property
    def requirements(self) -> list[str]:
        return list(self.data.get("requirements", ()))


def read_cases(suite: Path = SUITE) -> Iterator[Case]:
    """Raises ValueError, naming the file, for one that does not parse."""
    for folder, kind in KINDS.items():
        for path in sorted((suite / folder).glob("*")):
            name = f"{folder}/{path.name}"
            if path.suffix == ".jsonl":
                for number, line in enumerate(path.read_text("utf-8-sig").rstrip().split("\n"), 1):
                    yield _case(f"{name}:{number}", kind, line, suite)
            elif path.suffix == ".yaml":
                yield _case(name, kind, path.read_text("utf-8-sig"), suite)


def _case(name: str, kind: str, text: str, suite: Path) -> Case:
    try:
        data = canonical.decode(text) if ":" in name else documents.load(text)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if not isinstance(data, dict):
        raise ValueError(f"{name}: a case is a mapping")
    return Case(name, kind, data, suite)
