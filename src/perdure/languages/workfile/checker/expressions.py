"""Infers the type of an expression or a template, and checks its parts. Each node is visited once."""

from itertools import islice

from perdure.languages.common.types import ANY, BOOL, INT, NULL, STRING, Type, kind_of
from perdure.languages.workfile.checker import comparisons
from perdure.languages.workfile.checker.assignability import MISMATCH, OPEN, PLAIN, Demand, FitChecker
from perdure.languages.workfile.checker.names import NameIndex
from perdure.languages.workfile.checker.narrowing import facts_of, form_of
from perdure.languages.workfile.checker.scope import TypedBinding, TypeScope
from perdure.languages.workfile.checker.sites import Site, quoted
from perdure.languages.workfile.checker.type_algebra import (
    NUMBERS,
    described,
    kind_fits,
    may_be_null,
    nullable,
    present,
)
from perdure.languages.workfile.expressions import FILTERS, Fault, Filter, calling, tree
from perdure.languages.workfile.expressions.signatures import ITEM
from perdure.languages.workfile.manifests import Library

# What other languages call these filters.
_SYNONYMS = {"map": "each", "select": "where", "selectattr": "where", "filter": "where", "len": "length"}


class ExpressionChecker:
    def __init__(self, directory: NameIndex, library: Library) -> None:
        self.scope = TypeScope()
        self.algebra = self.scope.algebra
        self.fitting = FitChecker(self.scope)
        self._directory = directory
        self._library = library

    def expect(
        self, node: tree.ExpressionNode, wanted: Type, site: Site, what: str, demand: Demand = PLAIN
    ) -> None:
        """Checks a node against a type. It looks inside conditionals and lists, so that
        their constants are checked too.
        """
        if isinstance(node, tree.Conditional):
            self.expect(node.condition, BOOL, site, "a condition")
            for branch, truth in ((node.then, True), (node.otherwise, False)):
                with self.scope.nested(list(facts_of(node.condition, truth, self.scope))):
                    self.expect(branch, wanted, site, what, demand)
        elif isinstance(node, tree.ListOf) and wanted.kind == "list":
            for index, item in enumerate(node.items):
                self.expect(item, wanted.items or ANY, site, f"{what}[{index}]", demand)
        else:
            self.fitting.judge(node, self.type_of(node, site), wanted, site, what, demand)

    def type_of(self, node: tree.ExpressionNode, site: Site, *, is_lenient: bool = False) -> Type:
        """`is_lenient` is for the operand of `default`, where a member that is not there is null."""
        given = self._declared(node, site, is_lenient)
        if given.nullable and self.scope.knows("present", form_of(node, self.scope)):
            return present(given)
        return given if isinstance(node, tree.Name | tree.MemberAccess) else self.algebra.bounded(given)

    def _declared(self, node: tree.ExpressionNode, site: Site, is_lenient: bool) -> Type:
        match node:
            case tree.Constant():
                return Type(kind_of(node.value))
            case tree.Name():
                if binding := self.scope.get(node.name):
                    return self.scope.type_of(binding)
                self._directory.report(node, self.scope, site)
            case tree.MemberAccess():
                return self._access(node, site, is_lenient)
            case tree.ListOf():
                return Type("list", items=self.algebra.join(self.type_of(item, site) for item in node.items))
            case tree.MapOf():
                return Type("map", fields={key: self.type_of(value, site) for key, value in node.members})
            case tree.Unary(operator="not"):
                self.expect(node.operand, BOOL, site, "the operand of `not`")
                return BOOL
            case tree.Unary():
                return self._negated(node.operand, site)
            case tree.Binary(operator="and" | "or"):
                self.expect(node.left, BOOL, site, f"an operand of `{node.operator}`")
                with self.scope.nested(list(facts_of(node.left, node.operator == "and", self.scope))):
                    self.expect(node.right, BOOL, site, f"an operand of `{node.operator}`")
                return BOOL
            case tree.Binary():
                left, right = self.type_of(node.left, site), self.type_of(node.right, site)
                return comparisons.check_binary(self.fitting, node, left, right, site)
            case tree.Conditional() | tree.If():
                return self._conditional(node, site)
            case tree.Filtered():
                return self._filtered(node, site, is_lenient)
            case tree.Joined():
                for part in node.parts:
                    self.fitting.refuse_null(part, self.type_of(part, site), site, "a part of a text")
                return STRING
            case tree.For():
                return self._loop(node, site)
        return ANY

    def _access(self, node: tree.MemberAccess, site: Site, is_lenient: bool) -> Type:
        target, key = self.type_of(node.target, site, is_lenient=is_lenient), self.type_of(node.key, site)
        name = node.key.value if isinstance(node.key, tree.Constant) else None
        if target.kind in ("any", "null"):
            self.fitting.refuse_null(node.key, key, site, "a key or an index")
            return NULL if target.kind == "null" else Type("any", target.nullable)
        if target.kind != "map" and (target.kind != "list" or isinstance(name, str)):
            hint = (
                f"; use `| {name}`"
                if name in FILTERS
                else "; use `[0]` or `| each(…)`"
                if target.kind == "list"
                else ""
            )
            what = f"the member {name}" if isinstance(name, str) else "members"
            message = f"{quoted(node.target)} is {described(target)}, so it cannot have {what}{hint}"
            site.error("reference.member", node, message)
            return ANY
        is_list = target.kind == "list"
        what = "a list's index" if is_list else "a map's key"
        self.fitting.judge(node.key, key, INT if is_list else STRING, site, what)
        if target.fields is None:
            given = target.items or ANY
        elif not isinstance(name, str):
            given = self.algebra.join([*target.fields.values(), *filter(None, [target.items])])
        elif (found := target.at(name)) is None:
            if not is_lenient:
                _report_member(node, name, target.fields, site)
            return ANY
        else:
            given = found
        return nullable(given) if may_be_null(target) else given

    def _negated(self, operand: tree.ExpressionNode, site: Site) -> Type:
        given = self.type_of(operand, site)
        if given.kind not in (*NUMBERS, "duration", "any", "null"):
            site.error(MISMATCH, operand, f"- cannot take {quoted(operand)}, which is {described(given)}")
            return ANY
        self.fitting.refuse_null(operand, given, site, "the operand of -")
        return ANY if given.kind == "null" else Type(given.kind)

    def _conditional(self, node: tree.Conditional | tree.If, site: Site) -> Type:
        self.expect(node.condition, BOOL, site, "a condition")
        alternatives = []
        for branch, truth in ((node.then, True), (node.otherwise, False)):
            with self.scope.nested(list(facts_of(node.condition, truth, self.scope))):
                alternatives.append(self.type_of(branch, site))
        return self.algebra.join(alternatives)

    def _loop(self, node: tree.For, site: Site) -> Type:
        over = self.type_of(node.over, site)
        if over.kind in ("list", "map", "any", "null"):
            self.fitting.refuse_null(node.over, over, site, "what `for` goes over")
        else:
            message = f"`for` goes over a list or a map, and {quoted(node.over)} is {described(over)}"
            site.error(MISMATCH, node.over, message)
        with self.scope.nested(**{node.name: STRING if over.kind == "map" else over.items or ANY}):
            return self.type_of(node.body, site)

    def _filtered(self, node: tree.Filtered, site: Site, is_lenient: bool) -> Type:
        is_lenient = node.name == "default" or (is_lenient and node.name in ("first", "last"))
        operand = self.type_of(node.operand, site, is_lenient=is_lenient)
        if (called := self._filter(node, site)) is None:
            with self.scope.nested(**{ITEM: ANY}):
                for argument in node.arguments:
                    self.type_of(argument, site)
            return ANY
        operand = self._admitted(node, called, present(operand) if is_lenient else operand, site)
        arguments = []
        for expression, parameter in zip(node.arguments, called.parameters, strict=False):
            with self.scope.nested():
                if parameter.per_item:
                    self.scope.bind(ITEM, item := TypedBinding(operand.items or ANY))
                arguments.append(self.type_of(expression, site))
                what = f"the argument `{parameter.name}` of {node.name}"
                self.fitting.judge(expression, arguments[-1], parameter.type, site, what, OPEN)
                if node.name in ("where", "find"):
                    self.scope.assume(list(facts_of(expression, True, self.scope)))
                    operand = Type("list", items=self.scope.settled(item))
        if node.name == "default":
            # The filter's own rule forgets the fields of two maps that differ.
            return self.algebra.join(arguments if operand.kind == "null" else [operand, *arguments])
        return called.gives if isinstance(called.gives, Type) else called.gives(operand, arguments)

    def _filter(self, node: tree.Filtered, site: Site) -> Filter | None:
        # The parser has already looked up a package's filter, and has reported what was wrong with that.
        called = self._library.filters.get(node.name) if "." in node.name else FILTERS.get(node.name)
        if called:
            try:
                calling.check_count(called, len(node.arguments))
            except Fault as fault:
                site.error("expression.filter", node, f"{fault.message}, in {quoted(node)}")
                return None
        elif "." not in node.name:
            near = site.member.report.suggestion(node.name, FILTERS)
            if _SYNONYMS.get(node.name) in FILTERS:
                near = f" (did you mean {_SYNONYMS[node.name]}?)"
            site.error("expression.filter", node, f"there is no filter {node.name}{near}")
        return called

    def _admitted(self, node: tree.Filtered, called: Filter, operand: Type, site: Site) -> Type:
        """Checks a filter's operand, and returns its type as the filter gets it."""
        what = f"the operand of {node.name}"
        near = [taken for taken in called.takes if not self.algebra.misfit(operand, taken, closed=False)]
        near = near or [
            taken for taken in called.takes if operand.kind == "null" or kind_fits(operand, taken)
        ]
        if not near:
            wanted = " or ".join(map(described, called.takes))
            message = f"{what} must be {wanted}, and {quoted(node.operand)} is {described(operand)}"
            site.error(MISMATCH, node, message)
            return ANY
        if operand.kind == "string" and {taken.kind for taken in near} == {"timestamp", "duration"}:
            self.fitting.refuse_null(node.operand, operand, site, what)
            return ANY
        wanted_type = min(near, key=lambda taken: taken.kind != operand.kind)
        self.fitting.judge(node.operand, operand, wanted_type, site, what, OPEN)
        return (
            wanted_type
            if operand.kind == "string" and wanted_type.kind in ("timestamp", "duration")
            else operand
        )


def _report_member(node: tree.MemberAccess, name: str, fields: dict[str, Type], site: Site) -> None:
    listed = ", ".join(islice(fields, 12)) + (", …" if len(fields) > 12 else "")
    hint = site.member.report.suggestion(name, fields) or f"; it has {listed or 'none'}"
    site.error("reference.member", node, f"{quoted(node.target)} has no member {name}{hint}")
