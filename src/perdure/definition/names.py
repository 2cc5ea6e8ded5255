"""The grammars of the names in a definition: logical paths, component names and document targets."""

import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, unquote

from perdure.definition.canonical_json import is_unicode
from perdure.lazy_regex import lazily

STRUCTURAL_COMPONENTS = frozenset(
    [
        "Answer",
        "Answers",
        "Break",
        "Content",
        "Each",
        "Else",
        "If",
        "Let",
        "Loop",
        "Output",
        "PrintErrors",
        "Return",
    ]
)
CORE_COMPONENTS = frozenset(["Elicit", "Fetch", "File", "Glob", "Json", "Parse", "SafeParse", "TempDir"])

_COMPONENT = lazily(r"[A-Z][A-Za-z0-9_]*(\.[A-Z][A-Za-z0-9_]*)*")
_FORBIDDEN = lazily(r"[\x00-\x1f\x7f\\#]")

DOCUMENT_SUFFIXES = ".md", ".yaml", ".yml", ".json"
"""The suffixes of files that perdure reads itself, and that no step runs as a script."""


def path_fault(path: str) -> str | None:
    """Why `path` is not a logical path, or None where it is one."""
    if not is_unicode(path):
        return "it is not valid Unicode"
    if not unicodedata.is_normalized("NFC", path):
        return "it is not in Unicode form NFC"
    if found := _FORBIDDEN.search(path):
        return f"it contains {found[0]!r}"
    if {"", ".", ".."} & set(path.split("/")):
        return "it has an empty, '.' or '..' segment"
    return None


def component_fault(name: str) -> str | None:
    """Why a workflow may not declare a component called `name`, or None where it may."""
    if not _COMPONENT.fullmatch(name):
        return "each dot-separated part starts with a capital, followed by letters, digits or _"
    if name in STRUCTURAL_COMPONENTS | CORE_COMPONENTS:
        return "the name is reserved"
    return None


def label(text: str) -> str:
    """A heading's text, as targets compare it."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def target(labels: Iterable[str]) -> str:
    return "/".join(quote(label, safe="") for label in labels)


def is_canonical_target(text: str) -> bool:
    labels = [label(unquote(level)) for level in text.split("/")]
    return text.isascii() and all(label and "\0" not in label for label in labels) and target(labels) == text
