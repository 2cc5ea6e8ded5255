"""Joins types, and tells whether one type fits another.

Types share their parts, so `{a: x, b: x}` chained forty times is a small graph and an immense tree. Every
result here is cached by the identity of those parts, and `bounded` keeps the tree small for code that walks
it.
"""

from collections.abc import Iterable
from functools import reduce
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.languages.common.types import ANY, NULL, Type, article, or_null

NOTHING = Type("any")
"""The type of the items of an empty list, known by its identity. It gives way in any join."""

NUMBERS = "int", "float", "number"
_SIZE, _DEPTH = 5_000, 24

_Parts: TypeAlias = tuple[int, int]


class TypeMismatch(Struct, frozen=True):
    way: str
    """The path from the value to the part that does not fit, such as .lines[].sku."""
    fault: str
    is_null: bool = False


def present(given: Type) -> Type:
    return replace(given, nullable=False) if given.nullable else given


def may_be_null(given: Type) -> bool:
    """Unlike `takes_null`, this is false for a plain `any`, which is checked at run time."""
    return given.nullable or given.kind == "null"


def nullable(given: Type) -> Type:
    return given if may_be_null(given) else or_null(given)


def described(given: Type) -> str:
    return article(given.kind) + str(present(given)).removeprefix(given.kind)


def kind_fits(given: Type, wanted: Type) -> bool:
    """What a `number` or a string turns out to be is only known at run time."""
    if given.kind == wanted.kind or "any" in (given.kind, wanted.kind):
        return True
    if given.kind in NUMBERS and wanted.kind in NUMBERS:
        return (given.kind, wanted.kind) != ("float", "int")
    return given.kind == "string" and wanted.kind in ("timestamp", "duration")


def choices(enum: Iterable[workfile_json.Value]) -> list[str]:
    return [workfile_json.encode(value) for value in enum]


def _parts(given: Type) -> _Parts:
    return id(given.items), id(given.fields)


