"""The types of values in Workfiles, events and results: how they are declared, and
whether a value has one.
"""

from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from msgspec import UNSET, Struct
from msgspec.structs import replace

from perdure.definition import times, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.unusable import Unusable, UnusableError
from perdure.definition.workfile_json import Value
from perdure.errors import suggestion
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Scalar

Kind = Literal[
    "string", "int", "float", "number", "bool", "timestamp", "duration", "list", "map", "any", "null"
]
"""A number is an int or a float, and stays the one that it is."""

_KINDS: dict[type, Kind] = {
    type(None): "null",
    bool: "bool",
    int: "int",
    float: "float",
    str: "string",
    list: "list",
    dict: "map",
    datetime: "timestamp",
    timedelta: "duration",
}
_KEYS = "type", "items", "fields", "enum", "nullable", "default", "description", "region"
_SPELLINGS = {"integer": "int", "boolean": "bool", "str": "string", "array": "list", "object": "map"}


class Type(Struct, frozen=True):
    kind: Kind
    nullable: bool = False
    items: "Type | None" = None
    """The type of a list's items. For a map, it is the type of every key beyond `fields`,
    which are then allowed.
    """
    fields: "dict[str, Type] | None" = None
    """A map without fields may have any keys."""
    enum: tuple[Value, ...] | None = None
    default: Value = UNSET
    description: str | None = None
    region: str | None = None
    """The name of a map in a manifest to which an overlay may add fields."""

    @property
    def takes_null(self) -> bool:
        return self.nullable or self.kind in ("any", "null")

    @property
    def is_optional(self) -> bool:
        """Whether a field or an input of this type may be left out."""
        return self.nullable or self.default is not UNSET

    def at(self, key: str | int) -> "Type | None":
        """Returns the type of an item or a member, or None if there can be no such part."""
        if self.fields is not None and key in self.fields:
            return self.fields[str(key)]
        if self.kind == "map" and self.fields is not None:
            return self.items
        return self.items or ANY if self.kind in ("list", "map", "any") else None

    def __str__(self) -> str:
        inner = f" of {self.items}" if self.items and self.items.kind != "any" and not self.fields else ""
        is_nullable = self.nullable and self.kind not in ("any", "null")
        return self.kind + inner + (" or null" if is_nullable else "")


ANY, NULL, BOOL, STRING = Type("any"), Type("null"), Type("bool"), Type("string")
INT, FLOAT, NUMBER = Type("int"), Type("float"), Type("number")
TIMESTAMP, DURATION = Type("timestamp"), Type("duration")


class Misfit(ValueError):
    """A value does not have a type. The message never quotes the value, which may be a secret."""

    def __init__(self, way: str, fault: str) -> None:
        super().__init__(f"{way} {fault}")


def record(**fields: Type) -> Type:
    return Type("map", fields=fields)


def or_null(wanted: Type) -> Type:
    return replace(wanted, nullable=True)


def kind_of(value: Value) -> Kind:
    if type(value) is Unusable:
        raise UnusableError(value.why)
    return _KINDS[type(value)]


def conform(value: Value, wanted: Type, way: str, *, closed: bool = True, filling: bool = True) -> Value:
    """The value as that type: an int becomes a float, and text a timestamp or duration, if one is wanted.

    Fields get their defaults, and with `filling` an absent nullable one becomes null. Unless `closed`, a map
    may have more keys than its fields, as a service's answers come to. `way` names the value in a Misfit.
    Such an answer may also have Unusable parts.
    """
    if type(value) is Unusable and not closed:
        return value
    kind = kind_of(value)
    if value is None and wanted.takes_null:
        return None
    if kind == "string" and wanted.kind in ("timestamp", "duration"):
        is_instant = wanted.kind == "timestamp"
        if (value := (times.timestamp if is_instant else times.duration)(value)) is None:
            form = times.TIMESTAMP_FORM if is_instant else times.DURATION_FORM
            raise Misfit(way, f"must be a {wanted.kind}: {form}")
    elif kind == "int" and wanted.kind == "float":
        if float(value) != value:
            raise Misfit(way, "is an int that no float holds exactly")
        value = float(value)
    elif wanted.kind not in (kind, "any") and not (wanted.kind == "number" and kind in ("int", "float")):
        raise Misfit(way, f"must be {article(wanted.kind)}, and is {article(kind)}")
    if wanted.enum is not None and workfile_json.encode(value) not in map(workfile_json.encode, wanted.enum):
        raise Misfit(way, f"must be one of {', '.join(map(workfile_json.encode, wanted.enum))}")
    how = {"closed": closed, "filling": filling}
    if kind == "list" and wanted.items:
        return [conform(item, wanted.items, f"{way}[{n}]", **how) for n, item in enumerate(value)]
    return _conform_map(value, wanted, way, how) if kind == "map" and wanted.kind == "map" else value


def _conform_map(value: dict[str, Value], wanted: Type, way: str, how: dict[str, bool]) -> dict[str, Value]:
    fields, members = wanted.fields or {}, {}
    for key, item in value.items():
        if (inner := wanted.at(key)) is None and how["closed"]:
            raise Misfit(way, f"has no key {key}{suggestion(key, fields)}")
        members[key] = conform(item, inner, f"{way}.{key}", **how) if inner else item
    for key in (key for key in fields if key not in value):
        if not fields[key].is_optional:
            raise Misfit(way, f"needs the key {key}")
        if fields[key].default is not UNSET or how["filling"]:
            members[key] = None if fields[key].default is UNSET else fields[key].default
    return members


