"""Reads a workflow of any form from its bundle, and with it the workflows that it calls."""

import contextlib
import functools
import posixpath
import re
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition import names
from perdure.definition.bundle import Bundle
from perdure.definition.descriptor import ENTRYPOINT_SUFFIXES
from perdure.engine.catalog import Actions
from perdure.errors import Diagnostic, Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements
from perdure.languages.workflow import Workflow

if TYPE_CHECKING:
    from perdure.languages.workfile.manifests import Supplied

Read = Callable[[str, str, Position], bytes]
"""Is given a file's logical path, and its path from the entrypoint's folder. It bundles the file."""

_WORKFILE_KEYS = "steps", "states", "inputs", "outputs", "triggers"
_NOT_WORKFLOWS = "workfile", "connector", "filter_package", "overlay"

Form = Literal["runbook", "workfile", "graph"]


class Called(Struct, frozen=True):
    path: str
    """Logical."""
    workflow: Workflow
    faults: list[WorkflowCandidateError] = []
    """As its caller reports them: its first mistake, and the first of each code for what is lacking here."""

    @property
    def is_valid(self) -> bool:
        return all(is_lack(each.code) for each in self.faults)


def is_lack(code: str) -> bool:
    return code.startswith("deployment.")


def is_runbook(path: str) -> bool:
    return path.lower().endswith(".md")


def form_of(path: str, content: bytes) -> Form | None:
    """Of a file that nobody has said is a workflow. None for a manifest, for cases, and for other data."""
    if is_runbook(path):
        return "runbook"
    if not path.lower().endswith(".json") and _has(path, content, *_NOT_WORKFLOWS):
        return None
    if is_workfile(path, content):
        return "workfile"
    return "graph" if _has(path, content, "nodes", "matrix") else None


def _has(path: str, content: bytes, *keys: str) -> bool:
    """Without parsing it, which a large graph is spared and a broken file does not allow."""
    start = r'"(?:%s)"' if path.lower().endswith(".json") else r"^(?:\xef\xbb\xbf)?(?:%s)"
    return bool(re.search(rf"{start % '|'.join(keys)}\s*:".encode(), content, re.MULTILINE))


def is_workfile(path: str, content: bytes) -> bool:
    """Of a YAML or JSON file. Whatever is not clearly one is taken for a graph."""
    from perdure.languages.common.yaml import members

    has = functools.partial(_has, path, content)
    if has("nodes", "matrix") and not has("steps", "states"):
        return False
    with contextlib.suppress(WorkflowCandidateError):
        root = members.load(path, content, Report())
        keys = _WORKFILE_KEYS[: 2 if "workflow" in root else None]
        return "nodes" not in root and "matrix" not in root and any(key in root for key in keys)
    return has(*_WORKFILE_KEYS)


