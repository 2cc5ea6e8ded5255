"""Knows an archive or a compressed file by its first bytes, and lists what it holds."""

import bz2
import gzip
import lzma
import re
import tarfile
from collections.abc import Callable, Iterator

from msgspec import Struct

from perdure import limits
from perdure.builds.validators import archives
from perdure.builds.validators.faults import CannotValidate
from perdure.builds.validators.image_parts import JPEG, PNG
from perdure.builds.validators.reading import BoundedReader, File, blocks, read_at

_SIGNATURES = {
    # First, since a tar starts with a member's name, which may be anything.
    "tar": rb"(?s).{257}ustar(?:\x0000|  \0)",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "pdf": rb"%PDF-\d",
    "picture": re.escape(PNG) + b"|" + re.escape(JPEG),
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "rar": rb"Rar!\x1a\x07",
    "zstd": rb"\x28\xb5\x2f\xfd",
}


class ArchiveMember(Struct, frozen=True):
    content: Iterator[bytes]
    name: str | None = None
    """None for the one thing that a compressed file holds."""
    notes: str = ""
    """Whatever else the archive says of it."""
    size: int = 0
    """As far as the archive tells."""


def format_of(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, head)), None)


def members(format: str, file: File) -> Iterator[ArchiveMember]:
    file.seek(0)
    if format not in _READERS:
        raise CannotValidate(f"perdure does not unpack {format}")
    return _READERS[format](file)


def _zip(file: File) -> Iterator[ArchiveMember]:
    with archives.open_zip(file) as archive:

        def content(index: int) -> Iterator[bytes]:
            if reason := archives.obstacle(archive.filelist[index]):
                raise CannotValidate(f"it {reason}")
            with archive.open(archive.filelist[index]) as stream:
                yield from blocks(stream)

        for index, info in enumerate(archive.filelist):
            comments = info.comment + b"\0" + (b"" if index else archive.comment)
            yield ArchiveMember(
                content(index), info.orig_filename, comments.decode(errors="replace"), info.file_size
            )


def _tar(file: File) -> Iterator[ArchiveMember]:
    source = BoundedReader(file, limits.TAR_HEADER_BYTES, "a header")
    with tarfile.open(fileobj=source, mode="r:", ignore_zeros=True, encoding="utf-8") as archive:
        while header := archive.next():
            # tarfile would keep every header.
            vars(archive)["members"].clear()
            stream = archive.extractfile(header) if header.isreg() else None
            notes = "\0".join([header.linkname, header.uname, header.gname, *header.pax_headers.values()])
            yield ArchiveMember(blocks(stream) if stream else iter(()), header.name, notes, header.size)


def _gzip(file: File) -> Iterator[ArchiveMember]:
    head = read_at(file, 0, 4096)
    # The flags say whether a name and a comment follow the fixed header, after a field of any length.
    start = 12 + int.from_bytes(head[10:12], "little") if head[3] & 4 else 10
    notes = b"\0".join(head[start:].split(b"\0")[: (head[3] & 0x18).bit_count()])
    file.seek(0)
    with gzip.open(file) as stream:
        yield ArchiveMember(blocks(stream), notes=notes.decode(errors="replace"))


def _bzip2(file: File) -> Iterator[ArchiveMember]:
    with bz2.open(file) as stream:
        yield ArchiveMember(blocks(stream))


def _xz(file: File) -> Iterator[ArchiveMember]:
    with lzma.open(file) as stream:
        yield ArchiveMember(blocks(stream))


_READERS: dict[str, Callable[[File], Iterator[ArchiveMember]]] = {
    "bzip2": _bzip2,
    "gzip": _gzip,
    "tar": _tar,
    "xz": _xz,
    "zip": _zip,
}
