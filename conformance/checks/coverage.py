"""Every validation code, fault and core filter has a case."""

import re
from collections.abc import Iterator
from pathlib import Path

from conformance.checks import registry, traceability
from conformance.runner import codes
from conformance.runner.cases import Case


def core_filters(suite: Path) -> list[str]:
    """The reference lists them, each as the requirement `filter.NAME`."""
    stated = (each for each, page in traceability.stated(suite) if page == "docs/expressions.md")
    return [each.removeprefix("filter.") for each in stated if each.startswith("filter.")]


def faults(suite: Path, cases: list[Case]) -> Iterator[str]:
    known = codes.read(suite)
    expected = {(case.kind, code) for case in cases for code in registry.expected_codes(case)}
    wanted = [("validation", code) for code in known["validation"]]
    # Only a template's body has that fault, and only a step has such a body.
    wanted += [("trace" if code == "fault.template" else "expression", code) for code in known["faults"]]
    for kind, code in (each for each in wanted if each not in expected):
        yield f"{codes.FILE}: no {kind} case expects {code}"
    applied = {
        name
        for case in cases
        if case.kind == "expression" and "result" in case.data
        for name in re.findall(r"\| *([\w.]+)", case.data["expr"])
        if f"filter.{name}" in case.requirements
    }
    for name in (each for each in core_filters(suite) if each not in applied):
        yield f"docs/expressions.md: no case that cites filter.{name} has a result of that filter"
