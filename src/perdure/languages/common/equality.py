"""Equality of typed values, which expressions and the matching of events share."""

from datetime import datetime, timedelta
from typing import Protocol

from perdure.definition import times, workfile_json
from perdure.definition.workfile_json import Value

NUMBERS = frozenset({int, float})
TIMES = frozenset({datetime, timedelta})
CHARACTERS = 8
"""This many characters count as one value when work is metered."""
READING_A_TIME = 16
"""The operations that it costs to convert a string to a timestamp or a duration."""


class Budget(Protocol):
    def spend(self, operations: int) -> None: ...


def equal(left: Value, right: Value, meter: Budget | None = None) -> bool:
    """Python's == would take true for 1, and would have no bound on values that share parts."""
    if type(left) is not type(right) or type(left) not in (list, dict):
        return _equal_scalars(left, right, meter)
    pending = [(left, right)]
    while pending:
        left, right = pending.pop()
        # What is shared in a run is not in its replay, so sharing may not change what is spent.
        if left is right and not meter:
            continue
        if type(left) is not type(right) or type(left) not in (list, dict):
            if not _equal_scalars(left, right, meter):
                return False
            continue
        if len(left) != len(right):
            return False
        if meter:
            keys = sum(map(len, left)) // CHARACTERS if type(left) is dict else 0
            meter.spend(4 * (1 + len(left)) + keys)
        if type(left) is list:
            pending += zip(left, right, strict=True)
        elif left.keys() == right.keys():
            pending += [(left[key], right[key]) for key in workfile_json.ordered(left)]
        else:
            return False
    return True


def _equal_scalars(left: Value, right: Value, meter: Budget | None) -> bool:
    first, second = type(left), type(right)
    if first is second or (first in NUMBERS and second in NUMBERS):
        if meter and first is str and len(left) == len(right) >= CHARACTERS:
            meter.spend(len(left) // CHARACTERS)
        return bool(left == right)
    if first is str and second in TIMES:
        return _equal_scalars(right, left, meter)
    if first in TIMES and second is str:
        if meter:
            meter.spend(READING_A_TIME)
        return bool(left == (times.timestamp if first is datetime else times.duration)(right))
    return False
