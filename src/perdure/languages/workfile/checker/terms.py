"""Infers the types of terms, and checks a term against what its place wants."""

import re
from itertools import islice

from msgspec.structs import replace

from perdure.languages.common import types
from perdure.languages.common.types import ANY, BOOL, Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.checker.assignability import MISMATCH, NULLABLE, PLAIN, Demand, near_choice
from perdure.languages.workfile.checker.expressions import ExpressionChecker
from perdure.languages.workfile.checker.narrowing import facts_of
from perdure.languages.workfile.checker.scope import Fact
from perdure.languages.workfile.checker.sites import Site, is_text, spelled
from perdure.languages.workfile.checker.type_algebra import described
from perdure.languages.workfile.expressions import tree
from perdure.languages.workfile.parser.shapes import nearest
from perdure.languages.workfile.syntax import Computed, Fixed, Items, MapTerm, Term


class TermChecker:
    def __init__(self, expressions: ExpressionChecker) -> None:
        self._expressions = expressions
        self._algebra = expressions.algebra

    def type_of(self, term: Term) -> Type:
        match _opened(term):
            case Fixed(value=value):
                return Type(types.kind_of(value))
            case Computed(text=text):
                return self._expressions.type_of(text.root, Site(term.member))
            case Items(items=items):
                inner = self._algebra.join(map(self.type_of, items))
                return self._algebra.bounded(Type("list", items=inner))
            case MapTerm(members=members) if _is_readable(term):
                fields = {key: self.type_of(member) for key, member in members.items()}
                return self._algebra.bounded(Type("map", fields=fields))
        return ANY

    def expect(self, term: Term | None, wanted: Type, demand: Demand = PLAIN) -> None:
        if term is None:
            return
        member = term.member
        match _opened(term):
            case Computed(text=text):
                self._expressions.expect(text.root, wanted, Site(member), member.name, demand)
            case Items(items=items) if wanted.kind == "list":
                for item in items:
                    self.expect(item, wanted.items or ANY, demand)
            case MapTerm() as mapping if wanted.kind == "map":
                check_keys(mapping, wanted, demand)
                for key, inner in mapping.members.items():
                    self.expect(inner, wanted.at(key) or ANY, demand)
            case Fixed(value=value):
                try:
                    types.conform(value, wanted, member.name)
                except types.Misfit as misfit:
                    code = NULLABLE if value is None else demand.code
                    member.error(code, f"{misfit}{demand.reason}{_hint(member, wanted)}")
            case _:
                if (given := self.type_of(term)).kind != "any" and wanted.kind != "any":
                    message = f"{member.name} must be {described(wanted)}, and is {types.article(given.kind)}"
                    member.error(demand.code, message + demand.reason)

    def checked(self, term: Term, wanted: Type) -> Type:
        """Checks that the term has the wanted kind, and returns its own type."""
        given, member = self.type_of(term), term.member
        if isinstance(term, Computed):
            self._expressions.fitting.judge(term.text.root, given, wanted, Site(member), member.name)
        elif given.kind != wanted.kind:
            self.expect(term, wanted)
        return given

    def partial(self, term: MapTerm, wanted: Type, reason: str) -> None:
        """Checks a map in which any of the wanted keys may be left out."""
        if wanted.fields is not None:
            fields = {key: replace(field, default=None) for key, field in wanted.fields.items()}
            wanted = replace(wanted, fields=fields)
        self.expect(term, wanted if wanted.kind == "map" else ANY, Demand(reason=reason, closed=False))

    def condition(self, term: Term | None) -> None:
        if term is None or (meant := _meant_as_condition(term)) is None:
            self.expect(term, BOOL)
            return
        advice = f'put the whole of it in one pair of braces, as in "{{{{ {meant} }}}}"'
        if meant.lower() in ("yes", "no", "on", "off", "true", "false", ""):
            advice = "write true or false, without quotes"
        term.member.error(MISMATCH, f"{term.member.name} is text, and text is not a condition: {advice}")

    def facts(self, term: Term | None, truth: bool) -> list[Fact]:
        return (
            list(facts_of(term.text.root, truth, self._expressions.scope))
            if isinstance(term, Computed)
            else []
        )


def check_keys(term: MapTerm, wanted: Type, demand: Demand) -> None:
    member, fields = term.member, wanted.fields or {}
    meant = set()
    for key, inner in term.members.items():
        if wanted.at(key) is None:
            meant.add(near := nearest(member, key, fields))
            hint = (
                f" (did you mean {near}?)"
                if near
                else f"; it takes {', '.join(islice(fields, 20)) or 'none'}"
            )
            inner.member.error(demand.code, f"{member.name} has no key {key}{demand.reason}{hint}")
    absent = (key for key in fields if key not in term.members and key not in meant)
    if (missing := [key for key in absent if not fields[key].is_optional]) and _is_readable(term):
        member.error(demand.code, f"{member.name} needs {', '.join(missing)}{demand.reason}")


def _meant_as_condition(term: Term) -> str | None:
    """Returns the expression that a text was probably meant to be, or None for a term that is not text."""
    if isinstance(term, Fixed) and isinstance(term.value, str):
        return term.value.strip()
    if isinstance(term, Computed) and isinstance(root := term.text.root, tree.Joined):
        parts = (part.value.removesuffix("$") if is_text(part) else spelled(part) for part in root.parts)
        return "".join(parts).strip()
    return None


def _opened(term: Term) -> Term:
    """Splits a constant list or map into its parts, so that each has a position."""
    member = term.member
    if isinstance(term, Fixed) and isinstance(term.value, list):
        return Items(member, [Fixed(*pair) for pair in zip(member.items(), term.value, strict=True)])
    if isinstance(term, Fixed) and isinstance(term.value, dict):
        return MapTerm(member, {key: Fixed(member[key], value) for key, value in term.value.items()})
    return term


def _is_readable(term: Term) -> bool:
    return term.member.is_mapping or term.member.is_absent


def _hint(member: Member, wanted: Type) -> str:
    text = member.spelling() or ""
    if wanted.kind == "duration" and text.isdecimal():
        return f"; give it a unit, as in {text}s"
    if wanted.enum and text:
        return near_choice(Site(member), text, wanted)
    if wanted.kind not in ("string", "timestamp", "duration") and re.fullmatch(r"[a-z_]\w*(\.\w+)+", text):
        return f' (did you mean "{{{{ {text} }}}}"?)'
    return ""
