"""The suite has no version. A result names it by the file-set digest of all that decides a verdict."""

from pathlib import Path

from conformance.runner import codes
from conformance.runner.canonical import file_set_digest
from conformance.runner.cases import KINDS

_FOLDERS = *KINDS, "connectors", "library", "runner"
_SUFFIXES = ".json", ".jsonl", ".py", ".yaml"


def suite_digest(suite: Path) -> str:
    paths = (path for folder in _FOLDERS for path in (suite / folder).rglob("*") if path.suffix in _SUFFIXES)
    files = *paths, *suite.glob(codes.FILE)
    return file_set_digest({path.relative_to(suite).as_posix(): path.read_bytes() for path in files})
