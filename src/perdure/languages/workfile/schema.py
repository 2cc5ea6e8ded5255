"""A JSON Schema of Workfiles, for editors. It knows only shapes, so some wrong files fit it too."""

from typing import get_args

from perdure.definition.canonical_json import JsonObject
from perdure.languages.common import types
from perdure.languages.common.codes import CODE
from perdure.languages.workfile.parser import keys, policies, shapes
from perdure.languages.workfile.parser.keys import Table

_NULL: JsonObject = {"type": "null"}
_EXPRESSION: JsonObject = {"type": "string", "pattern": r"\{\{"}


def json_schema() -> JsonObject:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Workfile",
        "description": "A typed workflow, with a policy for failure",
        **_closed(keys.TOP),
        "oneOf": [{"required": ["steps"]}, {"required": ["states", "initial"]}],
        "$defs": _values() | _constructs() | _policies(),
    }


def _values() -> JsonObject:
    count = {"type": "integer", "minimum": 1}
    return {
        "value": {},
        "values": {"type": ["object", "null"]},
        "text": {"type": ["string", "number", "boolean"]},
        "texts": _either(_list("text"), _NULL),
        "flag": {"type": "boolean"},
        "name": {"type": "string", "pattern": f"^{shapes.NAME.pattern}$"},
        "dotted": {"type": "string", "pattern": r"^[^.\s]+(\.[^.\s]+)+$"},
        "code": {"type": "string", "pattern": f"^{CODE.pattern}$"},
        "codes": {
            "type": "array",
            "minItems": 1,
            "items": {"type": "string", "pattern": f"^{policies.PATTERN.pattern}$"},
        },
        "version": {"const": keys.VERSION},
        "workspace": {"enum": ["isolated", "shared", None]},
        "count": count,
        "factor": {"type": "number", "minimum": 1},
        "share": {"type": ["number", "boolean"], "minimum": 0, "maximum": 1},
        "duration": {"type": "string", "pattern": r"^-?([0-9]+(\.[0-9]+)?(ms|min|[dhms]) ?)+$"},
        "moment": {"type": "string"},
        "condition": _either(_ref("flag"), _EXPRESSION),
        "count_term": _either(count, _EXPRESSION),
        "tally_term": _either({"type": "integer", "minimum": 0}, _EXPRESSION),
        "duration_term": _either(_ref("duration"), _EXPRESSION),
        "list_term": _either({"type": "array"}, _EXPRESSION),
        "kind": {"enum": [kind for kind in get_args(types.Kind) if kind != "null"]},
        "choices": {"type": "array", "minItems": 1},
        "type": _either(_ref("kind"), _closed(keys.TYPE)),
        "fields": {"type": ["object", "null"], "additionalProperties": _ref("type")},
    }


def _constructs() -> JsonObject:
    only_for = {
        key: {"anyOf": [{"required": [kind]} for kind in kinds]} for key, kinds in keys.APPLIES_TO.items()
    }
    one_kind = {"oneOf": [{"required": [kind]} for kind in keys.KINDS], "dependentSchemas": only_for}
    return {
        "step": _closed(keys.STEP) | one_kind,
        "steps": _list("step"),
        "body": _either(_ref("steps"), _closed(keys.BODY)),
        "bodies": _named(_ref("body")),
        "invocation": _closed(keys.INVOCATION),
        "for_each": _closed(keys.FOR_EACH),
        "parallel": _closed(keys.PARALLEL),
        "route": _closed(keys.ROUTE),
        "repeat": _closed(keys.REPEAT),
        "wait_for": _closed(keys.WAIT_FOR),
        "stop": _either(_NULL, _ref("text"), _closed(keys.STOP)),
        "fail": _either(_ref("text"), _closed(keys.FAIL)),
        "agent": _closed(keys.AGENT),
        "approve": _either(_ref("text"), _closed(keys.APPROVE)),
        "ask": _closed(keys.ASK),
        "lock": _either(_ref("text"), _closed(keys.LOCK)),
        "tools": {"type": ["array", "null"], "items": _either(_ref("dotted"), _closed(keys.TOOL))},
        "triggers": {"type": ["array", "null"], "items": _closed(keys.TRIGGER)},
        "states": _named(_closed(keys.STATE)),
        "transitions": _named(_closed(keys.TRANSITION)),
        "after": _closed(keys.AFTER),
    }


def _policies() -> JsonObject:
    return {
        "retry": _either(_ref("count"), _closed(keys.RETRY)),
        "handlers": {"type": "array", "items": _closed(keys.HANDLER)},
        "on_fail": _either({"enum": list(keys.ON_FAIL)}, _closed(keys.RECOVERY)),
        "on_timeout": {"enum": list(keys.ON_FAIL)},
        "on_unknown": _either({"enum": list(keys.ON_UNKNOWN)}, _closed(keys.RECONCILIATION)),
        "recover": _closed(keys.RECOVER),
        "exhausted": {"enum": list(keys.ON_EXHAUSTED)},
        "on_exhausted": _either(_ref("exhausted"), _ref("steps"), _closed(keys.EXHAUSTION)),
        "reconcile": _closed(keys.RECONCILE),
    }


def _ref(shape: str) -> JsonObject:
    return {"$ref": f"#/$defs/{shape}"}


def _either(*alternatives: JsonObject) -> JsonObject:
    return {"anyOf": list(alternatives)}


def _list(shape: str) -> JsonObject:
    return {"type": "array", "items": _ref(shape)}


def _named(schema: JsonObject) -> JsonObject:
    return {"type": "object", "minProperties": 1, "additionalProperties": schema}


def _closed(table: Table) -> JsonObject:
    required = [name for name, key in table.items() if key.is_required]
    return {
        "type": "object",
        "properties": {
            name: _ref(key.shape) | {"description": key.description} for name, key in table.items()
        },
        "patternProperties": {"^x-": {}},
        "additionalProperties": False,
    } | ({"required": required} if required else {})
