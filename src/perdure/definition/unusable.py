"""Parts of a result that no value can stand for, such as bytes that are not text.

Such a part may be carried along with the rest of its result. Using it is an error that says why, so it never
turns into a different value, and a program that has no use for it goes on.
"""

import itertools
from collections.abc import Callable
from typing import Any

from perdure import limits


class UnusableError(Exception):
    """A program has used an `Unusable`. The message says why there is no value, and what to do."""


class Unusable:
    __slots__ = ("why",)

    def __init__(self, why: str) -> None:
        self.why = why

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Unusable):
            raise UnusableError(self.why)
        return False

    def __hash__(self) -> int:
        return 0


def separated(value: Any) -> tuple[Any, dict[str, str]]:
    """Returns, for a record, the value with null for each unusable part, and the reasons.

    A reason's key is the number of its null. Nulls are counted rather than named by a path, since a key may
    hold a secret.
    """
    numbers, reasons = itertools.count(), dict[str, str]()

    def note(part: Any) -> None:
        number = next(numbers)
        if part is not None:
            reasons[str(number)] = part.why

    return _with_gaps_mapped(value, note), reasons


def joined(value: Any, reasons: dict[str, str] | None) -> Any:
    """Reverses `separated`."""
    if not reasons:
        return value
    numbers = map(str, itertools.count())
    return _with_gaps_mapped(value, lambda _: Unusable(why) if (why := reasons.get(next(numbers))) else None)


def described(value: Any) -> Any:
    """Returns the value for people to read, with a note in place of each unusable part."""
    return _with_gaps_mapped(value, lambda part: part and f"[left out: {part.why}]")


def _with_gaps_mapped(value: Any, change: Callable[[Unusable | None], Any], depth: int = 0) -> Any:
    """Visits each null and each unusable part, in an order that does not depend on that of a map's keys."""
    if isinstance(value, dict | list) and value and depth >= limits.DATA_DEPTH:
        value = Unusable(f"This part of the result nests more than {limits.DATA_DEPTH} deep")
    if isinstance(value, dict):
        changed = {key: _with_gaps_mapped(value[key], change, depth + 1) for key in sorted(value)}
        return {key: changed[key] for key in value}
    if isinstance(value, list):
        return [_with_gaps_mapped(item, change, depth + 1) for item in value]
    return change(value) if value is None or isinstance(value, Unusable) else value
