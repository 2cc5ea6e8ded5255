"""Filters of maps, which have no order of their own and enumerate by UTF-16 unit."""

from collections.abc import Callable
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import CHARACTERS
from perdure.languages.common.types import ANY, BOOL, STRING, Type, record
from perdure.languages.workfile.expressions.filters import shapes
from perdure.languages.workfile.expressions.filters.shapes import MAP, item_of, list_of, map_of
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.operators import contains
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.languages.workfile.expressions.values import kind_text

Map: TypeAlias = dict[str, Value]

# A signature has a fixed length. More keys than these go in a list.
_KEYS = FilterParameter("keys", ANY), *[FilterParameter("key", STRING, is_optional=True)] * 31


def _pay(meter: Meter, keys: Map | list[str]) -> None:
    meter.spend(4 * (1 + len(keys)) + sum(map(len, keys)) // CHARACTERS)


def _keys(meter: Meter, members: Map) -> list[str]:
    _pay(meter, members)
    return workfile_json.ordered(members)


def _from_entries(meter: Meter, entries: list[Value]) -> Map:
    members = {}
    for entry in entries:
        if type(entry) is dict and "key" in entry and "value" in entry:
            entry = [entry["key"], entry["value"]]
        if type(entry) is not list or len(entry) != 2:
            raise Fault("fault.type", "an entry is a map with `key` and `value`, or a list of two items")
        if type(entry[0]) is not str:
            raise Fault("fault.type", f"an entry's key must be a string, and is {kind_text(entry[0])}")
        meter.spend(len(entry[0]) // CHARACTERS)
        members[entry[0]] = entry[1]
    return members


def _merge(meter: Meter, members: Map, other: Map) -> Map:
    _pay(meter, other)
    return members | other


def _selecting(name: str, select: Callable[[Meter, Map, list[str]], Map]) -> Callable[..., Value]:
    def apply(meter: Meter, operand: Value, first: Value, *rest: str) -> Value:
        keys = [*first, *rest] if type(first) is list else [first, *rest]
        meter.spend(len(keys))
        for key in keys:
            if type(key) is not str:
                raise Fault("fault.type", f"a key for {name} must be a string, and is {kind_text(key)}")

        def of(members: Value) -> Map:
            if type(members) is not dict:
                raise Fault(
                    "fault.type", f"{name} takes a map or a list of maps, and an item is {kind_text(members)}"
                )
            _pay(meter, keys)
            return select(meter, members, keys)

        return list(map(of, operand)) if type(operand) is list else of(operand)

    return apply


def _omit(meter: Meter, members: Map, keys: list[str]) -> Map:
    meter.spend(len(members))
    kept = dict(members)
    for key in keys:
        kept.pop(key, None)
    return kept


def _selected(operand: Type, arguments: list[Type]) -> Type:
    """Which keys remain depends on the arguments' values, so the result has no fields."""
    if operand.kind == "list":
        return list_of(map_of(item_of(item_of(operand))))
    return map_of(item_of(operand)) if operand.kind == "map" else ANY


def _merged(operand: Type, arguments: list[Type]) -> Type:
    return map_of(shapes.either(item_of(operand), item_of(shapes.argument(arguments))))


FILTERS = (
    Filter("keys", (MAP,), (), list_of(STRING), _keys, "The keys, in order", is_metered=True),
    Filter(
        "values",
        (MAP,),
        (),
        shapes.same_list,
        lambda meter, members: [members[key] for key in _keys(meter, members)],
        "The values, in the order of their keys",
        is_metered=True,
    ),
    Filter(
        "entries",
        (MAP,),
        (),
        lambda operand, _: list_of(record(key=STRING, value=item_of(operand))),
        lambda meter, members: [{"key": key, "value": members[key]} for key in _keys(meter, members)],
        "`{key, value}` for each key, in order",
        effort=6,
        is_metered=True,
    ),
    Filter(
        "from_entries",
        (shapes.LIST,),
        (),
        MAP,
        _from_entries,
        "A map from `{key, value}` maps or `[key, value]` pairs. The last of a key wins",
        effort=4,
        is_metered=True,
    ),
    Filter(
        "merge",
        (MAP,),
        (FilterParameter("other", MAP),),
        _merged,
        _merge,
        "The keys of both, one level deep. `other` wins",
        is_metered=True,
    ),
    Filter(
        "has",
        (MAP,),
        (FilterParameter("key", STRING),),
        BOOL,
        lambda meter, members, key: contains(meter, key, members),
        "Whether the key is there, even with null",
        effort=0,
        is_metered=True,
    ),
    Filter(
        "keep",
        (MAP, list_of(MAP)),
        _KEYS,
        _selected,
        _selecting("keep", lambda _, members, keys: {key: members[key] for key in keys if key in members}),
        "Only those keys, where they are there, of a map or of each map in a list",
        effort=0,
        is_metered=True,
    ),
    Filter(
        "omit",
        (MAP, list_of(MAP)),
        _KEYS,
        _selected,
        _selecting("omit", _omit),
        "All but those keys, of a map or of each map in a list",
        effort=0,
        is_metered=True,
    ),
)
