"""Canonical Workfile JSON, which keeps 1, 1.0, -0.0 and every signed 64-bit integer apart, and its digests.

It is RFC 8785 but for numbers: an int is its digits, and a float is ECMAScript's notation, with ".0" added
where that would read as an int. A timestamp or a duration is its text.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import msgspec

from perdure import limits
from perdure.definition import times
from perdure.definition.canonical_json import check_depth, number_text, sha256
from perdure.definition.unusable import Unusable, UnusableError
from perdure.lazy_regex import lazily

Value: TypeAlias = Any
"""None, bool, int, float, str, list, dict with text keys, an aware datetime, or a timedelta."""

INT_MIN, INT_MAX = -(2**63), 2**63 - 1

_BLANKS = " \t\n\r"
_string = json.encoder.encode_basestring
_write_sorted = msgspec.json.Encoder(order="deterministic").encode
_read = msgspec.json.Decoder().decode
_MAYBE_FLOAT = lazily(rb"[:,\[]-?[0-9]++[.e]")
_ESCAPE = lazily(r"\\(?:ud[89ab]..\\ud[c-f]|(ud[89a-f])|.)", re.IGNORECASE)


def encode(value: Value) -> str:
    if type(value) is dict or type(value) is list:
        # msgspec writes the same text, many times faster, for plain JSON in ASCII without floats. Reading
        # it back shows whether the value held anything else.
        try:
            data = _write_sorted(value)
            if data.isascii() and not _MAYBE_FLOAT.search(data) and _read(data) == value:
                return data.decode()
        except (TypeError, ValueError, OverflowError):
            pass
    return _encode(value)


def _encode(value: Value) -> str:
    if isinstance(value, str):
        return _string(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{_string(key)}:{_encode(value[key])}" for key in ordered(value)]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_encode(item) for item in value]) + "]"
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, datetime | timedelta):
        return f'"{times.text_of(value)}"'
    if isinstance(value, Unusable):
        raise UnusableError(value.why)
    return json.dumps(value)


def float_text(number: float) -> str:
    text = "-0" if number == 0 and math.copysign(1, number) < 0 else number_text(number)
    return text if "." in text or "e" in text else f"{text}.0"


def ordered(keys: Iterable[str]) -> list[str]:
    """Sorts by UTF-16 code unit."""
    found = sorted(keys)
    return found if all(map(str.isascii, found)) else sorted(found, key=utf16)


def utf16(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def decode(text: str) -> Value:
    """Any JSON text. Raises ValueError, saying why, for what is no Workfile value."""
    length = len(text)
    try:
        # Canonical text has no blanks around it, and looking for them takes most of the time.
        value, end = _DECODER.raw_decode(text) if text[:1] not in _BLANKS else (None, -1)
        if end != length:
            value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(f"it nests more than {limits.DATA_DEPTH} deep") from None
    if length > limits.DATA_DEPTH:
        check_depth(value)
    # Only an escaped half is refused. One that stands in the text itself is part of a stand-in.
    if "\\u" in text and any(escape[1] for escape in _ESCAPE.finditer(text)):
        raise ValueError("a string holds half of a surrogate pair")
    return value


def document_digest(value: Value) -> str:
    return file_digest(encode(value).encode())


def file_digest(content: bytes) -> str:
    return f"sha256:{sha256(content)}"


def file_set_digest(files: Mapping[str, bytes]) -> str:
    """The digest of the document that maps each relative path to its file's digest."""
    return document_digest({path: file_digest(content) for path, content in files.items()})


def _int(text: str) -> int:
    if len(text) > 20 or not INT_MIN <= (number := int(text)) <= INT_MAX:
        raise ValueError("it has an integer beyond 64 bits")
    return number


def _float(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("it has a number that is not finite")
    return number


def _map(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("it gives a key twice")
    return members


_DECODER = json.JSONDecoder(parse_int=_int, parse_float=_float, parse_constant=_float, object_pairs_hook=_map)
