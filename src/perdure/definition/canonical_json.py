"""JSON as ECMAScript writes it, on which every stored hash depends.

`json.dumps(sort_keys=True)` is not enough: keys sort by UTF-16 unit after the integer-like ones, and
numbers are doubles in ECMAScript's notation.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec

from perdure import limits
from perdure.errors import WorkflowRequestError
from perdure.lazy_regex import lazily

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

SAFE_INTEGER = 2**53 - 1

_SURROGATE = lazily("[\ud800-\udfff]")
_INDEX = lazily(r"0|[1-9][0-9]{0,9}")
_sorted = msgspec.json.Encoder(order="deterministic").encode
# What may be a float, a large integer, a key that is a number, or the null that msgspec makes of NaN.
_UNLIKE_ECMASCRIPT = lazily(rb"""(?:\A|[:,\[{])(?:-?[0-9]++[.e]|-?[0-9]{16}|"[0-9]++":|null)""")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


def plain(value: Json) -> str:
    """One line of JSON, members in their given order, that always encodes as UTF-8."""
    text = _encode(value)
    return text if text.isascii() else _SURROGATE.sub(lambda m: f"\\u{ord(m[0]):04x}", text)


def canonical(value: Json) -> str:
    return canonical_bytes(value).decode()


def canonical_bytes(value: Json) -> bytes:
    try:
        if (data := _sorted(value)).isascii() and not _UNLIKE_ECMASCRIPT.search(data):
            return data
    except (TypeError, ValueError):
        pass
    return _canonical(value).encode()


def _canonical(value: Json) -> str:
    if isinstance(value, dict):
        members = (f"{plain(key)}:{_canonical(value[key])}" for key in sorted(value, key=_key_order))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_canonical, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        if not math.isfinite(value):
            raise ValueError("JSON has no infinite number and no NaN")
        return number_text(value)
    return plain(value)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(value: Json) -> str:
    return hashlib.sha256(canonical_bytes(value)).hexdigest()


def is_unicode(text: str) -> bool:
    """False for a lone surrogate, which is how Python carries bytes that were not UTF-8."""
    return not _SURROGATE.search(text)


def number_text(number: float) -> str:
    """ECMAScript's Number::toString, for a finite number."""
    if abs(number) <= SAFE_INTEGER and number == int(number):
        return str(int(number))
    mantissa, _, exponent = repr(abs(float(number))).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    point = len(digits) - len(fraction) + int(exponent or 0)
    digits = digits.rstrip("0")
    if len(digits) <= point <= 21:
        text = digits.ljust(point, "0")
    elif 0 < point <= 21:
        text = f"{digits[:point]}.{digits[point:]}"
    elif -6 < point <= 0:
        text = "0." + "0" * -point + digits
    else:
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point - 1:+d}"
    return "-" + text if number < 0 else text


def parse(text: str) -> Json:
    """JSON that a person supplied. Raises ValueError for whatever storing it would change."""
    try:
        value = json.loads(
            text,
            parse_int=exact_integer,
            parse_float=_double,
            parse_constant=_double,
            object_pairs_hook=_members,
        )
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    check_depth(value)
    return value


def owned(value: object, what: str) -> Json:
    """A copy of a program's value, which must be JSON that storing would not change."""
    try:
        return parse(_encode(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise WorkflowRequestError(f"{what} cannot be stored as JSON: {error}") from None


def owned_object(value: object, what: str) -> JsonObject:
    if not isinstance(value, Mapping):
        raise WorkflowRequestError(f"{what} must be a mapping")
    members: JsonObject = owned(dict(value), what)
    return members


_TOO_DEEP = f"it nests more than {limits.DATA_DEPTH} deep"


def check_depth(value: Json) -> None:
    level = [value]
    for _ in range(limits.DATA_DEPTH + 1):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [item for held in containers for item in (held.values() if isinstance(held, dict) else held)]
        if not level:
            return
    raise ValueError(_TOO_DEEP)


def exact_integer(text: str) -> int:
    if len(text) > 400 or (abs(int(text)) > SAFE_INTEGER and number_text(_double(text)) != text):
        raise ValueError("it has an integer too large to keep exactly; give it as a string")
    return int(text)


def _double(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("it has a number that is not finite")
    return int(number) if number.is_integer() and abs(number) <= SAFE_INTEGER else number


def _members(pairs: list[tuple[str, Json]]) -> JsonObject:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("it gives a key twice")
    return members


def _key_order(key: str) -> tuple[int, int | bytes]:
    if _INDEX.fullmatch(key) and int(key) < 2**32 - 1:
        return 0, int(key)
    return 1, key.encode("utf-16-be", "surrogatepass")
