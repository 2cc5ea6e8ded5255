"""Turns a tree into closures, so that what can be decided from the source is decided once."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.unusable import Unusable, UnusableError
from perdure.definition.workfile_json import Value
from perdure.errors import suggestion
from perdure.languages.common.equality import CHARACTERS
from perdure.languages.workfile.expressions import calling, operators, tree
from perdure.languages.workfile.expressions.filters import FILTERS
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import ITEM, Fault, Filter
from perdure.languages.workfile.expressions.values import kind_text, metered_text, truth


class EvaluationState(Meter):
    """The state of one evaluation: its bindings, and the work that it has done."""

    __slots__ = "bindings", "items", "packaged"

    def __init__(self, bindings: Mapping[str, Value], packaged: Mapping[str, Filter]) -> None:
        super().__init__()
        self.bindings = bindings
        self.packaged = packaged
        self.items: dict[int, Value] = {}
        """The current item of each loop or per-item argument, by how many of those surround it."""


Code: TypeAlias = Callable[[EvaluationState], Value]
Bound: TypeAlias = tuple[str, ...]
"""The names of those items, outermost first."""

_WEIGHTS = {tree.Constant: 0, tree.Filtered: 5, tree.ListOf: 5, tree.MapOf: 6, tree.Joined: 3}
# Only a loop inside a loop can run away. Its items cost more, so that it is stopped sooner.
_NESTED = 4


def compiled(node: tree.ExpressionNode, bound: Bound = (), *, is_lenient: bool = False) -> Code:
    """`is_lenient` is for the operand of `default`, where a missing key or index gives null."""
    match node:
        case tree.Constant(_, value):
            return lambda scope: value
        case tree.Name():
            return _name(node, bound)
        case tree.MemberAccess():
            return _access(node, bound, is_lenient)
        case tree.ListOf(_, nodes):
            items = [compiled(node, bound) for node in nodes]
            return _building(lambda scope: [item(scope) for item in items], bool(items))
        case tree.MapOf(_, pairs):
            members = [(key, compiled(child, bound)) for key, child in pairs]
            return _building(lambda scope: {key: member(scope) for key, member in members}, bool(members))
        case tree.Unary(_, "not", operand):
            holds = _condition(operand, bound, "the operand of `not`")
            return lambda scope: not holds(scope)
        case tree.Unary(at, _, operand):
            number = compiled(operand, bound)
            return _placed(lambda scope: operators.negate(number(scope)), at)
        case tree.Binary():
            return _binary(node, bound)
        case tree.Conditional(_, then, condition, otherwise) | tree.If(_, condition, then, otherwise):
            holds = _condition(condition, bound, "a condition")
            first, second = compiled(then, bound), compiled(otherwise, bound)
            return lambda scope: first(scope) if holds(scope) else second(scope)
        case tree.Filtered():
            return _placed(_filtered(node, bound, is_lenient), node.at)
        case tree.Joined(at, nodes):
            parts = [_text(node, bound) for node in nodes]
            return _placed(lambda scope: _join(scope, [part(scope) for part in parts]), at)
        case tree.For():
            return _placed(_loop(node, bound), node.at)
    raise AssertionError(node)


def _placed(code: Code, at: int) -> Code:
    """Wraps code so that a fault in it gets this offset."""

    def placed(scope: EvaluationState) -> Value:
        try:
            return code(scope)
        except Fault as fault:
            raise fault.placed(at) from None

    return placed


def _building(code: Code, has_parts: bool) -> Code:
    def build(scope: EvaluationState) -> Value:
        scope.has_built = True
        return code(scope)

    return build if has_parts else code


def _name(node: tree.Name, bound: Bound) -> Code:
    name = node.name
    if name in bound:
        slot = max(n for n, other in enumerate(bound) if other == name)
        return lambda scope: scope.items[slot]

    def look_up(scope: EvaluationState) -> Value:
        try:
            return scope.bindings[name]
        except KeyError:
            raise Fault("fault.reference", f"{name} is not bound").placed(node.at) from None

    return look_up


def _access(node: tree.MemberAccess, bound: Bound, is_lenient: bool) -> Code:
    target = compiled(node.target, bound, is_lenient=is_lenient)
    if isinstance(node.key, tree.Constant):
        key = node.key.value
        shown = key if type(key) is str and key.isidentifier() else workfile_json.encode(key)

        def member(scope: EvaluationState) -> Value:
            whole = target(scope)
            if type(whole) is dict and key in whole:
                return _usable(whole[key])
            try:
                return _usable(operators.access(whole, key, shown, is_lenient))
            except Fault as fault:
                raise fault.placed(node.at) from None

        return member
    key_of = compiled(node.key, bound)

    def computed(scope: EvaluationState) -> Value:
        whole, key = target(scope), key_of(scope)
        scope.spend(len(key) // CHARACTERS if type(key) is str else 1)
        return _usable(operators.access(whole, key, "", is_lenient))

    return _placed(computed, node.at)


def _usable(value: Value) -> Value:
    if type(value) is Unusable:
        raise UnusableError(value.why)
    return value


def _condition(node: tree.ExpressionNode, bound: Bound, what: str) -> Code:
    code = compiled(node, bound)
    if isinstance(node, tree.Binary) and node.operator not in ("+", "-", "*", "/", "//", "%"):
        return code
    return _placed(lambda scope: truth(code(scope), what), node.at)


def _binary(node: tree.Binary, bound: Bound) -> Code:
    if node.operator in ("and", "or"):
        what = f"an operand of `{node.operator}`"
        left, right = _condition(node.left, bound, what), _condition(node.right, bound, what)
        if node.operator == "and":
            return lambda scope: left(scope) and right(scope)
        return lambda scope: left(scope) or right(scope)
    apply = operators.BINARY[node.operator]
    left, right = compiled(node.left, bound), compiled(node.right, bound)

    def binary(scope: EvaluationState) -> Value:
        try:
            return apply(scope, left(scope), right(scope))
        except Fault as fault:
            raise fault.placed(node.at) from None

    return binary


def _filtered(node: tree.Filtered, bound: Bound, is_lenient: bool) -> Code:
    if node.name not in FILTERS:
        return _packaged(node, bound)
    called, count = FILTERS[node.name], len(node.arguments)
    try:
        calling.check_count(called, count)
    except Fault:
        return lambda scope: calling.check_count(called, count)
    is_lenient = is_lenient and node.name in ("first", "last")
    operand = compiled(node.operand, bound, is_lenient=is_lenient or node.name == "default")
    arguments = [
        (_per_item if parameter.per_item else compiled)(argument, bound)
        for argument, parameter in zip(node.arguments, called.parameters, strict=False)
    ]
    call = calling.core_call(called, count)
    if node.name == "default":
        return lambda scope: arguments[0](scope) if (value := operand(scope)) is None else value
    if is_lenient:
        return lambda scope: None if (value := operand(scope)) in (None, [], "") else call(scope, value, [])
    return lambda scope: call(scope, operand(scope), [argument(scope) for argument in arguments])


def _packaged(node: tree.Filtered, bound: Bound) -> Code:
    operand, *arguments = [compiled(child, bound) for child in tree.children(node)]

    def packaged(scope: EvaluationState) -> Value:
        if (called := scope.packaged.get(node.name)) is None:
            raise Fault("fault.reference", f"there is no filter {node.name}{suggestion(node.name, FILTERS)}")
        return calling.call_packaged(
            called, scope, operand(scope), [argument(scope) for argument in arguments]
        )

    return packaged


def _per_item(node: tree.ExpressionNode, bound: Bound, name: str = ITEM) -> Code:
    """Compiles a node into a function of an item. Only here can a node run more than once."""
    body, slot, weight = compiled(node, (*bound, name)), len(bound), 2 + _weight(node)
    if bound:
        weight *= _NESTED

    def function(scope: EvaluationState) -> Callable[[Value], Value]:
        def of(item: Value) -> Value:
            scope.spend(weight)
            scope.items[slot] = item
            return body(scope)

        return of

    return function


def _weight(node: tree.ExpressionNode) -> int:
    """Estimates the cost of running a node once, before any work that depends on the values."""
    parts = tree.children(node)
    width = len(parts) if isinstance(node, tree.ListOf | tree.MapOf | tree.Joined) else 0
    return _WEIGHTS.get(type(node), 1) + width + sum(map(_weight, parts))


def _text(node: tree.ExpressionNode, bound: Bound) -> Code:
    code = compiled(node, bound)
    if isinstance(node, tree.Constant) and type(node.value) is str:
        return code
    return _placed(lambda scope: metered_text(scope, code(scope)), node.at)


def _join(meter: Meter, texts: list[str]) -> str:
    meter.make(sum(map(len, texts)) // CHARACTERS)
    return "".join(texts)


def _loop(node: tree.For, bound: Bound) -> Code:
    over, body = compiled(node.over, bound), _per_item(node.body, bound, node.name)

    def loop(scope: EvaluationState) -> str:
        if type(items := over(scope)) is dict:
            items = FILTERS["keys"].apply(scope, items)
        if type(items) is not list:
            raise Fault("fault.type", f"`for` goes over a list or a map, and not {kind_text(items)}")
        return _join(scope, list(map(body(scope), items)))

    return loop
