"""Validates ZIP and gzip. Each is read to the end so that every checksum is compared."""

import gzip
import zipfile
from collections import deque

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, InvalidContent, invalid_on_error
from perdure.builds.validators.reading import BoundedReader, File, blocks, read_at, size_of

_END_RECORD = 22


def check_gzip(file: File) -> None:
    if read_at(file, 0, 2) != b"\x1f\x8b":
        raise InvalidContent("it does not start as gzip does")
    file.seek(0)
    with invalid_on_error("its data is damaged, or is followed by something else"), gzip.open(file) as stream:
        try:
            deque(blocks(stream), 0)
        except EOFError:
            raise InvalidContent("it ends before its compressed data does") from None


def check_zip(file: File) -> None:
    with open_zip(file) as archive:
        check_members(archive)


def open_zip(file: File) -> zipfile.ZipFile:
    with invalid_on_error("its directory, which comes last, is missing or damaged"):
        archive = zipfile.ZipFile(BoundedReader(file, limits.ZIP_DIRECTORY_BYTES, "its directory"))
    members, size = archive.infolist(), size_of(file)
    # An archive cut just after a ZIP stored in it would pass for that one, with something in front.
    if read_at(file, 0, 4) == b"PK\3\4" and all(member.header_offset for member in members):
        raise InvalidContent("its directory does not list its first member")
    tail = read_at(file, max(size - _END_RECORD - 0xFFFF, 0), _END_RECORD + 0xFFFF)
    end = tail.rfind(b"PK\5\6", 0, len(tail) - _END_RECORD + 4) + _END_RECORD
    if int.from_bytes(tail[end - 2 : end], "little") > len(tail) - end:
        raise InvalidContent("it ends inside its comment")
    if sum(member.compress_size for member in members) > size:
        raise InvalidContent("its members overlap")
    return archive


def obstacle(member: zipfile.ZipInfo) -> str | None:
    if member.flag_bits & 1:
        return "is encrypted"
    # zipfile knows bzip2 and LZMA too, but expands them with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is compressed by a method other than deflate"
    return None


def check_members(archive: zipfile.ZipFile) -> None:
    unread = None
    for number, member in enumerate(archive.infolist(), 1):
        if reason := obstacle(member):
            unread = unread or f"member {number} {reason}"
            continue
        with invalid_on_error(f"member {number} is damaged"), archive.open(member) as stream:
            if sum(map(len, blocks(stream))) != member.file_size:
                raise InvalidContent(f"member {number} is shorter than the directory says")
    if unread:
        raise CannotValidate(unread)
