"""Validates PDF. pypdf repairs what it can, so the ending and the table's offsets are checked apart."""

from pypdf import PdfReader

from perdure.builds.validators import pdf_document
from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import File, read_at, size_of
from perdure.lazy_regex import lazily

_OBJECT = lazily(rb"[\s\0]*(\d+)\s+\d+\s*obj")


def check(file: File) -> str | None:
    if read_at(file, 0, 5) != b"%PDF-":
        raise InvalidContent("it does not start as a PDF does")
    if not read_at(file, max(size_of(file) - 1024, 0), 1024).rstrip(b"\0\t\n\f\r ").endswith(b"%%EOF"):
        raise InvalidContent("it does not end with %%EOF")
    with pdf_document.opened(file, strict=True) as document:
        reader = document.reader
        _check_offsets(file, reader)
        if not len(reader.pages):
            raise InvalidContent("it has no page")
        if (contents := reader.pages[0].get_contents()) is not None:
            contents.get_data()
        return "it is encrypted, though it opens with no password" if reader.is_encrypted else None


def _check_offsets(file: File, reader: PdfReader) -> None:
    for generation, offsets in reader.xref.items():
        free = reader.xref_free_entry.get(generation, {})
        for number, offset in offsets.items():
            # Some writers list an unused object as in use, at offset 0.
            if offset and not free.get(number):
                found = _OBJECT.match(read_at(file, offset, 64))
                if not found or int(found[1]) != number:
                    raise InvalidContent(
                        f"object {number} is not at offset {offset}, where the table puts it"
                    )
