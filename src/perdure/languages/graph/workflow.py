"""A graph's or a matrix's file, read together with all that it names."""

import posixpath
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition import names
from perdure.definition.canonical_json import sha256
from perdure.engine import withheld
from perdure.engine.catalog import Actions
from perdure.errors import Diagnostic, Position, WorkflowCandidateError, suggestion
from perdure.languages.common import json_schema
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import KEYS, Requirements, read_requirements
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.code import parsed_code
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping
from perdure.languages.descriptions import Code, Link, Outline, Part, PythonUse
from perdure.languages.graph import placeholders
from perdure.languages.graph.graphs import PlannedGraph, has_errors, read_graph
from perdure.languages.graph.matrix import NAMESPACE_FORM, Case, Matrix, is_namespace, read_matrix
from perdure.languages.loader import Read
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow

if TYPE_CHECKING:
    from perdure.engine.approval import Rules

_REQUIREMENT_KEYS = [key for key in KEYS if key not in ("name", "id", "description", "components")]
_SAFEGUARDS = "secrets", "lock", "env", "workspace"
"""Ignoring a misspelling of one of these keys would leak a secret, or take a protection away."""


class ExpandedCase(Struct, frozen=True):
    """A case of a matrix, with its template filled in. A plain graph is a single case, without an ID."""

    graph: PlannedGraph
    case: Case | None = None
    namespace: str | None = None
    variables: dict[str, Any] = {}


