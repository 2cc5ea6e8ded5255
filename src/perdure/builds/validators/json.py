"""Validates JSON and JSON Lines.

ijson's parser holds each string whole, converts each number, refuses a lone surrogate, takes a form feed
for a space and overlooks an unclosed string after the document. So it is given a simplified text,
which is valid exactly when the real one is, and has none of these.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO

import ijson

from perdure import limits
from perdure.builds.validators import text
from perdure.builds.validators.faults import CannotValidate, InvalidContent
from perdure.builds.validators.reading import File, read_at
from perdure.lazy_regex import lazily

_BLOCK = 64 * limits.KIB
_BOM = "it starts with a byte order mark, which some JSON readers refuse"
_NUMERIC = b"0123456789eE+-"
_SHAPES = bytes.maketrans(b"123456789E", b"000000000e")
_LONG_NUMBER = 500
_SURPLUS_DIGITS = lazily(rb"(?<=[0-9]{8})[0-9]+")
_STEPS = bytes.maketrans(b"[{]}", b"\1\1\xff\xff")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b'[{]}"')
_STAND_INS = (b"\\\\", b"__"), (b'\\"', b"__"), (b"\\ud", b"\\u0"), (b"\\uD", b"\\u0")


class _Malformed(Exception):
    def __init__(self, cause: str, line: int) -> None:
        self.cause = cause
        self.line = line


def check(file: File) -> str | None:
    marked = read_at(file, 0, 3) == codecs.BOM_UTF8
    with text.opened(file, "\n") as stream:
        try:
            _parse(_blocks(stream))
        except _Malformed as rough:
            # The parser gives no position, so it goes again, a line at a time where it failed.
            stream.seek(0)
            try:
                _parse(_blocks(stream), singly_from=rough.line)
            except _Malformed as exact:
                raise InvalidContent(f"{exact.cause}, on line {exact.line}") from None
            raise
    return _BOM if marked else None


def check_lines(file: File) -> str | None:
    marked = read_at(file, 0, 3) == codecs.BOM_UTF8
    decoder = json.JSONDecoder(parse_constant=int)  # int refuses NaN and Infinity.
    with text.opened(file, "\n") as stream:
        for number, start in enumerate(iter(lambda: stream.readline(_BLOCK), ""), 1):
            if start.endswith("\n") and _is_plainly_sound(start, decoder):
                continue
            try:
                _parse(_line(start, stream), optional=True)
            except _Malformed as fault:
                raise InvalidContent(f"{fault.cause}, on line {number}") from None
    return _BOM if marked else None


def _is_plainly_sound(line: str, decoder: json.JSONDecoder) -> bool:
    """Several times quicker than starting a parser for each line."""
    try:
        decoder.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _blocks(stream: IO[str]) -> Iterator[str]:
    return iter(lambda: stream.read(_BLOCK), "")


def _line(piece: str, stream: IO[str]) -> Iterator[str]:
    yield piece
    while not piece.endswith("\n") and (piece := stream.readline(_BLOCK)):
        yield piece


def _parse(pieces: Iterable[str], *, singly_from: int | None = None, optional: bool = False) -> None:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    line, depth, quoted, blank = 1, 0, False, True
    try:
        for block in _simplified_blocks(pieces):
            blank = blank and block.isspace()
            singly = singly_from is not None and line + block.count(b"\n") >= singly_from
            for piece in block.splitlines(keepends=True) if singly else [block]:
                quotes = piece.count(b'"')
                if quoted and not quotes:
                    list(ijson.basic_parse(b'"' + piece + b'"'))
                else:
                    parser.send(piece)
                    events.clear()
                    depth = _depth_after(piece, depth, quoted)
                line, quoted = line + piece.count(b"\n"), quoted ^ (quotes % 2 == 1)
        if quoted:
            raise _Malformed("it ends inside a string", line)
        if not blank:
            parser.close()
        elif not optional:
            raise _Malformed("it holds no value", line)
    except ijson.JSONError as error:
        raise _Malformed(_cause(error), line) from None


def _depth_after(piece: bytes, depth: int, quoted: bool) -> int:
    """The parser has a stack, and no bound for it."""
    unquoted = b"".join(piece.translate(_STEPS, _NOT_BRACKETS).split(b'"')[quoted::2])
    depths = list(accumulate(memoryview(unquoted).cast("b"), initial=depth))
    if max(depths) > limits.MARKUP_DEPTH:
        raise CannotValidate(f"it nests more than {limits.MARKUP_DEPTH:,} deep")
    return depths[-1]


def _cause(error: Exception) -> str:
    """The first line of yajl's message is fixed text. The next ones quote the file."""
    found = re.match(r"(?:lexical|parse) error: (.*)", str(error))
    cause = found[1].rstrip(".") if found else "it is not JSON"
    return "it ends before its value does" if cause == "premature EOF" else cause


def _simplified_blocks(pieces: Iterable[str]) -> Iterator[bytes]:
    """No block of it is empty, or ends inside an escape or a run of digits."""
    held = b""
    for piece in pieces:
        data = _simplified(held + piece.encode("ascii", "replace"))
        cut = max(len(data.rstrip(_NUMERIC)), len(data) - 2 * _LONG_NUMBER)
        if (escape := data.rfind(b"\\", max(cut - 5, 0), cut)) >= 0:
            cut = escape
        held = data[cut:]
        if cut:
            yield data[:cut]
    if held:
        yield held


def _simplified(data: bytes) -> bytes:
    if b"\\" in data:
        for escape, stand_in in _STAND_INS:
            data = data.replace(escape, stand_in)
    shape = data.translate(_SHAPES, b"+-")
    if b"0" * _LONG_NUMBER in shape or b"e" + b"0" * 16 in shape:
        data = _SURPLUS_DIGITS.sub(b"", data)
    return data.replace(b"\f", b"\0").replace(b"\v", b"\0")
