"""The steps that a workflow may take and what leads to each, from its text alone."""

from collections import ChainMap
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from perdure.errors import Position
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.workflow import Workfile
from perdure.languages.workflow import Workflow


class Part(Struct, frozen=True):
    label: str
    detail: str
    path: str | None = None
    """That of its steps, without the numbers of passes. A runbook's go by their positions."""
    position: Position | None = None
    cases: tuple[tuple[str, str], ...] = ()
    """The routes that it is in, each with the branch."""


class Link(Struct, frozen=True):
    source: int
    target: int
    label: str = ""
    is_data: bool = False
    """The target reads what the source binds, and is not the next step."""


class Outline(Struct, frozen=True):
    parts: list[Part]
    links: list[Link]


def outline(workflow: Workflow) -> Outline:
    if isinstance(workflow, GraphFile):
        return _of_graph(workflow)
    if isinstance(workflow, Workfile):
        main = workflow.document.main
        return _Wiring(workflow, main).outline() if isinstance(main, syntax.Body) else _of_machine(main)
    # A component that is used twice has its steps in one place.
    planned = {each.location: each for each in workflow.planned()}
    return chain([Part(each.id or each.kind, each.summary, None, at) for at, each in planned.items()])


def chain(parts: list[Part]) -> Outline:
    return Outline(parts, [Link(*pair) for pair in pairwise(range(len(parts)))])


def _of_graph(file: GraphFile) -> Outline:
    """Where a provider is not installed there is no plan, and only the needs that are written are known."""
    made = Outline([], [])
    for each in file.cases:
        prefix, nodes = (
            f"{each.case.id}." if each.case else "",
            each.graph.spec.nodes if each.graph.spec else [],
        )
        numbers = {node.id: len(made.parts) + index for index, node in enumerate(nodes)}
        for node in nodes:
            made.parts.append(Part(prefix + node.id, node.provider, prefix + node.id))
            needs = dict.fromkeys(each.graph.needs.get(node.id, node.needs))
            made.links.extend(Link(numbers[need], numbers[node.id]) for need in needs if need in numbers)
    return made


def _of_machine(machine: syntax.Machine) -> Outline:
    names = sorted(machine.states, key=lambda name: name != machine.initial)
    numbers, parts = {name: index for index, name in enumerate(names)}, []
    ways: dict[tuple[int, int], list[str]] = {}
    for name in names:
        state = machine.states[name]
        kinds = ["initial"] * (name == machine.initial) + ["final"] * state.is_final
        parts.append(Part(name, ", ".join([*kinds, *(step.id for step in state.body.steps)]), name))
        for label, way in (*state.on.items(), ("after", state.after), ("then", state.to)):
            if way and way.to in numbers:
                delay = f" {way.delay.member.spelling()}" if way.delay else ""
                ways.setdefault((numbers[name], numbers[way.to]), []).append(label + delay)
    return Outline(parts, [Link(*ends, ", ".join(labels)) for ends, labels in ways.items()])


_Ends = list[tuple[int, str]]
"""The parts that the next step follows, each with the label of that link."""


class _Wiring:
    def __init__(self, workfile: Workfile, main: syntax.Body) -> None:
        self._planned = {each.location: each for each in workfile.planned()}
        self._parts: list[Part] = []
        self._links: dict[tuple[int, int], Link] = {}
        self._body(main, "", [], ChainMap(), ())

    def outline(self) -> Outline:
        return Outline(self._parts, list(self._links.values()))

    def _body(
        self,
        body: syntax.Body,
        prefix: str,
        ends: _Ends,
        outer: ChainMap[str, int],
        cases: tuple[tuple[str, str], ...],
    ) -> _Ends:
        scope = outer.new_child()
        for step in body.steps:
            path, own = prefix + step.id, len(self._parts)
            self._parts.append(Part(path, self._detail(step), path, step.member.position, cases))
            self._links |= {(end, own): Link(end, own, label) for end, label in ends}
            for source in (scope[name] for name in _reads(step) if name in scope):
                self._links.setdefault((source, own), Link(source, own, is_data=True))
            ends = []
            for label, infix, inner in _branches(step):
                case = ((path, label),) if isinstance(step.kind, syntax.Route) else ()
                ends += self._body(inner, f"{path}.{infix}", [(own, label)], scope, cases + case)
            if not ends or (isinstance(step.kind, syntax.Route) and not step.kind.default):
                ends.append((own, ""))
            for label, infix, inner in _handlers(step):
                self._body(inner, f"{path}.{infix}", [(own, label)], scope, cases)
            scope[step.id] = own
        return ends

    def _detail(self, step: syntax.Step) -> str:
        if planned := self._planned.get(step.member.position):
            return planned.summary if planned.kind == "action" else f"{planned.kind} {planned.summary}"
        return next((key for key in ("for_each", "parallel", "route", "repeat") if key in step.member), "")


def _branches(step: syntax.Step) -> Iterator[tuple[str, str, syntax.Body]]:
    """Each has a label, and what the paths of its steps have before their IDs."""
    match kind := step.kind:
        case syntax.ForEach() | syntax.Repeat() | syntax.WaitFor():
            yield "", "", kind.body
        case syntax.Parallel():
            yield from (("", f"{name}.", body) for name, body in kind.branches.items())
        case syntax.Route():
            yield from ((name, "", body) for name, body in kind.cases.items())
            yield from [("default", "", kind.default)] if kind.default else ()


def _handlers(step: syntax.Step) -> Iterator[tuple[str, str, syntax.Body]]:
    if isinstance(step.on_unknown, syntax.Reconcile):
        yield "if unknown", "(reconcile).", step.on_unknown.body
    if isinstance(step.on_fail, syntax.Recover) and step.on_fail.handler:
        yield "if exhausted", "(on_exhausted).", step.on_fail.handler
    yield from (("on failure", "(catch).", each.body) for each in step.catch)


def _reads(step: syntax.Step) -> Iterator[str]:
    """The names in its own expressions. The steps inside it have theirs."""
    inner = {id(text) for *_, body in _branches(step) for text in syntax.parts(body.steps, Text)}
    for text in syntax.parts([step.when, step.kind], Text):
        yield from () if id(text) in inner else (str(path[0]) for path in text.references)
