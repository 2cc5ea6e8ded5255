"""The digest of a document, a file or a set of files. See protocols/values.md."""

from conformance.runner import canonical
from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_members, require_same

_CONTENT = {"document": ("document", "canonical"), "file": ("file",), "file_set": ("files",)}


def lint(case: Case) -> None:
    """Also works the case's own expectations out again."""
    require(case.data.get("kind") in list(_CONTENT), f"kind is one of {', '.join(_CONTENT)}")
    data = closed(
        case.data, "the case", ("requirements", "why", "kind", "digest", *_CONTENT[case.data["kind"]])
    )
    if data["kind"] == "document":
        require_same(data["canonical"], canonical.encode(data["document"]), "canonical")
    require_same(data["digest"], _digest(data), "digest")


def judge(case: Case, response: Record) -> None:
    """The canonical form comes first, since it shows which rule broke."""
    expected: Record = {key: case.data[key] for key in ("canonical", "digest") if key in case.data}
    require_members(response, expected, "the response")


def _digest(data: Record) -> str:
    if data["kind"] == "document":
        return canonical.document_digest(data["document"])
    if data["kind"] == "file":
        require(isinstance(data["file"], str), "file is text")
        return canonical.file_digest(data["file"].encode())
    files = data["files"]
    is_text = isinstance(files, dict) and all(isinstance(each, str) for each in files.values())
    require(is_text, "files maps paths to text")
    return canonical.file_set_digest({path: content.encode() for path, content in files.items()})
