"""Splits a body into text, executable fences and elements.

markdown-it decides the block structure: lists, quotes, fences and indented code. Its paragraph rule is
replaced by one that finds tags as it goes, because the two depend on each other: a tag may span blank
lines, and indentation inside an element is layout, not code. The text itself is only ever sliced.
"""

import functools
import re
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from perdure import limits
from perdure.errors import Position
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.runbook.nodes import Element, Fence, Node, TextNode
from perdure.languages.runbook.tags import MalformedTag, read_tag
from perdure.lazy_regex import lazily

if TYPE_CHECKING:
    from perdure.languages.runbook.plain_fences import PlainFences

_NAME = r"[A-Z][A-Za-z0-9._]*+"
_TAG = lazily(rf"<(/?)({_NAME})(?=[\s/>]|\Z)")
_INLINE = lazily(rf"\\[\\`]|`+|<!--|{_TAG.pattern}")
_BACKTICKS = lazily(r"`+")
_RUNNABLE_FENCE = r"[ \t]*[^\s`]+[ \t][^\n`]*?(?<=[ \t])(?:exec|eval)(?!\S)"
_NEARLY_RUNNABLE = lazily(
    r"(?i)(?<!\S)(?:exec(?:ute|=true)?|exce|exe|exc|exex|excec|exce?ute|idempotent)(?!\S)"
)
_HIDDEN = lazily(rf"(?:```|~~~){_RUNNABLE_FENCE}|<{_NAME}[\s/>]")
_LITERALLY = "to show a tag as text, put it in backticks"


def scan(
    source: Source, start: int, resolves: Container[str], report: Report, *, all_fences: bool = False
) -> list[Node]:
    """`resolves` holds the component names for which a broken tag is an error rather than prose.

    With `all_fences`, plain shell fences run too, and in a README a tag of any other name is prose.
    """
    scanner = _Scanner(source, start, resolves, report)
    if not all_fences:
        return scanner.scan()
    from perdure.languages.runbook.plain_fences import PlainFences

    scanner.plain_fences = PlainFences(report)
    nodes = scanner.scan()
    if not any(
        isinstance(node, Element) or (isinstance(node, Fence) and not node.is_plain) for node in nodes
    ):
        # It was not written for perdure, so the braces in its prose are not references either.
        return [
            TextNode(node.text, node.start, inert=True) if isinstance(node, TextNode) else node
            for node in nodes
        ]
    return nodes


