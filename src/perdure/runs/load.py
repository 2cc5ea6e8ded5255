"""The first phase of a start: reads a file and what it declares, once, and checks them. Nothing is stored."""

import os
import stat
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.connectors.catalog import Catalog
from perdure.definition import names
from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import Json
from perdure.definition.descriptor import ENTRYPOINT_SUFFIXES, Definition, GitDefinition
from perdure.definition.git_sources import RetainedSources
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.python_uses import python_uses
from perdure.languages.loader import Folder, is_runbook, is_workfile, load
from perdure.languages.runbook.documents import Search
from perdure.languages.runbook.runbook import Entrypoint, Runbook
from perdure.languages.workflow import Workflow


def path_and_selector(reference: str) -> tuple[Path, str | None]:
    """The path is percent-decoded and ends at the first #, unless only the text as it stands names a file."""
    written, has_selector, selector = reference.partition("#")
    path = Path(unquote(written, errors="surrogateescape"))
    if not os.path.isfile(path) and os.path.isfile(reference):
        return Path(reference), None
    return path, selector if has_selector else None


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
            self.name = self.name if not names.path_fault(self.name) else f"document{path.suffix}"
        elif fault := names.path_fault(self.name):
            raise WorkflowCandidateError(
                "source.path", f"{self.name!r} cannot name a workflow: {fault}; rename it"
            )
        if not path.name.lower().endswith(ENTRYPOINT_SUFFIXES):
            message = (
                f"{path.name} is no workflow, whose name ends in one of {', '.join(ENTRYPOINT_SUFFIXES)}"
            )
            raise WorkflowCandidateError("source.path", message)
        self.shown = self.name if not search else str(path) if text is None else "<eval>"
        self.actions = Catalog()
        self.entrypoint = (
            Entrypoint(self.shown, self.content, self.actions, search, report)
            if is_runbook(path.name)
            else None
        )
        if selector is not None and not self.entrypoint:
            raise WorkflowCandidateError(
                "source.path", "only a runbook has targets; a build's are chosen with --target"
            )

    @classmethod
    def named(cls, reference: str, search: Search | None = None, report: Report | None = None) -> "Document":
        """`reference` is FILE or FILE#target."""
        return cls(*path_and_selector(reference), search, report)

    @classmethod
    def inline(cls, text: str, search: Search | None = None, report: Report | None = None) -> "Document":
        return cls(Path("eval.md"), None, search, report, text)


class Candidate(Struct, frozen=True):
    """A whole definition that could start a run."""

    definition: Definition
    workflow: Workflow
    sources: Mapping[str, bytes]
    root: str
    """The path of the entrypoint among `sources`."""
    retained: Bundle | str
    """What the run keeps: the bundle, or the base of a version-1 definition."""
    retrieval: Json = None
    folder: Path | None = None
    """That of a graph, or of what calls one, which was just read from a file."""
    file: Path | None = None
    """The entrypoint on disk, where it was just read from there."""

    @classmethod
    def of(cls, bundle: Bundle, workflow: Workflow | None = None) -> "Candidate":
        """Without its `workflow`, the bundle is checked as the source of a new run."""
        definition, workflow = bundle.definition, workflow or workflow_of(bundle, stored=False)
        return cls(definition, workflow, bundle.sources, definition.entrypoint, bundle)

    @classmethod
    def of_git(cls, definition: GitDefinition, base: str, sources: RetainedSources) -> "Candidate":
        contents = {each.path: each.content.encode() for each in sources.components}
        contents[sources.root_document_path] = sources.content.encode()
        return cls(definition, Runbook.of_git(sources, Catalog()), contents, sources.root_document_path, base)

    @classmethod
    def converted(cls, sources: RetainedSources) -> "Candidate":
        """The documents of a version-1 run, as a bundle for a new one."""
        name, content = (
            unicodedata.normalize("NFC", Path(sources.root_document_path).name),
            sources.content.encode(),
        )
        entrypoint = Entrypoint(name, content, Catalog())
        components = {key: each.path for key, each in entrypoint.matter.requirements.components.items()}
        contents = entrypoint.components_in(sources) | {name: content}
        return cls.of(Bundle.of(name, contents, components, sources.target_path))

    @classmethod
    def read(cls, document: Document, *, as_matrix: bool = False) -> "Candidate":
        gathering, entrypoint = _Gathering(document), document.entrypoint
        folder = Folder(gathering.read, document.actions, document.name, document.shown)
        home, target, components = document.path.parent, None, {}
        if entrypoint and not as_matrix:
            target = (
                None if document.selector is None else entrypoint.outline().select(document.selector).target
            )
            workflow: Workflow = Runbook.gathered(entrypoint, folder, target)
            declared = entrypoint.matter.requirements.components.items()
            components = {name: each.path for name, each in declared if each.path in gathering.sources}
        elif not as_matrix and is_workfile(document.name, document.content):
            from perdure.languages.workfile.workflow import Workfile

            workflow = Workfile.within(document.shown, document.content, folder)
        else:
            from perdure.languages.graph.workflow import GraphFile

            workflow = GraphFile(
                document.shown, document.content, folder.read, folder.actions, as_matrix=as_matrix
            )
            home /= workflow.folder
        gathering.add_local_modules(workflow)
        candidate = cls.of(Bundle.of(document.name, gathering.sources, components, target), workflow)
        return replace(candidate, folder=home if workflow.has_graphs else None, file=document.path)


class _Gathering:
    """The files of a bundle. Each is read once."""

    def __init__(self, document: Document) -> None:
        self._folder = document.path.parent
        self.sources = {document.name: document.content}
        self._origins = {document.name: document.name}
        self._size = len(document.content)

    def read(self, path: str, written: str, position: Position) -> bytes:
        origin = unicodedata.normalize("NFC", os.path.normpath(written))
        if path in self.sources and self._origins[path] != origin:
            raise WorkflowCandidateError(
                "source.path", f"two files would be {path} in the bundle; rename one", position
            )
        if path not in self.sources:
            content = read_source(self._folder / written, written, position)
            self._size += len(content)
            if self._size > limits.BUNDLE_BYTES or len(self.sources) >= limits.BUNDLE_FILES:
                most = f"{limits.BUNDLE_FILES:,} files and {limits.size(limits.BUNDLE_BYTES)}"
                raise WorkflowCandidateError("limit.bundle", f"a bundle holds at most {most}", position)
            self.sources[path], self._origins[path] = content, origin
        return self.sources[path]

    def add_local_modules(self, workflow: Workflow) -> None:
        position, seen = Position(next(iter(self.sources)), 0, 1, 1), set[object]()

        def read(path: str, written: str) -> bytes:
            try:
                return self.read(path, written, position)
            except WorkflowCandidateError as error:
                message = f"the workflow's Python imports {written}, but {error.diagnostic.message}"
                raise WorkflowCandidateError(error.code, message, position) from None

        for use in python_uses(workflow):
            if use.functions or use.blocks or use.files:
                from perdure.runs.local_modules import gather

                gather(use, self._folder, read, seen)


def workflow_of(bundle: Bundle, *, legacy: bool = False, stored: bool = True) -> Workflow:
    if is_runbook(entrypoint := bundle.definition.entrypoint):
        return Runbook.of(bundle, Catalog(), legacy=legacy, stored=stored)
    return load(entrypoint, bundle.sources[entrypoint], Folder.of(bundle, Catalog(), stored=stored))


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
