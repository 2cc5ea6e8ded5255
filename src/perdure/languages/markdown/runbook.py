"""A runbook: the entrypoint and its declared components, parsed and checked."""

from collections.abc import Mapping

from perdure.definition.bundle import Bundle
from perdure.definition.canonical import JsonObject
from perdure.engine.requests import Program
from perdure.errors import Diagnostic, WorkflowCandidateError
from perdure.languages import schemas
from perdure.languages.markdown.checker import KNOWN, Checker
from perdure.languages.markdown.front_matter import read_front_matter
from perdure.languages.markdown.interpreter import Document, Interpreter
from perdure.languages.markdown.nodes import Node
from perdure.languages.markdown.outline import Outline
from perdure.languages.markdown.references import Binding, interpolate
from perdure.languages.markdown.scanner import scan
from perdure.languages.source import Source


class Entrypoint:
    """The root file alone, which says what else belongs in the bundle."""

    def __init__(self, path: str, content: bytes) -> None:
        self.source = Source(path, content)
        self.matter = read_front_matter(self.source)
        self.resolves = KNOWN.union(self.matter.surroundings.components)
        self.body = scan(self.source, self.matter.body_start, self.resolves)

    def outline(self) -> Outline:
        return Outline(self.source, self.matter.body_start, self.body)


class Runbook:
    def __init__(self, bundle: Bundle, entrypoint: Entrypoint | None = None) -> None:
        """`entrypoint` spares parsing the bundle's root again."""
        definition = bundle.definition
        entrypoint = entrypoint or Entrypoint(definition.entrypoint, bundle.sources[definition.entrypoint])
        self.surroundings = entrypoint.matter.surroundings
        self.props = entrypoint.matter.props
        self.warnings: list[Diagnostic] = []

        paths = {component.name: component.path for component in definition.components or ()}
        sources = {name: Source(path, bundle.sources[path]) for name, path in paths.items()}
        matters = {name: read_front_matter(source) for name, source in sources.items()}
        declared = {name: matter.props for name, matter in matters.items()}
        hashes = {source.path: source.source_hash for source in definition.sources}
        self._components: dict[str, Document] = {}
        for name, matter in matters.items():
            path = paths[name]
            body = self._checked(scan(sources[name], matter.body_start, entrypoint.resolves), declared, False)
            content = bundle.sources[path].decode()
            origin = {"kind": "workflow", "path": path, "sourceHash": hashes[path], "content": content}
            self._components[name] = Document(matter.meta, matter.props, body, origin)

        body = entrypoint.body
        if definition.target_path:
            outline = entrypoint.outline()
            body = outline.project(body, outline.select(definition.target_path))
        self._root = Document(entrypoint.matter.meta, self.props, self._checked(body, declared, True), {})

    def check_props(self, supplied: JsonObject) -> None:
        if issues := self.props.issues(self.props.with_defaults(supplied)):
            raise WorkflowCandidateError("props.invalid", schemas.report("Invalid props:", issues))

    def lock_key(self, supplied: JsonObject) -> str | None:
        """`workflow.lock`, with references to props and meta filled in."""
        if self.surroundings.lock is None:
            return None
        bindings = {"props": Binding(self.props.with_defaults(supplied))}
        return "".join(interpolate(self.surroundings.lock, self._root.meta, bindings))

    def program(self, supplied: JsonObject) -> Program[None]:
        return Interpreter(self._components).run(self._root, self.props.with_defaults(supplied))

    def _checked(self, body: list[Node], declared: Mapping[str, schemas.Schema], is_root: bool) -> list[Node]:
        checker = Checker(declared, is_root=is_root)
        checked = checker.check(body)
        self.warnings += checker.warnings
        return checked
