"""The tree that a runbook's body is scanned into. `start` indexes the source's text."""

from typing import TypeAlias

from msgspec import Struct

from perdure.errors import Diagnostic, Position


class Text(Struct):
    text: str
    start: int
    inert: bool = False
    """A comment or a plain fence, whose braces are not references."""


class Fence(Struct):
    """An executable fence, as written."""

    words: list[str]
    content: str
    start: int
    position: Position


class Command(Struct):
    """A fence whose modifiers have been read."""

    language: str
    content: str
    start: int
    position: Position
    flags: frozenset[str]
    timeout: float | None
    binding: str | None
    id: str | None


class Expression(Struct, frozen=True):
    source: str
    position: Position


Attribute: TypeAlias = str | bool | Expression


class Element(Struct):
    name: str
    attributes: dict[str, Attribute]
    children: "list[Node] | None"
    """None where the tag closes itself."""
    start: int
    end: int
    position: Position


class Invalid(Struct):
    """A mistake in a place that a run may never reach. Reaching it fails the run."""

    diagnostic: Diagnostic


Node: TypeAlias = Text | Fence | Command | Element | Invalid


def is_blank(node: Node) -> bool:
    return isinstance(node, Text) and not node.text.strip()
