"""The tree that a runbook's body is scanned into. `start` indexes the source's text."""

import bisect
import functools
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.errors import Diagnostic, Position
from perdure.languages.common.source import Source

SHELLS = "bash", "sh", "shell"
"""The languages of the fences that bash runs."""
PYTHONS = "python", "py", "python3"


class TextNode(Struct):
    text: str
    start: int
    inert: bool = False
    """Whether it is a comment or a plain fence, whose braces are not references."""


class Fence(Struct):
    """An executable fence, as written."""

    words: list[str]
    content: str
    start: int
    position: Position
    is_plain: bool = False
    """It runs only because of --all-fences, so its braces are not references."""
    directory: str | None = None
    """The `cwd` of a notebook's cell."""


class Block(Struct, frozen=True):
    """What is known of an eval block without running it."""

    language: Literal["javascript", "python"]
    code: str
    declares: tuple[str, ...]
    renders: bool = False
    waits: bool = False
    uses: tuple[str, ...] = ()
    """The names that it reads, and does not declare."""


class Command(Struct, kw_only=True):
    """A fence whose modifiers have been read."""

    terminal: str
    """exec, eval, daemon or service."""
    language: str
    content: str
    start: int
    position: Position
    flags: frozenset[str]
    """The modifiers without a value, which include a bare "timeout"."""
    timeout: float | None
    binding: str | None
    """What `as` or `service` names."""
    id: str | None
    runs_on: str | None = None
    block: Block | None = None
    is_plain: bool = False
    directory: str | None = None

    @property
    def is_bash(self) -> bool:
        """A daemon or a service is run by bash, whatever its language."""
        return self.terminal != "eval" and (self.language.lower() in SHELLS or self.terminal != "exec")

    def locate(self, source: Source, index: int) -> Position:
        """Returns the place in the file of an index into `content`, whose lines have lost
        their indentation.
        """
        ends = _line_ends(self.content)
        number = bisect.bisect_left(ends, index)
        line, before_the_end = self.position.line + number, ends[number] - index
        return source.position(max(source.index(line + 1) - 1 - before_the_end, source.index(line)))


class Expression(Struct, frozen=True):
    source: str
    position: Position


Attribute: TypeAlias = str | bool | Expression


class Element(Struct):
    name: str
    attributes: dict[str, Attribute]
    children: "list[Node] | None"
    """It is None if the tag closes itself."""
    start: int
    end: int
    position: Position


class Invalid(Struct):
    """A mistake in a place that a run may never reach. Reaching it fails the run."""

    diagnostic: Diagnostic
    cause: object = None


Node: TypeAlias = TextNode | Fence | Command | Element | Invalid


@functools.lru_cache(maxsize=1)
def _line_ends(text: str) -> list[int]:
    return [found.start() for found in re.finditer(r"\n|\Z", text)]


def is_blank(node: Node) -> bool:
    return isinstance(node, TextNode) and not node.text.strip()


def element_names(nodes: Sequence[Node]) -> list[str]:
    """Returns the name of each node, which is empty unless the node is an element."""
    return [node.name if isinstance(node, Element) else "" for node in nodes]


def in_slot(nodes: list[Node] | None, slot: object) -> list[Node]:
    """Returns the children of a component's use that belong to a <Content slot="…" />."""
    return [node for node in nodes or () if slot_of(node) == slot]


def slot_of(node: Node) -> object:
    return node.attributes.get("slot") if isinstance(node, Element) else None


def parts(nodes: list[Node] | None, *names: str) -> list[Element]:
    return [node for node in nodes or () if isinstance(node, Element) and node.name in names]


def without(nodes: list[Node] | None, *names: str) -> list[Node]:
    return [node for node in nodes or () if not (isinstance(node, Element) and node.name in names)]
