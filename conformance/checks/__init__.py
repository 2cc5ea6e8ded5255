"""Checks the suite against itself and against the reference, which is docs/ beside it. It judges no
implementation.

Each module has `faults`, which gives a line for each thing that is wrong, beginning with where it is.
"""

from collections.abc import Iterator
from pathlib import Path

from conformance.checks import (
    coverage,
    features,
    formats,
    links,
    manifests,
    registry,
    structure,
    traceability,
)
from conformance.runner import linting
from conformance.runner.cases import read_cases


def faults(suite: Path) -> Iterator[str]:
    try:
        cases = list(read_cases(suite))
        malformed = dict(linting.malformed(cases))
        yield from (f"{name}: {fault}" for name, fault in malformed.items())
        yield from formats.strays(suite)
        yield from traceability.faults(suite, cases)
        yield from links.faults(suite)
        # The other checks rely on a case's format.
        cases = [case for case in cases if case.name not in malformed]
        for check in (structure, features, registry, coverage):
            yield from check.faults(suite, cases)
        yield from manifests.faults(suite)
    except (OSError, ValueError) as error:
        yield f"{error} (the checks stop here)"
    except (AttributeError, LookupError, TypeError) as error:
        yield f"a file is malformed: {type(error).__name__}: {error} (the checks stop here)"
