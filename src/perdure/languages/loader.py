"""Reads a workflow of any form, and with it the workflows that it calls."""

import importlib
import posixpath
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from perdure import limits
from perdure.definition import names
from perdure.definition.bundle import Bundle
from perdure.definition.git_sources import RetainedSources
from perdure.engine.catalog import Actions
from perdure.errors import Diagnostic, Position, WorkflowCandidateError, WorkflowDefinitionError
from perdure.languages import registry
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.json_schema import Schema
from perdure.languages.workflow import Workflow

Read = Callable[[str, str, Position], bytes]
"""Reads a file into the bundle, given its logical path and its path from the entrypoint's folder."""

ALL_FENCES = ".perdure-all-fences"
"""An empty file in the bundle of a run that was started with --all-fences. That flag makes another program of
the same document, so it belongs to the definition, and goes wherever that goes."""


class ComponentSearch(Protocol):
    """Finds components that no front matter declares. Only a run that is never replayed may search."""

    def locate(self, name: str) -> str | None: ...

    def read(self, path: str) -> bytes: ...

    def names(self) -> list[str]: ...


class WorkflowFile(Struct, frozen=True):
    path: str
    """What positions call the file."""
    content: bytes
    selector: str | None = None
    """What follows the # of FILE#target."""
    search: ComponentSearch | None = None
    report: Report | None = None
    """Collects the mistakes of a form that would otherwise raise its first."""
    all_fences: bool = False
    """Whether a document's plain shell fences run too."""


class Usage(Struct, frozen=True):
    """What `start FILE --help` shows."""

    props: Schema
    targets: list[tuple[str, str]] = []
    """Each target with its description."""


class FormLoader(ABC):
    """Reads the files of one form. `registry.FORMS` names a subclass for each."""

    has_targets = False
    """Whether the form takes FILE#target."""

    @abstractmethod
    def load(self, file: WorkflowFile, folder: "BundleFolder") -> Workflow:
        """Reads the file, and through `folder` every file that it names.

        A mistake is either raised or listed among the workflow's diagnostics.
        """

    def load_bundle(
        self, bundle: Bundle, actions: Actions, *, legacy: bool = False, stored: bool = True
    ) -> Workflow:
        """Reads a bundle's entrypoint. `legacy` says that xmd began the run."""
        path, target = bundle.definition.entrypoint, bundle.definition.target_path or None
        file = WorkflowFile(path, bundle.sources[path], target)
        return self.load(file, BundleFolder.of(bundle, actions, stored=stored))

    def usage(self, file: WorkflowFile, folder: "BundleFolder") -> Usage:
        return Usage(self.load(file, folder).props)

    def own_pins(self, path: str, content: bytes) -> dict[str, str] | None:
        """Returns the pins of the file alone, without reading what it names, if the form has pins."""
        return None

    def preload(self) -> None:  # noqa: B027
        """Imports what running the form needs, so that processes forked from this one start sooner."""


class XmdLoader(FormLoader):
    """The loader of `registry.XMD_FORM`, which also reads the sources that a version-1 run keeps in Git."""

    @abstractmethod
    def load_git_sources(self, sources: RetainedSources, actions: Actions) -> Workflow: ...

    @abstractmethod
    def bundle_git_sources(self, sources: RetainedSources, actions: Actions) -> Bundle:
        """Converts the sources to a bundle, with which a new run can start."""


def loader_of(form: registry.Form) -> FormLoader:
    module, _, name = form.loader.partition(":")
    loader: FormLoader = getattr(importlib.import_module(module), name)()
    return loader


def loader_for(path: str, content: bytes) -> FormLoader:
    if (form := registry.form_of(path, content)) is None:
        raise WorkflowDefinitionError("the entrypoint is no workflow file")
    return loader_of(form)


def xmd_loader() -> XmdLoader:
    loader = loader_of(registry.XMD_FORM)
    assert isinstance(loader, XmdLoader)
    return loader


def suffix_fault(name: str) -> str | None:
    """Says why a file of this name cannot be a workflow."""
    if registry.possible_forms(name):
        return None
    return f"{name} is no workflow, whose name ends in one of {', '.join(registry.suffixes())}"


class Called(Struct, frozen=True):
    """A workflow that another one calls."""

    path: str
    """Its logical path."""
    workflow: Workflow
    faults: list[WorkflowCandidateError] = []
    """Its first mistake, and the first of each `deployment.*` code, worded for its caller to report."""

    @property
    def is_valid(self) -> bool:
        return all(_is_deployment_fault(fault.code) for fault in self.faults)


def _is_deployment_fault(code: str) -> bool:
    """Whether the code means that this machine lacks something, rather than that the source is wrong."""
    return code.startswith("deployment.")


