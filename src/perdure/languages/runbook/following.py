"""Lists the commands that follow a gate in its file, up to the next gate, for its approver to read.

Nothing is evaluated, since an expression may have effects. A reference is filled in only if its value is
known now and nothing on the way binds that name again. Any other stays as it is written.
"""

import contextlib
import itertools
import re
import textwrap
from collections.abc import Iterator

from msgspec import UNSET

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, plain
from perdure.engine.requests import StepError
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Attribute, Command, Element, Expression, Node
from perdure.languages.runbook.references import IDENTIFIER, IN_COMMAND, Binding, Bindings, look_up

_MOST_ENTRIES = 200
_MOST_ITEMS = 10
_PATH = re.compile(rf"{IDENTIFIER}(\.{IDENTIFIER})*")


def commands_after(gate: Element, frame: Frame) -> list[str]:
    way = _way_to(gate, frame.document.body)
    known = {name: bound for name, bound in frame.bindings.items() if name != gate.attributes.get("as")}
    entries = list(itertools.islice(_until_next_gate(way, known), _MOST_ENTRIES + 1))
    return entries if len(entries) <= _MOST_ENTRIES else [*entries[:_MOST_ENTRIES], "# and more"]


def _way_to(gate: Element, nodes: list[Node]) -> list[tuple[Element, list[Node]]]:
    """Returns the gate and each element around it, innermost first, with the nodes that come after each."""
    for index, node in enumerate(nodes):
        if isinstance(node, Element) and node.start <= gate.start < node.end:
            return [*_way_to(gate, node.children or []), (node, nodes[index + 1 :])]
    return []


def _until_next_gate(way: list[tuple[Element, list[Node]]], known: Bindings) -> Iterator[str]:
    for element, rest in way:
        declared = registry.declaration(element.name)
        if declared.inner_binding:
            known.pop(str(element.attributes.get(declared.inner_binding)), None)
        if element is not way[0][0] and declared.scope != "shared":
            # What was bound inside an element may end with it, or be bound again by its later passes.
            _forget(element.children or [], known)
        if element.name in ("Each", "Loop"):
            yield from _next_pass(element, way[0][0], dict(known))
        known.pop(str(element.attributes.get("as")), None)
        for node in rest:
            if isinstance(node, Element) and node.name == "Approve":
                return
            if not (isinstance(node, Element) and node.name in ("Else", "Case")):
                yield from _shown(node, known)


def _next_pass(loop: Element, gate: Element, known: Bindings) -> Iterator[str]:
    """In a loop, what stands before the gate also comes after it."""
    _forget(loop.children or [], known)
    earlier = itertools.takewhile(
        lambda node: not (isinstance(node, Element) and node.name == "Approve"),
        _before(gate, loop.children or []),
    )
    if entries := [entry for node in earlier for entry in _shown(node, known)]:
        yield "# in the loop's next pass, if it has one"
        yield from (textwrap.indent(entry, "  ") for entry in entries)


def _before(gate: Element, nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        if isinstance(node, Element) and node.start <= gate.start < node.end:
            yield from () if node is gate else _before(gate, node.children or [])
            return
        yield node


def _shown(node: Node, known: Bindings) -> Iterator[str]:
    if isinstance(node, Command):
        text = node.content if node.block else IN_COMMAND.sub(lambda at: _filled(at, known), node.content)
        yield text.strip("\n")
    elif isinstance(node, Element):
        yield from _element(node, known)
    _forget([node], known)


def _element(element: Element, known: Bindings) -> Iterator[str]:
    declared, children = registry.declaration(element.name), element.children or []
    tag = " ".join([element.name, *(_prop(key, value, known) for key, value in element.attributes.items())])
    items = _value(element.attributes.get("in"), known) if element.name == "Each" else None
    inner, name = dict(known), str(element.attributes.get(declared.inner_binding or ""))
    inner.pop(name, None)
    if declared.repeats:
        _forget(children, inner)
    is_unrolled = isinstance(items, list) and len(items) <= _MOST_ITEMS
    passes = (inner | {name: Binding(item)} for item in items or ()) if is_unrolled else [inner]
    entries = (entry for bindings in passes for child in children for entry in _shown(child, bindings))
    first = next(entries, None)
    is_component = declared.run is None and declared.parent is None
    if element.name == "Retry":
        yield from () if first is None else itertools.chain([first], entries)
        return
    if first is not None or declared.is_step or is_component:
        yield f"# <{tag}>"
    if first is not None:
        yield from (textwrap.indent(entry, "  ") for entry in itertools.chain([first], entries))


def _forget(nodes: list[Node], known: Bindings) -> None:
    """Removes the names that these nodes may bind."""
    for node in nodes:
        if isinstance(node, Command):
            for name in (node.binding, *(node.block.declares if node.block else ())):
                known.pop(str(name), None)
        elif isinstance(node, Element):
            known.pop(str(node.attributes.get("as")), None)
            _forget(node.children or [], known)


def _filled(reference: re.Match[str], known: Bindings) -> str:
    with contextlib.suppress(StepError):
        if not reference[1] and isinstance(value := look_up(reference[2], known), str):
            return value.strip("\n")
    return reference[0]


def _prop(key: str, written: Attribute, known: Bindings) -> str:
    if not isinstance(written, Expression):
        return key if written is True else f"{key}={plain(written)}"
    value = _value(written, known)
    return f"{key}={{{' '.join(written.source.split()) if value is None else plain(value)}}}"


def _value(written: Attribute | None, known: Bindings) -> Json:
    """Returns the value of an expression that is JSON or a plain path, and otherwise None."""
    if not isinstance(written, Expression):
        return None
    if not _PATH.fullmatch(source := written.source.strip()):
        with contextlib.suppress(ValueError):
            return canonical_json.parse(source)
        return None
    name, *keys = source.split(".")
    with contextlib.suppress(StepError):
        value = known[name].to_json() if name in known else None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return None if value is UNSET else value
    return None
