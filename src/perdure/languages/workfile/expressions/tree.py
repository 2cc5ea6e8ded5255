"""A parsed expression. `at` is an offset into the text that was parsed."""

from typing import TypeAlias

from msgspec import Struct

from perdure.definition.workfile_json import Value

Path: TypeAlias = tuple[str | int, ...]
"""A binding's name, and then keys and indexes."""


class ExpressionNode(Struct, frozen=True):
    at: int


class Constant(ExpressionNode, frozen=True):
    value: Value


class Name(ExpressionNode, frozen=True):
    name: str


class MemberAccess(ExpressionNode, frozen=True):
    """Both a.b, whose key is a Constant, and a[b]."""

    target: ExpressionNode
    key: ExpressionNode


class ListOf(ExpressionNode, frozen=True):
    items: tuple[ExpressionNode, ...]


class MapOf(ExpressionNode, frozen=True):
    members: tuple[tuple[str, ExpressionNode], ...]


class Unary(ExpressionNode, frozen=True):
    operator: str
    """- or not"""
    operand: ExpressionNode


class Binary(ExpressionNode, frozen=True):
    operator: str
    """+ - * / // % == != < <= > >= in, not in, and, or"""
    left: ExpressionNode
    right: ExpressionNode


class Conditional(ExpressionNode, frozen=True):
    then: ExpressionNode
    condition: ExpressionNode
    otherwise: ExpressionNode


class Filtered(ExpressionNode, frozen=True):
    operand: ExpressionNode
    name: str
    """A name with a dot is that of a package's filter."""
    arguments: tuple[ExpressionNode, ...]


class Joined(ExpressionNode, frozen=True):
    """Text that is made of Constants and of expressions, whose values are converted to text."""

    parts: tuple[ExpressionNode, ...]


class If(ExpressionNode, frozen=True):
    """If and For occur only in templates."""

    condition: ExpressionNode
    then: Joined
    otherwise: Joined


class For(ExpressionNode, frozen=True):
    name: str
    over: ExpressionNode
    body: Joined


def path_of(node: ExpressionNode) -> Path | None:
    """Returns the path, if the node is a name with nothing but constant keys after it."""
    keys: list[str | int] = []
    while (
        isinstance(node, MemberAccess)
        and isinstance(node.key, Constant)
        and type(node.key.value) in (str, int)
    ):
        keys.append(node.key.value)
        node = node.target
    return (node.name, *reversed(keys)) if isinstance(node, Name) else None


def children(node: ExpressionNode) -> tuple[ExpressionNode, ...]:
    """Returns a node's children in the order of the source."""
    match node:
        case MemberAccess(_, left, right) | Binary(_, _, left, right) | For(_, _, left, right):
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
