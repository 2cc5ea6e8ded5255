"""Validates JSON or YAML against a JSON Schema. Unlike the other validators, it loads the whole file."""

import json
from collections.abc import Iterator
from itertools import islice

import jsonschema_rs

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, InvalidContent
from perdure.builds.validators.reading import File, read_at, size_of
from perdure.definition.canonical_json import Json
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.json_schema_issues import Issue, issues_of
from perdure.languages.common.source import Source
from perdure.languages.common.yaml import nodes
from perdure.languages.graph import media

_REMARKS = 10
_SMALL = 32 * limits.KIB


def check(schema: Json, file: File, media_type: str) -> None:
    if (size := size_of(file)) > limits.VALUE_BYTES:
        raise CannotValidate(f"a document over {limits.size(limits.VALUE_BYTES)} is not held to a schema")
    try:
        if not isinstance(schema, dict | bool):
            raise ValueError
        validator = jsonschema_rs.validator_for(schema, validate_formats=False, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        raise CannotValidate("the schema is not valid, or refers to one that is not part of it") from None
    load = _yaml if media.validator_of(media_type) == "yaml" else _json
    document = load(file, read_at(file, 0, size))
    try:
        errors = _errors(validator, document, size)
    except ValueError:
        raise CannotValidate("it nests too deep, or a string holds half of a surrogate pair") from None
    if errors:
        known = set(_words(schema))
        raise InvalidContent(
            *(_remark(issue, document, known) for issue in islice(issues_of(errors, schema), _REMARKS))
        )


def _errors(
    validator: jsonschema_rs.Validator, document: Json, size: int
) -> list[jsonschema_rs.ValidationError]:
    """`iter_errors` makes them all before it gives one, at kilobytes each."""
    if size <= _SMALL:
        return list(islice(validator.iter_errors(document), _REMARKS))
    try:
        validator.validate(document)
    except jsonschema_rs.ValidationError as error:
        return [error]
    return []


def _json(file: File, content: bytes) -> Json:
    try:
        return json.loads(content.decode("utf-8-sig"), parse_constant=int)  # int refuses NaN and Infinity.
    except (ValueError, RecursionError):
        from perdure.builds.validators.json import check as check_syntax

        check_syntax(file)
        raise CannotValidate("it nests too deep, or a number is too long") from None


def _yaml(file: File, content: bytes) -> Json:
    from perdure.builds.validators.yaml import check as check_syntax
    from perdure.languages.common.yaml import loader

    try:
        source = Source("", content)
        return nodes.as_json(loader.load(source, 0, len(source.text), Report(), wide=True))
    except WorkflowCandidateError as error:
        file.seek(0)
        check_syntax(file)
        where = f" on line {place.line}" if (place := error.diagnostic.location) else ""
        raise CannotValidate(
            f"it cannot be read as one JSON value{where}; look for a tag, a key given twice, a second "
            "document, or too many or too deeply nested values"
        ) from None


def _words(schema: Json) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _words(part)
    elif isinstance(schema, str):
        yield schema


def _remark(issue: Issue, value: Json, known: set[str]) -> str:
    """A key is the file's content too, so it is shown only if the schema has it."""
    shown = ""
    for step in issue.pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        shown += f"/{step}" if isinstance(value, list) or key in known else "/*"
        if isinstance(value, list):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value.get(key)
    # As a URI's fragment, so that evidence can tell it from a file's path.
    return f"#{shown} {issue.message}" if shown else f"the document {issue.message}"
