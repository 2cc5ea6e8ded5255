"""Checks that a successor's dependencies have the exact versions that a deployment requires."""

import contextlib
import importlib
import zoneinfo
from collections.abc import Iterable
from pathlib import Path

from perdure.languages.workflow import Workflow
from perdure.runs.replay.soundness import DEPENDENCY, Refusal


def check(workflow: Workflow, required: Iterable[tuple[str, str]]) -> None:
    """Raises a Refusal unless each dependency has its required version.

    A requirement holds for the callees too, so two that differ cannot both be met.
    """
    wanted: dict[str, str] = {}
    for identity, version in required:
        if wanted.setdefault(identity, version) != version:
            message = f"{identity} is required both as {wanted[identity]} and as {version}"
            raise Refusal("version-conflict", "root", message, code=DEPENDENCY)
    resolved = workflow.versions() + ([("tzdb", _zone_release())] if "tzdb" in wanted else [])
    for identity, version in wanted.items():
        found = sorted({used for name, used in resolved if name == identity})
        if found != [version]:
            message = f"{identity} is required as {version}, and is {' and '.join(found) or 'not used'}"
            reason = "version-conflict" if len(found) > 1 else "content-unavailable"
            raise Refusal(reason, "root", message, code=DEPENDENCY)


def _zone_release() -> str:
    """Returns the release of the time zone database that zoneinfo looks in first."""
    for folder in map(Path, zoneinfo.TZPATH):
        with contextlib.suppress(OSError), (folder / "tzdata.zi").open(encoding="ascii") as file:
            return file.readline().removeprefix("# version").strip()
        with contextlib.suppress(OSError):
            return (folder / "+VERSION").read_text("ascii").strip()
    with contextlib.suppress(ImportError):
        return str(importlib.import_module("tzdata").IANA_VERSION)
    return "of no known release"
