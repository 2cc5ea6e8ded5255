"""Tells which parts of a JPEG or PNG are metadata, and of what classes. One part may be of several."""

import re
from collections import deque
from collections.abc import Iterator

from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.image_parts import JPEG, PNG, ImagePart, jpeg_segments, png_chunks
from perdure.builds.validators.reading import File, between, inflated, read_at, search, size_of

TRAILER = "trailer"
TEXT_CHUNKS = "tEXt", "zTXt", "iTXt"

_PICTURE = re.compile(re.escape(PNG) + b"|" + re.escape(JPEG) + rb"[\xc0-\xfe]")
_CHUNKS = {"eXIf": "exif", "exIf": "exif", "zxIf": "exif", "iCCP": "icc", "tIME": "time"}
# Sought all through a segment, since a thumbnail or Photoshop's resources in it may have metadata too.
_SIGNATURES = {
    "exif": re.compile(rb"Exif\0[\0\xff]|8BIM\x04[\x22\x23]"),
    "icc": re.compile(rb"ICC_PROFILE\0|8BIM\x04\x0f"),
    "iptc": re.compile(rb"Photoshop 3\.0\0|8BIM\x04\x04"),
    "xmp": re.compile(rb"http://ns\.adobe\.com/x(?:ap/1\.0|mp/extension)/|<x:xmpmeta|8BIM\x04\x24"),
}
_SEGMENTS = {"APP1": "exif", "APP13": "iptc"}
_KEYWORDS = {
    "comment": re.compile(rb"comment$"),
    "exif": re.compile(rb"raw profile type (?:exif|app1)$|exif:"),
    "icc": re.compile(rb"raw profile type ic[cm]$|icc:"),
    "iptc": re.compile(rb"raw profile type (?:iptc|8bim|app13)$"),
    "time": re.compile(rb"creation time$|date:"),
    "xmp": re.compile(rb"raw profile type (?:xmp|app1)$|xml:com\.adobe\.xmp$|xmp:"),
}


def is_picture(head: bytes) -> bool:
    return head.startswith((PNG, JPEG))


def parts(file: File) -> Iterator[ImagePart]:
    """Yields the parts of the picture and of any picture that follows it. Whatever else follows is
    a trailer."""
    at, size = 0, size_of(file)
    while at < size:
        for part in _walk(file, at):
            yield part
        at = _next_picture(file, part.end) or size
        if part.end < at:
            yield ImagePart(TRAILER, part.end, at, (part.end, at))


def _walk(file: File, at: int) -> Iterator[ImagePart]:
    return png_chunks(file, at) if read_at(file, at, len(PNG)) == PNG else jpeg_segments(file, at)


def _next_picture(file: File, start: int) -> int | None:
    """Tries only the next signature, since trying each one after a false one could take quadratic time."""
    if (at := search(file, _PICTURE, start)) is not None:
        try:
            deque(_walk(file, at), 0)
        except InvalidContent:
            return None
    return at


def classes_of(file: File, part: ImagePart) -> set[str]:
    if part.name in _CHUNKS:
        return {_CHUNKS[part.name]}
    if part.name in TEXT_CHUNKS:
        keyword = head_of(file, part, 80).partition(b"\0")[0].lower()
        return {"text"} | {name for name, pattern in _KEYWORDS.items() if pattern.match(keyword)}
    if part.name == TRAILER:
        return _in_trailer(file, part)
    if not part.name.startswith(("APP", "COM")):
        return set()
    data = head_of(file, part, 0xFFFF)
    found = {name for name, pattern in _SIGNATURES.items() if pattern.search(data)}
    if part.name == "COM":
        return found | {"comment"}
    return found or ({_SEGMENTS[part.name]} if part.name in _SEGMENTS else set())


def _in_trailer(file: File, part: ImagePart) -> set[str]:
    found, before = set(), b""
    for block in between(file, *part.data):
        data, before = before + block, block[-64:]
        found |= {name for name, pattern in _SIGNATURES.items() if pattern.search(data)}
        if PNG in data:
            # A damaged PNG, whose chunks could be anything.
            found |= {"text", *_KEYWORDS}
    return found


def head_of(file: File, part: ImagePart, count: int) -> bytes:
    start, end = part.data
    return read_at(file, start, min(count, end - start))


def content_of(file: File, part: ImagePart) -> Iterator[bytes]:
    """A part's data. Of a text chunk or a profile, it is what follows the keyword, inflated."""
    start, end = part.data
    if part.name not in (*TEXT_CHUNKS, "iCCP"):
        return between(file, start, end)
    head = head_of(file, part, 4096)
    at = head.find(b"\0") + 1
    packed = part.name != "tEXt"
    if part.name == "iTXt":
        packed = head[at : at + 1] != b"\0"
        at = head.find(b"\0", head.find(b"\0", at + 2) + 1) + 1
    elif packed:
        at += 1
    blocks = between(file, start + at, end)
    return inflated(blocks) if packed else blocks
