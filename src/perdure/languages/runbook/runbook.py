"""A runbook: the entrypoint and its components, parsed and checked."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.definition.git_sources import RetainedSources
from perdure.engine.catalog import Actions
from perdure.engine.requests import Program
from perdure.engine.run_dirs import RunFolders
from perdure.errors import LegacyWorkflowSourceMismatchError, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.descriptions import Code, Planned, PythonUse
from perdure.languages.loader import BundleFolder, ComponentSearch
from perdure.languages.options import Options
from perdure.languages.runbook.documents import ComponentCatalog, File
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.front_matter import read_front_matter
from perdure.languages.runbook.nodes import Element, Fence, Node
from perdure.languages.runbook.python_uses import python_uses
from perdure.languages.runbook.references import Binding, interpolate
from perdure.languages.runbook.sections import Sections
from perdure.languages.workflow import Caller, Workflow

if TYPE_CHECKING:
    from perdure.engine.approval import Rules
    from perdure.errors import Position
    from perdure.languages.runbook.shell_session import ShellSession


class Entrypoint:
    """The root file alone, which says what else belongs in the bundle."""

    def __init__(
        self,
        path: str,
        content: bytes,
        actions: Actions,
        search: ComponentSearch | None = None,
        report: Report | None = None,
        *,
        legacy: bool = False,
        all_fences: bool = False,
    ) -> None:
        self.all_fences = all_fences
        self.source = Source(path, content)
        self.actions = actions
        self.search = search
        self.legacy = legacy
        self.report = report or Report()
        self.matter = read_front_matter(self.source, self.report)
        if all_fences:
            self.matter.requirements = replace(self.matter.requirements, has_session=True)
        declared = self.matter.requirements.components
        for name in registry.RESERVED.intersection(declared):
            message = f"{name} cannot be declared as a component: the name is reserved"
            self.report.refuse(
                WorkflowCandidateError("workflow.component", message, declared.pop(name).position)
            )
        resolves = ComponentCatalog(dict.fromkeys(declared), actions, search, legacy=legacy)
        self.body = resolves.scan(self.source, self.matter.body_start, self.report, all_fences=all_fences)

    def component_paths(self) -> dict[str, str]:
        """Returns the logical path of each declared component, by name."""
        return {name: file.path for name, file in self.matter.requirements.components.items()}

    def components_in(self, sources: RetainedSources) -> dict[str, bytes]:
        """Returns the content of each declared component, by logical path."""
        declared, given = (
            self.matter.requirements.components,
            {component.name: component.content for component in sources.components},
        )
        if declared.keys() != given.keys():
            raise LegacyWorkflowSourceMismatchError(
                "the document declares other components than its definition"
            )
        return {file.path: given[name].encode() for name, file in declared.items()}

    def sections(self) -> Sections:
        return Sections(self.source, self.matter.body_start, self.body, self.report)


class Runbook(Workflow):
    def __init__(
        self,
        entrypoint: Entrypoint,
        sources: Mapping[str, bytes],
        target: str | None,
        folder: BundleFolder | None = None,
    ) -> None:
        """`sources` has the declared components, by logical path. Without a `folder` it can call nothing."""
        matter, report = entrypoint.matter, entrypoint.report
        self.requirements = matter.requirements
        self.props = matter.props
        self.target = target
        self.diagnostics = report.diagnostics
        declared: dict[str, File | None] = {
            name: (component.path, sources[component.path]) if component.path in sources else None
            for name, component in matter.requirements.components.items()
        }
        self.catalog = ComponentCatalog(
            declared, entrypoint.actions, entrypoint.search, legacy=entrypoint.legacy
        )
        self.catalog.folder = folder
        self.catalog.has_session = matter.requirements.has_session
        body = entrypoint.body
        if target is not None:
            sections = entrypoint.sections()
            body = sections.project(body, sections.select(target))
        elif report.thorough:
            entrypoint.sections().warn_of_false_headings()
        self._directory = "."
        if entrypoint.all_fences:
            self._take_all_fences(entrypoint, body)
        self.root = self.catalog.checked(entrypoint.source, matter, body, report, {}, is_root=True)

        wanted = list(declared | dict.fromkeys(sorted(self.root.uses)))
        for name in wanted:
            with report.attempt():
                if document := self.catalog.document(name, report):
                    wanted += sorted(document.uses.difference(wanted))
        self._is_stored = report.stored
        if not report.stored:
            from perdure.languages.runbook import fence_state

            variables = frozenset([*self.requirements.env, *self.requirements.secrets])
            fence_state.check(self.root, self.catalog, variables, report)
        if folder:
            folder.including_callees(self)

    def _take_all_fences(self, entrypoint: Entrypoint, body: list[Node]) -> None:
        """Refuses a document with nothing to run, and heeds the front matter of a Runme notebook."""
        meta, report, start = entrypoint.matter.meta, entrypoint.report, entrypoint.source.position(0)
        self.all_fences = True
        if not any(isinstance(node, Fence | Element) for node in body):
            message = (
                "nothing here runs: no block is marked bash, sh or shell, or has commands after a $ prompt"
            )
            report.refuse(WorkflowCandidateError("fence.none", message, start))
        if isinstance(shell := meta.get("shell"), str) and not re.search(r"\b(?:ba)?sh\Z", shell):
            report.warn("fence.modifier", f"the notebook asks for {shell}, but bash runs its cells", start)
        if isinstance(directory := meta.get("cwd"), str) and directory:
            self._directory = posixpath.normpath(directory)
        has_cwd = "cwd" in meta or any(isinstance(node, Fence) and node.directory for node in body)
        self.runs_beside_file = has_cwd or "runme" in meta

    def check(self, options: Options) -> None:
        if options.jobs or options.namespace is not None or options.fail_fast or options.building:
            message = "this is a runbook; builds, --jobs, --namespace and --fail-fast are for graphs"
            raise WorkflowCandidateError("source.form", message)

    def check_start(self, supplied: JsonObject, options: Options) -> None:
        from perdure.languages.runbook import start_checks

        if not self._is_stored:
            start_checks.check(self.root, self.props.with_defaults(supplied), options)

    def known_gates(self) -> "Iterator[tuple[Position, Rules]]":
        if "notStarter" in self.root.source.text:
            from perdure.languages.runbook.known_gates import known_gates

            yield from known_gates(self.root.body, self.catalog.sandbox)

    def keeps_paths_of(self, earlier: Workflow) -> bool:
        """Paths are kept if the two list the same steps, except for the text of at most one."""
        if not isinstance(earlier, Runbook):
            return False
        old, new = earlier.planned(), self.planned()
        changed = [(a.kind, a.summary) != (b.kind, b.summary) for a, b in zip(old, new, strict=False)]
        return len(old) == len(new) and sum(changed) <= 1

    def planned(self) -> list[Planned]:
        from perdure.languages.runbook.plan import plan

        return plan(self.root, self.catalog)

    def code(self, path: str, content: bytes) -> dict[str, Code]:
        from perdure.languages.runbook.executable import Executable

        executable = Executable(self.root, self.catalog, self.requirements, self._directory)
        folder = posixpath.dirname(path)
        components = {posixpath.join(folder, name): text for name, text in executable.components.items()}
        # A runbook may declare itself as a component. The longer of its two texts has more values.
        texts = components | {path: max(executable.root, components.get(path, ""), key=len)}
        return {name: Code.of(text.encode(errors="backslashreplace")) for name, text in texts.items()}

    def python_uses(self, folder: str) -> Iterator[PythonUse]:
        yield from super().python_uses(folder)
        yield from python_uses(self.root, self.catalog, self.requirements.components, folder)

    def lock_key(self, supplied: JsonObject) -> str | None:
        """`workflow.lock`, with references to props and meta filled in."""
        if self.requirements.lock is None:
            return None
        bindings = {"props": Binding(self.props.with_defaults(supplied))}
        return "".join(interpolate(self.requirements.lock, self.root.meta, bindings))

    def program(self, supplied: JsonObject, options: Options, folders: RunFolders) -> Program[JsonObject]:
        return self.program_for(None, supplied, options, folders)

    def program_for(
        self, caller: Caller | None, supplied: JsonObject, options: Options, folders: RunFolders
    ) -> Program[JsonObject]:
        from perdure.languages.runbook.interpreter import interpret

        props = self.props.with_defaults(supplied)
        return interpret(
            self.root, self.catalog, props, options, folders, caller, self.new_shell(), self._directory
        )

    def new_shell(self) -> "ShellSession | None":
        if not self.requirements.has_session:
            return None
        from perdure.languages.runbook.shell_session import ShellSession

        return ShellSession()
