"""Canonical Workfile JSON and its digests, written from the reference so that the judge trusts no engine."""

import hashlib
import json
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeAlias

Value: TypeAlias = Any
Record: TypeAlias = dict[str, Any]


def encode(value: Value) -> str:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join(f"{encode(key)}:{encode(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return _float_text(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def decode(text: str) -> Value:
    """Keeps ints and floats apart, as their text does. Raises ValueError."""
    try:
        return json.loads(text, object_pairs_hook=_record, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_canonical(text: object) -> bool:
    try:
        return isinstance(text, str) and encode(decode(text)) == text
    except (RecursionError, ValueError):
        return False


def same(left: Value, right: Value) -> bool:
    """Python's == would take 1, 1.0 and true for one value, and -0.0 for 0.0."""
    return encode(left) == encode(right)


def file_digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def document_digest(value: Value) -> str:
    return file_digest(encode(value).encode())


def file_set_digest(files: Mapping[str, bytes]) -> str:
    return document_digest({path: file_digest(content) for path, content in files.items()})


def _float_text(number: float) -> str:
    """ECMAScript's notation, with .0 where that would read as an int."""
    sign, shortest = "-" * (math.copysign(1, number) < 0), Decimal(repr(abs(number))).normalize()
    if number == 0 or -7 < shortest.adjusted() < 21:
        text = f"{shortest:f}"
        return sign + text + ".0" * ("." not in text)
    return f"{sign}{shortest:e}"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _record(pairs: list[tuple[str, Value]]) -> Record:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return members
