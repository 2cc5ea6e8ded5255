"""Turns bytes into overlapping windows of text, and a window into the ways in which it may be read."""

import codecs
import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from perdure.builds.validators.reading import BLOCK
from perdure.lazy_regex import lazily

# Each byte's part in UTF-8: a character, a continuation, or the start of two, three or four bytes.
_ASCII = bytes(ord("a" if chr(byte).isprintable() or chr(byte) in "\t\n\f\r" else ".") for byte in range(128))
_ROLES = _ASCII + b"c" * 64 + b"." * 2 + b"2" * 30 + b"3" * 16 + b"4" * 5 + b"." * 11
_SEPARATORS = ' \n\t,"\0'
_SEPARATOR = lazily(f"[{_SEPARATORS}]")
_GAP = lazily(r"\s{2,}")
_ESCAPE = lazily(r'\\(?:u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4})*+|[nrt/"\\])')
_ENTITY = lazily(r"&#?[0-9A-Za-z]{1,32};?")
_PERCENT = lazily(r"%[0-9A-Fa-f]{2}(?:%[0-9A-Fa-f]{2})*+")
_BREAK = lazily(
    r"</?(?i:blockquote|br|dd|div|dt|h[1-6]|hr|li|p|pre|section|t[dh]|title|si"
    r"|[aw]:(?:br|cr|p|tab)|text:(?:h|line-break|p|s|tab))(?:[\s/][^<>]*+)?>"
)
_TAG = lazily(r"<[/!A-Za-z][^<>]*+>")


def decoded(blocks: Iterable[bytes], shortest: int) -> Iterator[str]:
    """Of binary data it keeps the runs of `shortest` or more bytes of text, and a NUL for what is between."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for block in blocks:
        yield decoder.decode(b"\0".join(_runs(block, shortest)) if b"\0" in block else block)
    yield decoder.decode(b"", final=True)


def _runs(block: bytes, shortest: int) -> Iterator[bytes]:
    roles = block.translate(_ROLES)
    if b"c" in roles:
        roles = roles.replace(b"2c", b"aa").replace(b"3cc", b"aaa").replace(b"4ccc", b"aaaa")
    # The edges are always kept, since a run may go on in the next block.
    edge = shortest + 3
    roles = b"a" * edge + roles[edge:-edge] + b"a" * edge if len(block) > 2 * edge else b"a" * 2 * edge
    for run in re.finditer(b"a" * shortest + b"a*", roles):
        yield block[run.start() : run.end()]


def windows(pieces: Iterable[str], reach: int) -> Iterator[str]:
    """Any `reach` characters are together in one window. Where the text allows, none cuts a word."""
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > BLOCK // 2 + 4 * reach:
            floor = len(text) - reach
            end = max(text.rfind(separator, floor) for separator in _SEPARATORS) + 1 or len(text)
            yield text[:end]
            text = _tail(text[:end], reach) + text[end:]
    yield text


def _tail(window: str, reach: int) -> str:
    if len("".join(window[-2 * reach :].split())) < reach:
        window = _GAP.sub(" ", window)
    if len(window) <= 3 * reach:
        return window
    found = _SEPARATOR.search(window, len(window) - 3 * reach, len(window) - 2 * reach)
    return window[found.start() if found else -2 * reach :]


def readings(window: str) -> list[str]:
    """The window as written, with escapes undone, and without tags. Each may show what the others hide."""
    unescaped = _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), window) if "\\" in window else window
    texts = [window, _unquoted(unescaped)]
    if "<" in unescaped:
        texts.append(_unquoted(_TAG.sub("", _BREAK.sub(" ", unescaped))))
    return [text for at, text in enumerate(texts) if text not in texts[:at]]


def _unquoted(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return _PERCENT.sub(lambda found: unquote(found[0]), text) if "%" in text else text
