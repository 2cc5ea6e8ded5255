"""Checks how a built-in element is written, against its declaration."""

from collections.abc import Iterator

from perdure.definition import durations
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.elements.declaration import OPTIONAL, ElementSite
from perdure.languages.runbook.identifiers import binding_fault
from perdure.languages.runbook.nodes import Element, Expression, Node, is_blank


def faults(site: ElementSite) -> Iterator[str]:
    """A part, such as an <Else>, is checked with its parent, so that a faulty parent never begins."""
    element, declared = site.element, registry.declaration(site.element.name)
    if declared.parent:
        if site.parents[-1:] != (declared.parent,):
            yield f"it must be directly inside its <{declared.parent}>"
        return
    yield from _shape_faults(element, site.report)
    for child in element.children or ():
        if isinstance(child, Element) and is_part(child, element):
            yield from (f"its <{child.name}>: {fault}" for fault in _shape_faults(child, site.report))
    yield from declared.placement_faults(site)


def is_part(node: Node, parent: Element) -> bool:
    return isinstance(node, Element) and registry.declaration(node.name).parent == parent.name


def _shape_faults(element: Element, report: Report) -> Iterator[str]:
    attributes, children, declared = element.attributes, element.children, registry.declaration(element.name)
    allowed = (*declared.props, "slot")
    for key in attributes:
        if key not in allowed:
            hint = "; put it inside a <Let>" if key == "as" else report.suggestion(key, allowed)
            yield f"it has no prop {key}{hint}"
    for key, prop in declared.props.items():
        if prop.required and key not in attributes:
            yield f"it needs the prop {key}"
    if declared.children == "none" and children is not None:
        yield f"it takes no children; write <{element.name} />"
    if declared.children == "required" and not children:
        yield "it needs children"
    for key, value in attributes.items():
        prop = declared.props.get(key, OPTIONAL)
        if prop.kind == "literal" and not isinstance(value, str):
            yield f"{key} is literal text"
        elif prop.kind == "binding" and (fault := binding_fault(value)):
            yield fault
        elif prop.in_braces and not isinstance(value, Expression):
            yield f"{key} must be {prop.in_braces} in braces, as in {key}={{…}}"
        elif prop.kind == "duration" and isinstance(value, str) and not durations.seconds(value):
            yield f"{key} takes {durations.FORM}"
    yield from declared.shape_faults(element, [child for child in children or () if not is_blank(child)])
