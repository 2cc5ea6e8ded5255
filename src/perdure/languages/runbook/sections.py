"""Document targets: which sections can be run alone, and what running one includes."""

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from perdure.definition import names
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common import typography
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.runbook.nodes import Element, Fence, Node, TextNode
from perdure.languages.runbook.references import IN_TEXT
from perdure.lazy_regex import lazily

_BLANK = rf"(?:[ \t]|{typography.UNUSUAL})"
_FALSE_HEADING = lazily(
    rf"^(?:(?! {{0,3}}#{{1,6}}[ \t])(?! {{4}}|\t){_BLANK}*+#(?:{typography.INVISIBLE}*+#){{0,5}}"
    rf"{_BLANK}*+(?=[^\s#])"
    rf"|(?<=\S\n)(?! {{4}}){_BLANK}*+(?:={{3,}}+|-{{3,}}+){_BLANK}*+$)",
    re.MULTILINE,
)


class Section(Struct, eq=False):
    depth: int
    start: int
    own_end: int
    """Where the next heading of any depth starts."""
    end: int
    parent: "Section | None"
    labels: tuple[str, ...] | None
    """The headings that lead to it. It is None if the section cannot be addressed, and
    empty for the title.
    """
    description: str

    @property
    def target(self) -> str:
        return names.target(self.labels or ())


class Sections:
    """The sections of a runbook, which FILE#target chooses among."""

    def __init__(self, source: Source, body_start: int, nodes: list[Node], report: Report) -> None:
        self._path = source.path
        self._report = report
        self._false_headings = list(_false_headings(source, nodes))
        self._sections = _sections(source, body_start, nodes)
        self.targets = [section for section in self._sections if section.labels]

    def select(self, selector: str) -> Section:
        """Returns the one section that `selector` matches. A canonical target is a selector of itself."""
        while self._false_headings:
            self._report.mistake("heading.false", *self._false_headings.pop(0))
        levels = _levels(selector)
        matches = [section for section in self.targets if _matches(levels, section.labels or ())]
        if len(matches) == 1:
            return matches[0]
        if matches:
            code, headline = (
                "target.ambiguous",
                f"#{selector} matches {len(matches)} sections of {self._path}:",
            )
        else:
            rest = "Its targets are:" if self.targets else "It has no targets."
            code, headline = "target.unknown", f"#{selector} matches no section of {self._path}. {rest}"
        listed = [f"  #{section.target}" for section in matches or self.targets]
        raise WorkflowCandidateError(code, "\n".join([headline, *listed]))

    def warn_of_false_headings(self) -> None:
        """They are only warnings in a file that is run whole, where they change nothing."""
        for message, position in self._false_headings:
            self._report.warn("heading.false", message, position)

    def project(self, nodes: list[Node], section: Section) -> list[Node]:
        """Returns the nodes that a target runs: the preamble, each ancestor's own text,
        and the whole of `section`.
        """
        spans = [(section.start, section.end)]
        while section.parent:
            section = section.parent
            spans.append((section.start, section.own_end))
        title = next((other for other in self._sections if other.labels == ()), section)
        spans += [(title.start, title.own_end)] if title is not section else []
        projected: list[Node] = []
        for start, end in sorted([(0, self._sections[0].start), *spans]):
            for node in nodes:
                if isinstance(node, TextNode):
                    if text := node.text[max(start - node.start, 0) : max(end - node.start, 0)]:
                        projected.append(TextNode(text, max(start, node.start), node.inert))
                elif isinstance(node, Fence | Element) and start <= node.start < end:
                    projected.append(node)
        return projected


def _false_headings(source: Source, nodes: list[Node]) -> Iterator[tuple[str, Position]]:
    """Yields lines that look like headings and are not. A target would run their sections
    with the one before.
    """
    for node in (node for node in nodes if isinstance(node, TextNode) and not node.inert):
        for found in _FALSE_HEADING.finditer(node.text):
            at = source.position(node.start + found.start())
            character = typography.first_unusual(found[0])
            is_unspaced = found[0].startswith("##") and source.text.endswith(
                "\n\n", 0, node.start + found.start()
            )
            if at.column == 1 and (character or is_unspaced):
                cause = f"of {character}; type a plain space" if character else "no space follows the #"
                yield f"this is no heading, because {cause}. Its section runs with the one before it", at


