"""Reads the one EXIF tag whose loss shows. Pillow would, but it warns of any flaw in the others."""

import struct
import zlib

from perdure.builds.hygiene import metadata
from perdure.builds.validators.image_parts import ImagePart
from perdure.builds.validators.reading import File
from perdure.lazy_regex import lazily

_ORIENTATION = 0x0112
_TIFF = lazily(rb"II\*\0|MM\0\*")


def turns_picture(file: File, part: ImagePart) -> bool:
    try:
        data = next(metadata.content_of(file, part), b"")
        if part.name in metadata.TEXT_CHUNKS:
            # A raw profile is its name, its length, and then lines of hexadecimal digits.
            digits = b"".join(data.split()[2:])
            data = bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
        found = _TIFF.search(data)
        return found is not None and 2 <= _orientation(data[found.start() :]) <= 8
    except (EOFError, ValueError, struct.error, zlib.error):
        return False


def _orientation(tiff: bytes) -> int:
    order = "<" if tiff.startswith(b"II") else ">"
    (directory,) = struct.unpack_from(order + "I", tiff, 4)
    (count,) = struct.unpack_from(order + "H", tiff, directory)
    for index in range(count):
        tag, value = struct.unpack_from(order + "H6xH", tiff, directory + 2 + 12 * index)
        if tag == _ORIENTATION:
            return int(value)
    return 1
