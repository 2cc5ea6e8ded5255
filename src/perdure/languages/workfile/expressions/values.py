"""What operators and filters share: order, text, and the range of numbers."""

import math
from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Any

from perdure.definition import times, workfile_json
from perdure.definition.workfile_json import INT_MAX, INT_MIN, Value
from perdure.languages.common.equality import CHARACTERS, NUMBERS, READING_A_TIME, TIMES
from perdure.languages.common.types import article, kind_of
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import Fault


def kind_text(value: Value) -> str:
    """Names a value's kind with its article, such as "an int", for a message."""
    return article(kind_of(value))


def to_text(value: Value) -> str:
    if type(value) is str:
        return value
    if value is None:
        raise Fault("fault.type", "null has no text; give it one with `| default('')`")
    return times.text_of(value) if type(value) in TIMES else workfile_json.encode(value)


def metered_text(meter: Meter, value: Value) -> str:
    if type(value) is str:
        return value
    meter.read(value, 4)
    return to_text(value)


def truth(value: Value, what: str) -> bool:
    if value is True or value is False:
        return value
    raise Fault("fault.type", f"{what} must be a bool, and is {kind_text(value)}")


def in_range(number: Value) -> Value:
    if type(number) is int and not INT_MIN <= number <= INT_MAX:
        raise Fault("fault.overflow", "the result is an integer beyond 64 bits")
    if type(number) is float and not math.isfinite(number):
        raise Fault("fault.overflow", "the result is too large for a float")
    return number


def as_time(text: str, *kinds: str) -> datetime | timedelta:
    """Parses the text as the first of `kinds` ("timestamp" or "duration") that it fits."""
    for kind in kinds:
        if (value := times.timestamp(text) if kind == "timestamp" else times.duration(text)) is not None:
            return value
    forms = {"timestamp": times.TIMESTAMP_FORM, "duration": times.DURATION_FORM}
    wanted = " or ".join(f"a {kind} ({forms[kind]})" for kind in kinds)
    raise Fault("fault.conversion", f"a string is not {wanted}")


def identity(value: Value) -> Hashable:
    """Returns a key that is the same for equal values, except for a time and its text.
    Call Meter.read first.
    """
    if type(value) is list:
        return tuple(map(identity, value))
    if type(value) is dict:
        return frozenset((key, identity(item)) for key, item in value.items())
    return (bool, value) if type(value) is bool else value


def ranks(meter: Meter, values: list[Value]) -> list[Any]:
    """Returns a sort key for each value, which Python orders as the language orders the values."""
    kinds = set(map(type, values))
    if kinds == {str}:
        meter.spend(len(values) + sum(map(len, values)) // CHARACTERS)
        return values if all(map(str.isascii, values)) else list(map(workfile_json.utf16, values))
    if kinds <= NUMBERS or kinds in ({datetime}, {timedelta}):
        return values
    if kinds in ({datetime, str}, {timedelta, str}):
        meter.spend(READING_A_TIME * len(values))
        kind = "timestamp" if datetime in kinds else "duration"
        return [as_time(value, kind) if type(value) is str else value for value in values]
    found = " and ".join(sorted(map(kind_text, {type(value): value for value in values}.values())))
    raise Fault(
        "fault.type", f"only numbers, strings, timestamps or durations are ordered among themselves: {found}"
    )
