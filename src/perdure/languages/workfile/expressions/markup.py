"""Parses what surrounds expressions: text with `{{ … }}`, and a template's blocks and comments."""

import re
from typing import NamedTuple

from perdure import limits
from perdure.languages.workfile.expressions.parsing import KEYWORDS, Parser, too_deep
from perdure.languages.workfile.expressions.tokens import ExpressionSyntaxError
from perdure.languages.workfile.expressions.tree import Constant, ExpressionNode, For, If, Joined
from perdure.lazy_regex import lazily

_IN_STRING, _IN_TEMPLATE = re.compile(r"\{\{"), re.compile(r"\{[{%#]")
_END_RAW = lazily(r"\{%\s*endraw\s*%\}")
_REST_OF_LINE = lazily(r"[ \t]*(?:\r?\n|\Z)")
_TAGS = "if", "elif", "else", "endif", "for", "endfor", "raw"


class _Tag(NamedTuple):
    word: str
    at: int
    subject: ExpressionNode
    """The condition, or what a loop goes over."""
    name: str = ""


class MarkupParser:
    def __init__(self, source: str, *, is_template: bool) -> None:
        self._source = source
        self._opening = _IN_TEMPLATE if is_template else _IN_STRING
        self._offset = 0
        self.expressions: list[ExpressionNode] = []
        """Every expression that was read, including those in blocks."""

    def read(self) -> Joined:
        body, tag = self._body(0)
        if tag:
            opening = "for" if tag.word == "endfor" else "if"
            raise ExpressionSyntaxError(f"this {tag.word} belongs to no {opening}", tag.at)
        return body

    def _body(self, depth: int) -> tuple[Joined, _Tag | None]:
        """Reads up to the end, or to a tag that closes or continues a block."""
        start, parts = self._offset, list[ExpressionNode]()
        if depth > limits.EXPRESSION_DEPTH:
            raise too_deep(start)
        while found := self._opening.search(self._source, self._offset):
            at = found.start()
            if found[0] == "{{":
                parser = Parser(self._source, at + 2)
                node = self._expression(parser)
                self._skip_span(parts, at, self._closed(parser, "}}", at))
                parts.append(node)
            elif found[0] == "{#":
                if (end := self._source.find("#}", at + 2)) < 0:
                    raise ExpressionSyntaxError("this {# has no #}; literal text can go in {% raw %}", at)
                self._skip_span(parts, *self._with_line(at, end + 2))
            else:
                tag, end = self._tag(at)
                self._skip_span(parts, *self._with_line(at, end))
                if tag.word == "raw":
                    if not (closing := _END_RAW.search(self._source, self._offset)):
                        raise ExpressionSyntaxError("this raw has no endraw", at)
                    self._skip_span(parts, *self._with_line(*closing.span()))
                elif tag.word in ("if", "for"):
                    parts.append(self._block(tag, tag, depth + 1))
                else:
                    return Joined(start, tuple(parts)), tag
        self._skip_span(parts, len(self._source), len(self._source))
        return Joined(start, tuple(parts)), None

    def _block(self, tag: _Tag, first: _Tag, depth: int) -> ExpressionNode:
        """`tag` is `first`, or one of its elifs."""
        body, closing = self._body(depth)
        otherwise = Joined(tag.at, ())
        if closing and first.word == "if":
            if closing.word == "elif":
                rest = self._block(closing, first, depth + 1)
                return If(tag.at, tag.subject, body, Joined(closing.at, (rest,)))
            if closing.word == "else":
                otherwise, closing = self._body(depth)
        if not closing:
            raise ExpressionSyntaxError(f"this {first.word} has no end{first.word}", first.at)
        if closing.word != f"end{first.word}":
            raise ExpressionSyntaxError(f"expected end{first.word}, and found {closing.word}", closing.at)
        if first.word == "for":
            return For(tag.at, tag.name, tag.subject, body)
        return If(tag.at, tag.subject, body, otherwise)

    def _tag(self, at: int) -> tuple[_Tag, int]:
        parser, name = Parser(self._source, at + 2), ""
        if parser.token.text not in _TAGS:
            advice = "a tag that is alone on its line already takes the line with it"
            raise parser.unexpected(f"one of {', '.join(_TAGS)}", advice if parser.token.text == "-" else "")
        word = parser.advance().text
        if word == "for":
            if parser.token.text in KEYWORDS:
                raise parser.unexpected("a name for each item")
            name = parser.name("a name for each item").text
            advice = "go over `map | entries` for key and value" if parser.token.text == "," else ""
            parser.expect("in", advice)
        subject = self._expression(parser) if word in ("if", "elif", "for") else Constant(at, None)
        return _Tag(word, at, subject, name), self._closed(parser, "%}", at)

    def _expression(self, parser: Parser) -> ExpressionNode:
        self.expressions.append(parser.expression())
        return self.expressions[-1]

    def _closed(self, parser: Parser, closing: str, at: int) -> int:
        if parser.token.kind == "end":
            raise ExpressionSyntaxError(f"this {self._source[at : at + 2]} has no {closing}", at)
        if not self._source.startswith(closing, parser.token.at):
            raise parser.unexpected(f"`{closing}`")
        return parser.token.at + 2

    def _with_line(self, start: int, end: int) -> tuple[int, int]:
        """Returns a tag's span, or that of its whole line if it is alone on it."""
        line = self._offset + len(self._source[self._offset : start].rstrip(" \t"))
        if (line == 0 or self._source[line - 1] == "\n") and (rest := _REST_OF_LINE.match(self._source, end)):
            return line, rest.end()
        return start, end

    def _skip_span(self, parts: list[ExpressionNode], start: int, end: int) -> None:
        """Keeps the text before `start`, and goes on at `end`."""
        if start > self._offset:
            parts.append(Constant(self._offset, self._source[self._offset : start]))
        self._offset = end
