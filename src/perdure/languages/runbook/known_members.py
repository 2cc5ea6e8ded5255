"""What is known of a value's members before the run: from the props' schema, the meta, or a step's kind."""

from collections.abc import Sequence

from perdure.definition.canonical_json import Json, JsonObject
from perdure.languages.common.diagnostics import Report

COMMAND_RESULT: JsonObject = {
    "type": "object",
    "properties": {
        "exitCode": {"type": "integer"},
        "stdout": {"type": "string"},
        "stderr": {"type": "string"},
    },
    "additionalProperties": False,
}
_SCALARS = ("string", "number", "integer", "boolean")


def schema_of(value: Json) -> JsonObject:
    """Returns the schema of a constant, such as the meta."""
    if not isinstance(value, dict):
        return {"type": "string"} if isinstance(value, str) else {}
    properties = {key: schema_of(member) for key, member in value.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def fault(name: str, keys: Sequence[str], schema: Json, report: Report, *, is_code: bool) -> str | None:
    """Says why the keys cannot lead to a value. In code, unlike in a reference, text has
    members such as `length`.
    """
    for key in keys:
        if not isinstance(schema, dict) or "$ref" in schema:
            return None
        properties = schema.get("properties", {})
        if schema.get("type") in _SCALARS:
            advice = 'compute the value first, with <Let as="…" value={…} />'
            return None if is_code else f"{name} is not an object, and so has no {key}; {advice}"
        if key not in properties:
            if schema.get("additionalProperties") is not False or "patternProperties" in schema:
                return None
            near = report.suggestion(key, properties)
            if name == "props":
                return f"no prop {key} is declared{near or '; add it to the front matter'}"
            return (
                f"{name} has no {key}{near or '; it has ' + (', '.join(list(properties)[:10]) or 'nothing')}"
            )
        name, schema = f"{name}.{key}", properties[key]
    return None


def is_object(keys: Sequence[str], schema: Json) -> bool:
    return _keyword_at(keys, schema, "type") == "object"


def never_equal(keys: Sequence[str], schema: Json, literal: str) -> str | None:
    """Describes the member if `===` can never hold between it and a JavaScript literal."""
    written = "string" if literal[0] in "\"'" else "boolean" if literal in ("true", "false") else "number"
    kind = "number" if (found := _keyword_at(keys, schema, "type")) == "integer" else found
    if kind == "object" or (kind in _SCALARS and kind != written):
        return "an object" if kind == "object" else f"a {kind}"
    choices = _keyword_at(keys, schema, "enum")
    if (
        isinstance(choices, list)
        and written == "string"
        and "\\" not in literal
        and literal[1:-1] not in choices
    ):
        return f"one of {', '.join(map(str, choices[:10]))}"
    return None


def _keyword_at(keys: Sequence[str], schema: Json, keyword: str) -> object:
    for key in keys:
        schema = schema.get("properties", {}).get(key) if isinstance(schema, dict) else None
    return schema.get(keyword) if isinstance(schema, dict) and "$ref" not in schema else None
