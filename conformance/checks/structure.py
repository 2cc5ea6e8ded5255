"""The published schemas compile, and the cases and the manual's examples lie on the right side of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jsonschema_rs

from conformance.checks import manifests, pages
from conformance.runner import canonical, documents
from conformance.runner.canonical import Value
from conformance.runner.cases import Case

WORKFILE, MANIFEST = "workfile.json", "connector-manifest.json"

_SCHEMA_OF = {"steps": WORKFILE, "states": WORKFILE, "connector": MANIFEST}
_ELISION = re.compile(r"^[^#'\"\n]*?(?<![\w.])(\.\.\.|…)(?![\w.])", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    place: str
    schema: str
    text: str

    @property
    def is_elided(self) -> bool:
        return bool(_ELISION.search(self.text))


def examples(suite: Path) -> Iterator[Example]:
    """The YAML blocks whose top-level keys make them a Workfile or a connector's manifest."""
    for path in pages.manual(suite):
        for line, text in pages.read(path).examples:
            if key := re.search(rf"^({'|'.join(_SCHEMA_OF)}):", text, re.MULTILINE):
                yield Example(f"{pages.name_of(path, suite)}:{line}", _SCHEMA_OF[key[1]], text)


def summary(suite: Path) -> str:
    elided = [each.is_elided for each in examples(suite)]
    return f"{elided.count(False)} examples checked, {elided.count(True)} elided and not checked"


def faults(suite: Path, cases: list[Case]) -> Iterator[str]:
    schemas = {name: _compiled(suite, name) for name in (WORKFILE, MANIFEST)}
    for place, schema, document in _sound(suite, cases):
        if objection := _objection(schemas[schema], document):
            yield f"{place}: {schema} refuses it: {objection}"
    for case in filter(_is_structural, cases):
        if not _objection(schemas[WORKFILE], case.data["workfile"]):
            yield f"{case.name}: {WORKFILE} accepts it, though it expects an error and has no `needs`"


def _compiled(suite: Path, name: str) -> jsonschema_rs.Validator:
    try:
        return jsonschema_rs.validator_for(canonical.decode((suite / "schemas" / name).read_text("utf-8")))
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"schemas/{name}: it does not compile: {str(error).splitlines()[0]}") from None


def _sound(suite: Path, cases: list[Case]) -> Iterator[tuple[str, str, Value]]:
    """Each document that must fit a schema, after its place and that schema."""
    yield from ((each.place, each.schema, each.text) for each in examples(suite) if not each.is_elided)
    yield from (
        (name, MANIFEST, each) for name, each in manifests.shared(suite) if "filter_package" not in each
    )
    for case in (each for each in cases if each.kind != "validation" or _is_valid(each)):
        yield from ((case.name, WORKFILE, each) for each in _workfiles(case))
        supplied = (each for each in case.data.get("manifests", ()) if "connector" in each)
        yield from ((case.name, MANIFEST, each) for each in supplied)


def _is_valid(case: Case) -> bool:
    return not case.data["expect"] and case.data.get("expect_results", {}).get("document", "valid") == "valid"


def _is_structural(case: Case) -> bool:
    """A mistake of syntax does not survive parsing, so no schema sees it."""
    codes = case.data["expect"] if case.kind == "validation" and "needs" not in case.data else []
    return bool(codes) and "document.syntax" not in codes


def _workfiles(case: Case) -> Iterator[Value]:
    data = case.data
    yield from [data["workfile"]] if "workfile" in data else data.get("workflows", {}).values()
    successors = *data.get("history", {}).get("operations", ()), *data.get("runs", {}).values()
    yield from (data["files"][each["definition"]] for each in successors if "definition" in each)


def _objection(schema: jsonschema_rs.Validator, document: Value) -> str | None:
    """A string is a document's raw text."""
    try:
        schema.validate(documents.load(document) if isinstance(document, str) else document)
    except jsonschema_rs.ValidationError as error:
        return f"at /{'/'.join(map(str, error.instance_path))}, {error.message[:200]}"
    except ValueError as error:
        return " ".join(str(error).split())
    return None
