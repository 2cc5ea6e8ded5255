"""Filters of lists. Some also take a string, as its code points."""

from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import CHARACTERS, NUMBERS
from perdure.languages.common.types import INT, NUMBER, STRING, Type, record
from perdure.languages.workfile.expressions.filters import shapes
from perdure.languages.workfile.expressions.filters.shapes import LIST, MAP, item_of, list_of
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.languages.workfile.expressions.values import identity, in_range, kind_text, metered_text, ranks


def sorted_by(meter: Meter, items: list[Value], keys: list[Value]) -> list[Value]:
    return [items[n] for n in sorted(range(len(items)), key=ranks(meter, keys).__getitem__)]


def unique_by(meter: Meter, items: list[Value], keys: list[Value]) -> list[Value]:
    meter.read(keys, 3)
    kept: dict[object, Value] = {}
    for key, item in zip(keys, items, strict=True):
        kept.setdefault(identity(key), item)
    return list(kept.values())


def extreme_by(meter: Meter, items: list[Value], keys: list[Value], *, is_least: bool) -> Value:
    if not items:
        raise Fault("fault.argument", f"an empty list has no {'least' if is_least else 'greatest'} item")
    return items[(min if is_least else max)(range(len(items)), key=ranks(meter, keys).__getitem__)]


def _end(items: list[Value] | str, index: int) -> Value:
    if not items:
        raise Fault(
            "fault.index", f"{kind_text(items)} that is empty has no {'last' if index else 'first'} item"
        )
    return items[index]


def _slice(meter: Meter, items: list[Value] | str, start: int, end: int | None = None) -> Value:
    meter.make(len(range(len(items))[start:end]) // (CHARACTERS if type(items) is str else 1))
    return items[start:end]


def _flatten(meter: Meter, items: list[Value]) -> list[Value]:
    meter.make(sum(len(item) for item in items if type(item) is list))
    return [item for outer in items for item in (outer if type(outer) is list else (outer,))]


def _flattened(operand: Type, arguments: list[Type]) -> Type:
    inner = item_of(operand)
    if inner.kind != "list":
        return list_of(inner)
    return list_of(shapes.either(item_of(inner), Type("null")) if inner.nullable else item_of(inner))


def _chunk(items: list[Value], size: int) -> list[Value]:
    if size < 1:
        raise Fault("fault.argument", "a chunk's size must be at least 1")
    return [items[start : start + size] for start in range(0, len(items), size)]


def _sum(meter: Meter, items: list[Value]) -> Value:
    if set(map(type, items)) <= {int}:
        return in_range(sum(items))
    # The floats are added from left to right, because Python's own sum of floats differs between its
    # versions.
    meter.spend(4 * len(items))
    total = 0
    for item in items:
        if type(item) not in NUMBERS:
            raise Fault("fault.type", f"sum adds numbers, and an item is {kind_text(item)}")
        total += item
    return in_range(total)


def _range(meter: Meter, start: int, end: int | None = None, step: int = 1) -> list[int]:
    if step == 0:
        raise Fault("fault.argument", "a range's step cannot be 0")
    start, end = (0, start) if end is None else (start, end)
    meter.spend(3 * max(0, -((start - end) // step)))
    return list(range(start, end, step))


def _join(meter: Meter, items: list[Value], separator: str = "") -> str:
    texts = [metered_text(meter, item) for item in items]
    meter.make((sum(map(len, texts)) + len(separator) * max(0, len(texts) - 1)) // CHARACTERS)
    return separator.join(texts)


FILTERS = (
    Filter("length", (LIST, MAP, STRING), (), INT, len, "The number of items, keys or code points", 0),
    Filter("first", (LIST, STRING), (), shapes.an_item, lambda items: _end(items, 0), "The first item", 0),
    Filter("last", (LIST, STRING), (), shapes.an_item, lambda items: _end(items, -1), "The last item", 0),
    Filter("reverse", (LIST, STRING), (), shapes.same, lambda items: items[::-1], "The items, last first"),
    Filter(
        "slice",
        (LIST, STRING),
        (FilterParameter("start", INT), FilterParameter("end", INT, is_optional=True)),
        shapes.same,
        _slice,
        "From `start` to before `end`. Negative positions count from the end, and none is out of range",
        effort=0,
        is_metered=True,
    ),
    Filter(
        "sort",
        (LIST,),
        (),
        shapes.same_list,
        lambda meter, items: sorted_by(meter, items, items),
        "Ascending; equal items keep their order",
        effort=5,
        is_metered=True,
    ),
    Filter(
        "unique",
        (LIST,),
        (),
        shapes.same_list,
        lambda meter, items: unique_by(meter, items, items),
        "The first of each set of equal items",
        is_metered=True,
    ),
    Filter(
        "compact",
        (LIST,),
        (),
        lambda operand, _: list_of(shapes.present(item_of(operand))),
        lambda items: [item for item in items if item is not None],
        "The items that are not null",
    ),
    Filter(
        "flatten",
        (LIST,),
        (),
        _flattened,
        _flatten,
        "Each item that is a list gives way to its items, one level deep",
        effort=2,
        is_metered=True,
    ),
    Filter(
        "chunk",
        (LIST,),
        (FilterParameter("size", INT),),
        lambda operand, _: list_of(list_of(item_of(operand))),
        _chunk,
        "Lists of `size` items; the last may be shorter",
        effort=5,
    ),
    Filter(
        "zip",
        (LIST,),
        (FilterParameter("other", LIST),),
        lambda operand, given: list_of(
            list_of(shapes.either(item_of(operand), item_of(shapes.argument(given))))
        ),
        lambda items, other: list(map(list, zip(items, other, strict=False))),
        "Pairs of an item from each, as far as the shorter goes",
        effort=3,
    ),
    Filter(
        "enumerate",
        (LIST,),
        (),
        lambda operand, _: list_of(record(index=INT, value=item_of(operand))),
        lambda items: [{"index": n, "value": item} for n, item in enumerate(items)],
        "`{index, value}` for each item, counting from 0",
        effort=8,
    ),
    Filter(
        "sum",
        (list_of(NUMBER),),
        (),
        lambda operand, _: INT if item_of(operand).kind == "int" else NUMBER,
        _sum,
        "The total of numbers, which is the int 0 for none",
        is_metered=True,
    ),
    Filter(
        "min",
        (LIST,),
        (),
        lambda operand, _: shapes.present(item_of(operand)),
        lambda meter, items: extreme_by(meter, items, items, is_least=True),
        "The least item",
        effort=2,
        is_metered=True,
    ),
    Filter(
        "max",
        (LIST,),
        (),
        lambda operand, _: shapes.present(item_of(operand)),
        lambda meter, items: extreme_by(meter, items, items, is_least=False),
        "The greatest item",
        effort=2,
        is_metered=True,
    ),
    Filter(
        "range",
        (INT,),
        (FilterParameter("end", INT, is_optional=True), FilterParameter("step", INT, is_optional=True)),
        list_of(INT),
        _range,
        "The ints from 0 to before the operand, or from the operand to before `end`",
        is_metered=True,
    ),
    Filter(
        "join",
        (LIST,),
        (FilterParameter("separator", STRING, is_optional=True),),
        STRING,
        _join,
        "The items as text, with `separator` between them",
        is_metered=True,
    ),
)
