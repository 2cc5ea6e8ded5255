"""Explains why a name is not bound: it is unknown, or it is bound somewhere else in the document."""

import re
from collections.abc import Iterator

from perdure.languages.workfile import syntax
from perdure.languages.workfile.checker.scope import TypeScope
from perdure.languages.workfile.checker.sites import Site
from perdure.languages.workfile.expressions import tree
from perdure.languages.workfile.syntax import Body, Step, WorkfileDocument

_IMPLICIT = {
    "event": "a transition's accepts and into, and a wait_for's result",
    "item": "a for_each without `as`, and the argument of a filter such as where or each",
    "source": "the arguments of an action that has a source",
    "state": "a Workfile with states",
}


class NameIndex:
    """An index of every name that the author binds anywhere."""

    def __init__(self, document: WorkfileDocument) -> None:
        self._inputs = document.inputs.fields or {}
        self._steps: dict[str, tuple[Step, Step | None]] = {}
        self._loops: dict[str, Step] = {}
        self._mended: set[str] = set()
        main = document.main
        bodies = [main] if isinstance(main, Body) else [state.body for state in main.states.values()]
        self._is_partial = not bodies or (isinstance(main, Body) and main.result is not None)
        for body in bodies:
            self._enter(body, None)

    def _enter(self, body: Body, parent: Step | None) -> None:
        for step in body.steps:
            self._steps.setdefault(step.id, (step, parent))
            if not step.id.isidentifier():
                # The id has been reported already, and this spelling was suggested for it.
                self._mended.add(re.sub(r"\W+", "_", step.id))
            if isinstance(step.kind, syntax.ForEach):
                self._loops.setdefault(step.kind.name, step)
            for inner in _bodies(step):
                self._enter(inner, step)

    def report(self, node: tree.Name, scope: TypeScope, site: Site) -> None:
        name = node.name
        if name in self._mended or self._is_partial:
            return
        if name in self._inputs:
            site.error("reference.unknown", node, f"{name} is not bound (did you mean inputs.{name}?)")
        elif name in self._steps:
            site.error("reference.scope", node, self._elsewhere(*self._steps[name], scope))
        elif name in self._loops:
            site.error(
                "reference.scope", node, f"{name} is bound only in the steps of {self._loops[name].id}"
            )
        elif name == "error":
            site.error("reference.scope", node, "error is bound only in a handler under catch")
        elif name in _IMPLICIT:
            site.error("reference.unknown", node, f"{name} is bound only in {_IMPLICIT[name]}")
        else:
            near = site.member.report.suggestion(name, scope.recent())
            if name == "steps":
                near = "; a step's result is read by its id alone"
            site.error("reference.unknown", node, f"{name} is not bound{near}")

    def _elsewhere(self, step: Step, parent: Step | None, scope: TypeScope) -> str:
        what = f"the step {step.id} on line {step.member.position.line}"
        if parent and scope.get(parent.id):
            return f"{what} is inside {parent.id}, so it is read through that step's result"
        return f"{what} is not visible here: a step sees the earlier steps of its own and enclosing bodies"


def _bodies(step: Step) -> Iterator[Body]:
    match step.kind:
        case syntax.Group() | syntax.ForEach() | syntax.Repeat() | syntax.WaitFor():
            yield step.kind.body
        case syntax.Parallel():
            yield from step.kind.branches.values()
        case syntax.RouteStep():
            yield from filter(None, [*step.kind.cases.values(), step.kind.default])
    yield from (handler.body for handler in step.catch)
    if step.clean_up:
        yield step.clean_up
    if isinstance(step.on_unknown, syntax.Reconcile):
        yield step.on_unknown.body
