"""Makes the OpenAPI description from the table of operations."""

from collections.abc import Sequence

import msgspec

from perdure.definition.canonical_json import Json, JsonObject
from perdure.version import VERSION
from perdure.web import urls
from perdure.web.api.operations import PARAMETER, Endpoint
from perdure.web.api.responses import Error

_JSON = "application/json"
_SEGMENT = "Percent-encoded, slashes too. One that matches `~*\\.\\.?` gets one more `~` in front."


def description(operations: Sequence[Endpoint]) -> JsonObject:
    given = (
        shape
        for operation in operations
        if isinstance(operation.returns, tuple)
        for shape in operation.returns
    )
    bodies = (
        operation.request_type
        for operation in operations
        if operation.request_type and operation.method == "POST"
    )
    shapes = list(dict.fromkeys([Error, *given, *bodies]))
    references, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, JsonObject] = {}
    for operation in operations:
        paths.setdefault(urls.API + operation.path, {})[operation.method.lower()] = _operation(
            operation, schemas
        )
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


def _operation(operation: Endpoint, schemas: dict[object, JsonObject]) -> JsonObject:
    if isinstance(operation.returns, str):
        content: JsonObject = {operation.returns: {}}
    else:
        choices = [schemas[shape] for shape in operation.returns]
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
    described: JsonObject = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": parameters,
    }
    if shape := operation.request_type:
        if operation.method == "GET":
            members = msgspec.json.schema(shape)["$defs"][shape.__name__]["properties"]
            parameters += [
                {"name": name, "in": "query", "schema": member} for name, member in members.items()
            ]
        else:
            is_required = any(field.required for field in msgspec.structs.fields(shape))
            described["requestBody"] = {
                "required": is_required,
                "content": {_JSON: {"schema": schemas[shape]}},
            }
    return described | {"responses": responses}


def _portable(schema: Json) -> Json:
    """Rewrites Python's anchors in patterns, since a schema's patterns are ECMAScript's."""
    if isinstance(schema, list):
        return [_portable(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    members = {name: _portable(member) for name, member in schema.items()}
    if isinstance(pattern := members.get("pattern"), str):
        members["pattern"] = pattern.replace(r"\A", "^").replace(r"\Z", "$")
    return members
