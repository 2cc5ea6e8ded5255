"""Exact versions that an operator requires of what a successor resolves to."""

import contextlib
import importlib
import zoneinfo
from collections.abc import Iterable
from pathlib import Path

from perdure.errors import WorkflowRequestError
from perdure.evidence.soundness import DEPENDENCY, Refusal
from perdure.languages.workflow import Workflow

_KINDS = "connector:", "filter-package:"


def parse(given: Iterable[str]) -> list[tuple[str, str]]:
    found = []
    for identity, _, version in (each.partition("=") for each in given):
        if not (version and (identity == "tzdb" or identity.startswith(_KINDS))):
            raise WorkflowRequestError(
                "a requirement is connector:NAME=VERSION, filter-package:NAME=VERSION or tzdb=RELEASE"
            )
        found.append((identity, version))
    return found


def check(workflow: Workflow, required: Iterable[tuple[str, str]]) -> None:
    """A requirement holds for the callees too, so two that differ cannot both be met."""
    wanted: dict[str, str] = {}
    for identity, version in required:
        if wanted.setdefault(identity, version) != version:
            message = f"{identity} is required both as {wanted[identity]} and as {version}"
            raise Refusal("version-conflict", "root", message, code=DEPENDENCY)
    resolved = workflow.versions() + ([("tzdb", _zone_release())] if "tzdb" in wanted else [])
    for identity, version in wanted.items():
        if (found := sorted({each for name, each in resolved if name == identity})) != [version]:
            message = f"{identity} is required as {version}, and is {' and '.join(found) or 'not used'}"
            raise Refusal(
                "version-conflict" if found[1:] else "content-unavailable", "root", message, code=DEPENDENCY
            )


def _zone_release() -> str:
    """Of the database that zoneinfo looks in first."""
    for folder in map(Path, zoneinfo.TZPATH):
        with contextlib.suppress(OSError), (folder / "tzdata.zi").open(encoding="ascii") as file:
            return file.readline().removeprefix("# version").strip()
        with contextlib.suppress(OSError):
            return (folder / "+VERSION").read_text("ascii").strip()
    with contextlib.suppress(ImportError):
        return str(importlib.import_module("tzdata").IANA_VERSION)
    return "of no known release"
