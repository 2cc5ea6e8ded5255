"""Splits a body as xmd does. This is for the runs that xmd began, whose journals depend on it.

It does not parse Markdown: lists and comments mean nothing to it, and whatever is malformed is text.
"""

import re

from perdure import limits
from perdure.languages.common.source import Source
from perdure.languages.runbook.nodes import Element, Fence, Node, TextNode
from perdure.languages.runbook.tags import MalformedTag, read_tag
from perdure.lazy_regex import lazily

_TOKEN = lazily(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)\n?|(`+)|<(/?)([A-Z][A-Za-z0-9._]*)", re.MULTILINE)


def scan(source: Source, start: int) -> list[Node]:
    text, at, taken = source.text, start, start
    nodes: list[Node] = []
    opened: list[tuple[Element, list[Node]]] = []

    def take(begin: int, end: int, node: Node | None = None) -> None:
        nonlocal taken, at
        if begin > taken:
            nodes.append(TextNode(text[taken:begin], taken))
        if node:
            nodes.append(node)
        taken = at = end

    def abandon() -> list[Node]:
        element, siblings = opened.pop()
        siblings[-1:] = [TextNode(text[element.start : element.end], element.start), *nodes]
        return siblings

    while found := _TOKEN.search(text, at):
        at = found.end()
        if marks := found[1]:
            closer = re.compile(rf"^ {{0,3}}{marks}{marks[0]}* *(?:\n|\Z)", re.MULTILINE).search(text, at)
            content, at = (text[at : closer.start()], closer.end()) if closer else (text[at:], len(text))
            if {"exec", "eval"} & set((words := found[2].split())[1:]):
                take(found.start(), at, Fence(words, content, found.start(), source.position(found.start())))
        elif found[3]:
            closer = re.compile(rf"(?<!`){found[3]}(?!`)").search(text, at)
            at = closer.end() if closer else at
        elif found[4] and text.startswith(">", at) and any(tag.name == found[5] for tag, _ in opened):
            take(found.start(), at + 1)
            while opened[-1][0].name != found[5]:
                nodes = abandon()
            element, nodes = opened.pop()
            element.end = at
        elif not found[4] and len(opened) < limits.ELEMENT_DEPTH:
            try:
                element = read_tag(source, found[5], found.start())
            except MalformedTag:
                continue
            take(found.start(), element.end, element)
            if element.children is not None:
                opened.append((element, nodes))
                nodes = element.children
    take(len(text), len(text))
    while opened:
        nodes = abandon()
    return nodes