class TypeAlgebra:
    """Each cache also holds the types that its keys refer to, so that their identities are not reused."""

    def __init__(self) -> None:
        self._measures: dict[_Parts, tuple[Type, int, int]] = {}
        self._pruned: dict[_Parts, tuple[Type, Type]] = {}
        self._joins: dict[tuple[_Parts, _Parts], tuple[Type, Type, Type]] = {}
        self._misfits: dict[tuple[_Parts, _Parts, bool], tuple[Type, Type, TypeMismatch | None]] = {}

    def bounded(self, given: Type) -> Type:
        """Returns the type itself, or one that says less about its largest parts."""
        size, depth = self._measure(given)
        if size <= _SIZE and depth <= _DEPTH:
            return given
        if _parts(given) not in self._pruned:
            share = _SIZE // (len(given.fields or ()) + 1)
            fields = given.fields and {key: self._within(field, share) for key, field in given.fields.items()}
            items = given.items and self._within(given.items, share)
            self._pruned[_parts(given)] = given, Type(given.kind, items=items, fields=fields)
        return replace(self._pruned[_parts(given)][1], kind=given.kind, nullable=given.nullable)

    def _within(self, given: Type, share: int) -> Type:
        size, depth = self._measure(given)
        return given if size <= max(share, 1) and depth < _DEPTH else Type(given.kind, given.nullable)

    def _measure(self, given: Type) -> tuple[int, int]:
        if not given.items and not given.fields:
            return 1, 1
        if _parts(given) not in self._measures:
            inner = [self._measure(part) for part in (given.items, *(given.fields or {}).values()) if part]
            size, depth = 1 + sum(size for size, _ in inner), 1 + max(depth for _, depth in inner)
            self._measures[_parts(given)] = given, size, depth
        return self._measures[_parts(given)][1:]

    def join(self, alternatives: Iterable[Type]) -> Type:
        """Returns a type for a value of any of these. A field that some of the maps lack is nullable."""
        listed = list(alternatives)
        if len(listed) > 2 and all(record.fields is not None and not record.items for record in listed):
            # They are joined all at once, since pair by pair the fields would be copied for each of a
            # thousand cases.
            return self.bounded(
                Type("map", any(record.nullable for record in listed), None, self._fields(listed))
            )
        return self.bounded(reduce(self._pair, listed, NOTHING))

    def _pair(self, one: Type, other: Type) -> Type:
        if one is other or one is NOTHING or other is NOTHING:
            return other if one is NOTHING else one
        if "null" in (one.kind, other.kind):
            return nullable(other if one.kind == "null" else one)
        is_nullable = one.nullable or other.nullable
        if one.kind != other.kind:
            return Type("number" if one.kind in NUMBERS and other.kind in NUMBERS else "any", is_nullable)
        if one.kind not in ("list", "map"):
            enum = (
                one.enum
                and other.enum
                and {workfile_json.encode(value): value for value in one.enum + other.enum}
            )
            return Type(one.kind, is_nullable, enum=tuple(enum.values()) if enum else None)
        key = _parts(one), _parts(other)
        if key not in self._joins:
            self._joins[key] = one, other, one if key[0] == key[1] else self._containers(one, other)
        return Type(one.kind, is_nullable, self._joins[key][2].items, self._joins[key][2].fields)

    def _containers(self, one: Type, other: Type) -> Type:
        if all(side.fields is not None and not side.items for side in (one, other)):
            return Type("map", fields=self._fields([one, other]))
        inner = [side.items or (ANY if side.fields is None else NOTHING) for side in (one, other)]
        inner += [field for side in (one, other) for field in (side.fields or {}).values()]
        return Type(one.kind, items=reduce(self._pair, inner))

    def _fields(self, records: list[Type]) -> dict[str, Type]:
        found: dict[str, list[Type]] = {}
        for record in records:
            for key, field in (record.fields or {}).items():
                found.setdefault(key, []).append(field)
        return {
            key: reduce(self._pair, fields, NOTHING if len(fields) == len(records) else NULL)
            for key, fields in found.items()
        }

    def misfit(self, given: Type, wanted: Type, *, closed: bool) -> TypeMismatch | None:
        """Says why a value of the given type would be refused. Unless `closed`, a map may
        have further keys.
        """
        if given.kind != "null" and not kind_fits(given, wanted):
            return TypeMismatch("", f"must be {described(wanted)}, and is {described(given)}")
        if may_be_null(given) and not wanted.takes_null:
            verb = "is" if given.kind == "null" else "may be"
            return TypeMismatch("", f"must be {described(wanted)}, and {verb} null", True)
        if given.enum and wanted.enum and given.kind == wanted.kind:
            allowed = choices(wanted.enum)
            if set(allowed).isdisjoint(choices(given.enum)):
                return TypeMismatch("", f"must be one of {', '.join(allowed)}, and never is")
        if given.kind != wanted.kind or given.kind not in ("list", "map"):
            return None
        key = _parts(given), _parts(wanted), closed
        if key not in self._misfits:
            self._misfits[key] = given, wanted, self._inner_misfit(given, wanted, closed)
        return self._misfits[key][2]

    def _inner_misfit(self, given: Type, wanted: Type, closed: bool) -> TypeMismatch | None:
        pairs = [("[]", given.items, wanted.items)] if given.items and wanted.items else []
        for key, field in (given.fields or {}).items():
            if inner := wanted.at(key):
                pairs.append((f".{key}", field, inner))
            elif closed:
                return TypeMismatch("", f"may not have the key {key}")
        if given.fields is not None and not given.items:
            for key, field in (wanted.fields or {}).items():
                if key not in given.fields and not field.is_optional:
                    return TypeMismatch("", f"needs the key {key}")
        for way, part, inner in pairs:
            if found := self.misfit(part, inner, closed=closed):
                return replace(found, way=way + found.way)
        return None
