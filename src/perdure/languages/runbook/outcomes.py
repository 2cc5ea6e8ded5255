"""Works out whether a document looks at how a step ended, once it has bound the step's result.

A document that reads the exit code or the status, or passes the whole result on, decides for itself what a
failure means. Any other would take the output of a failed step for an answer, so there the step fails.
"""

import re
from collections.abc import Iterator

from perdure.engine import semantics
from perdure.engine.requests import Program
from perdure.engine.semantics import Rule
from perdure.languages.runbook import member_reads
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Command, Element, Expression, Node, TextNode

_ALTERNATIVES = ("Else", "Case", "Spawn")
_HANDLERS = ("Catch", "Finally")

_Ancestry = list[tuple[Element | None, list[Node], int]]
"""From the top of a file down to a step: each parent, its children, and the index of the next among them."""


def is_unheeded(step: Command | Element, name: str, key: str, frame: Frame) -> Program[bool]:
    """Whether nothing can read the member `key` of what `step` binds as `name`."""
    if frame.session.options.legacy or not (yield from semantics.applies(Rule.UNREAD_EXIT_CODE)):
        return False
    answers = frame.session.outcomes_read
    cache_key = id(step), id(frame.invocation and frame.invocation.children)
    if cache_key not in answers:
        if not (ancestry := _ancestry_of(step, frame.document.body)):
            return False  # It is in a text that an eval block has rendered.
        nodes = list(_nodes_that_see(ancestry, name))
        # A component's bindings are seen by the children that it was given.
        nodes += frame.invocation.children if frame.invocation else ()
        # The step is kept with the answer, so that its identity is not given to another.
        answers[cache_key] = step, any(_reads(node, name, key) for node in nodes)
    return not answers[cache_key][1]


def _nodes_that_see(ancestry: _Ancestry, name: str) -> Iterator[Node]:
    """The nodes that may be expanded after a step, and before the name is bound again."""
    for parent, siblings, index in reversed(ancestry):
        later = [node for node in siblings[index + 1 :] if _name(node) not in _ALTERNATIVES]
        end = _after_rebinding(later, name)
        yield from later[:end]
        yield from (node for node in later[end:] if _name(node) in _HANDLERS)
        # An element before the new binding may hold a <Break />.
        is_certain = end and not (parent and any(map(_name, later[: end - 1])))
        if is_certain or (parent and registry.declaration(parent.name).scope == "own"):
            return
        if parent and registry.declaration(parent.name).repeats:
            earlier = siblings[: index + 1]
            yield from earlier[: _after_rebinding(earlier, name)]


def _after_rebinding(nodes: list[Node], name: str) -> int | None:
    """The index after the first node that binds the name, or None if none does."""
    return next((index + 1 for index, node in enumerate(nodes) if _binds(node, name)), None)


def _name(node: Node) -> str:
    return node.name if isinstance(node, Element) else ""


def _ancestry_of(step: Node, nodes: list[Node], parent: Element | None = None) -> _Ancestry | None:
    for index, node in enumerate(nodes):
        if node is step:
            return [(parent, nodes, index)]
        if isinstance(node, Element) and (inner := _ancestry_of(step, node.children or [], node)):
            return [(parent, nodes, index), *inner]
    return None


def _binds(node: Node, name: str) -> bool:
    if isinstance(node, Command):
        return node.binding == name
    if not isinstance(node, Element) or registry.declaration(node.name).inner_binding == "as":
        return False
    return node.attributes.get("as") == name


def _reads(node: Node, name: str, key: str) -> bool:
    reference = f"{{{name}.{key}}}"
    if isinstance(node, TextNode):
        return not node.inert and reference in node.text
    if isinstance(node, Command):
        if reference in node.content:
            return True
        if not re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", node.content):
            return "PERDURE_BINDINGS" in node.content and key in node.content
        if node.block:
            return _is_among(member_reads.in_block(node.block), name, key)
        return _passes_all_bindings(node, key)
    if not isinstance(node, Element):
        return False
    for value in node.attributes.values():
        if isinstance(value, Expression):
            if name in value.source and _is_among(member_reads.in_expression(value.source), name, key):
                return True
        elif node.name == "Answer" and reference in str(value):
            return True
    if node.attributes.get(registry.declaration(node.name).inner_binding or "let") == name:
        return False
    return any(_reads(child, name, key) for child in _until_bound(node.children or [], name))


def _until_bound(children: list[Node], name: str) -> Iterator[Node]:
    """The children that can see the value that the name had before their parent."""
    is_bound = False
    for child in children:
        if not is_bound or _name(child) in (*_ALTERNATIVES, *_HANDLERS):
            yield child
        is_bound |= _binds(child, name)


def _passes_all_bindings(command: Command, key: str) -> bool:
    """Whether the command gets all the bindings, and does more than pick a step's output from them."""
    picks_output = key not in command.content and re.search(r"\b(?:stdout|stderr|body)\b", command.content)
    return "PERDURE_BINDINGS" in command.content and not picks_output


def _is_among(reads: Iterator[member_reads.Read], name: str, key: str) -> bool:
    return any(read == name and keys[:1] in ((), (key,)) for read, keys in reads)
