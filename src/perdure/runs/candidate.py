"""The first phase of a start: reads a file and what it declares, once, and checks them. Nothing is stored."""

import os
import stat
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from perdure import limits
from perdure.definition import names
from perdure.definition.bundle import Bundle
from perdure.definition.canonical import Json
from perdure.definition.closure import RetainedSources
from perdure.definition.descriptor import Definition, GitDefinition
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.markdown.documents import Search
from perdure.languages.markdown.runbook import Entrypoint, Runbook
from perdure.languages.report import Report


class Document:
    """A root file. With a `search` its run is never stored, so positions may use the path as it was given."""

    def __init__(
        self,
        path: Path,
        selector: str | None = None,
        search: Search | None = None,
        report: Report | None = None,
        text: str | None = None,
    ) -> None:
        self.path = path
        self.selector = selector
        self.content = read_source(path, str(path), None) if text is None else os.fsencode(text)
        self.name = unicodedata.normalize("NFC", path.name)
        if search:
            self.name = self.name if not names.path_fault(self.name) else "document.md"
        elif fault := names.path_fault(self.name):
            raise WorkflowCandidateError(
                "source.path", f"{self.name!r} cannot name a workflow: {fault}; rename it"
            )
        if not path.name.lower().endswith(".md"):
            raise WorkflowCandidateError(
                "source.path", f"{path.name} is not a runbook, whose name ends in .md"
            )
        shown = self.name if not search else str(path) if text is None else "<eval>"
        self.entrypoint = Entrypoint(shown, self.content, search, report)

    @classmethod
    def named(cls, reference: str, search: Search | None = None, report: Report | None = None) -> "Document":
        """`reference` is FILE or FILE#target."""
        written, has_selector, selector = reference.partition("#")
        path = Path(unquote(written, errors="surrogateescape"))
        if str(path) != reference and not os.path.exists(path) and os.path.exists(reference):
            raise WorkflowCandidateError("source.path", "in a file's path, write # as %23 and % as %25")
        return cls(path, selector if has_selector else None, search, report)

    @classmethod
    def inline(cls, text: str, search: Search | None = None, report: Report | None = None) -> "Document":
        return cls(Path("eval.md"), None, search, report, text)


class Candidate(Struct, frozen=True):
    """A whole definition that could start a run."""

    definition: Definition
    runbook: Runbook
    sources: Mapping[str, bytes]
    root: str
    """The path of the entrypoint among `sources`."""
    retained: Bundle | str
    """What the run keeps: the bundle, or the base of a version-1 definition."""
    retrieval: Json = None

    @classmethod
    def of(cls, bundle: Bundle, runbook: Runbook | None = None) -> "Candidate":
        definition = bundle.definition
        return cls(definition, runbook or Runbook.of(bundle), bundle.sources, definition.entrypoint, bundle)

    @classmethod
    def of_git(cls, definition: GitDefinition, base: str, sources: RetainedSources) -> "Candidate":
        contents = {each.path: each.content.encode() for each in sources.components}
        contents[sources.root_document_path] = sources.content.encode()
        return cls(definition, Runbook.of_git(sources), contents, sources.root_document_path, base)

    @classmethod
    def converted(cls, sources: RetainedSources) -> "Candidate":
        """The documents of a version-1 run, as a bundle for a new one."""
        name, content = (
            unicodedata.normalize("NFC", Path(sources.root_document_path).name),
            sources.content.encode(),
        )
        entrypoint = Entrypoint(name, content)
        components = {key: each.path for key, each in entrypoint.matter.surroundings.components.items()}
        contents = entrypoint.components_in(sources) | {name: content}
        return cls.of(Bundle.of(name, contents, components, sources.target_path))

    @classmethod
    def read(cls, document: Document) -> "Candidate":
        entrypoint, selector = document.entrypoint, document.selector
        target = None if selector is None else entrypoint.outline().select(selector).target
        declared = entrypoint.matter.surroundings
        sources = {document.name: document.content}
        size = len(document.content)
        for dependency in (*declared.components.values(), *declared.files):
            if dependency.path not in sources:
                with entrypoint.report.attempt():
                    path = document.path.parent / dependency.written
                    sources[dependency.path] = read_source(path, dependency.written, dependency.position)
                    size += len(sources[dependency.path])
            if size > limits.BUNDLE_BYTES or len(sources) > limits.BUNDLE_FILES:
                most = f"{limits.BUNDLE_FILES:,} files and {limits.size(limits.BUNDLE_BYTES)}"
                message = f"a bundle holds at most {most}"
                raise WorkflowCandidateError("limit.bundle", message, dependency.position)
        components = {name: each.path for name, each in declared.components.items() if each.path in sources}
        return cls.of(
            Bundle.of(document.name, sources, components, target), Runbook(entrypoint, sources, target)
        )


def read_source(path: Path, shown: str, position: Position | None) -> bytes:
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