def article(kind: str) -> str:
    return {"null": "null", "any": "any value", "int": "an int"}.get(kind, f"a {kind}")


def literal(written: Any, wanted: Type = ANY) -> Value:
    """Converts what the YAML loader gave to a value. Where a string is wanted, an
    unquoted 3.10 keeps its text.
    """
    if isinstance(written, dict):
        return {key: literal(item, wanted.at(key) or ANY) for key, item in written.items()}
    if isinstance(written, list):
        return [literal(item, wanted.items or ANY) for item in written]
    if isinstance(written, Scalar):
        return written.text if wanted.kind == "string" and written.value is not None else written.value
    return written


def read_type(member: Member, code: str) -> Type:
    """Reads a type's name, or a mapping with `type`. What is wrong is reported under
    `code`, and gives `any`.
    """
    named = member["type"] if member.is_mapping else member
    member.refuse_others(code, _KEYS)
    kinds = get_args(Kind)[:-1]
    implied = "map" if "fields" in member else "string" if "enum" in member else None
    kind: Any = named.string() or (implied if named.value is UNSET else None)
    if kind not in kinds:
        near = f" (did you mean {_SPELLINGS[kind]}?)" if kind in _SPELLINGS else suggestion(kind or "", kinds)
        named.error(code, f"{member.name} needs a type{near or ': one of ' + ', '.join(kinds)}")
        return ANY
    for key, kinds in (("items", ("list", "map")), ("fields", ("map",)), ("region", ("map",))):
        if key in member and kind not in kinds:
            member[key].error(code, f"{article(kind)} has no {key}")
    found = Type(
        kind,
        member["nullable"].flag(code, False),
        read_type(member["items"], code) if "items" in member else None,
        read_fields(member["fields"], code).fields if "fields" in member else None,
        description=member["description"].spelling(),
        region=member["region"].string(),
    )
    if "enum" in member:
        if not (member["enum"].is_list and member["enum"].value):
            member["enum"].error(code, "enum is a list of values that is not empty")
        choices = (read_value(item, found, code) for item in member["enum"].items())
        found = replace(found, enum=tuple(choice for choice in choices if choice is not UNSET) or None)
    return (
        replace(found, default=read_value(member["default"], found, code)) if "default" in member else found
    )


def read_fields(section: Member, code: str) -> Type:
    """Reads a mapping from names to types, as the type of a map that has just those fields."""
    if not section.is_mapping and not section.is_absent:
        section.error(code, f"{section.name} maps names to types, as in {{order: {{type: string}}}}")
    return Type("map", fields={name: read_type(entry, code) for name, entry in section.entries()})


def read_value(member: Member, wanted: Type, code: str) -> Value:
    """Reads a constant of that type. Returns UNSET after reporting why it is not one."""
    try:
        return conform(literal(member.value, wanted), wanted, member.name)
    except Misfit as misfit:
        member.error(code, str(misfit))
        return UNSET


def to_json(declared: Type) -> JsonObject:
    """Encodes a type for a record, which `from_json` reads. Values are canonical text."""
    members: JsonObject = {
        "type": declared.kind,
        "nullable": declared.nullable or None,
        "items": declared.items and to_json(declared.items),
        "fields": None
        if declared.fields is None
        else {key: to_json(field) for key, field in declared.fields.items()},
        "enum": declared.enum and workfile_json.encode(list(declared.enum)),
        "default": None if declared.default is UNSET else workfile_json.encode(declared.default),
    }
    return {key: value for key, value in members.items() if value is not None}


def from_json(encoded: JsonObject) -> Type:
    return Type(
        encoded["type"],
        encoded.get("nullable", False),
        from_json(encoded["items"]) if "items" in encoded else None,
        {key: from_json(field) for key, field in encoded["fields"].items()} if "fields" in encoded else None,
        tuple(workfile_json.decode(encoded["enum"])) if "enum" in encoded else None,
        workfile_json.decode(encoded["default"]) if "default" in encoded else UNSET,
    )


def json_schema(declared: Type) -> JsonObject:
    """Returns the nearest JSON Schema, for a model or a form on the page."""
    names = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "map": "object"}
    name = "string" if declared.kind in ("timestamp", "duration") else names.get(declared.kind, declared.kind)
    inner, fields = declared.items and json_schema(declared.items), declared.fields
    members: JsonObject = {
        "type": None if name == "any" else [name, "null"] if declared.nullable else name,
        "format": "date-time" if declared.kind == "timestamp" else None,
        "description": declared.description,
        "enum": declared.enum
        and workfile_json.decode(
            workfile_json.encode([*declared.enum, None] if declared.nullable else [*declared.enum])
        ),
        "items" if name == "array" else "additionalProperties": inner
        if inner is not None or fields is None
        else False,
        "properties": None if fields is None else {key: json_schema(field) for key, field in fields.items()},
        "required": None
        if fields is None
        else [key for key, field in fields.items() if not field.is_optional],
    }
    default = (
        {}
        if declared.default is UNSET
        else {"default": workfile_json.decode(workfile_json.encode(declared.default))}
    )
    return {key: value for key, value in members.items() if value is not None} | default


def sample(declared: Type) -> Value:
    """Returns some value of that type, to show its shape."""
    if declared.enum:
        return declared.enum[0]
    if declared.kind == "map":
        return {key: sample(field) for key, field in (declared.fields or {}).items() if not field.is_optional}
    plain = {"string": "...", "int": 0, "float": 0.0, "number": 0, "bool": True, "list": [], "duration": "1s"}
    return (plain | {"timestamp": "2026-01-01T00:00:00Z"}).get(declared.kind)
