"""A folder of cases holds nothing that would go unread."""

from collections.abc import Iterator
from pathlib import Path

from conformance.runner.cases import KINDS

_LINES = "expressions", "triggers"


def strays(suite: Path) -> Iterator[str]:
    for folder in KINDS:
        suffix = ".jsonl" if folder in _LINES else ".yaml"
        for path in sorted((suite / folder).glob("*")):
            if path.suffix != suffix:
                yield f"{folder}/{path.name}: this folder holds only {suffix} files"
