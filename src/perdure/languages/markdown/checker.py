"""Checks a scanned body before anything runs, and turns its fences into commands.

A mistake at the top level of a file refuses the run. One inside an element may never be reached, so it
becomes a warning now and an `Invalid` node, which fails the run if it gets there.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import names
from perdure.errors import Diagnostic, Position, WorkflowCandidateError, suggestion
from perdure.languages.markdown.identifiers import binding_fault, id_fault
from perdure.languages.markdown.javascript import Sandbox
from perdure.languages.markdown.modifiers import read_command
from perdure.languages.markdown.nodes import Element, Expression, Fence, Invalid, Node, is_blank
from perdure.languages.schemas import Schema


class _Shape(Struct, frozen=True):
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    form: Literal["paired", "empty", "either"] = "either"


BUILT_IN = {
    "Approve": _Shape(optional=("as", "id"), form="paired"),
    "Break": _Shape(form="empty"),
    "Content": _Shape(form="empty"),
    "Each": _Shape(("in", "let"), ("as", "id")),
    "Elicit": _Shape(("schema", "as"), ("id",)),
    "Else": _Shape(form="paired"),
    "File": _Shape(("path",), ("as", "id")),
    "If": _Shape(("condition",)),
    "Let": _Shape(("as",), ("value",)),
    "Loop": _Shape(("max",), ("name", "id")),
}
KNOWN = frozenset(BUILT_IN) | names.STRUCTURAL_COMPONENTS | names.CORE_COMPONENTS


def step_id(element: Element, components: Mapping[str, Schema]) -> object:
    """The element's `id`, unless that is a prop which its component declares."""
    schema = components.get(element.name)
    return None if schema and "id" in schema.json.get("properties", {}) else element.attributes.get("id")


class Checker:
    def __init__(self, components: Mapping[str, Schema], *, is_root: bool) -> None:
        self._components = components
        self._is_root = is_root
        self._sandbox = Sandbox()
        self.warnings: list[Diagnostic] = []

    def check(self, nodes: list[Node], parents: tuple[str, ...] = ()) -> list[Node]:
        checked: list[Node] = []
        ids: set[object] = set()
        for node in nodes:
            try:
                if isinstance(node, Fence):
                    node = read_command(node, self.warnings)
                    _claim(node.id, ids, node.position)
                elif isinstance(node, Element):
                    self._element(node, parents)
                    _claim(step_id(node, self._components), ids, node.position)
                    if node.children:
                        node = replace(node, children=self.check(node.children, (*parents, node.name)))
            except WorkflowCandidateError as error:
                if not parents:
                    raise
                self.warnings.append(replace(error.diagnostic, severity="warning"))
                node = Invalid(error.diagnostic)
            checked.append(node)
        return checked

    def _element(self, element: Element, parents: tuple[str, ...]) -> None:
        name, attributes = element.name, element.attributes
        if name not in self._components and name not in BUILT_IN:
            near = (
                suggestion(name, [*BUILT_IN, *self._components]) or "; declare it under workflow.components"
            )
            message = (
                f"<{name}> is not supported" if name in KNOWN else f"Cannot resolve component: {name}{near}"
            )
            raise WorkflowCandidateError("component.unknown", message, element.position)
        faults = [
            None
            if name in self._components
            else _shape_fault(element) or self._place_fault(element, parents),
            "as" in attributes and binding_fault(attributes["as"]),
            "slot" in attributes and id_fault(attributes["slot"]),
            name == "Each" and binding_fault(attributes.get("let")),
            (chosen := step_id(element, self._components)) is not None and id_fault(chosen),
        ]
        if fault := next(filter(None, faults), None):
            raise WorkflowCandidateError("component.invalid", f"<{name}>: {fault}", element.position)
        for value in attributes.values():
            if isinstance(value, Expression) and (fault := self._sandbox.syntax_error(value)):
                raise WorkflowCandidateError("expression.syntax", fault, value.position)

    def _place_fault(self, element: Element, parents: tuple[str, ...]) -> str | None:
        if element.name == "Break" and "Loop" not in parents:
            return "it must be inside a <Loop> of the same file"
        if element.name == "Else" and parents[-1:] != ("If",):
            return "it must be inside its <If>, as the last child"
        if element.name == "Content" and self._is_root:
            return "it belongs in a component, not in the document that is run"
        return None


def _shape_fault(element: Element) -> str | None:
    shape, attributes, children = BUILT_IN[element.name], element.attributes, element.children
    allowed = (*shape.required, *shape.optional, "slot")
    if unknown := [key for key in attributes if key not in allowed]:
        return f"it has no prop {unknown[0]}{suggestion(unknown[0], allowed)}"
    if missing := [key for key in shape.required if key not in attributes]:
        return f"it needs the prop {missing[0]}"
    if shape.form == "empty" and children is not None:
        return f"it takes no children; write <{element.name} />"
    if shape.form == "paired" and not children:
        return "it needs children"
    if element.name == "Let" and bool(children) == ("value" in attributes) and children != []:
        return "it takes either value={…} or children"
    if element.name == "Loop" and not isinstance(attributes.get("name", ""), str):
        return "name is literal text"
    if element.name == "File" and children is not None and "as" in attributes:
        return "`as` binds what is read, and a <File> with children writes"
    if element.name == "If":
        solid = [child for child in children or [] if not is_blank(child)]
        for child in solid:
            if isinstance(child, Element) and child.name == "Else":
                if child is not solid[-1]:
                    return "only whitespace may follow its <Else>"
                if fault := _shape_fault(child):
                    return f"its <Else>: {fault}"
    return None


def _claim(chosen: object, ids: set[object], position: Position) -> None:
    if chosen is not None and chosen in ids:
        raise WorkflowCandidateError("step.duplicate-id", f"the id {chosen} is used twice", position)
    ids.add(chosen)
