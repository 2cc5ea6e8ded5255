"""Finds the chunks of a PNG and the segments of a JPEG. Pillow does not say where they lie."""

import re
from collections.abc import Iterator

from msgspec import Struct

from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import File, read_at, search, size_of

PNG = b"\x89PNG\r\n\x1a\n"
JPEG = b"\xff\xd8\xff"

_NAMES = {0xD9: "EOI", 0xDA: "SOS", 0xFE: "COM"}
_NAMES |= {0xE0 + number: f"APP{number}" for number in range(16)}
_NAMES |= {0xC0 + number: f"SOF{number}" for number in range(16) if number not in (4, 8, 12)}
_NO_LENGTH = frozenset([0x01, *range(0xD0, 0xD8), 0xD9])
_AFTER_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_AFTER_FILL = re.compile(rb"[^\xff]")


class ImagePart(Struct, frozen=True):
    name: str
    start: int
    end: int
    data: tuple[int, int]
    """Its span without the framing."""


def png_chunks(file: File, at: int = 0) -> Iterator[ImagePart]:
    if read_at(file, at, len(PNG)) != PNG:
        raise InvalidContent("it does not start as a PNG does")
    at, size, name = at + len(PNG), size_of(file), b""
    while name != b"IEND":
        header = read_at(file, at, 8)
        name, end = header[4:], at + 12 + int.from_bytes(header[:4])
        if end > size:
            raise InvalidContent(f"it ends at offset {size}, before an IEND chunk does")
        if not name.isalpha():
            raise InvalidContent(f"there is no chunk at offset {at}")
        yield ImagePart(name.decode(), at, end, (at + 8, end - 4))
        at = end


def jpeg_segments(file: File, at: int = 0) -> Iterator[ImagePart]:
    """An SOS segment runs to the end of its scan."""
    if read_at(file, at, len(JPEG)) != JPEG:
        raise InvalidContent("it does not start as a JPEG does")
    at, size, name = at + 2, size_of(file), ""
    while name != "EOI":
        if read_at(file, at, 2) == b"\xff\xff":
            at = (search(file, _AFTER_FILL, at) or size) - 1
        part = _segment(file, at, size)
        yield part
        at, name = part.end, part.name


def _segment(file: File, at: int, size: int) -> ImagePart:
    header = read_at(file, at, 4)
    if len(header) >= 2:
        if header[0] != 0xFF or header[1] in (0x00, 0xD8):
            raise InvalidContent(f"there is no segment at offset {at}")
        name = _NAMES.get(header[1], "")
        if header[1] in _NO_LENGTH:
            return ImagePart(name, at, at + 2, (at + 2, at + 2))
        end = at + 2 + max(int.from_bytes(header[2:]), 2)
        if name == "SOS":
            end = search(file, _AFTER_SCAN, end) or size
        if end < size:
            return ImagePart(name, at, end, (at + 4, end))
    raise InvalidContent(f"it ends at offset {size}, with no EOI marker")