class _Scanner(StateBlock):
    plain_fences: "PlainFences | None" = None

    def __init__(self, source: Source, start: int, resolves: Container[str], report: Report) -> None:
        super().__init__(source.text, _parser(), {}, [])
        self._source = source
        self._resolves = resolves
        self._report = report
        self._last_closer = {found[1]: found.start() for found in re.finditer(f"</({_NAME})>", self.src)}
        self._taken = start
        self._nodes: list[Node] = []
        self._open: list[tuple[Element, list[Node]]] = []
        self._inert: list[tuple[str, Position]] = []
        """Plain fences that look as if they were meant to run."""
        self._wasted = 0
        self._malformed: set[str] = set()
        self._unmatched: dict[str, int] = {}

    def scan(self) -> list[Node]:
        if self._taken < len(self.src):
            self.md.block.tokenize(self, self._source.position(self._taken).line - 1, self.lineMax)
        self._take(len(self.src), len(self.src))
        while self._open:
            self._abandon()
        # If other steps run, they would run without this one. If none does, the file is most likely just a
        # README.
        is_live = any(isinstance(node, Fence | Element) for node in self._nodes)
        for message, position in self._inert:
            (self._report.mistake if is_live else self._report.warn)("fence.inert", message, position)
        return self._nodes

    @functools.cached_property
    def _is_runbook(self) -> bool:
        """Whether it was written for perdure, so that an unknown tag may be a mistyped gate."""
        return bool(re.search(rf"^[ \t>]*(?:```|~~~){_RUNNABLE_FENCE}", self.src, re.MULTILINE))

    def is_code_block(self, line: int) -> bool:
        return not self._open and super().is_code_block(line)

    # Block rules

    def guard_depth(self, line: int, end: int, silent: bool) -> bool:
        if self.level > 2 * limits.ELEMENT_DEPTH:
            message = f"lists and quotes nest more than {limits.ELEMENT_DEPTH} deep"
            raise self._source.error("limit.nesting", message, self._first(line))
        return False

    def fence(self, line: int, end: int, silent: bool) -> bool:
        if not (found := rules_block.fence(self, line, end, silent)) or silent:
            return found
        token, at = self.tokens.pop(), self._first(line)
        stop = self._source.index(self.line)
        words = token.info.split()
        swallowed = re.search(rf"^[ \t]*{token.markup}{_RUNNABLE_FENCE}", token.content, re.MULTILINE)
        fence: Fence | None = None
        if {"exec", "eval"} & set(words[1:]):
            fence = Fence(words, token.content, at, self._source.position(at))
        elif self.plain_fences:
            fence = self.plain_fences.runnable(token.info, token.content, at, self._source.position(at))
        if fence is None:
            if swallowed or _NEARLY_RUNNABLE.search(
                token.info.partition("{")[0] if self.plain_fences else token.info
            ):
                cause = (
                    "holds another, so it may be unclosed" if swallowed else "needs a language, then `exec`"
                )
                self._inert.append((f"this fence does not run; it {cause}", self._source.position(at)))
            self._take(at, stop, TextNode(self.src[at:stop], at, inert=True))
            return True

        body_lines = token.content.count("\n") + (not token.content.endswith("\n") and bool(token.content))
        if self.line - line - 1 == body_lines or swallowed:
            self._refuse("fence.unclosed", f"this fence is never closed; end it with {token.markup}", at)
        margin = self._source.index(line)
        begin = at if self.src[margin:at].strip(" \t>") else margin
        self._take(begin, stop, fence)
        return True

    def comment(self, line: int, end: int, silent: bool) -> bool:
        at = self._first(line)
        if self.is_code_block(line) or not self.src.startswith("<!--", at):
            return False
        if not silent:
            close = self.src.find("-->", at + 2)
            if close < 0 and _HIDDEN.search(self.src, at):
                self._refuse("comment.unclosed", "this comment is never closed; end it with -->", at)
            stop = len(self.src) if close < 0 else close + 3
            self._take(at, stop, TextNode(self.src[at:stop], at, inert=True))
            self.line = self._scan_line(self._line_at(stop), stop, end) + 1
        return True

    def tag_line(self, line: int, end: int, silent: bool) -> bool:
        """A line that starts with a tag interrupts a paragraph."""
        return silent and not self.is_code_block(line) and bool(_TAG.match(self.src, self._first(line)))

    def heading(self, line: int, end: int, silent: bool) -> bool:
        found = rules_block.heading(self, line, end, True)
        if found and not silent:
            self.line = self._scan_line(line, self._first(line), line + 1) + 1
        return found

    def paragraph(self, line: int, end: int, silent: bool) -> bool:
        while True:
            alone = _TAG.match(self.src, self._first(line))
            line = self._scan_line(line, self._first(line), self.lineMax)
            ends_with_tag = (
                self._taken > self.bMarks[line] and not self.src[self._taken : self.eMarks[line]].strip()
            )
            line += 1
            if (alone and ends_with_tag) or not self._continues(line, self.lineMax):
                self.line = line
                return True

    def _continues(self, line: int, end: int) -> bool:
        """Whether `line` carries on the paragraph above it."""
        if line >= end or self.isEmpty(line):
            return False
        if self.sCount[line] < 0:
            return True
        parent, self.parentType = self.parentType, "paragraph"
        interrupted = any(rule(self, line, end, True) for rule in self.md.block.ruler.getRules("paragraph"))
        self.parentType = parent
        return not interrupted

    # Within a line

    def _scan_line(self, line: int, at: int, end: int) -> int:
        """Scans from `at` to the end of the line. Returns the last line that was
        consumed, since a tag may span several.
        """
        at = max(at, self._taken)
        while found := _INLINE.search(self.src, at, self.eMarks[line] + 1):
            token, at = found[0], found.end()
            if token[0] == "`":
                at = self._closer(token, at, line, end) or at
            elif token == "<!--":
                if stop := self._closer("-->", at - 2, line, end):
                    self._take(
                        found.start(),
                        stop,
                        TextNode(self.src[found.start() : stop], found.start(), inert=True),
                    )
                    at = stop
            elif found[2]:
                at = self._close_tag(found) if found[1] else self._open_tag(found)
            if at > self.eMarks[line]:
                line = self._line_at(at)
        return line

    def _closer(self, token: str, at: int, line: int, end: int) -> int | None:
        """Returns the end of the code span or comment that is open at `at`, if it ends
        within its paragraph.
        """
        if at <= self._unmatched.get(token, -1):
            return None
        while True:
            if token == "-->":
                if (close := self.src.find(token, at, self.eMarks[line])) >= 0:
                    return close + len(token)
            else:
                for run in _BACKTICKS.finditer(self.src, at, self.eMarks[line]):
                    if run[0] == token:
                        return run.end()
            if not self._continues(line + 1, end):
                self._unmatched[token] = self.eMarks[line]
                return None
            line += 1
            at = self.bMarks[line]

    def _open_tag(self, found: re.Match[str]) -> int:
        name, start = found[2], found.start()
        if self.plain_fences and name not in self._resolves and not self._is_runbook:
            return found.end()
        try:
            element = read_tag(self._source, name, start)
        except MalformedTag as fault:
            # Prose may hold a few tag-like fragments. Rescanning to the end for thousands would be quadratic.
            self._wasted += fault.reached - start
            message = f"malformed <{name}> tag: {fault}; {_LITERALLY}"
            if self._wasted > 20 * len(self.src):
                raise self._source.error("tag.malformed", message, start) from None
            if name in self._resolves:
                self._refuse("tag.malformed", message, start)
                self._malformed.add(name)
            return found.end()
        paired = element.children is not None
        if paired and name not in self._resolves and self._last_closer.get(name, -1) < start:
            return found.end()
        self._take(start, element.end, element)
        if element.children is not None:
            if len(self._open) == limits.ELEMENT_DEPTH:
                message = f"elements nest more than {limits.ELEMENT_DEPTH} deep"
                raise self._source.error("limit.nesting", message, start)
            self._open.append((element, self._nodes))
            self._nodes = element.children
        return element.end

    def _close_tag(self, found: re.Match[str]) -> int:
        name, start, end = found[2], found.start(), found.end() + 1
        well_formed = self.src[end - 1 : end] == ">"
        if not well_formed or all(element.name != name for element, _ in self._open):
            if name in self._resolves and name not in self._malformed:
                fault = "closes nothing" if well_formed else "may hold nothing but its name"
                self._refuse("tag.malformed", f"</{name}> {fault}; {_LITERALLY}", start)
            return found.end()
        self._take(start, end)
        while self._open[-1][0].name != name:
            self._abandon()
        element, self._nodes = self._open.pop()
        element.end = end
        return end

    def _abandon(self) -> None:
        """Gives up the innermost open tag, which has no closer. That is an error if it names a component, and
        otherwise prose.
        """
        element, siblings = self._open.pop()
        if element.name in self._resolves:
            name = element.name
            message = f"<{name}> is never closed; add </{name}>, or end the tag with />; {_LITERALLY}"
            self._refuse("tag.unclosed", message, element.start)
        else:
            siblings[-1:] = [TextNode(self.src[element.start : element.end], element.start), *self._nodes]
        self._nodes = siblings

    def _refuse(self, code: str, message: str, at: int) -> None:
        self._report.refuse(self._source.error(code, message, at))

    def _take(self, start: int, end: int, node: Node | None = None) -> None:
        """Adds the source before `start` as text, and `node` for the source from there up to `end`."""
        if start > self._taken:
            self._nodes.append(TextNode(self.src[self._taken : start], self._taken))
        if node is not None:
            self._nodes.append(node)
        self._taken = end

    def _first(self, line: int) -> int:
        return self.bMarks[line] + self.tShift[line]

    def _line_at(self, index: int) -> int:
        return min(self._source.position(index).line - 1, self.lineMax - 1)


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 4 * limits.ELEMENT_DEPTH})
    parser.disable(["reference", "lheading"])
    interrupts: Any = {"alt": ["paragraph", "blockquote"]}
    rules: dict[str, Callable[..., bool]] = {"html_block": _Scanner.comment, "heading": _Scanner.heading}
    ruler: Any = parser.block.ruler
    for name, rule in rules.items():
        ruler.at(name, rule, interrupts)
    ruler.at("fence", _Scanner.fence, {"alt": ["paragraph", "blockquote", "list"]})
    ruler.at("paragraph", _Scanner.paragraph)
    ruler.before("paragraph", "tag_line", _Scanner.tag_line, interrupts)
    ruler.before("code", "guard_depth", _Scanner.guard_depth)
    return parser
