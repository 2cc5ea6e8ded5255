"""The steps that a runbook may take, from its text alone."""

from collections.abc import Iterator
from itertools import islice

from perdure import limits
from perdure.engine.requests import Effect
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.descriptions import Planned
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.nodes import Command, Element, Expression, Node, TextNode, in_slot


def plan(root: RunbookFile, catalog: ComponentCatalog) -> list[Planned]:
    found = list(islice(_walk(root.body, catalog, (), ()), limits.EXPANSIONS + 1))
    if len(found) > limits.EXPANSIONS:
        raise WorkflowCandidateError(
            "limit.expansions", f"the plan has more than {limits.EXPANSIONS:,} elements"
        )
    return [step for step in found if step]


def _walk(
    nodes: list[Node] | None, catalog: ComponentCatalog, within: tuple[str, ...], calls: tuple[Element, ...]
) -> Iterator[Planned | None]:
    """Yields None for an element that is no step, so that the caller can count them all."""
    for node in nodes or ():
        if isinstance(node, Command):
            yield Planned(node.terminal, _brief(node.content), node.position, within, _effect(node), node.id)
        if not isinstance(node, Element):
            continue
        name, inside = node.name, (*within, _tag(node))
        yield None
        if len(within) + len(calls) > limits.EXPANSION_DEPTH:
            raise WorkflowCandidateError("limit.nesting", "the plan nests too deeply", node.position)
        if catalog.has(name):
            if all(call.name != name for call in calls) and (document := catalog.document(name, Report())):
                yield from _walk(document.body, catalog, inside, (*calls, node))
        elif name == "Content":
            given = in_slot(calls[-1].children, node.attributes.get("slot"))
            yield from _walk(given, catalog, within, calls[:-1])
        elif name in registry.MODULES:
            declared = registry.declaration(name)
            if not declared.is_heading:
                yield from _walk(node.children, catalog, within, calls)
            if declared.is_step:
                yield _element(node, within)
            if declared.is_heading:
                around = (*within[:-1], f"<Else> of {within[-1]}") if name == "Else" else inside
                yield from _walk(node.children, catalog, around, calls)


def _effect(command: Command) -> Effect:
    if command.block and command.block.language == "javascript":
        return "read"
    is_kept = command.terminal in ("daemon", "service") or "ephemeral" in command.flags
    return "safe" if is_kept or "idempotent" in command.flags else "write"


def _element(element: Element, within: tuple[str, ...]) -> Planned:
    declared = registry.declaration(element.name)
    effect = declared.effect(element) if callable(declared.effect) else declared.effect
    summary, chosen = _attributes(element), element.attributes.get("id")
    if declared.text == "question":
        summary = "".join(child.text for child in element.children or () if isinstance(child, TextNode))
    return Planned(
        element.name, _brief(summary), element.position, within, effect, str(chosen) if chosen else None
    )


def _tag(element: Element) -> str:
    return f"<{element.name} {_brief(_attributes(element))}".rstrip() + ">"


def _attributes(element: Element) -> str:
    return " ".join(
        key
        if value is True
        else f"{key}={{{value.source}}}"
        if isinstance(value, Expression)
        else f'{key}="{value}"'
        for key, value in element.attributes.items()
        if key != "id"
    )


def _brief(text: str) -> str:
    lines = text.strip().splitlines() or [""]
    return lines[0][:70] + (" …" if len(lines) > 1 or len(lines[0]) > 70 else "")
