"""Encodes a JSON document piece by piece, so that a long list in it is never in memory as a whole."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import plain


class StreamedObject(Struct, frozen=True):
    """An object whose members are made while it is written."""

    pairs: Iterable[tuple[str, object]]


def one_line(document: object) -> Iterator[bytes]:
    """Yields the bytes of `plain(document)` and a newline. An iterator is written as a list, if it is the
    document itself or a value of `StreamedObject`."""
    yield from _encode(document, None)
    yield b"\n"


def indented(document: object) -> Iterator[bytes]:
    """Yields the same document with each value on a line of its own, indented by two spaces a level."""
    yield from _encode(document, b"\n")
    yield b"\n"


def _encode(value: object, margin: bytes | None) -> Iterator[bytes]:
    """`margin` is what begins a line at this depth, or None if the document is on one line."""
    if isinstance(value, StreamedObject):
        colon = b": " if margin else b":"
        members = ((plain(name).encode() + colon, member) for name, member in value.pairs)
        yield from _enclose(b"{", members, b"}", margin)
    elif isinstance(value, Iterator):
        yield from _enclose(b"[", ((b"", item) for item in value), b"]", margin)
    elif margin:
        yield msgspec.json.format(msgspec.json.encode(value)).replace(b"\n", margin)
    else:
        yield plain(msgspec.to_builtins(value)).encode()


def _enclose(
    opening: bytes, items: Iterable[tuple[bytes, object]], closing: bytes, margin: bytes | None
) -> Iterator[bytes]:
    inner, is_empty = margin and margin + b"  ", True
    for label, item in items:
        yield (opening if is_empty else b",") + (inner or b"") + label
        yield from _encode(item, inner)
        is_empty = False
    yield opening + closing if is_empty else (margin or b"") + closing
