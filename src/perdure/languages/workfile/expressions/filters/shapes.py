"""Infers the type of a filter's result from those of its operand and arguments, which may
not fit the filter.
"""

from msgspec.structs import replace

from perdure.languages.common.types import ANY, BOOL, DURATION, NUMBER, STRING, TIMESTAMP, Type

LIST, MAP = Type("list"), Type("map")
NOT_NULL = STRING, NUMBER, BOOL, TIMESTAMP, DURATION, LIST, MAP


def list_of(items: Type) -> Type:
    return Type("list", items=items)


def map_of(items: Type) -> Type:
    return Type("map", items=items)


def present(given: Type) -> Type:
    """Returns the type without null."""
    if given.kind == "null":
        return ANY
    return Type(given.kind, items=given.items, fields=given.fields, enum=given.enum)


def item_of(given: Type) -> Type:
    """Returns the type of a list's or a map's items. A map with fields may have more, of any type, as a
    service's answers do.
    """
    return given.items or ANY if given.fields is None else ANY


def argument(arguments: list[Type]) -> Type:
    return arguments[0] if arguments else ANY


def either(first: Type, second: Type) -> Type:
    if "null" in (first.kind, second.kind):
        return replace(second if first.kind == "null" else first, nullable=True)
    if present(first) == present(second):
        found = present(first)
    elif first.kind == second.kind and first.kind in ("list", "map"):
        found = Type(first.kind, items=either(item_of(first), item_of(second)))
    elif first.kind == second.kind:
        found = Type(first.kind)
    else:
        found = NUMBER if {first.kind, second.kind} <= {"int", "float", "number"} else ANY
    return replace(found, nullable=found.kind != "any" and (first.nullable or second.nullable))


def same(operand: Type, arguments: list[Type]) -> Type:
    """The result has the operand's kind and items. It is another value, so it has no enum."""
    return replace(present(operand), enum=None)


def same_list(operand: Type, arguments: list[Type]) -> Type:
    return list_of(item_of(operand))


def an_item(operand: Type, arguments: list[Type]) -> Type:
    return STRING if operand.kind == "string" else item_of(operand)
