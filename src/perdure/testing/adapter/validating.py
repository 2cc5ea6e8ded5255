"""Answers a validation case with what the checker reports of its Workfile."""

import functools
from pathlib import Path

from perdure.connectors.catalog import Catalog
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.checker import features
from perdure.languages.workfile.manifests import Supplied
from perdure.languages.workfile.workflow import Workfile
from perdure.testing.adapter.deployment import MAIN, member_of

_CATALOGS = "connectors", "library"
_SAMPLES = "fixtures"


def respond(request: JsonObject) -> JsonObject:
    return observed(validated(request))


def observed(workfile: Workfile) -> JsonObject:
    codes = {found.code for found in workfile.diagnostics if found.severity == "error"}
    return {"codes": sorted(codes)} | workfile.findings()


def validated(request: JsonObject) -> Workfile:
    case, suite = request["case"], Path(request["suite"])
    files = case.get("files", {})

    def read(logical: str, written: str, position: Position) -> bytes:
        if logical in files:
            return str(files[logical]).encode()
        if sample := _sample(suite, Path(logical)):
            return sample.read_bytes()
        raise WorkflowCandidateError("source.unreadable", f"{written} cannot be read", position)

    source = case["workfile"]
    content = source.encode() if isinstance(source, str) else member_of(source)
    return Workfile(MAIN, content, read, Catalog(), _supplied(case, suite))


def _supplied(case: JsonObject, suite: Path) -> Supplied:
    def listed(key: str) -> list[Member]:
        return list(map(member_of, case.get(key, ())))

    def lacking(key: str, known: tuple[str, ...]) -> frozenset[str]:
        return frozenset(known).difference(case.get(key, known))

    return Supplied(
        manifests=[*_suite_manifests(suite), *listed("manifests")],
        overlays=listed("overlays"),
        connections=member_of(case["connections"]) if "connections" in case else None,
        previous_manifests=listed("previous_manifests"),
        resolution=case.get("resolution", []),
        lacking=lacking("capabilities", features.CAPABILITIES) | lacking("profiles", features.PROFILES),
        is_test=True,
    )


@functools.cache
def _suite_manifests(suite: Path) -> list[Member]:
    paths = (path for folder in _CATALOGS for path in sorted((suite / folder).glob("*.yaml")))
    return [members.load(path.name, path.read_bytes(), Report()) for path in paths]


def _sample(suite: Path, path: Path) -> Path | None:
    """A supplied manifest has no folder of its own, so its samples are looked for in the suite's."""
    places = (suite / folder / _SAMPLES / path.name for folder in _CATALOGS)
    return next(filter(Path.is_file, places), None) if path.parent.name == _SAMPLES else None
