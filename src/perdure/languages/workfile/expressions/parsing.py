"""The grammar of one expression, by precedence climbing."""

import math
from collections.abc import Iterator

from perdure import limits
from perdure.definition.workfile_json import INT_MAX, INT_MIN
from perdure.languages.common import typography
from perdure.languages.workfile.expressions.tokens import ExpressionSyntaxError, Token, string_of, token_at
from perdure.languages.workfile.expressions.tree import (
    Binary,
    Conditional,
    Constant,
    ExpressionNode,
    Filtered,
    ListOf,
    MapOf,
    MemberAccess,
    Name,
    Unary,
)

_CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT = range(7)
_LEVELS = {
    "if": _CONDITIONAL,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", "not"), _COMPARISON),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_MISSPELLED = {"True": "true", "False": "false", "None": "null"}
KEYWORDS = frozenset({"and", "or", "not", "in", "if", "else", *_CONSTANTS, *_MISSPELLED})

_ADVICE = {
    "&&": "write `and`",
    "||": "write `or`",
    "!": "write `not`",
    "=": "compare with ==",
    "===": "compare with ==",
    "!==": "compare with !=",
    "<>": "compare with !=",
    "is": "compare with == or !=, as in x != null",
    "~": "join strings with +",
    "?": "write `a if condition else b`",
    "??": "write `value | default(other)`",
    "?.": "write a plain dot, which gives null on null",
    "**": "there is no power operator",
    "$": "a name needs no $",
    "(": "there are no functions, only filters, as in `items | length` or `5 | range`",
}


def too_deep(at: int) -> ExpressionSyntaxError:
    return ExpressionSyntaxError(f"this nests or chains more than {limits.EXPRESSION_DEPTH} deep", at)


class Parser:
    """Reads from an offset, and stops at the first token that cannot continue the expression."""

    def __init__(self, source: str, offset: int) -> None:
        self._source = source
        self._depth = 0
        self.token = token_at(source, offset)

    def advance(self) -> Token:
        token, self.token = self.token, token_at(self._source, self.token.end)
        return token

    def take(self, text: str) -> bool:
        if is_there := self.token.text == text:
            self.advance()
        return is_there

    def expect(self, text: str, advice: str = "") -> None:
        if not self.take(text):
            raise self.unexpected(f"`{text}`", advice)

    def name(self, wanted: str, advice: str = "") -> Token:
        if self.token.kind != "name":
            raise self.unexpected(wanted, advice)
        return self.advance()

    def unexpected(self, wanted: str, advice: str = "") -> ExpressionSyntaxError:
        kind, text, at = self.token
        text = "}}" if self._source.startswith("}}", at) else text
        found = {"end": "the end", "string": "a string", "number": "a number"}.get(kind)
        found = found or typography.first_unusual(text) or f"`{text}`"
        advice = advice or _ADVICE.get(text, "")
        return ExpressionSyntaxError(f"expected {wanted}, and found {found}{advice and '; '}{advice}", at)

    def expression(self, lowest: int = _CONDITIONAL) -> ExpressionNode:
        outer = self._depth
        self._deepen()
        if self.token.text == "not" and lowest <= _NOT:
            node: ExpressionNode = Unary(self.advance().at, "not", self.expression(_NOT))
        else:
            node = self._suffixes(self._signed(), with_filters=True)
        self._depth = outer + 1
        while (level := _LEVELS.get(self.token.text, -1)) >= lowest:
            _, operator, at = self.advance()
            if operator == "if":
                condition = self.expression(_OR)
                self.expect("else")
                node = Conditional(at, node, condition, self.expression())
                continue
            if operator == "not":
                self.expect("in")
                operator = "not in"
            node = Binary(at, operator, node, self.expression(level + 1))
            self._deepen()
            if level == _COMPARISON == _LEVELS.get(self.token.text):
                raise ExpressionSyntaxError("comparisons do not chain; write a < b and b < c", self.token.at)
        self._depth = outer
        return node

    def _deepen(self) -> None:
        self._depth += 1
        if self._depth > limits.EXPRESSION_DEPTH:
            raise too_deep(self.token.at)

    def _signed(self) -> ExpressionNode:
        """As in Jinja, -x | abs is the abs of -x."""
        if self.token.text != "-":
            return self._primary()
        at = self.advance().at
        if self.token.kind == "number":
            return _number("-" + self.advance().text, at)
        self._deepen()
        return Unary(at, "-", self._suffixes(self._signed(), with_filters=False))

    def _suffixes(self, node: ExpressionNode, *, with_filters: bool) -> ExpressionNode:
        while True:
            at = self.token.at
            if self.take("."):
                key = self.name("a key", "an index is written [0]" if self.token.kind == "number" else "")
                node = MemberAccess(key.at, node, Constant(key.at, key.text))
            elif self.take("["):
                node = MemberAccess(at, node, self.expression())
                self.expect("]", "write `value | slice(start, end)`" if self.token.text == ":" else "")
            elif with_filters and self.take("|"):
                node = self._filtered(node)
            else:
                return node
            self._deepen()

    def _filtered(self, operand: ExpressionNode) -> ExpressionNode:
        _, name, at = self.name("a filter's name")
        while self.take("."):
            name += "." + self.name("a filter's name").text
        arguments = []
        for _ in self._listed(")") if self.take("(") else ():
            arguments.append(self.expression())
            if self.token.text in ("=", ":"):
                raise self.unexpected("`)`", "a filter's arguments have no names")
        return Filtered(at, operand, name, tuple(arguments))

    def _listed(self, closing: str) -> Iterator[None]:
        """Yields before each element of a list, so that the caller reads it."""
        while not self.take(closing):
            yield
            if self.token.text != closing and not self.take(","):
                raise self.unexpected(f"`,` or `{closing}`")

    def _primary(self) -> ExpressionNode:
        kind, text, at = self.token
        if text in _MISSPELLED:
            raise ExpressionSyntaxError(f"{text} is written {_MISSPELLED[text]}", at)
        if self.take("("):
            node = self.expression()
            self.expect(")")
            return node
        if self.take("["):
            return ListOf(at, tuple([self.expression() for _ in self._listed("]")]))
        if self.take("{"):
            return self._map(at)
        if kind == "string":
            return Constant(at, string_of(self.advance()))
        if kind == "number":
            return _number(self.advance().text, at)
        if text in _CONSTANTS:
            return Constant(at, _CONSTANTS[self.advance().text])
        if kind == "name" and text not in KEYWORDS:
            return Name(at, self.advance().text)
        raise self.unexpected("a value")

    def _map(self, at: int) -> ExpressionNode:
        members: dict[str, ExpressionNode] = {}
        for _ in self._listed("}"):
            token = self.advance() if self.token.kind == "string" else self.name("a key")
            key = string_of(token) if token.kind == "string" else token.text
            if key in members:
                raise ExpressionSyntaxError(f"the key {key} is given twice", token.at)
            self.expect(":")
            members[key] = self.expression()
        return MapOf(at, tuple(members.items()))


def _number(text: str, at: int) -> Constant:
    digits = text.removeprefix("-")
    if digits[0] == "0" and digits[1:2].isdigit():
        raise ExpressionSyntaxError("a number has no leading zero; quote it if it is text", at)
    if not digits.isdigit():
        if not math.isfinite(float(text)):
            raise ExpressionSyntaxError("this number is too large for a float", at)
        return Constant(at, float(text))
    if len(digits) > 19 or not INT_MIN <= int(text) <= INT_MAX:
        raise ExpressionSyntaxError("this integer is beyond 64 bits", at)
    return Constant(at, int(text))
