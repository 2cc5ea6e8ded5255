"""Binary operators other than `and` and `or`."""

from perdure.definition import times, workfile_json
from perdure.languages.common.equality import equal
from perdure.languages.common.types import ANY, BOOL, STRING, Type
from perdure.languages.workfile.checker import operators
from perdure.languages.workfile.checker.assignability import MISMATCH, FitChecker
from perdure.languages.workfile.checker.sites import Site, is_text, quoted
from perdure.languages.workfile.checker.type_algebra import NUMBERS, choices, described
from perdure.languages.workfile.expressions import tree


def check_binary(fitting: FitChecker, node: tree.Binary, left: Type, right: Type, site: Site) -> Type:
    if node.operator in ("==", "!="):
        _check_equality(node, left, right, site)
        return BOOL
    if node.operator in ("in", "not in"):
        _check_membership(fitting, node, left, right, site)
        return BOOL
    given = operators.result(node, left, right)
    if given is None:
        message = f"{node.operator} cannot take {described(left)} and {described(right)}, in {quoted(node)}"
        site.error(MISMATCH, node, message + _advice(node, left, right))
        return BOOL if node.operator in operators.ORDERINGS else ANY
    for operand, found in ((node.left, left), (node.right, right)):
        fitting.refuse_null(operand, found, site, f"an operand of {node.operator}")
    if given.kind == "list":
        given = Type("list", items=fitting.algebra.join(operand.items or ANY for operand in (left, right)))
    return given


def _advice(node: tree.Binary, left: Type, right: Type) -> str:
    kinds = {left.kind, right.kind}
    if kinds & set(operators.TIMES) and (is_text(node.left) or is_text(node.right)):
        return f"; a duration is {times.DURATION_FORM}, and a timestamp {times.TIMESTAMP_FORM}"
    if "string" in kinds and kinds & set(NUMBERS):
        return "; nothing is coerced, so convert one with `| string`, `| int` or `| float`"
    return ""


def _check_equality(node: tree.Binary, left: Type, right: Type, site: Site) -> None:
    is_sound = _check_choice(node.left, left, node.right, site) and _check_choice(
        node.right, right, node.left, site
    )
    if is_sound and not operators.may_be_equal(node, left, right):
        verdict = f"{quoted(node)} is always {workfile_json.encode(node.operator == '!=')}"
        message = f"{verdict}: it compares {described(left)} with {described(right)}"
        site.at(node).mistake(MISMATCH, message + _advice(node, left, right))


def _check_membership(fitting: FitChecker, node: tree.Binary, left: Type, right: Type, site: Site) -> None:
    if right.kind not in ("list", "map", "string", "any", "null"):
        message = f"`in` looks in a list, a map or a string, and {quoted(node.right)} is {described(right)}"
        site.error(MISMATCH, node.right, message)
        return
    fitting.refuse_null(node.right, right, site, "what `in` looks in")
    if right.kind in ("map", "string"):
        fitting.judge(node.left, left, STRING, site, f"what `in` looks for in {described(right)}")
    elif isinstance(node.right, tree.ListOf):
        for item in node.right.items:
            _check_choice(node.left, left, item, site)
    elif right.items:
        _check_choice(node.right, right.items, node.left, site, "an item of ")


def _check_choice(
    node: tree.ExpressionNode, given: Type, other: tree.ExpressionNode, site: Site, part: str = ""
) -> bool:
    """Reports a comparison of an enum with a constant that it can never be. Returns whether all is well."""
    if not given.enum or not isinstance(other, tree.Constant) or other.value is None:
        return True
    if any(equal(choice, other.value) for choice in given.enum):
        return True
    texts = [choice for choice in given.enum if isinstance(choice, str)]
    near = site.member.report.suggestion(other.value, texts) if is_text(other) else ""
    hint = near or f"; it is one of {', '.join(choices(given.enum[:20]))}"
    site.error(MISMATCH, other, f"{part}{quoted(node)} is never {quoted(other)}{hint}")
    return False
