"""The values that the YAML loader returns. They have their own module so that a file with no YAML never
imports PyYAML.
"""

from typing import Any

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.errors import Position


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        super().__init__()
        self.positions: dict[str, Position] = {}


class Sequence(list[Any]):
    def __init__(self) -> None:
        super().__init__()
        self.positions: list[Position] = []


class Scalar(Struct, frozen=True):
    """An unquoted number, boolean or null, with its spelling: where text is wanted, 3.10 stays "3.10"."""

    value: Json
    text: str


def as_json(value: Any) -> Json:
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    return value.value if isinstance(value, Scalar) else value


def as_typed(value: Any) -> Json:
    """Like `as_json`, but a number or boolean is the text that was typed."""
    if isinstance(value, dict):
        return {key: as_typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    if isinstance(value, Scalar):
        return None if value.value is None else value.text
    return value
