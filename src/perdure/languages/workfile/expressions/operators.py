"""What the operators do to values. `and`, `or` and the conditional, which skip operands, are compiled."""

import operator
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from perdure.definition import times
from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import CHARACTERS, NUMBERS, READING_A_TIME, TIMES, equal
from perdure.languages.workfile.expressions.meter import Meter, extent
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.expressions.values import as_time, in_range, kind_text, ranks

Operator: TypeAlias = Callable[[Meter, Value, Value], Value]

_DURATIONS = timedelta, timedelta
_SCALED = (timedelta, int), (timedelta, float)


def _arithmetic(sign: str, apply: Callable[[Any, Any], Any], *timed: tuple[type, type]) -> Operator:
    """`timed` has the pairs of kinds that it takes beyond numbers."""

    def calculate(meter: Meter, left: Value, right: Value) -> Value:
        first, second = type(left), type(right)
        if first not in NUMBERS or second not in NUMBERS:
            if sign == "+" and first is second and first in (str, list):
                meter.make(extent(left) + extent(right))
                meter.has_built |= first is list
                return left + right
            if str in (first, second) and (first in TIMES or second in TIMES):
                meter.spend(READING_A_TIME)
                left, right = _with_time(left, right, timed)
            if (type(left), type(right)) not in timed:
                is_mixed = str in (first, second) and (first in NUMBERS or second in NUMBERS)
                advice = "; convert one with `| string`, `| int` or `| float`" if is_mixed else ""
                raise Fault(
                    "fault.type", f"{sign} cannot take {kind_text(left)} and {kind_text(right)}{advice}"
                )
        try:
            return in_range(apply(left, right))
        except ZeroDivisionError:
            raise Fault("fault.division", "division by zero") from None
        except OverflowError:
            raise Fault("fault.overflow", "the resulting time is out of range") from None

    return calculate


def _with_time(left: Value, right: Value, timed: tuple[tuple[type, type], ...]) -> tuple[Value, Value]:
    """Returns the operands, with the string among them converted to a time that the
    operator takes in its place.
    """
    pair = [left, right]
    side = 0 if type(left) is str else 1
    fitting = {taken[side] for taken in timed if taken[1 - side] is type(pair[1 - side])}
    kinds = [name for name, kind in (("timestamp", datetime), ("duration", timedelta)) if kind in fitting]
    if kinds:
        pair[side] = as_time(pair[side], *kinds)
    return pair[0], pair[1]


def _ordering(holds: Callable[[Any, Any], bool]) -> Operator:
    def compare(meter: Meter, left: Value, right: Value) -> bool:
        if type(left) in NUMBERS and type(right) in NUMBERS:
            return holds(left, right)
        meter.spend(4)
        return holds(*ranks(meter, [left, right]))

    return compare


def _is_item(meter: Meter, member: Value, items: list[Value]) -> bool:
    """Pays for the items that it passes, so that an early match in a long list is cheap."""
    if _is_ordinary(member):
        try:
            meter.spend(items.index(member))
        except ValueError:
            meter.spend(len(items))
            return False
        return True
    for item in items:
        meter.spend(8)
        if equal(member, item, meter):
            return True
    return False


def _is_ordinary(member: Value) -> bool:
    """Whether Python's == is quick for the value and agrees with ours: it equals no bool,
    and is not the text of a time.
    """
    if type(member) is str:
        return len(member) < 256 and times.timestamp(member) is None and times.duration(member) is None
    return member is None or (type(member) in NUMBERS and member not in (0, 1))


def contains(meter: Meter, member: Value, whole: Value) -> bool:
    if type(whole) is list:
        return _is_item(meter, member, whole)
    if type(whole) not in (dict, str):
        raise Fault("fault.type", f"`in` looks in a list, a map or a string, and not in {kind_text(whole)}")
    if type(member) is not str:
        raise Fault(
            "fault.type", f"`in` looks for a string in {kind_text(whole)}, and not for {kind_text(member)}"
        )
    meter.spend(len(whole if type(whole) is str else member) // CHARACTERS)
    return member in whole


def negate(value: Value) -> Value:
    if type(value) not in (int, float, timedelta):
        raise Fault("fault.type", f"- cannot take {kind_text(value)}")
    try:
        return in_range(-value)
    except OverflowError:
        raise Fault("fault.overflow", "the resulting time is out of range") from None


def access(target: Value, key: Value, shown: str, is_lenient: bool) -> Value:
    """`shown` is the key as the source has it. It is empty if the key was computed, and
    so may be a secret.
    """
    if target is None:
        return None
    if type(target) is dict and type(key) is str:
        if is_lenient or key in target:
            return target.get(key)
        raise Fault("fault.key", f"the map has no key {shown}" if shown else "the map has no such key")
    if type(target) is list and type(key) is int:
        if -len(target) <= key < len(target):
            return target[key]
        if is_lenient:
            return None
        raise Fault(
            "fault.index", f"the list has no index {shown}" if shown else "the list has no such index"
        )
    if type(target) in (dict, list):
        wanted = "a map's key is a string" if type(target) is dict else "a list's index is an int"
        raise Fault("fault.type", f"{wanted}, and {shown or 'this'} is {kind_text(key)}")
    raise Fault("fault.type", f"{kind_text(target)} has no members{shown and ', such as '}{shown}")


BINARY: dict[str, Operator] = {
    "+": _arithmetic("+", operator.add, _DURATIONS, (datetime, timedelta), (timedelta, datetime)),
    "-": _arithmetic("-", operator.sub, _DURATIONS, (datetime, timedelta), (datetime, datetime)),
    "*": _arithmetic("*", operator.mul, *_SCALED, (int, timedelta), (float, timedelta)),
    "/": _arithmetic("/", operator.truediv, _DURATIONS, *_SCALED),
    "//": _arithmetic("//", operator.floordiv, _DURATIONS),
    "%": _arithmetic("%", operator.mod, _DURATIONS),
    "==": lambda meter, left, right: equal(left, right, meter),
    "!=": lambda meter, left, right: not equal(left, right, meter),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "in": contains,
    "not in": lambda meter, member, whole: not contains(meter, member, whole),
}
