"""The reference's requirement IDs and the cases that cite them agree, and the index says how."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from conformance.checks import pages
from conformance.runner.cases import Case, read_cases

INDEX = "requirements-index.json"

_ID = re.compile(r"[a-z][a-z0-9_]*(\.[a-z0-9_]+)+")


def stated(suite: Path) -> Iterator[tuple[str, str]]:
    """Each ID, with its page. An anchor without a dot is only a place to link to."""
    for path in pages.reference(suite):
        yield from ((each, pages.name_of(path, suite)) for each in pages.read(path).anchors if "." in each)


def index_of(cases: Iterable[Case]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for case in cases:
        if isinstance(cited := case.data.get("requirements"), list):
            for each in cited:
                index.setdefault(str(each), []).append(case.name)
    return dict(sorted(index.items()))


def write_index(suite: Path) -> None:
    (suite / INDEX).write_text(_text(index_of(read_cases(suite))), "utf-8")


def faults(suite: Path, cases: list[Case]) -> Iterator[str]:
    index = index_of(cases)
    homes: dict[str, str] = {}
    for requirement, page in stated(suite):
        if requirement in homes:
            yield f"{page}: {requirement} is stated already in {homes[requirement]}"
        elif not _ID.fullmatch(requirement):
            yield f"{page}: {requirement} is no ID, which has lower case, digits, _ and dots"
        elif requirement not in index:
            yield f"{page}: no case cites {requirement}"
        homes.setdefault(requirement, page)
    for requirement in (each for each in index if each not in homes):
        yield from (f"{name}: the reference has no requirement {requirement}" for name in index[requirement])
    if not (suite / INDEX).is_file() or (suite / INDEX).read_text("utf-8") != _text(index):
        yield f"{INDEX}: it is not the reverse index of the cases; run `python -m conformance index`"


def _text(index: dict[str, list[str]]) -> str:
    """A line for each ID, which keeps a change to one case a small one."""
    lines = (f"  {json.dumps(requirement)}: {json.dumps(names)}" for requirement, names in index.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
