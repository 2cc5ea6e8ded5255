"""Reads a `*.test.yaml` file. It has one case, or several under `cases` that share the keys beside it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from perdure.connectors.catalog import Catalog
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.types import literal
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping
from perdure.languages.workfile.manifests import Supplied
from perdure.languages.workfile.workflow import Workfile
from perdure.runs.load import read_source

INVALID = "case.invalid"

_OUTCOMES = "completed", "stopped", "failed", "cancelled", "held", "waiting"
_EXPECTED_MAPS = "steps", "bindings", "outputs", "codes", "held_at", "dispatched"
_KEYS = {
    "": (
        *("case", "name", "description", "why", "requirements"),
        *("capability", "requires_profiles", "validator_claims"),
        *("workfile", "files", "manifests", "overlays", "connections", "inputs", "trigger", "dry_run"),
        *("actions", "agents", "events", "deadlines", "cancel_after", "expect"),
    ),
    "actions": ("step", "outcome", "result", "code", "message", "details", "retry_after_ms", "with"),
    "agents": ("step", "proposals"),
    "events": ("step", "outcome", "event"),
    "trigger": ("binding", "payload"),
    "cancel_after": ("at", "only"),
    "expect": ("outcome", "code", *_EXPECTED_MAPS),
}
_ENDINGS = {"actions": ("success", "failure", "unknown"), "events": ("received", "timeout")}


class TraceCase(Struct, frozen=True):
    name: str
    member: Member
    path: Path

    def workfile(self) -> Workfile:
        """Raises for a mistake in the case. Mistakes in the Workfile are left in its diagnostics."""
        member = self.member
        _check(member)
        source, files = (
            member["workfile"],
            {name: text.spelling() for name, text in member["files"].entries()},
        )
        is_path = not source.is_mapping and "\n" not in (source.spelling() or "")
        path = self.path.parent / (source.spelling() or "") if is_path else self.path.with_suffix(".yaml")

        def read(logical: str, written: str, position: Position) -> bytes:
            if (text := files.get(logical)) is not None:
                return text.encode()
            return read_source(path.parent / written, written, position)

        content: Member | bytes
        if source.is_mapping:
            content = source
        elif is_path:
            content = read(path.name, path.name, source.position)
        else:
            content = str(source.value).encode()
        supplied = Supplied(
            manifests=list(member["manifests"].items()),
            overlays=list(member["overlays"].items()),
            connections=None if member["connections"].is_absent else member["connections"],
            is_test=True,
        )
        workfile = Workfile(str(path), content, read, Catalog(), supplied)
        _raise_first(member.report)
        return workfile


def read_cases(path: Path) -> Iterator[TraceCase]:
    root = members.load(str(path), read_source(path, str(path), None), Report())
    for number, own in enumerate(list(root["cases"].items()) or [root], 1):
        merged = Mapping()
        for key, member in (*root.entries(), *own.entries()):
            if key != "cases" or not member.is_list or not member.value:
                merged[key], merged.positions[key] = member.value, member.position
        default_name = path.name if own is root else f"case {number}"
        name = own["name"].spelling() or own["case"].spelling() or default_name
        yield TraceCase(name, Member(merged, "", own.position, Report(thorough=True)), path)


def _check(case: Member) -> None:
    Member(case.value, "a case", case.position, case.report).refuse_others(INVALID, _KEYS[""])
    if not (case["workfile"].is_mapping or case["workfile"].string()):
        case["workfile"].error(INVALID, "a case needs a workfile: its path, or the document itself")
    for key in ("actions", "agents", "events", "deadlines", "manifests", "overlays"):
        if not (case[key].is_absent or case[key].is_list):
            case[key].error(INVALID, f"{key} is a list")
    expect = case["expect"]
    for member in (
        *(case[key] for key in ("inputs", "files", "trigger")),
        *(expect[key] for key in _EXPECTED_MAPS),
    ):
        if not (member.is_absent or member.is_mapping):
            member.error(INVALID, f"{member.name} is a mapping")
    for key in ("trigger", "cancel_after", "expect"):
        case[key].refuse_others(INVALID, _KEYS[key])
    entries = [(name, entry) for name in ("actions", "agents", "events") for entry in case[name].items()]
    for key, entry in entries:
        entry.refuse_others(INVALID, _KEYS[key])
        if not entry["step"].string():
            entry.error(INVALID, f"{entry.name} needs a step")
        if key in _ENDINGS:
            entry["outcome"].choice(INVALID, _ENDINGS[key], None)
    if expect["outcome"].choice(INVALID, _OUTCOMES, None) is None and "outcome" not in expect:
        expect.error(INVALID, f"a case needs expect.outcome: one of {', '.join(_OUTCOMES)}")
    for _, attempts in expect["dispatched"].entries():
        is_list = attempts.is_list and all(attempt.is_mapping for attempt in attempts.items())
        if not (is_list or type(literal(attempts.value)) is int):
            attempts.error(INVALID, "dispatched has a count, or a mapping of arguments for each attempt")
    case["dry_run"].flag(INVALID, False)
    _raise_first(case.report)


def _raise_first(report: Report) -> None:
    for diagnostic in report.diagnostics:
        if diagnostic.severity == "error":
            raise WorkflowCandidateError(diagnostic.code, diagnostic.message, diagnostic.location)
