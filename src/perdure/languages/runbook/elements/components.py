"""Markdown components: their invocation, their bodies and the content that they project."""

from collections.abc import Iterator
from types import EllipsisType
from typing import Any

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.notes import ComponentImported, aside
from perdure.engine.requests import Program, StepError
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common import json_schema_issues
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.checker import props_error, step_id
from perdure.languages.runbook.elements.declaration import REQUIRED, BuiltIn, ElementSite
from perdure.languages.runbook.expansion import LoopBreak, apply, bound, carried, expand, invalid
from perdure.languages.runbook.frames import Buffer, ComponentUse, Container, Discard, Frame
from perdure.languages.runbook.nodes import Element, parts, slot_of
from perdure.languages.runbook.references import Binding, Bindings
from perdure.languages.runbook.scopes import scoped


def invoke(element: Element, frame: Frame) -> Program[None]:
    name, at = element.name, element.position
    if name in frame.components:
        cycle = " → ".join([*frame.components[frame.components.index(name) :], name])
        raise StepError("component.cycle", f"Component cycle: {cycle}", at)
    if len(frame.components) == limits.COMPONENT_DEPTH:
        raise StepError("limit.nesting", f"Components nest more than {limits.COMPONENT_DEPTH} deep", at)
    try:
        document = frame.catalog.document(name, Report())
    except WorkflowCandidateError as error:
        raise StepError(error.code, error.diagnostic.message, error.diagnostic.location or at) from None
    assert document is not None
    if name not in frame.session.imported:
        frame.session.imported.add(name)
        yield ComponentImported(name, document.origin, at)
    if document.returns and "as" not in element.attributes:
        raise invalid(element, 'it returns a value, so it needs as="…"')

    chosen, props = step_id(element, document.props), {}
    for key in element.attributes:
        if key not in ("as", "slot") and not (key == "id" and chosen):
            props[key] = (yield from carried(element, key, frame, "json")).value
    props = document.props.with_defaults({key: value for key, value in props.items() if value is not UNSET})
    if not withheld.origin(props) and (issues := document.props.issues(props)):
        raise props_error(element, issues)

    invocation = ComponentUse(element.children or [], frame)
    own: dict[str, Any] = {
        "document": document,
        "bindings": {"props": Binding(props)},
        "outer": {},
        "container": Container(frame.container, chosen if isinstance(chosen, str) else None, at),
        "invocation": invocation,
        "components": (*frame.components, name),
    }
    if document.returns:
        frame.bind(element.attributes["as"], (yield from body(replace(frame, **own))), at)
    else:
        yield from bound(element, frame, lambda inner: body(replace(inner, **own)))
    if invocation.broke:
        raise LoopBreak


def body(frame: Frame) -> Program[Json]:
    """Runs the frame's document. Returns its value, if it has `returns`."""
    frame.session.has_background |= frame.document.has_background
    return scoped(frame, _regions, is_component=True)


def _regions(frame: Frame) -> Program[Json]:
    document, value = frame.document, None
    if not document.returns and not parts(document.body, "Output"):
        return (yield from expand(document.body, frame))
    is_shown = frame.aside and frame.session.options.verbose and not frame.components
    for node in document.body:
        documentation = replace(
            frame, buffer=(Buffer if is_shown else Discard)(None), capturing=False, mode="throw"
        )
        if isinstance(node, Element) and node.name == "Output":
            yield from expand(node.children, replace(frame, mode="output"))
        elif isinstance(node, Element) and node.name == "Return":
            value = yield from _returned(node, documentation)
        else:
            yield from expand([node], documentation)
            if documentation.buffer and (text := documentation.buffer.text()):
                yield aside(text, None)
    return value


def _returned(element: Element, frame: Frame) -> Program[Json]:
    schema = frame.document.returns
    assert schema is not None
    given = yield from carried(element, "value", frame, "keep")
    try:
        copy = yield from apply("__perdure.strict(value)", element, frame, value=given)
    except withheld.Needed as needed:
        return withheld.stand_in(needed.path)
    if not copy["ok"]:
        raise invalid(element, "the value must be JSON: no undefined, function, NaN, date or cycle")
    if issues := schema.issues(value := schema.with_defaults(copy["value"])):
        name = frame.components[-1] if frame.components else "__root__"
        cause = {"componentName": name, "errors": msgspec.to_builtins(issues)}
        message = json_schema_issues.report("The returned value does not fit `returns`:", issues)
        raise StepError("returns.invalid", message, element.position, cause)
    return value


def project(
    frame: Frame, slot: object | EllipsisType, position: Position, bindings: Bindings | None = None
) -> Program[None]:
    """Expands the caller's children of one slot or, given `...`, of all."""
    invocation = frame.invocation
    assert invocation is not None
    caller = invocation.caller
    projected = replace(
        frame,
        bindings=bindings or frame.bindings | {"props": caller.bindings["props"]},
        outer={} if bindings else caller.visible(),
        document=caller.document,
        mode=caller.mode,
        container=Container(frame.container, None, position),
        invocation=caller.invocation,
        components=caller.components,
    )
    try:
        yield from expand(
            [child for child in invocation.children if slot in (..., slot_of(child))], projected
        )
    except LoopBreak:
        invocation.broke = True


def _content(element: Element, frame: Frame) -> Program[None]:
    return project(frame, element.attributes.get("slot"), element.position)


def _content_placement(site: ElementSite) -> Iterator[str]:
    if site.is_in_root:
        yield "it belongs in a component, not in the document that is run"


# <Output> and <Return> divide a file into regions, so `_regions` runs them and the checker places them.
ELEMENTS = {
    "Content": BuiltIn(run=_content, children="none", placement_faults=_content_placement),
    "Output": BuiltIn(is_heading=False, text="printed", always_runs_children=True),
    "Return": BuiltIn(props={"value": REQUIRED}, children="none"),
}
