"""Reads one opening tag."""

import re

from perdure.languages.common.source import Source
from perdure.languages.runbook.nodes import Attribute, Element, Expression
from perdure.lazy_regex import lazily

_END = lazily(r"\s*(/?)>")
_ATTRIBUTE = lazily(r"\s*(?:([A-Za-z0-9_-]+)(\s*=\s*)?|(?=\{\s*\.\.\.))")
_QUOTED = lazily(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_IN_CODE = re.compile(r"""[{}"'`]""")
_IN_TEMPLATE = re.compile(r"\\.|`|\$\{", re.DOTALL)


class MalformedTag(Exception):
    def __init__(self, fault: str, reached: int) -> None:
        super().__init__(fault)
        self.reached = reached


def read_tag(source: Source, name: str, start: int) -> Element:
    """Returns the element that opens at `start`. It ends where its opening tag does, and
    has no children yet.
    """
    text = source.text
    at = start + 1 + len(name)
    attributes: dict[str, Attribute] = {}
    while not (end := _END.match(text, at)):
        if not (found := _ATTRIBUTE.match(text, at)):
            raise MalformedTag("expected an attribute, > or />", at)
        key, at = found[1], found.end()
        if key in attributes:
            raise MalformedTag(f"{key} is given twice", at)
        if key and not found[2]:
            attributes[key] = True
        elif text.startswith("{", at):
            close = _closing_brace(text, at)
            if key:
                attributes[key] = Expression(text[at + 1 : close], source.position(at))
            at = close + 1
        elif quoted := _QUOTED.match(text, at):
            attributes[key], at = quoted[0][1:-1], quoted.end()
        elif text.startswith(("'", '"'), at):
            raise MalformedTag(f"the quote after {key}= is never closed", len(text))
        else:
            raise MalformedTag(
                f'the value of {key} needs straight quotes or braces: {key}="…" or {key}={{…}}', at
            )
    return Element(name, attributes, None if end[1] else [], start, end.end(), source.position(start))


def _closing_brace(text: str, at: int) -> int:
    """Skips JavaScript strings and template literals, but not regular expressions or comments."""
    opened: list[str] = []
    while found := (_IN_TEMPLATE if opened and opened[-1] == "`" else _IN_CODE).search(text, at):
        token, at = found[0], found.end()
        if token in ("'", '"'):
            if not (quoted := _QUOTED.match(text, found.start())):
                break
            at = quoted.end()
        elif token == "}" or (token == "`" and opened[-1] == "`"):
            opened.pop()
            if not opened:
                return found.start()
        elif token[0] != "\\":
            opened.append(token)
    raise MalformedTag("a { in it is never closed", len(text))
