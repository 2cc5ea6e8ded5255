"""Chooses the HTML controls for a JSON Schema. A value that no control suits is typed as JSON."""

import itertools
import json
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from msgspec import UNSET, Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.languages.common.json_schema import Schema

Control = Literal["text", "prose", "number", "choice", "choices", "lines", "group", "rows", "json"]

MOST_ROWS = 100
# A schema may refer to itself, and so have no end.
_MOST_DEPTH, _MOST_FIELDS = 4, 200
_LONG_TEXT = 200
_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "pattern": "matching {}",
}


class Option(Struct, frozen=True):
    text: str
    """The option's value, as JSON."""
    label: str


class Field(Struct, frozen=True, kw_only=True):
    key: str
    label: str
    control: Control
    description: str = ""
    hint: str = ""
    required: bool = False
    nullable: bool = False
    default: Json = UNSET
    options: tuple[Option, ...] = ()
    members: tuple["Field", ...] = ()
    item: "Field | None" = None
    """For `lines` and `rows`, the field of each item."""

    @property
    def may_be_blank(self) -> bool:
        return self.default is UNSET and (self.nullable or not self.required)

    def name_in(self, group: str) -> str:
        return name_within(group, self.key)


def field_of(schema: Schema, label: str) -> Field:
    return _FieldBuilder(schema, itertools.count()).field(schema.json, "", label, required=True, depth=0)


def as_text(value: Json, indent: int | None = None) -> str:
    """Uses Python's JSON, which keeps 1.0, -0.0 and long integers as they are."""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def name_within(name: str, key: str | int) -> str:
    """A browser rewrites line breaks in a control's name, so the name is kept to plain characters."""
    return f"{name}/{quote(str(key), safe='', errors='surrogatepass')}"


class _FieldBuilder(Struct):
    schema: Schema
    count: Iterator[int]

    def field(
        self, part: Json, key: str, label: str, *, required: bool, depth: int, in_row: bool = False
    ) -> Field:
        part = self.schema.resolve(part)
        kinds = self.schema.types(part) - {"null"}
        control: Control = "json"
        members: tuple[Field, ...] = ()
        item, options = None, self._options(part)
        has_room = next(self.count) < _MOST_FIELDS and depth < _MOST_DEPTH
        if options:
            control = "choice"
        elif kinds == {"string"}:
            is_long = part.get("maxLength", 0) > _LONG_TEXT or "\n" in str(part.get("default"))
            control = "prose" if is_long or "contentMediaType" in part else "text"
        elif kinds and kinds <= {"integer", "number"}:
            control = "number"
        elif kinds <= {"object"} and has_room and _is_record(part):
            control, needed = "group", part.get("required", ())
            members = tuple(
                self.field(member, name, name, required=name in needed, depth=depth + 1, in_row=in_row)
                for name, member in part["properties"].items()
            )
        elif kinds == {"array"} and has_room and isinstance(part.get("items"), dict):
            item = self.field(part["items"], "", "Item", required=False, depth=depth + 1, in_row=True)
            if item.control == "choice" and self.schema.types(part["items"]) != {"boolean"}:
                control, options = "choices", item.options
            elif item.control in ("text", "number"):
                control = "lines"
            elif item.control == "group" and not in_row:
                is_long = isinstance(part.get("default"), list) and len(part["default"]) > MOST_ROWS
                control = "json" if is_long else "rows"
        hints = list(_hints(part, control, kinds))
        if in_row and "default" in part:
            # A row is left out by leaving it blank, so nothing in it is filled in beforehand.
            hints.append(f"{as_text(part['default'])} if left blank")
        return Field(
            key=key,
            label=str(part.get("title") or label),
            control=control,
            description=str(part.get("description") or ""),
            hint=", ".join(hints),
            required=required and "default" not in part,
            nullable="null" in self.schema.types(part),
            default=UNSET if in_row else part.get("default", UNSET),
            options=options,
            members=members,
            item=item,
        )

    def _options(self, part: JsonObject) -> tuple[Option, ...]:
        if "enum" in part or "const" in part:
            return tuple(_option(value) for value in part.get("enum", [part.get("const")]))
        branches = [self.schema.resolve(branch) for branch in part.get("oneOf") or part.get("anyOf", ())]
        if branches and all("const" in branch for branch in branches):
            return tuple(_option(branch["const"], branch.get("title")) for branch in branches)
        return (_option(True), _option(False)) if self.schema.types(part) - {"null"} == {"boolean"} else ()


def _option(value: Json, title: str | None = None) -> Option:
    word = ("Yes" if value else "No") if isinstance(value, bool) else value if isinstance(value, str) else ""
    return Option(as_text(value), title or word or as_text(value))


def _is_record(part: JsonObject) -> bool:
    """Whether the schema is that of an object whose declared properties are all that it may need."""
    declared = part.get("properties", {})
    if not declared:
        return "properties" in part and part.get("additionalProperties") is False
    is_composed = not part.keys().isdisjoint(("allOf", "anyOf", "oneOf"))
    return (
        not is_composed and len(declared) <= _MOST_FIELDS and set(part.get("required", ())) <= set(declared)
    )


def _hints(part: JsonObject, control: Control, kinds: set[str]) -> Iterator[str]:
    if control == "number":
        yield "a whole number" if kinds == {"integer"} else "a number"
    elif control == "lines":
        yield "one a line"
    elif control == "json":
        yield f"JSON ({' or '.join(sorted(kinds))})" if kinds else "JSON"
    elif part.get("format") == "date-time":
        yield "a time such as 2026-01-31T09:00:00Z"
    yield from (wording.format(part[keyword]) for keyword, wording in _BOUNDS.items() if keyword in part)
