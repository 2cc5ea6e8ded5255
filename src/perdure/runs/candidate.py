"""The first phase of a start: reads a file and what it declares, once, and checks them. Nothing is stored."""

import os
import stat
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from perdure import limits
from perdure.definition import names
from perdure.definition.bundle import Bundle
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.markdown.runbook import Entrypoint, Runbook


class Document:
    """The file that a reference, FILE or FILE#target, names."""

    def __init__(self, reference: str) -> None:
        written, has_selector, selector = reference.partition("#")
        self.path = Path(unquote(written, errors="surrogateescape"))
        self.selector = selector if has_selector else None
        if str(self.path) != reference and not os.path.exists(self.path) and os.path.exists(reference):
            raise WorkflowCandidateError("source.path", "in a file's path, write # as %23 and % as %25")
        self.content = _read(self.path, str(self.path), None)
        self.name = unicodedata.normalize("NFC", self.path.name)
        if fault := names.path_fault(self.name):
            raise WorkflowCandidateError(
                "source.path", f"{self.name!r} cannot name a workflow: {fault}; rename it"
            )
        if not self.name.lower().endswith(".md"):
            raise WorkflowCandidateError(
                "source.path", f"{self.name} is not a runbook, whose name ends in .md"
            )
        self.entrypoint = Entrypoint(self.name, self.content)


class Candidate:
    """A whole definition that could start a run."""

    def __init__(self, document: Document) -> None:
        entrypoint, selector = document.entrypoint, document.selector
        target = None if selector is None else entrypoint.outline().select(selector).target
        declared = entrypoint.matter.surroundings
        sources = {document.name: document.content}
        size = len(document.content)
        for dependency in (*declared.components.values(), *declared.files):
            if dependency.path not in sources:
                content = _read(
                    document.path.parent / dependency.written, dependency.written, dependency.position
                )
                sources[dependency.path] = content
                size += len(content)
            if size > limits.BUNDLE_BYTES or len(sources) > limits.BUNDLE_FILES:
                most = f"{limits.BUNDLE_FILES:,} files and {limits.size(limits.BUNDLE_BYTES)}"
                message = f"a bundle holds at most {most}"
                raise WorkflowCandidateError("limit.bundle", message, dependency.position)
        components = {name: dependency.path for name, dependency in declared.components.items()}
        self.bundle = Bundle.of(document.name, sources, components, target)
        self.runbook = Runbook(self.bundle, entrypoint)


def _read(path: Path, shown: str, position: Position | None) -> bytes:
    try:
        # Not blocking, so that a named pipe is refused rather than waited for.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise WorkflowCandidateError("source.unreadable", f"{shown} is not a regular file", position)
            content = file.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise WorkflowCandidateError(
            "source.unreadable", f"cannot read {shown}: {error.strerror}", position
        ) from None
    except ValueError:
        raise WorkflowCandidateError("source.path", "a file's path cannot hold a NUL", position) from None
    if len(content) > limits.SOURCE_BYTES:
        message = f"{shown} is larger than {limits.size(limits.SOURCE_BYTES)}"
        raise WorkflowCandidateError("limit.source", message, position)
    return content
