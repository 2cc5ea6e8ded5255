"""Validates UTF-8 text."""

import codecs
import io

from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import File, blocks


def check(file: File) -> None:
    held, offset, line = b"", 0, 1
    for block in blocks(file):
        data = held + block
        try:
            used = len(data) if data.isascii() else codecs.utf_8_decode(data, "strict", False)[1]
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
            raise InvalidContent(
                f"it is not UTF-8 on line {line}, at offset {offset + error.start}"
            ) from None
        held, offset, line = data[used:], offset + used, line + data.count(b"\n")
    if held:
        raise InvalidContent(f"it ends inside a character, on line {line}")


def opened(file: File, newline: str | None) -> io.TextIOWrapper:
    """The file as text without a BOM, once it is known to be UTF-8. Closing one closes the other."""
    file.seek(0)
    check(file)
    file.seek(0)
    return io.TextIOWrapper(file, "utf-8-sig", newline=newline)