def _sections(source: Source, body_start: int, nodes: list[Node]) -> list[Section]:
    pieces, at = ["\n" * source.text.count("\n", 0, body_start)], body_start
    dynamic_lines: set[int] = set()
    for node in nodes:
        if isinstance(node, Element):
            pieces += source.text[at : node.start], re.sub(r"[^\n]", " ", source.text[node.start : node.end])
            dynamic_lines.update(range(node.position.line - 1, source.position(node.end).line))
            at = node.end
    tokens = MarkdownIt("commonmark").parse("".join([*pieces, source.text[at:]]))

    def static_text(index: int) -> str:
        token = tokens[index]
        is_dynamic = any(line in dynamic_lines for line in range(*token.map or (0,)))
        if is_dynamic or any(found[1] for found in IN_TEXT.finditer(token.content)):
            return ""
        return names.label(_visible(token))

    headings = [at for at, token in enumerate(tokens) if token.type == "heading_open" and token.level == 0]
    depths = [int(tokens[at].tag[1]) for at in headings]
    title_depth = min(depths) if depths and depths.count(min(depths)) == 1 else None
    sections: list[Section] = []
    ancestors: list[Section] = []
    for at, depth in zip(headings, depths, strict=True):
        start = source.index((tokens[at].map or [0])[0])
        if sections:
            sections[-1].own_end = start
        while ancestors and ancestors[-1].depth >= depth:
            ancestors.pop().end = start
        parent = ancestors[-1] if ancestors else None
        above, label = parent.labels if parent else (), static_text(at + 1)
        labels = () if depth == title_depth else (*above, label) if label and above is not None else None
        at += 3
        while at < len(tokens) and tokens[at].content.startswith("<!--"):
            at += 1
        description = static_text(at + 1) if at < len(tokens) and tokens[at].type == "paragraph_open" else ""
        ancestors.append(
            Section(depth, start, len(source.text), len(source.text), parent, labels, description)
        )
        sections.append(ancestors[-1])
    return sections


def _visible(token: Token) -> str:
    if token.children:
        return "".join(map(_visible, token.children))
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "text_special", "code_inline") else ""


def _levels(selector: str) -> list[list[str] | None]:
    """Splits a selector into levels. A level is the literal pieces between its `*`s, or None for `**`."""
    levels: list[list[str] | None] = []
    for level in selector.split("/"):
        try:
            pieces = [unquote(piece, errors="strict") for piece in level.split("*")]
        except UnicodeDecodeError:
            pieces = []
        pieces = [re.sub(r"\s+", " ", unicodedata.normalize("NFC", piece)) for piece in pieces]
        if pieces:
            pieces[0] = pieces[0].lstrip()
            pieces[-1] = pieces[-1].rstrip()
        if pieces in ([], [""]) or re.search(r"#|%00|%(?![0-9A-Fa-f]{2})", level):
            message = (
                f"#{selector} is not a valid target: join headings with /, and write # as %23 and % as %25"
            )
            raise WorkflowCandidateError("target.invalid", message)
        levels.append(None if level == "**" else pieces)
    return levels


def _matches(levels: list[list[str] | None], labels: tuple[str, ...]) -> bool:
    reached = {0}
    for pieces in levels:
        if pieces is None:
            reached = set(range(min(reached), len(labels) + 1)) if reached else reached
        else:
            reached = {at + 1 for at in reached if at < len(labels) and _matches_label(pieces, labels[at])}
    return len(labels) in reached


def _matches_label(pieces: list[str], label: str) -> bool:
    if len(pieces) == 1:
        return pieces[0] == label
    first, *middle, last = map(re.escape, pieces)
    return bool(re.fullmatch(first + "".join(f"(?>.*?{piece})" for piece in middle) + ".*" + last, label))
