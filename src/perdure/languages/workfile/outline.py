"""A Workfile's diagram: its steps with what leads to each, or its states with their transitions."""

from collections import ChainMap
from collections.abc import Iterator

from perdure.engine import step_path
from perdure.engine.step_path import Role
from perdure.languages.descriptions import Link, Outline, Part
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.plan import plan


def outline(document: syntax.WorkfileDocument) -> Outline:
    main = document.main
    return _Wiring(document, main).outline() if isinstance(main, syntax.Body) else _of_machine(main)


def _of_machine(machine: syntax.Machine) -> Outline:
    names = sorted(machine.states, key=lambda name: name != machine.initial)
    numbers, parts = {name: index for index, name in enumerate(names)}, []
    ways: dict[tuple[int, int], list[str]] = {}
    for name in names:
        state = machine.states[name]
        kinds = ["initial"] if name == machine.initial else []
        if state.is_final:
            kinds.append("final")
        parts.append(Part(name, ", ".join([*kinds, *(step.id for step in state.body.steps)]), name))
        for label, way in (*state.on.items(), ("after", state.after), ("then", state.to)):
            if way and way.to in numbers:
                delay = f" {way.delay.member.spelling()}" if way.delay else ""
                ways.setdefault((numbers[name], numbers[way.to]), []).append(label + delay)
    return Outline(parts, [Link(*ends, ", ".join(labels)) for ends, labels in ways.items()])


_Ends = list[tuple[int, str]]
"""The parts that the next step follows, each with the label of that link."""


class _Wiring:
    def __init__(self, document: syntax.WorkfileDocument, main: syntax.Body) -> None:
        self._planned = {step.location: step for step in plan(document)}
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
            path, own = step_path.join(prefix, step.id), len(self._parts)
            self._parts.append(Part(path, self._detail(step), path, step.member.position, cases))
            self._links |= {(end, own): Link(end, own, label) for end, label in ends}
            for source in (scope[name] for name in _reads(step) if name in scope):
                self._links.setdefault((source, own), Link(source, own, is_data=True))
            ends = []
            for label, infix, inner in _branches(step):
                case = ((path, label),) if isinstance(step.kind, syntax.RouteStep) else ()
                inner_prefix = step_path.join(path, infix) if infix else path
                ends += self._body(inner, inner_prefix, [(own, label)], scope, cases + case)
            if not ends or (isinstance(step.kind, syntax.RouteStep) and not step.kind.default):
                ends.append((own, ""))
            for label, infix, inner in _handlers(step):
                self._body(inner, step_path.join(path, infix), [(own, label)], scope, cases)
            scope[step.id] = own
        return ends

    def _detail(self, step: syntax.Step) -> str:
        if planned := self._planned.get(step.member.position):
            return planned.summary if planned.kind == "action" else f"{planned.kind} {planned.summary}"
        constructs = "steps", "for_each", "parallel", "route", "repeat"
        return next((key for key in constructs if key in step.member), "")


def _branches(step: syntax.Step) -> Iterator[tuple[str, str, syntax.Body]]:
    """Yields each body with its label, and with the segment that its steps' paths have before their IDs."""
    match kind := step.kind:
        case syntax.Group() | syntax.ForEach() | syntax.Repeat() | syntax.WaitFor():
            yield "", "", kind.body
        case syntax.Parallel():
            yield from (("", name, body) for name, body in kind.branches.items())
        case syntax.RouteStep():
            yield from ((name, "", body) for name, body in kind.cases.items())
            yield from [("default", "", kind.default)] if kind.default else ()


def _handlers(step: syntax.Step) -> Iterator[tuple[str, str, syntax.Body]]:
    if isinstance(step.on_unknown, syntax.Reconcile):
        yield "if unknown", Role.RECONCILE, step.on_unknown.body
    if isinstance(step.on_fail, syntax.Recover) and step.on_fail.handler:
        yield "if exhausted", Role.ON_EXHAUSTED, step.on_fail.handler
    yield from (("on failure", Role.CATCH, handler.body) for handler in step.catch)
    if step.clean_up:
        yield "finally", Role.FINALLY, step.clean_up


def _reads(step: syntax.Step) -> Iterator[str]:
    """Yields the names in the step's own expressions, but not those of the steps inside it."""
    inner = {id(text) for *_, body in _branches(step) for text in syntax.parts(body.steps, Text)}
    for text in syntax.parts([step.when, step.kind], Text):
        yield from () if id(text) in inner else (str(path[0]) for path in text.references)
