"""The kinds that the operators take and give. They must match `expressions.operators`."""

from itertools import product

from perdure.definition import times
from perdure.languages.common.types import ANY, NUMBER, Kind, Type
from perdure.languages.workfile.expressions import tree

ORDERINGS = "<", "<=", ">", ">="
TIMES: tuple[Kind, ...] = "timestamp", "duration"

_Table = dict[tuple[Kind, Kind], Kind]
_NUMBERS: tuple[Kind, ...] = "int", "float"
_VALUES: tuple[Kind, ...] = *_NUMBERS, *TIMES, "string", "bool", "list", "map"
_NUMERIC: _Table = {pair: "float" if "float" in pair else "int" for pair in product(_NUMBERS, _NUMBERS)}
_SCALED: _Table = {("duration", kind): "duration" for kind in _NUMBERS}
_SHIFTED: _Table = {("duration", "duration"): "duration", ("timestamp", "duration"): "timestamp"}
_ORDERED: _Table = dict.fromkeys([*_NUMERIC, *((kind, kind) for kind in (*TIMES, "string"))], "bool")
_RATIOS: _Table = dict.fromkeys([*_NUMERIC, ("duration", "duration")], "float")
_TABLES: dict[str, _Table] = {
    "+": _NUMERIC
    | _SHIFTED
    | {("duration", "timestamp"): "timestamp", ("string", "string"): "string", ("list", "list"): "list"},
    "-": _NUMERIC | _SHIFTED | {("timestamp", "timestamp"): "duration"},
    "*": _NUMERIC | _SCALED | {(kind, "duration"): "duration" for kind in _NUMBERS},
    "/": _RATIOS | _SCALED,
    "//": _NUMERIC | {("duration", "duration"): "int"},
    "%": _NUMERIC | {("duration", "duration"): "duration"},
    **dict.fromkeys(ORDERINGS, _ORDERED),
}


def result(node: tree.Binary, left: Type, right: Type) -> Type | None:
    """Returns the type of arithmetic or an ordering, or None if the operator takes no
    values of these types.
    """
    table = _TABLES[node.operator]
    found = {table[pair] for pair in _pairs(node, left, right) if pair in table}
    if len(found) > 1:
        return NUMBER if found <= set(_NUMBERS) else ANY
    return Type(found.pop()) if found else None


def may_be_equal(node: tree.Binary, left: Type, right: Type) -> bool:
    if "null" in (left.kind, right.kind):
        return True
    return any(pair in _NUMERIC or pair[0] == pair[1] for pair in _pairs(node, left, right))


def _pairs(node: tree.Binary, left: Type, right: Type) -> list[tuple[Kind, Kind]]:
    """A string beside a time is read as a time."""
    pairs: list[tuple[Kind, Kind]] = []
    for first, second in product(_kinds(left), _kinds(right)):
        firsts = _as_times(node.left) if first == "string" and second in TIMES else (first,)
        seconds = _as_times(node.right) if second == "string" and first in TIMES else (second,)
        pairs += product(firsts, seconds)
    return pairs


def _kinds(given: Type) -> tuple[Kind, ...]:
    return _VALUES if given.kind in ("any", "null") else _NUMBERS if given.kind == "number" else (given.kind,)


def _as_times(node: tree.ExpressionNode) -> tuple[Kind, ...]:
    if not isinstance(node, tree.Constant) or not isinstance(node.value, str):
        return TIMES
    parsed = times.timestamp(node.value), times.duration(node.value)
    return tuple(kind for kind, value in zip(TIMES, parsed, strict=True) if value is not None)
