"""Converts the validator's errors to Ajv's shape, wording and order, because documents match on those."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject, canonical

# None of these quotes the value, which may be a secret. They stand in the order in which Ajv checks them.
_WORDING = {
    "type": "must be {type}",
    "const": "must be equal to constant",
    "enum": "must be equal to one of the allowed values",
    "not": "must NOT be valid",
    "anyOf": "must match a schema in anyOf",
    "oneOf": "must match exactly one schema in oneOf",
    "allOf": "",
    "maximum": "must be <= {limit}",
    "minimum": "must be >= {limit}",
    "exclusiveMaximum": "must be < {limit}",
    "exclusiveMinimum": "must be > {limit}",
    "multipleOf": "must be multiple of {multipleOf}",
    "maxLength": "must NOT have more than {limit} characters",
    "minLength": "must NOT have fewer than {limit} characters",
    "pattern": 'must match pattern "{pattern}"',
    "maxItems": "must NOT have more than {limit} items",
    "minItems": "must NOT have fewer than {limit} items",
    "items": "",
    "contains": "must contain at least 1 valid item(s)",
    "uniqueItems": "must NOT have duplicate items",
    "maxProperties": "must NOT have more than {limit} properties",
    "minProperties": "must NOT have fewer than {limit} properties",
    "required": "must have required property '{missingProperty}'",
    "propertyNames": "property name must be valid",
    "additionalProperties": "must NOT have additional properties",
    "properties": "",
}
_RANKS = {keyword: rank for rank, keyword in enumerate(_WORDING)}
_PARAMS = {
    "property": "missingProperty",
    "options": "allowedValues",
    "expected_value": "allowedValue",
    "multiple_of": "multipleOf",
    "limit": "limit",
    "pattern": "pattern",
}
_COMPARISONS = {"maximum": "<=", "minimum": ">=", "exclusiveMaximum": "<", "exclusiveMinimum": ">"}


class Issue(Struct, frozen=True, rename={"pointer": "instancePath", "schema_path": "schemaPath"}):
    pointer: str
    schema_path: str
    keyword: str
    params: JsonObject
    message: str

    def __str__(self) -> str:
        detail = self.params.get("additionalProperty") or self.params.get("allowedValues")
        detail = detail if isinstance(detail, str) else detail and canonical(detail)
        return f'  - "{self.pointer}" {self.message}' + (f" ({detail})" if detail else "")


def report(headline: str, issues: list[Issue]) -> str:
    return "\n".join([headline, *map(str, issues)])


def issues_of(errors: Iterable[Any], schema: Json) -> Iterator[Issue]:
    for error in sorted(errors, key=lambda error: _order(error, schema)):
        keyword, facts = error.kind.name, error.kind.as_dict()
        for branch in facts.get("context", ()):
            yield from issues_of(branch, schema)
        params = {_PARAMS[name]: value for name, value in facts.items() if name in _PARAMS}
        if keyword in _COMPARISONS:
            params = {"comparison": _COMPARISONS[keyword]} | params
        if keyword == "type":
            params["type"] = _part(schema, error.schema_path) or facts["types"]
        shown = {k: ",".join(v) if k == "type" and isinstance(v, list) else v for k, v in params.items()}
        message = (_WORDING.get(keyword) or f'must pass "{keyword}" keyword validation').format_map(shown)
        place = _pointer(error.instance_path), "#" + quote(_pointer(error.schema_path), safe="/~$")
        if keyword == "additionalProperties":
            yield from (
                Issue(*place, keyword, {"additionalProperty": name}, message) for name in facts["unexpected"]
            )
        else:
            yield Issue(*place, keyword, params, message)


def _order(error: Any, schema: Json) -> list[int]:
    """Returns a sort key: by keyword, then by a property's place in the schema or an item's place in its
    array.
    """
    path, ranks = error.evaluation_path, []
    indexes = iter(step for step in error.instance_path if isinstance(step, int))
    for at, step in enumerate(path):
        if at and path[at - 1] == "properties":
            declared = list(_part(schema, path[:at]) or ())
            ranks.append(declared.index(step) if step in declared else 0)
        else:
            ranks += [_RANKS.get(step, len(_RANKS)), next(indexes, 0) if step == "items" else 0]
    return ranks


def _part(schema: Json, path: list[str | int]) -> Json:
    try:
        for step in path:
            schema = schema[step]
    except (LookupError, TypeError):
        return None
    return schema


def _pointer(path: list[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
