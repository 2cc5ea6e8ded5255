"""Validates PNG and JPEG.

Pillow is shown the picture without its metadata, over which it would warn or refuse. Its classes are
used directly, because `Image.open` warns of large pictures and we decode only small ones.
"""

import io
import struct
import zlib
from collections.abc import Iterator

from perdure import limits
from perdure.builds.validators.faults import InvalidContent, invalid_on_error
from perdure.builds.validators.image_parts import PNG, ImagePart, jpeg_segments, png_chunks
from perdure.builds.validators.reading import File, FileSpans, Span, between, inflated, read_at

_UNDECODABLE = "its pixels cannot be decoded"
# By colour type: the samples in a pixel, and the depths allowed.
_COLOURS = {0: (1, (1, 2, 4, 8, 16)), 2: (3, (8, 16)), 3: (1, (1, 2, 4, 8)), 4: (2, (8, 16)), 6: (4, (8, 16))}
# The first column and row of each pass, and the steps between them.
_ADAM7 = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)


def check_png(file: File) -> None:
    header = next(png_chunks(file))
    if header.name != "IHDR" or header.end - header.start != 25:
        raise InvalidContent("its first chunk is not a sound IHDR")
    width, height, *form = struct.unpack(">IIBBxxB", read_at(file, header.data[0], 13))
    spans, missing = [(0, len(PNG))], _raster_bytes(width, height, *form)
    with invalid_on_error(_UNDECODABLE):
        for block in inflated(_png_data(file, spans)):
            if (missing := missing - len(block)) < 0:
                break
        if missing:
            raise InvalidContent("it does not hold as many pixels as its header says")
        if width * height * 4 <= limits.DECODED_IMAGE_BYTES:
            from PIL.PngImagePlugin import PngImageFile

            with PngImageFile(io.BufferedReader(FileSpans(file, spans))) as image:
                image.load()


def _raster_bytes(width: int, height: int, depth: int, colour: int, interlaced: int) -> int:
    samples, depths = _COLOURS.get(colour, (0, ()))
    if depth not in depths or interlaced > 1 or not width or not height:
        raise InvalidContent("its first chunk is not a sound IHDR")
    return sum(
        len(range(top, height, down)) * (1 + (columns * samples * depth + 7) // 8)
        for left, top, across, down in (_ADAM7 if interlaced else [(0, 0, 1, 1)])
        if (columns := len(range(left, width, across)))
    )


def _png_data(file: File, spans: list[Span]) -> Iterator[bytes]:
    """Checks every chunk on the way, and adds to `spans` those that make the picture."""
    for chunk in png_chunks(file):
        checksum = zlib.crc32(chunk.name.encode())
        for block in between(file, *chunk.data):
            checksum = zlib.crc32(block, checksum)
        if checksum.to_bytes(4) != read_at(file, chunk.end - 4, 4):
            raise InvalidContent(f"the chunk at offset {chunk.start} fails its checksum")
        if chunk.name in ("IHDR", "PLTE", "IDAT", "IEND"):
            _extend(spans, chunk)
        if chunk.name == "IDAT":
            yield from between(file, *chunk.data)


def check_jpeg(file: File) -> str | None:
    spans, frame, scans = [(0, 2)], None, 0
    for segment in jpeg_segments(file):
        if segment.name in ("APP0", "APP14") or not segment.name.startswith(("APP", "COM")):
            _extend(spans, segment)
        frame = frame or (segment if segment.name.startswith("SOF") else None)
        scans += segment.name == "SOS"
    if frame is None or not scans:
        raise InvalidContent("it holds no picture")
    depth, height, width, samples = struct.unpack(">BHHB", read_at(file, frame.data[0], 6))
    if frame.name not in ("SOF0", "SOF1", "SOF2") or depth != 8:
        return "its structure is sound, but it is a rare kind of JPEG that was not decoded"
    # One scan is decoded at an eighth of the size. With more, libjpeg holds every coefficient.
    whole = scans > 1 or frame.name == "SOF2"
    if (width * height * samples * 2 if whole else width * height // 8) <= limits.DECODED_IMAGE_BYTES:
        from PIL.JpegImagePlugin import JpegImageFile

        with (
            invalid_on_error(_UNDECODABLE),
            JpegImageFile(io.BufferedReader(FileSpans(file, spans))) as image,
        ):
            image.draft(None, (1, 1))
            image.load()
    return None


def _extend(spans: list[Span], part: ImagePart) -> None:
    start = spans.pop()[0] if spans[-1][1] == part.start else part.start
    spans.append((start, part.end))
