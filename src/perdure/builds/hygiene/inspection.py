"""Goes through a file and all that is packed in it, and hands each piece of text to the scanner."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile

from perdure import limits
from perdure.builds.hygiene import containers, metadata
from perdure.builds.hygiene.scanner import TextScanner
from perdure.builds.validators.faults import CannotValidate, InvalidContent, ValidationFault, invalid_on_error
from perdure.builds.validators.image_parts import ImagePart
from perdure.builds.validators.reading import BLOCK, File, between, size_of
from perdure.journal.graph_reports import Finding

_PIXELS = "IDAT", "fdAT", "SOS"
# Tables of small numbers, which hold no text but may look like it.
_TABLES = "", "PLTE", "tRNS", "hIST"


class _TooMuchUnpacked(ValidationFault):
    """Ends the unpacking at every level."""


def damaged_picture(place: str, fault: InvalidContent) -> Finding:
    message = f"{place} is a damaged picture, which cannot be rid of metadata: {fault}"
    return Finding("hygiene.metadata.damaged", "metadata", "damaged_image", message, True)


class FileInspection:
    def __init__(self, scanner: TextScanner, size: int, scratch: Path) -> None:
        self._scanner = scanner
        self._denied = set(scanner.policy.denied_metadata)
        self._scratch = scratch
        self._allowance = max(limits.UNPACKED_BYTES, size * limits.UNPACKED_RATIO)
        self._bytes = 0
        self._members = 0

    def run(self, file: File, format: str | None, place: str) -> None:
        if format is None:
            self._scanner.scan(between(file, 0, size_of(file)), place)
            return
        try:
            self._open(file, format, place, 1)
        except _TooMuchUnpacked as fault:
            self._scanner.give_up("too_large", place, str(fault))

    def _open(self, file: File, format: str, place: str, depth: int) -> None:
        with self._attempt(place):
            if depth > limits.ARCHIVE_DEPTH:
                self._scanner.give_up("too_deep", place, f"it is packed more than {depth - 1} deep")
            elif format == "picture":
                self._picture(file, place, depth)
            elif format == "pdf":
                self._pdf(file, place, depth)
            else:
                self._archive(file, format, place, depth)
        # Text may also lie where the format has no place for it, or past the point of damage.
        self._scanner.scan(between(file, 0, size_of(file)), place, packed=True)

    @contextmanager
    def _attempt(self, place: str) -> Iterator[None]:
        try:
            with invalid_on_error("it is damaged"):
                yield
        except InvalidContent as fault:
            self._scanner.give_up("damaged", place, str(fault))
        except CannotValidate as fault:
            self._scanner.give_up("unreadable", place, str(fault))

    def _inner(self, content: Iterable[bytes], place: str, depth: int) -> None:
        with self._attempt(place):
            blocks = self._counted(content)
            head = next(blocks, b"")
            if (format := containers.format_of(head)) is None:
                self._scanner.scan(chain([head], blocks), place)
                return
            with SpooledTemporaryFile(limits.MIB, dir=str(self._scratch)) as copy:
                for block in chain([head], blocks):
                    copy.write(block)
                self._open(copy, format, place, depth + 1)

    def _counted(self, content: Iterable[bytes]) -> Iterator[bytes]:
        for block in content:
            self._require(len(block))
            self._bytes += len(block)
            yield block

    def _require(self, count: int) -> None:
        if self._bytes + count > self._allowance:
            raise _TooMuchUnpacked(f"it unpacks to more than {limits.size(self._allowance)}")

    def _archive(self, file: File, format: str, place: str, depth: int) -> None:
        for number, member in enumerate(containers.members(format, file), 1):
            self._members += 1
            if self._members > limits.ARCHIVE_MEMBERS:
                raise _TooMuchUnpacked(f"it has more than {limits.ARCHIVE_MEMBERS:,} members")
            self._require(member.size)
            inner = place if member.name is None else self._scanner.member(number, member.name, place)
            if member.notes.strip("\0"):
                self._scanner.scan_text([member.notes], f"a header of {place}")
            self._inner(member.content, inner, depth)

    def _pdf(self, file: File, place: str, depth: int) -> None:
        from perdure.builds.hygiene import pdf
        from perdure.builds.validators import pdf_document

        def strings(document: pdf_document.PdfDocument) -> Iterator[str]:
            for value in pdf.objects(document):
                for data in pdf.carried(value):
                    blocks = (data[at : at + BLOCK] for at in range(0, len(data), BLOCK))
                    self._inner(blocks, f"an attachment or the XMP of {place}", depth)
                yield from pdf.strings(value)

        if self._scanner.reads_text:
            with pdf_document.opened(file, strict=False) as document:
                self._scanner.scan_text(pdf.page_texts(document), place)
                self._scanner.scan_text(strings(document), f"the properties, links or notes of {place}")

    def _picture(self, file: File, place: str, depth: int) -> None:
        classes: set[str] = set()
        try:
            for part in metadata.parts(file):
                if self._denied:
                    classes |= metadata.classes_of(file, part)
                self._part(file, part, f"the metadata of {place}", depth)
        except InvalidContent as fault:
            if self._denied:
                self._scanner.note(damaged_picture(place, fault))
            return
        for name in sorted(classes & self._denied):
            message = f"{place} has {name} metadata; strip it before the picture is packed"
            self._scanner.note(Finding("hygiene.metadata.packed", "metadata", name, message, True))

    def _part(self, file: File, part: ImagePart, place: str, depth: int) -> None:
        if part.name == metadata.TRAILER:
            self._inner(between(file, *part.data), place, depth)
        elif self._scanner.reads_text and part.name not in _PIXELS + _TABLES:
            if part.name in metadata.TEXT_CHUNKS:
                self._scanner.scan([metadata.head_of(file, part, 80).partition(b"\0")[0]], place)
            with self._attempt(place):
                content = self._counted(metadata.content_of(file, part))
                if part.name in ("tEXt", "zTXt"):
                    content = map(_as_utf8, content)
                self._scanner.scan(content, place)


def _as_utf8(block: bytes) -> bytes:
    """These chunks should be Latin-1, but many programs write UTF-8."""
    slack = 6 if len(block) == BLOCK else 0  # A full block may cut a character at either end.
    utf8 = len(block.decode(errors="ignore").encode()) >= len(block) - slack
    return block if utf8 else block.decode("latin-1").encode()