class Folder:
    """A bundle as one of its workflows sees it. The paths that it is given begin at that workflow's."""

    def __init__(
        self,
        read: Read,
        actions: Actions,
        root: str,
        shown: str,
        supplied: "Supplied | None" = None,
        *,
        stored: bool = False,
    ) -> None:
        """`root` is the entrypoint's logical path, and `shown` what positions call it."""
        self.actions = actions
        self.supplied = supplied
        self.stored = stored
        """Whether it is the source of a run that exists, which `Report` says more of."""
        self.callees: dict[str, Workflow] = {}
        self._read = read
        self._shown = posixpath.dirname(shown)
        self._stack = [root]
        self._loaded: dict[str, Workflow | WorkflowCandidateError] = {}

    @classmethod
    def of(cls, bundle: Bundle, actions: Actions, *, stored: bool = True) -> "Folder":
        def read(path: str, written: str, position: Position) -> bytes:
            if path not in bundle.sources:
                raise WorkflowCandidateError("source.unreadable", f"{written} is not in the bundle", position)
            return bundle.sources[path]

        return cls(read, actions, bundle.definition.entrypoint, bundle.definition.entrypoint, stored=stored)

    def read(self, path: str, written: str, position: Position) -> bytes:
        here = posixpath.dirname(self._stack[-1])
        return self._read(posixpath.join(here, path), posixpath.join(here, written), position)

    def fetch(self, written: str, position: Position) -> tuple[str, bytes]:
        """What positions call the file, and its content."""
        path = self._logical(written, position)
        return posixpath.join(self._shown, path), self._read(path, path, position)

    def callee(self, written: str, position: Position) -> Called:
        if (called := self.examined(written, position)).faults:
            raise called.faults[0]
        return called

    def examined(self, written: str, position: Position) -> Called:
        """A callee that may have faults. Each is read once, however often it is called."""
        if not written.lower().endswith(ENTRYPOINT_SUFFIXES):
            message = f"{written} is no workflow, whose name ends in one of {', '.join(ENTRYPOINT_SUFFIXES)}"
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
            _invalid(each.code, f"{written} cannot be called: {each}", position) for each in _faults(found)
        ]
        if (called := Called(path, found, faults)).is_valid:
            self.callees[path] = found
        return called

    def including_callees(self, workflow: Workflow) -> None:
        """Has a workflow that has been read need whatever its callees do."""
        every = [workflow.requirements, *(each.requirements for each in self.callees.values())]
        workflow.requirements = joined(*every)
        workflow.has_graphs = any(each.has_graphs for each in self.callees.values())
        workflow.callees = self.callees

    def _load(self, path: str, written: str, position: Position) -> Workflow | WorkflowCandidateError:
        try:
            shown, content = self.fetch(written, position)
        except WorkflowCandidateError as error:
            return WorkflowCandidateError("dependency.missing", error.diagnostic.message, position)
        inner = Folder(
            self._read,
            self.actions,
            path,
            posixpath.join(self._shown, "."),
            self.supplied,
            stored=self.stored,
        )
        inner._stack, inner._loaded = [*self._stack, path], self._loaded
        try:
            workflow = load(shown, content, inner)
        except WorkflowCandidateError as error:
            return _invalid(error.code, f"{written} cannot be called: {error}", position)
        if not all(is_lack(each.code) for each in _faults(workflow)):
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


def load(shown: str, content: bytes, folder: Folder) -> Workflow:
    """A runbook's first mistake is raised. Those of the other forms are among their diagnostics."""
    if is_runbook(shown):
        from perdure.languages.runbook.runbook import Entrypoint, Runbook

        entrypoint = Entrypoint(shown, content, folder.actions, None, Report(stored=folder.stored))
        return Runbook.gathered(entrypoint, folder, None)
    if is_workfile(shown, content):
        from perdure.languages.workfile.workflow import Workfile

        return Workfile.within(shown, content, folder)
    from perdure.languages.graph.workflow import GraphFile

    return GraphFile(shown, content, folder.read, folder.actions, stored=folder.stored)


def joined(own: Requirements, *others: Requirements) -> Requirements:
    def union(key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for each in (own, *others) for name in getattr(each, key)))

    secrets = union("secrets")
    env = tuple(name for name in union("env") if name not in secrets)
    return replace(own, secrets=secrets, env=env, requires=union("requires"))


def _faults(workflow: Workflow) -> list[Diagnostic]:
    """Not all of them, which would double with each file that calls the next twice."""
    first: dict[str, Diagnostic] = {}
    for each in workflow.all_diagnostics:
        if each.severity == "error":
            first.setdefault(each.code if is_lack(each.code) else "", each)
    return list(first.values())


def _invalid(code: str, message: str, position: Position) -> WorkflowCandidateError:
    """A cycle, or something that the deployment lacks, is that for every caller too."""
    is_inherited = code == "call.cycle" or is_lack(code)
    return WorkflowCandidateError(code if is_inherited else "dependency.invalid", message, position)
