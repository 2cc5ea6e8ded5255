"""Finds a validator by name, and turns what it says into a verdict."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from perdure.builds.validators.faults import CannotValidate, InvalidContent, invalid_on_error
from perdure.builds.validators.reading import File
from perdure.definition.canonical_json import Json
from perdure.journal.graph_reports import Remark, Validity, Verdict
from perdure.languages.graph.checks import VALIDATORS_VERSION

# By name: the module, its function and the provider.
_VALIDATORS = {
    "csv": ("tables", "check_csv", "perdure"),
    "epub": ("epub", "check", "zipfile"),
    "gzip": ("archives", "check_gzip", "zlib"),
    "html": ("html", "check", "perdure"),
    "jpeg": ("images", "check_jpeg", "pillow"),
    "json": ("json", "check", "ijson"),
    "jsonl": ("json", "check_lines", "ijson"),
    "pdf": ("pdf", "check", "pypdf"),
    "png": ("images", "check_png", "pillow"),
    "text": ("text", "check", "perdure"),
    "tsv": ("tables", "check_tsv", "perdure"),
    "xml": ("xml", "check", "expat"),
    "yaml": ("yaml", "check", "libyaml"),
    "zip": ("archives", "check_zip", "zipfile"),
}


def validate(name: str, path: Path) -> Verdict:
    module, function, provider = _VALIDATORS[name]
    check = getattr(import_module(f"{__package__}.{module}"), function)
    return _judged(name, provider, path, check)


def against_schema(schema: Json, path: Path, media_type: str) -> Verdict:
    from perdure.builds.validators.schema import check

    return _judged("json-schema", "jsonschema-rs", path, lambda file: check(schema, file, media_type))


def _judged(name: str, provider: str, path: Path, check: Callable[[File], str | None]) -> Verdict:
    def verdict(state: Validity, code: str, *messages: str) -> Verdict:
        remarks = tuple(Remark(f"validation.{name}.{code}", message) for message in messages)
        return Verdict(name, VALIDATORS_VERSION, provider, state, remarks)

    try:
        with path.open("rb") as file, invalid_on_error("it is damaged"):
            warning = check(file)
    except InvalidContent as fault:
        return verdict("invalid", "invalid", *fault.args)
    except CannotValidate as fault:
        return verdict("unavailable", "unavailable", *fault.args)
    return verdict("valid_with_warnings", "warning", warning) if warning else verdict("valid", "")
