"""Decodes JSON that another party wrote, which may be valid and still hold what no Workfile value can."""

import json
import math
from typing import Any

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.canonical_json import is_unicode
from perdure.definition.unusable import Unusable
from perdure.definition.workfile_json import INT_MAX, INT_MIN, Value


def decode(text: str, remedy: str) -> Value:
    """Decodes the text, with an Unusable for each part that cannot be kept exactly.

    `remedy` ends the message of such a part. Raises ValueError if the text is not JSON.
    """
    try:
        return workfile_json.decode(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        return _Decoder(remedy).decode(text)


class _Decoder:
    def __init__(self, remedy: str) -> None:
        self._remedy = remedy

    def decode(self, text: str) -> Value:
        try:
            value = json.loads(
                text,
                parse_int=self._int,
                parse_float=self._float,
                parse_constant=self._float,
                object_pairs_hook=self._map,
            )
        except RecursionError:
            return self._too_deep()
        return self._checked(value, 0)

    def _unusable(self, what: str) -> Unusable:
        return Unusable(f"This part of the JSON {what}, and cannot be kept exactly; {self._remedy}")

    def _too_deep(self) -> Unusable:
        return self._unusable(f"nests more than {limits.DATA_DEPTH} deep")

    def _int(self, text: str) -> Value:
        if len(text) <= 20 and INT_MIN <= (number := int(text)) <= INT_MAX:
            return number
        return self._unusable("is an integer beyond 64 bits")

    def _float(self, text: str) -> Value:
        number = float(text)
        return number if math.isfinite(number) else self._unusable("is a number beyond the range of a float")

    def _map(self, pairs: list[tuple[str, Any]]) -> Value:
        members: dict[str, Any] = {}
        for key, item in pairs:
            if not is_unicode(key):
                return self._unusable("has a key with half of a surrogate pair")
            # Unlike ==, this tells 1 from 1.0 and true, and never compares two unusable parts.
            is_contradicted = key in members and repr(members[key]) != repr(item)
            members[key] = self._unusable("is given twice") if is_contradicted else item
        return members

    def _checked(self, value: Any, depth: int) -> Value:
        if isinstance(value, str) and not is_unicode(value):
            return self._unusable("is a string with half of a surrogate pair")
        if not isinstance(value, dict | list):
            return value
        if value and depth >= limits.DATA_DEPTH:
            return self._too_deep()
        if isinstance(value, list):
            return [self._checked(item, depth + 1) for item in value]
        return {key: self._checked(item, depth + 1) for key, item in value.items()}
