"""Reports an expression whose type is not the one that its place wants."""

from msgspec import Struct

from perdure.languages.common import types
from perdure.languages.common.types import Type
from perdure.languages.workfile.checker.scope import TypeScope
from perdure.languages.workfile.checker.sites import Site, is_text, quoted
from perdure.languages.workfile.checker.type_algebra import may_be_null
from perdure.languages.workfile.expressions import tree

MISMATCH, NULLABLE = "type.mismatch", "type.nullable"


class Demand(Struct, frozen=True):
    """How a type mismatch is reported."""

    code: str = MISMATCH
    reason: str = ""
    """The end of each message, which says what wants the type."""
    closed: bool = True
    """Whether a computed map is refused if it has further keys. A map that is written out always is."""


PLAIN, OPEN = Demand(), Demand(closed=False)


class FitChecker:
    """Checks that the type of an expression fits its place."""

    def __init__(self, scope: TypeScope) -> None:
        self._scope = scope
        self.algebra = scope.algebra

    def judge(
        self,
        node: tree.ExpressionNode,
        given: Type,
        wanted: Type,
        site: Site,
        what: str,
        demand: Demand = PLAIN,
    ) -> None:
        if isinstance(node, tree.Constant) and node.value is not None:
            try:
                types.conform(node.value, wanted, what)
            except types.Misfit as error:
                near = near_choice(site, node.value, wanted) if is_text(node) else ""
                site.error(demand.code, node, f"{error}, in {quoted(node)}{demand.reason}{near}")
        elif misfit := self.algebra.misfit(given, wanted, closed=demand.closed):
            message = f"{what}{misfit.way} {misfit.fault}, in {quoted(node)}{demand.reason}"
            if misfit.is_null:
                site.error(NULLABLE, node, message + self._remedy(node))
            else:
                site.error(demand.code, node, message + _conversion(node, given, wanted))

    def refuse_null(self, node: tree.ExpressionNode, given: Type, site: Site, what: str) -> None:
        if may_be_null(given):
            verb = "is" if given.kind == "null" else "may be"
            site.error(
                NULLABLE, node, f"{quoted(node)} {verb} null, which {what} cannot be{self._remedy(node)}"
            )

    def _remedy(self, node: tree.ExpressionNode) -> str:
        if isinstance(node, tree.Constant):
            return ""
        while isinstance(node, tree.MemberAccess):
            node = node.target
        binding = self._scope.get(node.name) if isinstance(node, tree.Name) else None
        why = binding.why if binding and may_be_null(self._scope.type_of(binding)) else ""
        return f"{why and ': '}{why}. Use `| default(…)` or `| required`, or test it with `!= null` first"


def near_choice(site: Site, text: str, wanted: Type) -> str:
    return site.member.report.suggestion(
        text, [choice for choice in wanted.enum or () if isinstance(choice, str)]
    )


def _conversion(node: tree.ExpressionNode, given: Type, wanted: Type) -> str:
    if wanted.kind == "bool" and given.kind != "bool":
        test = {"string": "!= ''", "list": "!= []", "map": "!= null"}.get(given.kind, "!= 0")
        return f"; nothing is coerced, so compare it, as with `{test}`"
    if isinstance(node, tree.Joined):
        return "; with anything outside its one pair of braces, a value is text"
    if wanted.kind == "string" and given.kind != "string":
        return f"; convert it with `| {'to_json' if given.kind in ('list', 'map') else 'string'}`"
    if wanted.kind in ("int", "float") and given.kind in ("string", "float"):
        return f"; convert it with `| {wanted.kind}`"
    return ""
