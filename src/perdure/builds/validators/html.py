"""Checks that HTML has not been cut short.

Any text is HTML to a conforming parser, so none would say. The standard library's also holds a script or a
data URL whole, and treats an unfinished tag differently from one patch release to the next.
"""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, InvalidContent
from perdure.builds.validators.reading import BLOCK, File, read_at
from perdure.lazy_regex import lazily

_VOID = "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr"
_OPTIONAL = "caption colgroup dd dt head li optgroup option p rb rp rt rtc tbody td tfoot th thead tr"
_HAS_NO_END = frozenset(_VOID.split())
_NEEDS_NO_END = frozenset(_OPTIONAL.split())
_DOCTYPE = "!doctype"
_RAW_ENDS = {
    name: re.compile(rf"</{name}[\s/>]", re.ASCII | re.IGNORECASE)
    for name in ("iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp")
}
# Each kind of token also matches when the text ends inside it.
_TOKEN = lazily(
    r"""<(?:
        (?P<name>/?[a-zA-Z][^\s/>]*+)
        (?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|(?!["']|\Z)[^\s>]*+(?!\Z)))*+
        (?:>|(?P<tag>=\s*+(?P<value>.?).*|))
      | !--(?:-?>|.*?--!?>|(?P<comment>.*))
      | [!?/][^>]*+(?:>|(?P<declaration>))
      | (?P<bracket>\Z)
    )""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)

Tag = tuple[str, int]
"""A name, after a slash if it is an end tag, and the offset in characters."""


class _Cut(Exception):
    def __init__(self, cause: str, offset: int) -> None:
        self.cause = cause
        self.offset = offset


def check(file: File) -> str | None:
    # Markup is ASCII in every encoding but UTF-16, so the text between it need not be understood.
    head = read_at(file, 0, 3)
    wide = head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    start = file.seek(3 if head == codecs.BOM_UTF8 else 0)
    with io.TextIOWrapper(file, "utf-16" if wide else "latin-1") as stream:
        try:
            unclosed = _balance(_Tokenizer().tags(stream))
        except _Cut as cut:
            raise InvalidContent(f"{cut.cause} on line {_line(stream, start, cut.offset)}") from None
        if unclosed is None:
            return None
        return f"the element that opens on line {_line(stream, start, unclosed)} ends only with its parent"


def _line(stream: IO[str], start: int, offset: int) -> int:
    stream.seek(start)
    return 1 + sum(stream.read(min(BLOCK, offset - at)).count("\n") for at in range(0, offset, BLOCK))


def _balance(tags: Iterator[Tag]) -> int | None:
    """The offset of the first element found to be closed by another's end tag, though it needs its own."""
    opened: list[Tag] = []
    unclosed, tag, offset = None, "", 0
    for tag, offset in tags:
        if (name := tag.removeprefix("/")) in _HAS_NO_END or tag == _DOCTYPE:
            continue
        if name == tag:
            _open(opened, name, offset)
        elif opened and opened[-1][0] == name:
            opened.pop()
        elif any(open_name == name for open_name, _ in opened):
            while (inner := opened.pop())[0] != name:
                if unclosed is None and inner[0] not in (*_NEEDS_NO_END, "body"):
                    unclosed = inner[1]
    if tag == _DOCTYPE:
        raise _Cut("no element follows the doctype", offset)
    for name, offset in reversed(opened):
        if name in ("html", "body"):
            raise _Cut(f"there is no </{name}> for the <{name}>", offset)
        if name not in _NEEDS_NO_END:
            raise _Cut("there is no end tag for the element that opens", offset)
    return unclosed


def _open(opened: list[Tag], name: str, offset: int) -> None:
    """An element that needs no end tag ends at the next of its name, as one <li> does at another."""
    at = len(opened)
    while name in _NEEDS_NO_END and at and opened[at - 1][0] in _NEEDS_NO_END:
        if opened[at := at - 1][0] == name:
            del opened[at:]
    opened.append((name, offset))
    if len(opened) > limits.MARKUP_DEPTH:
        raise CannotValidate(f"more than {limits.MARKUP_DEPTH:,} elements are open at once")


class _Tokenizer:
    """Finds the tags in a stream. If a block ends inside a token, a short stand-in is put before the next
    block."""

    def __init__(self) -> None:
        self._held = ""
        self._inside = ""
        self._opened = 0
        self._raw: re.Pattern[str] | None = None

    def tags(self, stream: IO[str]) -> Iterator[Tag]:
        offset, blank = 0, True
        while block := stream.read(BLOCK):
            yield from self._feed(block, offset)
            offset, blank = offset + len(block), blank and block.isspace()
        if blank:
            raise InvalidContent("it is empty")
        if self._inside:
            raise _Cut(f"it ends inside a {self._inside} that opens", self._opened)

    def _feed(self, block: str, offset: int) -> Iterator[Tag]:
        text, base, resumed = self._held + block, offset - len(self._held), bool(self._inside)
        self._held, self._inside, at = "", "", 0
        while True:
            if self._raw:
                if not (end := self._raw.search(text, at)):
                    self._held = text[max(at, len(text) - 16) :]
                    return
                self._raw, at = None, end.start()
            if not (token := _TOKEN.search(text, at)):
                return
            start, at = self._opened if resumed else base + token.start(), token.end()
            resumed = False
            if token.lastgroup not in (None, "name"):
                self._held, self._opened = _stand_in(token), start
                self._inside = "comment" if token.lastgroup == "comment" else "tag"
                return
            if token["name"] and not _closes_itself(token[0]):
                name = token["name"][:64].lower()
                self._raw = _RAW_ENDS.get(name)
                yield name, start
            elif token[0][1:9].lower() == _DOCTYPE:
                yield _DOCTYPE, start


def _closes_itself(tag: str) -> bool:
    """Whether a tag ends with />, unless that slash ends an unquoted value, as in <a href=/docs/>."""
    return tag.endswith("/>") and not re.search(r"""=[^\s"'=]*+\Z""", tag[-BLOCK:-1])


def _stand_in(token: re.Match[str]) -> str:
    whole = token[0]
    if len(whole) < 1024:
        return whole
    if token.lastgroup == "comment":
        return "<!-- " + whole[-3:]
    if token.lastgroup == "declaration":
        return "<! "
    if token["tag"]:
        return f"<{token['name'][:64]} a={token['value']}"
    return f"<{token['name'][:64]} " + ("/" if whole.endswith("/") else "")
