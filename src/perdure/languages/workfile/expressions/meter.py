"""Counts an evaluation's work. It uses a count rather than a clock, so that a replay faults where the run
did.

Lists and maps share their parts, so one that is cheap to build may be vast once written out. Sizing each as
it is built would walk every binding that it holds. Instead, whatever reads a whole value pays for its full
size first, and a result that was built is sized once, at the end.
"""

from perdure import limits
from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import CHARACTERS
from perdure.languages.workfile.expressions.signatures import Fault


class Meter:
    __slots__ = "has_built", "spent"

    def __init__(self) -> None:
        self.spent = 0
        self.has_built = False
        """Whether the evaluation has built a list or a map."""

    def spend(self, operations: int) -> None:
        self.spent += operations
        if self.spent > limits.EXPRESSION_OPERATIONS:
            raise Fault("fault.limit", f"this takes more than {limits.EXPRESSION_OPERATIONS:,} operations")

    def make(self, size: int) -> None:
        """Pays for a new value. Call it before the value takes any memory, if possible."""
        if size > limits.EXPRESSION_SIZE:
            raise _too_large()
        self.spend(size)

    def read(self, value: Value, effort: int = 1) -> None:
        """Pays for looking at everything in a value, which is then safe to recurse into."""
        self.spend(effort * size_of(value))


def extent(value: Value) -> int:
    """Returns the size of a value, without what is inside its items."""
    kind = type(value)
    if kind is str:
        return 1 + len(value) // CHARACTERS
    return 1 + len(value) if kind is list or kind is dict else 1


def size_of(value: Value) -> int:
    """Returns the size as if nothing were shared, visiting a shared part once. Faults if
    it is too large or too deep.
    """
    return _measure(value, limits.DATA_DEPTH, {})[0] if type(value) in (list, dict) else extent(value)


def _measure(value: Value, room: int, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    if not value:
        return 1, 0
    if not room:
        raise _too_deep()
    size, below = 1 + len(value), 0
    if type(value) is dict:
        size += sum(map(len, value)) // CHARACTERS
        value = value.values()
    for item in value:
        kind = type(item)
        if kind is str:
            size += len(item) // CHARACTERS
        elif kind is list or kind is dict:
            if (found := known.get(id(item))) is None:
                found = known[id(item)] = _measure(item, room - 1, known)
            size += found[0] - 1
            if found[1] > below:
                below = found[1]
    if size > limits.EXPRESSION_SIZE:
        raise _too_large()
    if below >= room:
        raise _too_deep()
    return size, below + 1


def _too_large() -> Fault:
    return Fault("fault.limit", f"a value is larger than {limits.EXPRESSION_SIZE:,} items, or as much text")


def _too_deep() -> Fault:
    return Fault("fault.limit", f"a value nests more than {limits.DATA_DEPTH} deep")
