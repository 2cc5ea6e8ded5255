"""Validates EPUB: a ZIP whose container names a package document, whose manifest names the rest."""

import posixpath
import zipfile
from urllib.parse import unquote, urlsplit

from perdure.builds.validators import archives, xml
from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import File

_MEDIA_TYPE = b"application/epub+zip"
_CONTAINER = "META-INF/container.xml"

Elements = dict[str, list[dict[str, str]]]


def check(file: File) -> None:
    with archives.open_zip(file) as archive:
        archives.check_members(archive)
        _check_mimetype(archive)
        roots = _elements(archive, _CONTAINER, _CONTAINER, "rootfile")["rootfile"]
        packages = {
            root.get("full-path", "")
            for root in roots
            if root.get("media-type") in (None, "application/oebps-package+xml")
        }
        if not packages:
            raise InvalidContent(f"{_CONTAINER} names no package document")
        for path in sorted(packages):
            _check_package(archive, unquote(path))


def _check_mimetype(archive: zipfile.ZipFile) -> None:
    first = next((member for member in archive.infolist() if member.header_offset == 0), None)
    if first is None or first.filename != "mimetype":
        raise InvalidContent("its first member is not mimetype")
    if first.compress_type != zipfile.ZIP_STORED:
        raise InvalidContent("mimetype is compressed")
    with archive.open(first) as stream:
        if stream.read(64).strip() != _MEDIA_TYPE:
            raise InvalidContent(f"mimetype does not say {_MEDIA_TYPE.decode()}")


def _check_package(archive: zipfile.ZipFile, path: str) -> None:
    package = _elements(archive, path, "the package document", "item", "itemref")
    if not package["item"]:
        raise InvalidContent("the manifest is empty")
    for number, item in enumerate(package["item"], 1):
        address = urlsplit(item.get("href", ""))
        if address.scheme or address.netloc:
            continue
        name = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(address.path))).lstrip("/")
        if item.get("media-type") == "application/xhtml+xml":
            _elements(archive, name, f"manifest item {number}")
        else:
            _member(archive, name, f"manifest item {number}")
    ids = {item.get("id") for item in package["item"]}
    for number, reference in enumerate(package["itemref"], 1):
        if reference.get("idref") not in ids:
            raise InvalidContent(f"spine item {number} is not in the manifest")


def _member(archive: zipfile.ZipFile, name: str, label: str) -> zipfile.ZipInfo:
    try:
        return archive.getinfo(name)
    except KeyError:
        raise InvalidContent(f"{label} is missing") from None


def _elements(archive: zipfile.ZipFile, name: str, label: str, *wanted: str) -> Elements:
    """The attributes of the `wanted` elements of a member, which must be well-formed."""
    found: Elements = {tag: [] for tag in wanted}

    def note(element: str, attributes: dict[str, str]) -> None:
        if (local := element.rpartition(":")[2]) in found:
            found[local].append(attributes)

    with archive.open(_member(archive, name, label)) as stream:
        try:
            xml.check(stream, note if wanted else None)
        except InvalidContent as fault:
            raise InvalidContent(f"{label} is not well-formed: {fault}") from None
    return found
