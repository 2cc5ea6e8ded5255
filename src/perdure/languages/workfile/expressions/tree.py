"""A parsed expression. `at` is an offset into the text that was parsed."""

from typing import TypeAlias

from msgspec import Struct

from perdure.definition.workfile_json import Value

Path: TypeAlias = tuple[str | int, ...]
"""A binding's name, and then keys and indexes."""


class Node(Struct, frozen=True):
    at: int


class Constant(Node, frozen=True):
    value: Value


class Name(Node, frozen=True):
    name: str


class Access(Node, frozen=True):
    """Both a.b, whose key is a Constant, and a[b]."""

    target: Node
    key: Node


class ListOf(Node, frozen=True):
    items: tuple[Node, ...]


class MapOf(Node, frozen=True):
    members: tuple[tuple[str, Node], ...]


class Unary(Node, frozen=True):
    operator: str
    """- or not"""
    operand: Node


class Binary(Node, frozen=True):
    operator: str
    """+ - * / // % == != < <= > >= in, not in, and, or"""
    left: Node
    right: Node


class Conditional(Node, frozen=True):
    then: Node
    condition: Node
    otherwise: Node


class Filtered(Node, frozen=True):
    operand: Node
    name: str
    """A name with a dot is that of a package's filter."""
    arguments: tuple[Node, ...]


class Joined(Node, frozen=True):
    """Text that is made of Constants and of expressions, whose values are converted to text."""

    parts: tuple[Node, ...]


class If(Node, frozen=True):
    """If and For occur only in templates."""

    condition: Node
    then: Joined
    otherwise: Joined


class For(Node, frozen=True):
    name: str
    over: Node
    body: Joined


def path_of(node: Node) -> Path | None:
    """Returns the path, if the node is a name with nothing but constant keys after it."""
    keys: list[str | int] = []
    while isinstance(node, Access) and isinstance(node.key, Constant) and type(node.key.value) in (str, int):
        keys.append(node.key.value)
        node = node.target
    return (node.name, *reversed(keys)) if isinstance(node, Name) else None


def children(node: Node) -> tuple[Node, ...]:
    """Returns a node's children in the order of the source."""
    match node:
        case Access(_, left, right) | Binary(_, _, left, right) | For(_, _, left, right):
            return left, right
        case Conditional(_, first, second, third) | If(_, first, second, third):
            return first, second, third
        case ListOf(_, nodes) | Joined(_, nodes):
            return nodes
        case MapOf(_, members):
            return tuple(value for _, value in members)
        case Unary(_, _, operand):
            return (operand,)
        case Filtered(_, operand, _, arguments):
            return operand, *arguments
    return ()