class GraphFile(Workflow):
    """A graph or a matrix. Its faults are not raised but listed, for commands to report as FreshForge does.

    The interpreter reads a GraphFile, so it is the subclass in `loader` that has the program.
    """

    has_graphs = True

    def __init__(
        self,
        path: str,
        content: bytes | Diagnostic,
        read: Read,
        catalog: Actions,
        *,
        as_matrix: bool = False,
        stored: bool = False,
    ) -> None:
        """`content` is the file's bytes, or the diagnostic that says why it could not be read."""
        self.props = json_schema.Schema(json_schema.NO_PROPS)
        self.requirements = Requirements()
        self.catalog = catalog
        self.is_matrix = as_matrix
        self.matrix: Matrix | None = None
        self.cases: list[ExpandedCase] = []
        self.folder = ""
        """The folder of the graph or template, from the entrypoint's folder. The paths in it begin there."""
        self._read = read
        self._path = path
        self.bundled: dict[str, bytes] = {}
        """The file itself and those that it takes into the bundle, by their paths from `folder`."""
        self.shared_files: dict[str, str] = {}
        """By path, the digests of what `workflow.files` lists."""
        self._report = report = Report(thorough=True, stored=stored)
        self.diagnostics = report.diagnostics
        """The diagnostics of the file as a whole. Each case of a matrix also has its own."""
        if isinstance(content, Diagnostic):
            place = content.location or Position(path, 0, 1, 1)
            self.diagnostics.append(replace(content, location=place, member=path))
            return
        self.bundled[posixpath.basename(path)] = content
        try:
            root = members.load(path, content, report)
        except WorkflowCandidateError as error:
            self.diagnostics.append(replace(error.diagnostic, code="source.load_failed", member=path))
            return
        self.is_matrix |= "matrix" in root and "workflow" not in root
        if not self.is_matrix and "nodes" not in root and ("steps" in root or "states" in root):
            root.error(
                "source.form", "a file with steps or states is a Workfile, and this is for graphs", "$"
            )
        elif not self.is_matrix:
            self.cases = [ExpandedCase(self._graph(root))]
        elif (matrix := read_matrix(root)) is not None:
            self.matrix = matrix
            self.cases = [] if has_errors(self.diagnostics) else self._expanded(matrix)

    @property
    def graph(self) -> PlannedGraph | None:
        """The only graph, or None if the file is a matrix or could not be read."""
        return self.cases[0].graph if self.cases and not self.is_matrix else None

    @property
    def all_diagnostics(self) -> list[Diagnostic]:
        """A fault of the template is listed once, however many cases it spoils."""
        return list(
            dict.fromkeys([*self.diagnostics, *(d for case in self.cases for d in case.graph.diagnostics)])
        )

    @property
    def warnings(self) -> list[Diagnostic]:
        return [
            diagnostic for diagnostic in self.all_diagnostics if diagnostic.severity == "warning"
        ] + self.remarks

    @property
    def remarks(self) -> list[Diagnostic]:
        """The warnings that are left out of JSON output, which must match FreshForge's."""
        owners: dict[str, Case] = {}
        found = []
        for case, namespace in ((case.case, posixpath.normpath(case.namespace or "")) for case in self.cases):
            if case and (first := owners.setdefault(namespace, case)) is not case:
                message = f"the cases {first.id} and {case.id} have one namespace, and so share their files"
                found.append(Diagnostic("warning", "matrix.namespace.shared", message, case.member.position))
        return found

    @property
    def is_runnable(self) -> bool:
        """As in FreshForge, the valid cases of a matrix run even if others are broken."""
        return any(not has_errors(case.graph.diagnostics) for case in self.cases)

    def check(self, options: Options) -> None:
        if not self.is_runnable:
            self.raise_first_error()
        if self.is_matrix and (options.building or options.namespace is not None):
            raise WorkflowCandidateError(
                "source.form", "this is a matrix; builds and --namespace are for single graphs"
            )
        if options.namespace is not None and not is_namespace(options.namespace):
            raise WorkflowCandidateError("run.namespace.invalid", NAMESPACE_FORM)
        if not options.building:
            return
        if (build := (graph := self.cases[0].graph).build) is None:
            message = "a build needs a section such as build: {targets: {web: page.html}}"
            position = graph.spec.member.position if graph.spec else None
            raise WorkflowCandidateError("build.targets.required", message, position)
        for role in options.targets:
            if role not in build.targets:
                near = suggestion(role, build.targets) or f"; it has {', '.join(build.targets)}"
                raise WorkflowCandidateError("build.target.unknown", f"the build has no target {role}{near}")

    def move_to(self, folder: str) -> None:
        for task in (task for case in self.cases for task in case.graph.plan.values()):
            task.sources = {
                name: posixpath.join(folder, self.folder, path) for name, path in task.sources.items()
            }

    def known_gates(self) -> "Iterator[tuple[Position, Rules]]":
        for task in (task for case in self.cases for task in case.graph.plan.values() if task.is_gate):
            from perdure.languages.common.gates import rules_of

            yield task.node.member.position, rules_of(task.parameters)

    def gate_paths(self) -> set[str]:
        return {
            f"{expanded.case.id}.{node_id}" if expanded.case else node_id
            for expanded in self.cases
            for node_id, task in expanded.graph.plan.items()
            if task.is_gate
        }

    def outline(self) -> Outline:
        """If a provider is not installed there is no plan, and only the needs that are written are known."""
        parts: list[Part] = []
        links: list[Link] = []
        for expanded in self.cases:
            graph, prefix = expanded.graph, f"{expanded.case.id}." if expanded.case else ""
            nodes = graph.spec.nodes if graph.spec else []
            numbers = {node.id: number for number, node in enumerate(nodes, len(parts))}
            for node in nodes:
                parts.append(Part(prefix + node.id, node.provider, prefix + node.id))
                needs = dict.fromkeys(graph.needs.get(node.id, node.needs))
                links += (Link(numbers[need], numbers[node.id]) for need in needs if need in numbers)
        return Outline(parts, links)

    def code(self, path: str, content: bytes) -> dict[str, Code]:
        return {path: parsed_code(path, content)}

    def python_uses(self, folder: str) -> Iterator[PythonUse]:
        """A graph has bundled the modules of its functions already, so only their imports are left."""
        tasks = (task for case in self.cases for task in case.graph.plan.values())
        yield PythonUse(
            folder,
            posixpath.join(folder, self.folder),
            files=tuple(path for path in self.bundled if path.endswith(".py")),
            generated=frozenset(artifact.path for task in tasks for artifact in task.artifacts.values()),
        )

    def _graph(self, root: Member) -> PlannedGraph:
        self._requirements(root["workflow"])
        return read_graph(root, self.catalog, self._fetch, is_case=self.is_matrix)

    def _requirements(self, section: Member) -> None:
        """FreshForge ignores the keys that it does not know, so only a likely typo is reported."""
        ours = Mapping()
        for key, member in section.entries():
            if key in _REQUIREMENT_KEYS:
                ours[key], ours.positions[key] = member.value, member.position
            elif key not in KEYS and (near := section.report.suggestion(key, _REQUIREMENT_KEYS)):
                report = member.mistake if section.report.suggestion(key, _SAFEGUARDS) else member.warn
                report("workflow.key.unknown", f"the key {key} is ignored{near}")
        try:
            declared = read_requirements(ours)
            listed = (self._fetch(file.written, section["files"]) for file in declared.files)
            self.shared_files = {path: sha256(content) for path, content in listed}
        except WorkflowCandidateError as error:
            section.report.diagnostics.append(replace(error.diagnostic, member="workflow"))
            return
        self.requirements = replace(
            declared, name=(self.matrix.id if self.matrix else section["id"].string())
        )

    def _fetch(self, written: str, member: Member) -> tuple[str, bytes]:
        path = _logical(written, "outside")
        self.bundled[written] = self._read(path, posixpath.join(self.folder, written), member.position)
        return path, self.bundled[written]

    def _shown(self, written: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(self._path), written))

    def _expanded(self, matrix: Matrix) -> list[ExpandedCase]:
        named, path = matrix.member["matrix"]["workflow_template"], _logical(matrix.template, "template")
        code, shown = "matrix.template.load_failed", self._shown(matrix.template)
        try:
            if not path.lower().endswith(members.SUFFIXES):
                raise WorkflowCandidateError(
                    code, f"a template's name ends in {', '.join(members.SUFFIXES)}", named.position
                )
            template = members.load(shown, self._read(path, matrix.template, named.position), self._report)
        except WorkflowCandidateError as error:
            code = "matrix.template.read_failed" if error.code == "source.unreadable" else code
            fault = [replace(error.diagnostic, code=code, member=shown)]
            return [
                self._case(matrix, Case("template", {}, named), lambda *_: PlannedGraph(None, fault, fault))
            ]
        if (
            matrix.size * len(template["nodes"].value if template["nodes"].is_list else ())
            > limits.MATRIX_NODES
        ):
            named.error(
                "limit.matrix", f"the cases of a matrix have at most {limits.MATRIX_NODES:,} nodes in all"
            )
            return []
        filled = sum(len(text) for text in withheld.strings(template.value) if "${matrix." in text)
        if matrix.size * filled > limits.BUNDLE_BYTES and not self._report.stored:
            most = f"at most {limits.size(limits.BUNDLE_BYTES)} of text with placeholders in all"
            named.error("limit.matrix", f"the cases of a matrix have {most}; keep a long script in a file")
            return []
        self.folder = posixpath.dirname(matrix.template)

        cases = list(matrix.cases())
        anywhere = {name for case in cases for name in case.variables}

        def graph(case: Case, variables: dict[str, str], report: Report) -> PlannedGraph:
            filling = placeholders.CaseVariables(case.id, variables, anywhere)
            value = placeholders.filled(Member(template.value, "$", template.position, report), filling)
            return self._graph(Member(value, "", template.position, report))

        return [self._case(matrix, case, graph) for case in cases]

    def _case(self, matrix: Matrix, case: Case, graph: Callable[..., PlannedGraph]) -> ExpandedCase:
        namespace, report = case.namespace or f"{matrix.id}/{case.id}", self._report.apart()
        at = Member(case.member.value, "", case.member.position, report)
        if not is_namespace(namespace):
            at["namespace"].error("run.namespace.invalid", NAMESPACE_FORM, "run.namespace")
        for fault in case.faults:
            at.error(*fault)
        variables = {"case_id": case.id, "namespace": namespace} | case.variables
        texts = {name: placeholders.text_of(value) for name, value in variables.items()}
        return ExpandedCase(graph(case, texts, report), case, namespace, variables)


def _logical(written: str, folder: str) -> str:
    """Returns a file's path in the bundle. One from outside the entrypoint's folder is
    kept under `folder`.
    """
    path = posixpath.normpath(unicodedata.normalize("NFC", written))
    if not names.path_fault(path):
        return path
    parts = (part.replace("#", "_").replace("\\", "_") for part in path.split("/") if part.strip("."))
    return posixpath.join(folder, *list(parts)[-2:]).encode("unicode_escape").decode().replace("\\", "_")
