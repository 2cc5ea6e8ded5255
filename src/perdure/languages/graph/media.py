"""Media types and their validators. The table is built in, so that a build means the same
on every machine.
"""

import posixpath

UNKNOWN = "application/octet-stream"
FOLDER = "inode/directory"
VALIDATORS = (
    "csv",
    "epub",
    "gzip",
    "html",
    "jpeg",
    "json",
    "jsonl",
    "pdf",
    "png",
    "text",
    "tsv",
    "xml",
    "yaml",
    "zip",
)

_OFFICE = "application/vnd.openxmlformats-officedocument."
# By media type: the format, the validator and the suffixes.
_KNOWN: dict[str, tuple[str, str | None, str]] = {
    "application/epub+zip": ("epub", "epub", "epub"),
    "application/geo+json": ("geojson", "json", "geojson"),
    "application/gzip": ("gzip", "gzip", "gz tgz"),
    "application/json": ("json", "json", "json"),
    "application/jsonl": ("jsonl", "jsonl", "jsonl ndjson"),
    "application/pdf": ("pdf", "pdf", "pdf"),
    "application/vnd.oasis.opendocument.text": ("odt", "zip", "odt"),
    _OFFICE + "presentationml.presentation": ("pptx", "zip", "pptx"),
    _OFFICE + "spreadsheetml.sheet": ("xlsx", "zip", "xlsx"),
    _OFFICE + "wordprocessingml.document": ("docx", "zip", "docx"),
    "application/x-ndjson": ("jsonl", "jsonl", ""),
    "application/x-tar": ("tar", None, "tar"),
    "application/x-yaml": ("yaml", "yaml", ""),
    "application/xhtml+xml": ("xhtml", "xml", "xhtml"),
    "application/xml": ("xml", "xml", "xml"),
    "application/yaml": ("yaml", "yaml", "yaml yml"),
    "application/zip": ("zip", "zip", "zip whl jar"),
    "image/gif": ("gif", None, "gif"),
    "image/jpeg": ("jpeg", "jpeg", "jpg jpeg"),
    "image/png": ("png", "png", "png"),
    "image/svg+xml": ("svg", "xml", "svg"),
    "image/webp": ("webp", None, "webp"),
    "text/css": ("css", "text", "css"),
    "text/csv": ("csv", "csv", "csv"),
    "text/html": ("html", "html", "html htm"),
    "text/javascript": ("javascript", "text", "js mjs"),
    "text/markdown": ("markdown", "text", "md markdown"),
    "text/plain": ("text", "text", "txt text log"),
    "text/tab-separated-values": ("tsv", "tsv", "tsv"),
    "text/x-python": ("python", "text", "py"),
    "text/xml": ("xml", "xml", ""),
    "text/yaml": ("yaml", "yaml", ""),
}
_BY_SUFFIX = {f".{suffix}": name for name, (*_, suffixes) in _KNOWN.items() for suffix in suffixes.split()}


def media_type_of(path: str) -> str:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1].lower(), UNKNOWN)


def format_of(media_type: str) -> str:
    essence = _essence(media_type)
    if essence in _KNOWN:
        return _KNOWN[essence][0]
    return "binary" if essence == UNKNOWN else essence.partition("/")[2]


def validator_of(media_type: str) -> str | None:
    """A type that is not in the table may still name its syntax, as application/atom+xml does."""
    if (essence := _essence(media_type)) in _KNOWN:
        return _KNOWN[essence][1]
    _, plus, syntax = essence.rpartition("+")
    return syntax if plus and syntax in ("gzip", "json", "xml", "yaml", "zip") else None


def _essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()