class BundleFolder:
    """A bundle as one of its workflows sees it. Paths are relative to that one's folder."""

    def __init__(
        self,
        read: Read,
        actions: Actions,
        root: str,
        shown: str,
        supplied: object = None,
        *,
        stored: bool = False,
    ) -> None:
        """`root` is the entrypoint's logical path, and `shown` what positions call it."""
        self.actions = actions
        self.supplied = supplied
        """What a test case gives in place of files. Callees get it too, for the form that reads it."""
        self.stored = stored
        """Whether this is the source of a run that exists. See `Report`."""
        self.callees: dict[str, Workflow] = {}
        self._read = read
        self._shown = posixpath.dirname(shown)
        self._stack = [root]
        self._loaded: dict[str, Workflow | WorkflowCandidateError] = {}

    @classmethod
    def of(cls, bundle: Bundle, actions: Actions, *, stored: bool = True) -> "BundleFolder":
        def read(path: str, written: str, position: Position) -> bytes:
            if path not in bundle.sources:
                raise WorkflowCandidateError("source.unreadable", f"{written} is not in the bundle", position)
            return bundle.sources[path]

        return cls(read, actions, bundle.definition.entrypoint, bundle.definition.entrypoint, stored=stored)

    def read(self, path: str, written: str, position: Position) -> bytes:
        here = posixpath.dirname(self._stack[-1])
        return self._read(posixpath.join(here, path), posixpath.join(here, written), position)

    def fetch(self, written: str, position: Position) -> tuple[str, bytes]:
        """Returns what positions call the file, and its content."""
        path = self._logical(written, position)
        return posixpath.join(self._shown, path), self._read(path, path, position)

    def callee(self, written: str, position: Position) -> Called:
        if (called := self.examined(written, position)).faults:
            raise called.faults[0]
        return called

    def examined(self, written: str, position: Position) -> Called:
        """Returns a callee that may have faults. Each file is read once, however often it is called."""
        if message := suffix_fault(written):
            raise WorkflowCandidateError("dependency.invalid", message, position)
        if (path := self._logical(written, position)) in self._stack:
            cycle = " -> ".join([*self._stack[self._stack.index(path) :], path])
            raise WorkflowCandidateError("call.cycle", f"these call each other in a cycle: {cycle}", position)
        if len(self._stack) > limits.CALL_DEPTH:
            raise WorkflowCandidateError(
                "call.cycle", f"calls nest more than {limits.CALL_DEPTH} deep", position
            )
        if path not in self._loaded:
            self._loaded[path] = self._load(path, written, position)
        if isinstance(found := self._loaded[path], WorkflowCandidateError):
            raise found
        faults = [
            _invalid(fault.code, f"{written} cannot be called: {fault}", position) for fault in _faults(found)
        ]
        if (called := Called(path, found, faults)).is_valid:
            self.callees[path] = found
        return called

    def including_callees(self, workflow: Workflow) -> None:
        """Adds the needs of its callees to those of a workflow that has just been read."""
        workflow.requirements = workflow.requirements.joined(
            *(callee.requirements for callee in self.callees.values())
        )
        workflow.has_graphs = any(callee.has_graphs for callee in self.callees.values())
        workflow.callees = self.callees

    def _load(self, path: str, written: str, position: Position) -> Workflow | WorkflowCandidateError:
        try:
            shown, content = self.fetch(written, position)
        except WorkflowCandidateError as error:
            return WorkflowCandidateError("dependency.missing", error.diagnostic.message, position)
        inner = BundleFolder(
            self._read,
            self.actions,
            path,
            posixpath.join(self._shown, "."),
            self.supplied,
            stored=self.stored,
        )
        inner._stack, inner._loaded = [*self._stack, path], self._loaded
        try:
            workflow = loader_for(shown, content).load(WorkflowFile(shown, content), inner)
        except WorkflowCandidateError as error:
            return _invalid(error.code, f"{written} cannot be called: {error}", position)
        if not all(_is_deployment_fault(fault.code) for fault in _faults(workflow)):
            return workflow
        if workflow.requirements.lock or workflow.requirements.isolated:
            message = f"{written} cannot be called: only a run's first file has a lock or its own workspace"
            return _invalid("", message, position)
        workflow.move_to(posixpath.dirname(path))
        return workflow

    def _logical(self, written: str, position: Position) -> str:
        here = posixpath.dirname(self._stack[-1])
        path = posixpath.normpath(posixpath.join(here, unicodedata.normalize("NFC", written)))
        if fault := names.path_fault(path):
            message = (
                f"{written!r} must be the path of a file under the folder of the run's first file: {fault}"
            )
            raise WorkflowCandidateError("dependency.missing", message, position)
        return path


def _faults(workflow: Workflow) -> list[Diagnostic]:
    """Returns only the first errors. All of them would double with each file that calls the next twice."""
    first: dict[str, Diagnostic] = {}
    for diagnostic in workflow.all_diagnostics:
        if diagnostic.severity == "error":
            first.setdefault(diagnostic.code if _is_deployment_fault(diagnostic.code) else "", diagnostic)
    return list(first.values())


def _invalid(code: str, message: str, position: Position) -> WorkflowCandidateError:
    """A cycle or a deployment's fault keeps its code in every caller. Any other makes the callee invalid."""
    is_inherited = code == "call.cycle" or _is_deployment_fault(code)
    return WorkflowCandidateError(code if is_inherited else "dependency.invalid", message, position)
