"""Counts a book's chapters and words, from pandoc's syntax tree."""

from collections.abc import Iterator
from json import dumps, loads
from pathlib import Path
from typing import Any


def count(ast: Path, json: Path) -> None:
    found = list(_elements(loads(ast.read_bytes())["blocks"]))
    chapters = sum(each["t"] == "Header" and each["c"][0] == 1 for each in found)
    json.write_text(dumps({"chapters": chapters, "words": sum(each["t"] == "Str" for each in found)}) + "\n")


def _elements(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        yield from _elements(value.get("c"))
    elif isinstance(value, list):
        for item in value:
            yield from _elements(item)
