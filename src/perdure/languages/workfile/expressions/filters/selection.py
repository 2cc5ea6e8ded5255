"""Filters that evaluate an argument for each item, and those that deal with null."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from perdure.definition.workfile_json import Value
from perdure.languages.common.types import ANY, BOOL, INT, NULL, Type
from perdure.languages.workfile.expressions.filters import lists, shapes
from perdure.languages.workfile.expressions.filters.shapes import LIST, item_of, list_of, map_of
from perdure.languages.workfile.expressions.meter import Meter, extent
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.languages.workfile.expressions.values import kind_text, to_text, truth

Function: TypeAlias = Callable[[Value], Value]

_CONDITION = (FilterParameter("condition", BOOL, per_item=True),)
_OPTIONAL_CONDITION = (FilterParameter("condition", BOOL, is_optional=True, per_item=True),)
_KEY = (FilterParameter("key", ANY, per_item=True),)


def _where(items: list[Value], condition: Function) -> Iterator[Value]:
    return (item for item in items if truth(condition(item), "the condition"))


def _deciding(decide: Callable[[Iterator[bool]], bool]) -> Callable[..., bool]:
    def apply(meter: Meter, items: list[Value], condition: Function | None = None) -> bool:
        if condition:
            return decide(truth(condition(item), "the condition") for item in items)
        meter.spend(len(items))
        return decide(truth(item, "an item") for item in items)

    return apply


def _grouped(meter: Meter, items: list[Value], keys: list[Value]) -> dict[str, list[Value]]:
    groups: dict[str, list[Value]] = {}
    for key, item in zip(keys, items, strict=True):
        if key is None or type(key) in (list, dict):
            raise Fault("fault.type", f"a group's key cannot be {kind_text(key)}")
        meter.spend(extent(key))
        groups.setdefault(to_text(key), []).append(item)
    return groups


def _by_key(
    name: str, gives: Callable[[Type, list[Type]], Type], apply: Callable[..., Value], summary: str
) -> Filter:
    def keyed(meter: Meter, items: list[Value], key: Function) -> Value:
        return apply(meter, items, list(map(key, items)))

    return Filter(name, (LIST,), _KEY, gives, keyed, summary, effort=5, is_metered=True)


def _required(value: Value) -> Value:
    if value is None:
        raise Fault("fault.type", "a required value is null")
    return value


def _defaulted(operand: Type, arguments: list[Type]) -> Type:
    other = shapes.argument(arguments)
    return other if operand.kind == "null" else shapes.either(shapes.present(operand), other)


FILTERS = (
    Filter(
        "where",
        (LIST,),
        _CONDITION,
        shapes.same_list,
        lambda items, condition: list(_where(items, condition)),
        "The items for which the condition holds",
    ),
    Filter(
        "each",
        (LIST,),
        (FilterParameter("value", ANY, per_item=True),),
        lambda _, arguments: list_of(shapes.argument(arguments)),
        lambda items, value: list(map(value, items)),
        "The value for each item",
    ),
    Filter(
        "find",
        (LIST,),
        _CONDITION,
        lambda operand, _: shapes.either(item_of(operand), NULL),
        lambda items, condition: next(_where(items, condition), None),
        "The first item for which the condition holds, or null",
        effort=0,
    ),
    Filter(
        "count",
        (LIST,),
        _CONDITION,
        INT,
        lambda items, condition: sum(1 for _ in _where(items, condition)),
        "For how many items the condition holds",
    ),
    Filter(
        "any",
        (LIST,),
        _OPTIONAL_CONDITION,
        BOOL,
        _deciding(any),
        "Whether the condition, or else the item itself, is true for some item",
        effort=0,
        is_metered=True,
    ),
    Filter(
        "all",
        (LIST,),
        _OPTIONAL_CONDITION,
        BOOL,
        _deciding(all),
        "Whether it is true for every item",
        effort=0,
        is_metered=True,
    ),
    _by_key("sort_by", shapes.same_list, lists.sorted_by, "Ascending by key; equal keys keep their order"),
    _by_key("unique_by", shapes.same_list, lists.unique_by, "The first item with each key"),
    _by_key(
        "min_by", shapes.an_item, partial(lists.extreme_by, is_least=True), "The first with the least key"
    ),
    _by_key(
        "max_by", shapes.an_item, partial(lists.extreme_by, is_least=False), "The first with the greatest key"
    ),
    _by_key(
        "group_by",
        lambda operand, _: map_of(list_of(item_of(operand))),
        _grouped,
        "A map from each key, as text, to the items that have it",
    ),
    # The compiler handles this one itself, to forgive a missing key and to skip an argument that is not
    # needed.
    Filter(
        "default",
        (ANY,),
        (FilterParameter("other", ANY),),
        _defaulted,
        lambda value, other: other if value is None else value,
        "`other` where the operand is null or missing",
        effort=0,
    ),
    Filter(
        "required",
        (ANY,),
        (),
        lambda operand, _: shapes.present(operand),
        _required,
        "The operand, or `fault.type` where it is null",
        effort=0,
    ),
)
