"""Finds the gates that every run of a runbook reaches, with those of their rules that the text gives."""

from collections.abc import Iterator

from perdure.definition.canonical_json import Json
from perdure.engine.approval import Rules
from perdure.errors import Position
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Element, Expression, Node


def known_gates(nodes: list[Node] | None, sandbox: Sandbox) -> Iterator[tuple[Position, Rules]]:
    def constant(gate: Element, key: str) -> Json:
        written = gate.attributes.get(key)
        return sandbox.constant(written) if isinstance(written, Expression) else written

    for node in nodes or ():
        if not isinstance(node, Element):
            continue
        if node.name == "Approve":
            count, people, not_starter = (constant(node, key) for key in ("count", "from", "notStarter"))
            yield node.position, Rules(count or 1, tuple(people or ()), not_starter is True)
        elif node.children and registry.declaration(node.name).always_runs_children:
            yield from known_gates(node.children, sandbox)
