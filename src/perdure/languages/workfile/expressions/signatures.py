"""What a filter is, to the evaluator and to the checker."""

from collections.abc import Callable

from msgspec import Struct

from perdure.definition.workfile_json import Value
from perdure.languages.common.types import Type

ITEM = "item"
"""The name under which an argument that is evaluated for each item sees that item."""

UNUSABLE = "fault.conversion"
"""The code for a use of a part of a result that has no value, such as a body that is not text."""


class Fault(Exception):
    """An expression has no value. The code begins with `fault.`, and the message quotes no value."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.at: int | None = None

    def placed(self, at: int) -> "Fault":
        """Sets the offset of the fault, unless an inner node has set it already."""
        if self.at is None:
            self.at = at
        return self


class FilterParameter(Struct, frozen=True):
    name: str
    type: Type
    is_optional: bool = False
    per_item: bool = False
    """It is evaluated for each item of the operand, and `apply` gets a function from an item to its value."""


class Filter(Struct, frozen=True):
    name: str
    takes: tuple[Type, ...]
    """The operand must have one of these types."""
    parameters: tuple[FilterParameter, ...]
    gives: Type | Callable[[Type, list[Type]], Type]
    """The type of the result, or a function that infers it from the types of the operand
    and the arguments.
    """
    apply: Callable[..., Value]
    """It gets the operand and the arguments, whose types have been checked, and raises only Fault."""
    summary: str = ""
    effort: int = 1
    """The cost for each item, or eight characters, of the operand. With 0, the result
    costs nothing either.
    """
    is_metered: bool = False
    """Whether `apply` gets the Meter first, to pay for work that does not follow from the
    operand's length.
    """
