"""Filters of numbers, and conversions between kinds."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.languages.common.types import ANY, BOOL, DURATION, FLOAT, INT, NUMBER, STRING, Type, kind_of
from perdure.languages.workfile.expressions.filters.shapes import NOT_NULL
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.languages.workfile.expressions.values import in_range, metered_text
from perdure.lazy_regex import lazily

_INT = lazily(r"([+-]?)([0-9]+)")
_FLOAT = lazily(r"[+-]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_MOST_DIGITS = 20
_WIDE_ENOUGH = Context(prec=400, rounding=ROUND_HALF_UP)


def _int(value: str | float) -> Value:
    if not isinstance(value, str):
        return in_range(int(value))
    if not (found := _INT.fullmatch(value.strip())):
        raise Fault("fault.conversion", "a string is not an int: decimal digits, with or without a sign")
    # Twenty digits are out of range already, and Python refuses to read thousands.
    return in_range(int(found[1] + (found[2].lstrip("0")[:20] or "0")))


def _float(value: str | float) -> Value:
    if isinstance(value, str) and not _FLOAT.fullmatch(value := value.strip()):
        raise Fault("fault.conversion", "a string is not a decimal number")
    return in_range(float(value))


def _bool(value: str | bool) -> bool:
    if isinstance(value, bool):
        return value
    if value.strip() not in ("true", "false"):
        raise Fault("fault.conversion", "a string is neither true nor false")
    return value.strip() == "true"


def _rounded(number: float, digits: int) -> Decimal:
    """Rounds the number as it is written, so 2.675 goes up even though its float is a little less."""
    if not 0 <= digits <= _MOST_DIGITS:
        raise Fault("fault.argument", f"the number of digits must be from 0 to {_MOST_DIGITS}")
    return _WIDE_ENOUGH.quantize(Decimal(repr(number)), Decimal(f"1e-{digits}"))


def _round(number: float, digits: int | None = None) -> Value:
    return in_range(int(_rounded(number, 0))) if digits is None else float(_rounded(number, digits))


def _fixed(number: float, digits: int) -> str:
    rounded = _rounded(number, digits)
    return f"{rounded or rounded.copy_abs():f}"


def _absolute(operand: Type, arguments: list[Type]) -> Type:
    if operand.kind in ("int", "float", "number"):
        return Type(operand.kind)
    return DURATION if operand.kind in ("duration", "string") else ANY


def _from_json(text: str) -> Value:
    try:
        return workfile_json.decode(text)
    except ValueError as error:
        raise Fault("fault.conversion", f"a string is not the JSON of a value: {error}") from None


FILTERS = (
    Filter("int", (NUMBER, STRING), (), INT, _int, "A float without its fraction, or decimal digits read", 4),
    Filter("float", (NUMBER, STRING), (), FLOAT, _float, "The nearest float", 4),
    Filter("bool", (BOOL, STRING), (), BOOL, _bool, "The text `true` or `false` read"),
    Filter("string", NOT_NULL, (), STRING, metered_text, "The value as text", is_metered=True),
    Filter("from_json", (STRING,), (), ANY, _from_json, "The value that JSON text holds", 10),
    Filter("type", (ANY,), (), STRING, kind_of, "The name of the value's kind", 0),
    Filter("abs", (NUMBER, DURATION), (), _absolute, lambda n: in_range(abs(n)), "Without its sign"),
    Filter("floor", (NUMBER,), (), INT, lambda n: in_range(math.floor(n)), "The int at or below"),
    Filter("ceil", (NUMBER,), (), INT, lambda n: in_range(math.ceil(n)), "The int at or above"),
    Filter(
        "round",
        (NUMBER,),
        (FilterParameter("digits", INT, is_optional=True),),
        lambda _, arguments: FLOAT if arguments else INT,
        _round,
        "The nearest int, or a float with `digits` decimals. A half goes away from zero",
        effort=8,
    ),
    Filter(
        "fixed",
        (NUMBER,),
        (FilterParameter("digits", INT),),
        STRING,
        _fixed,
        "Text with exactly `digits` decimals, rounded likewise",
        effort=8,
    ),
)
