"""JSON Schema draft-07: offline, with `format` ignored, and defaults filled on request."""

import copy
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject, is_unicode
from perdure.engine.withheld import strings
from perdure.languages.common.json_schema_issues import Issue, issues_of
from perdure.languages.common.yaml.nodes import as_json, as_typed

DRAFT = "http://json-schema.org/draft-07/schema#"
NO_PROPS: JsonObject = {"type": "object", "properties": {}, "additionalProperties": False}

_ONE = (
    "items",
    "additionalItems",
    "additionalProperties",
    "contains",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
)
_MANY = ("items", "allOf", "anyOf", "oneOf")
_NAMED = ("properties", "patternProperties", "definitions", "$defs", "dependencies")


class Schema:
    def __init__(self, schema: Json, *, trusted: bool = False) -> None:
        """Raises ValueError, with the reason, if the schema cannot be used.

        A `trusted` schema is compiled only when it is needed, which avoids importing the validator.
        """
        self.json = schema
        self._validator: Any = None
        if trusted or schema in (NO_PROPS, {}):
            return
        if not isinstance(schema, dict | bool):
            raise ValueError("a schema is an object")
        for part in _subschemas(schema):
            if "$async" in part:
                raise ValueError("$async is not supported")
            if isinstance(part.get("$ref"), str) and not part["$ref"].startswith("#"):
                raise ValueError("$ref must point inside the schema")
            if isinstance(part.get("properties"), dict) and "__proto__" in part["properties"]:
                raise ValueError("a property may not be called __proto__")
        if isinstance(schema, dict) and schema.get("$schema", DRAFT) not in (DRAFT, DRAFT[:-1]):
            raise ValueError(f"$schema must be {DRAFT}")
        self._compile()

    def _compile(self) -> None:
        import jsonschema_rs

        try:
            self._validator = jsonschema_rs.Draft7Validator(self.json, validate_formats=False, offline=True)
        except jsonschema_rs.ValidationError as error:
            where = "/".join(map(str, error.instance_path))
            raise ValueError(f"at {where}: {error.message}" if where else error.message) from None
        except jsonschema_rs.ReferencingError as error:
            raise ValueError(str(error)) from None

    def issues(self, value: Json) -> list[Issue]:
        if self._validator is None:
            if self.json == {} or (self.json == NO_PROPS and value == {}):
                return []
            self._compile()
        if not all(map(is_unicode, strings(value))):
            return [Issue("", "", "unicode", {}, "must be valid Unicode text")]
        return list(issues_of(self._validator.iter_errors(value), self.json))

    def with_defaults(self, value: Json) -> Json:
        return self._fill(self.json, value, 0)

    def resolve(self, part: Json) -> JsonObject:
        """Returns `part` with a local $ref followed. One that cannot be followed constrains nothing."""
        for _ in range(limits.DATA_DEPTH):
            if not isinstance(part, dict) or not isinstance(part.get("$ref"), str):
                break
            target = self.json
            for token in unquote(part["$ref"]).split("/")[1:]:
                key = token.replace("~1", "/").replace("~0", "~")
                target = target.get(key) if isinstance(target, dict) else None
            part = {**target, **_without_ref(part)} if isinstance(target, dict) else {}
        return part if isinstance(part, dict) else {}

    def types(self, part: Json, depth: int = 0) -> set[str]:
        """Returns the JSON types that `part` admits, or an empty set if it does not say."""
        part = self.resolve(part)
        if "type" in part:
            return set(part["type"]) if isinstance(part["type"], list) else {part["type"]}
        if "enum" in part or "const" in part:
            names = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
            return {names.get(type(choice), "object") for choice in part.get("enum", [part.get("const")])}
        members = part.get("anyOf", part.get("oneOf", [])) if depth < 4 else []
        options = [self.types(member, depth + 1) for member in members]
        return set().union(*options) if all(options) else set()

    def _fill(self, part: Json, value: Json, depth: int) -> Json:
        part = self.resolve(part)
        if depth > limits.DATA_DEPTH:
            return value
        for member in part.get("allOf", []):
            value = self._fill(member, value, depth + 1)
        if isinstance(value, list) and isinstance(part.get("items"), dict):
            return [self._fill(part["items"], item, depth + 1) for item in value]
        if isinstance(value, dict):
            value = dict(value)
            for name, member in part.get("properties", {}).items():
                if name not in value and "default" in (resolved := self.resolve(member)):
                    value[name] = copy.deepcopy(resolved["default"])
                if name in value:
                    value[name] = self._fill(member, value[name], depth + 1)
        return value


def from_yaml(schema: Any) -> Json:
    """Converts a schema that was written in YAML. Where it declares a string, an unquoted `3.10` keeps its
    text.
    """
    for part in _subschemas(schema):
        items = part.get("items")
        declared = items.get("type") if isinstance(items, dict) else part.get("type")
        for key in ("default", "enum", "const", "pattern", "title", "description"):
            is_text = declared == "string" or key in ("pattern", "title", "description")
            if key in part and is_text:
                part[key] = as_typed(part[key])
    return as_json(schema)


def _subschemas(schema: Json) -> Iterator[JsonObject]:
    if isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in _MANY and isinstance(value, list):
                parts = value
            elif key in _NAMED and isinstance(value, dict):
                parts = list(value.values())
            else:
                parts = [value] if key in _ONE else []
            for part in parts:
                yield from _subschemas(part)


def _without_ref(part: JsonObject) -> JsonObject:
    return {key: value for key, value in part.items() if key != "$ref"}
