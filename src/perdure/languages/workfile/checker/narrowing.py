"""Derives the facts that follow when a condition is true, or false."""

from collections.abc import Hashable, Iterator

from perdure.languages.workfile.checker.scope import Fact, TypeScope
from perdure.languages.workfile.expressions import tree


def facts_of(node: tree.ExpressionNode, truth: bool, scope: TypeScope) -> Iterator[Fact]:
    match node:
        case tree.Unary(operator="not"):
            yield from facts_of(node.operand, not truth, scope)
        case tree.Binary(operator="and" | "or") if truth == (node.operator == "and"):
            yield from facts_of(node.left, truth, scope)
            yield from facts_of(node.right, truth, scope)
        case tree.Binary(operator="==" | "!="):
            is_equal = truth == (node.operator == "==")
            yield "holds", frozenset((form_of(node.left, scope), form_of(node.right, scope))), is_equal
            for one, other in ((node.left, node.right), (node.right, node.left)):
                if isinstance(other, tree.Constant):
                    yield from _compared(one, other.value, is_equal, scope)
        case _:
            yield "holds", form_of(node, scope), truth
            match node:
                case tree.Filtered(name="default", arguments=(tree.Constant(value=bool() as absent),)):
                    yield from _present(node.operand, scope) if absent != truth else ()
                case tree.Binary(operator="in" | "not in", right=tree.ListOf(items=items)):
                    yield from _among(node.left, items, truth == (node.operator == "in"), scope)


def facts_of_case(on: tree.ExpressionNode, key: str, is_bool: bool, scope: TypeScope) -> list[Fact]:
    """Returns the facts that hold in the case of a route that has this key."""
    facts = list(_compared(on, key, True, scope))
    return facts + list(facts_of(on, key == "true", scope)) if is_bool else facts


def _compared(node: tree.ExpressionNode, value: object, is_equal: bool, scope: TypeScope) -> Iterator[Fact]:
    if is_equal != (value is None):
        yield from _present(node, scope)
    if isinstance(value, str):
        yield "equals", form_of(node, scope), value, is_equal


def _among(
    node: tree.ExpressionNode, items: tuple[tree.ExpressionNode, ...], is_among: bool, scope: TypeScope
) -> Iterator[Fact]:
    values = [item.value for item in items if isinstance(item, tree.Constant)]
    if not is_among:
        for value in values:
            yield from _compared(node, value, False, scope)
    elif len(values) == len(items) and None not in values:
        yield from _present(node, scope)


def _present(node: tree.ExpressionNode, scope: TypeScope) -> Iterator[Fact]:
    """Access on null gives null, so if the node is not null, nothing on the way to it is."""
    yield "present", form_of(node, scope)
    if isinstance(node, tree.MemberAccess):
        yield from _present(node.target, scope)


def form_of(part: object, scope: TypeScope) -> Hashable:
    """Returns a key that is equal for two expressions that differ only in their spacing."""
    match part:
        case tree.Name():
            return scope.get(part.name) or (part.name,)
        case tree.Constant():
            return repr(part.value)
        case tree.MemberAccess():
            return form_of(part.target, scope), form_of(part.key, scope)
        case tree.ExpressionNode():
            return type(part), *(form_of(getattr(part, key), scope) for key in part.__struct_fields__[1:])
        case tuple():
            return tuple(form_of(item, scope) for item in part)
    return str(part)
