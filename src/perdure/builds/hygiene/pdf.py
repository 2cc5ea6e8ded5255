"""Extracts a PDF's text: from its pages, the strings of its objects, and the files that it carries."""

from collections.abc import Iterator

from pypdf.generic import ByteStringObject, IndirectObject, StreamObject, TextStringObject

from perdure.builds.validators.pdf_document import PdfDocument


def page_texts(document: PdfDocument) -> Iterator[str]:
    for page in document.reader.pages:
        text = page.extract_text(visitor_operand_after=document.release_objects) + "\n"
        # A hyphen at the end of a line may or may not belong to the word.
        if "-\n" in text:
            yield text.replace("-\n", "")
            yield text.replace("-\n", "-")
        yield text
        document.release_objects()


def objects(document: PdfDocument) -> Iterator[object]:
    reader = document.reader
    numbers = [(number, generation) for generation, table in reader.xref.items() for number in table]
    for number, generation in numbers + [(number, 0) for number in reader.xref_objStm]:
        yield reader.get_object(IndirectObject(number, generation, reader))
        document.release_objects()


def strings(value: object) -> Iterator[str]:
    """Titles, authors, bookmarks, links, notes and the values of forms are all strings."""
    if isinstance(value, TextStringObject):
        yield f"{value}\0"
    elif isinstance(value, ByteStringObject):
        yield value.decode(errors="replace") + "\0"
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def carried(value: object) -> Iterator[bytes]:
    """XMP, and attachments. An attachment need not give its type, so it is found by what refers to it."""
    if isinstance(value, StreamObject) and value.get("/Type") == "/Metadata":
        yield value.get_data()
    elif isinstance(value, dict | list):
        if isinstance(value, dict) and "/EF" in value:
            streams = (reference.get_object() for reference in value["/EF"].values())
            yield from {
                id(stream): stream.get_data() for stream in streams if isinstance(stream, StreamObject)
            }.values()
        for item in value.values() if isinstance(value, dict) else value:
            yield from carried(item)
