"""The first phase of a start: reads a file and what it declares, once, and checks them. Nothing is stored."""

import os
import posixpath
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
from perdure.definition.descriptor import Definition, GitDefinition
from perdure.definition.git_sources import RetainedSources
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages import loader
from perdure.languages.common.diagnostics import Report
from perdure.languages.loader import BundleFolder, ComponentSearch, Usage, WorkflowFile
from perdure.languages.workflow import Workflow


def path_and_selector(reference: str) -> tuple[Path, str | None]:
    """Splits FILE#target. The path is percent-decoded and ends at the first #, unless
    only the whole text names a file.
    """
    written, has_selector, selector = reference.partition("#")
    path = Path(unquote(written, errors="surrogateescape"))
    if not os.path.isfile(path) and os.path.isfile(reference):
        return Path(reference), None
    return path, selector if has_selector else None


class Document:
    """A workflow's first file, read from disk but not yet parsed.

    With a `search` its run is never stored, so positions may use the path as it was given.
    """

    def __init__(
        self,
        path: Path,
        selector: str | None = None,
        search: ComponentSearch | None = None,
        report: Report | None = None,
        text: str | None = None,
        *,
        all_fences: bool = False,
    ) -> None:
        self.path = path
        self.all_fences = all_fences
        self._selector, self._search, self._report = selector, search, report
        self.content = read_source(path, str(path), None) if text is None else os.fsencode(text)
        self.name = unicodedata.normalize("NFC", path.name)
        if search:
            self.name = self.name if not names.path_fault(self.name) else f"document{path.suffix}"
        elif fault := names.path_fault(self.name):
            raise WorkflowCandidateError(
                "source.path", f"{self.name!r} cannot name a workflow: {fault}; rename it"
            )
        if message := loader.suffix_fault(path.name):
            raise WorkflowCandidateError("source.path", message)
        self.shown = self.name if not search else str(path) if text is None else "<eval>"
        self.loader = loader.loader_for(path.name, self.content)
        if selector is not None and not self.loader.has_targets:
            raise WorkflowCandidateError(
                "source.path", "only a runbook has targets; a build's are chosen with --target"
            )
        if all_fences and not self.loader.has_targets:
            raise WorkflowCandidateError("source.form", "--all-fences is for Markdown documents")

    @classmethod
    def named(
        cls,
        reference: str,
        search: ComponentSearch | None = None,
        report: Report | None = None,
        *,
        all_fences: bool = False,
    ) -> "Document":
        """`reference` is FILE or FILE#target."""
        return cls(*path_and_selector(reference), search, report, all_fences=all_fences)

    @classmethod
    def inline(
        cls,
        text: str,
        search: ComponentSearch | None = None,
        report: Report | None = None,
        *,
        all_fences: bool = False,
    ) -> "Document":
        return cls(Path("eval.md"), None, search, report, text, all_fences=all_fences)

    def load(self, read: loader.Read) -> Workflow:
        return self.loader.load(*self._file_and_folder(read))

    def usage(self) -> Usage:
        return self.loader.usage(*self._file_and_folder(_BundleFiles(self).read))

    def _file_and_folder(self, read: loader.Read) -> tuple[WorkflowFile, BundleFolder]:
        file = WorkflowFile(
            self.shown, self.content, self._selector, self._search, self._report, self.all_fences
        )
        return file, BundleFolder(read, Catalog(), self.name, self.shown)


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
    """Where the paths of its graphs begin on disk, if it has any and was just read from a file."""
    file: Path | None = None
    """The entrypoint on disk, if it was just read from there."""

    @classmethod
    def of(cls, bundle: Bundle, workflow: Workflow | None = None) -> "Candidate":
        """Without its `workflow`, the bundle is checked as the source of a new run."""
        definition, workflow = bundle.definition, workflow or workflow_of(bundle, stored=False)
        return cls(definition, workflow, bundle.sources, definition.entrypoint, bundle)

    @classmethod
    def of_git(cls, definition: GitDefinition, base: str, sources: RetainedSources) -> "Candidate":
        contents = {component.path: component.content.encode() for component in sources.components}
        contents[sources.root_document_path] = sources.content.encode()
        workflow = loader.xmd_loader().load_git_sources(sources, Catalog())
        return cls(definition, workflow, contents, sources.root_document_path, base)

    @classmethod
    def converted(cls, sources: RetainedSources) -> "Candidate":
        """Converts the documents of a version-1 run to a bundle for a new run."""
        return cls.of(loader.xmd_loader().bundle_git_sources(sources, Catalog()))

    @classmethod
    def read(cls, document: Document) -> "Candidate":
        files = _BundleFiles(document)
        workflow = document.load(files.read)
        declared = workflow.requirements.components.items()
        components = {name: file.path for name, file in declared if file.path in files.sources}
        files.add_local_modules(workflow)
        if document.all_fences:
            files.sources[loader.ALL_FENCES] = b""
        candidate = cls.of(Bundle.of(document.name, files.sources, components, workflow.target), workflow)
        folder = document.path.parent / workflow.folder if workflow.has_graphs else None
        return replace(candidate, folder=folder, file=document.path)


class _BundleFiles:
    """Collects the files of a new bundle from disk. Each is read once."""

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
        if path == loader.ALL_FENCES:
            raise WorkflowCandidateError(
                "source.path", f"the name {path} is reserved; rename the file", position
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

        for path, member in workflow.with_callees(""):
            for use in member.python_uses(posixpath.dirname(path)):
                if use.functions or use.blocks or use.files:
                    from perdure.runs.local_modules import gather

                    gather(use, self._folder, read, seen)


def workflow_of(bundle: Bundle, *, legacy: bool = False, stored: bool = True) -> Workflow:
    path = bundle.definition.entrypoint
    form_loader = loader.loader_for(path, bundle.sources[path])
    return form_loader.load_bundle(bundle, Catalog(), legacy=legacy, stored=stored)


def read_source(path: Path, shown: str, position: Position | None) -> bytes:
    try:
        # The open does not block, so that a named pipe is refused rather than waited for.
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
