"""The OpenAPI description of a table of operations."""

from collections.abc import Sequence

import msgspec

from perdure.definition.canonical_json import Json, JsonObject
from perdure.version import VERSION
from perdure.web import urls
from perdure.web.api.operations import PARAMETER, Operation
from perdure.web.api.responses import Error

_JSON = "application/json"
_SEGMENT = "Percent-encoded, slashes too. One that matches `~*\\.\\.?` gets one more `~` in front."


def description(operations: Sequence[Operation]) -> JsonObject:
    given = (shape for each in operations if isinstance(each.gives, tuple) for shape in each.gives)
    bodies = (each.takes for each in operations if each.takes and each.method == "POST")
    shapes = list(dict.fromkeys([Error, *given, *bodies]))
    references, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, JsonObject] = {}
    for each in operations:
        paths.setdefault(urls.API + each.path, {})[each.method.lower()] = _operation(each, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "perdure", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": _portable(components),
        },
    }


def _operation(operation: Operation, schemas: dict[object, JsonObject]) -> JsonObject:
    if isinstance(operation.gives, str):
        content: JsonObject = {operation.gives: {}}
    else:
        choices = [schemas[each] for each in operation.gives]
        content = {_JSON: {"schema": {"anyOf": choices} if choices[1:] else choices[0]}}
    outcomes = (
        {"201": "A new run", "200": "The run was there already"} if operation.creates else {"200": "Done"}
    )
    responses = {status: {"description": text, "content": content} for status, text in outcomes.items()}
    responses["default"] = {"description": "Refused", "content": {_JSON: {"schema": schemas[Error]}}}
    parameters = [
        {"name": name, "in": "path", "required": True, "description": _SEGMENT, "schema": {"type": "string"}}
        for name in PARAMETER.findall(operation.path)
    ]
    told: JsonObject = {"operationId": operation.name, "summary": operation.summary, "parameters": parameters}
    if shape := operation.takes:
        if operation.method == "GET":
            members = msgspec.json.schema(shape)["$defs"][shape.__name__]["properties"]
            parameters += [{"name": name, "in": "query", "schema": each} for name, each in members.items()]
        else:
            is_required = any(each.required for each in msgspec.structs.fields(shape))
            told["requestBody"] = {"required": is_required, "content": {_JSON: {"schema": schemas[shape]}}}
    return told | {"responses": responses}


def _portable(schema: Json) -> Json:
    """A pattern is ECMAScript's, which lacks Python's anchors."""
    if isinstance(schema, list):
        return [_portable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    members = {name: _portable(each) for name, each in schema.items()}
    if isinstance(pattern := members.get("pattern"), str):
        members["pattern"] = pattern.replace(r"\A", "^").replace(r"\Z", "$")
    return members
