"""The steps that a Workfile may take, from its text alone."""

from collections.abc import Iterator

from perdure.errors import shortened
from perdure.languages.common.yaml.members import Member
from perdure.languages.descriptions import Planned
from perdure.languages.workfile import syntax
from perdure.languages.workfile.syntax import Body, Reconcile, Step, WorkfileDocument

_KEYS = "action", "set", "template", "call", "wait", "wait_for", "stop", "fail", "agent", "approve", "ask"
_SUMMARIES = "event", "reason", "code", "prompt", "message"


def plan(document: WorkfileDocument) -> Iterator[Planned]:
    if isinstance(document.main, Body):
        yield from _body(document.main, ())
    else:
        for name, state in document.main.states.items():
            ways = [f"{key} -> {way.to}" for key, way in state.on.items()]
            ways += [f"{key} -> {way.to}" for key, way in (("after", state.after), ("then", state.to)) if way]
            yield from _body(state.body, (f"state {name}",))
            yield Planned("leave", ", ".join(ways) or "final", state.member.position, (f"state {name}",))


def _body(body: Body, within: tuple[str, ...]) -> Iterator[Planned]:
    for step in body.steps:
        above = (*within, f"when {_brief(step.when.member)}") if step.when else within
        if key := next((key for key in _KEYS if key in step.member), None):
            operation = step.kind.invocation.operation if isinstance(step.kind, syntax.Act) else None
            member = step.member[key]
            summary = _brief(next((member[k] for k in _SUMMARIES if k in member), member))
            if isinstance(step.kind, syntax.Rethrow):
                summary = "with the error that was caught"
            effect = operation.effect if operation else None
            yield Planned(key, "" if key == "set" else summary, step.member.position, above, effect, step.id)
        for heading, inner in _bodies(step):
            yield from _body(inner, (*above, f"{step.id}: {heading}"))


def _bodies(step: Step) -> Iterator[tuple[str, Body]]:
    match kind := step.kind:
        case syntax.Group():
            yield "in order", kind.body
        case syntax.ForEach():
            at_once = f", {_brief(kind.concurrency.member)} at a time" if kind.concurrency else ""
            yield f"for each {kind.name} in {_brief(kind.over.member)}{at_once}", kind.body
        case syntax.Parallel():
            yield from ((f"in parallel, {name}", body) for name, body in kind.branches.items())
        case syntax.RouteStep():
            yield from ((f"{_brief(kind.on.member)} is {name}", body) for name, body in kind.cases.items())
            yield from [("by default", kind.default)] if kind.default else ()
        case syntax.Repeat():
            yield f"up to {_brief(kind.max.member)} times", kind.body
        case syntax.WaitFor():
            yield "once it is listening", kind.body
    if isinstance(step.on_unknown, Reconcile):
        yield "if its outcome is unknown", step.on_unknown.body
    if isinstance(step.on_fail, syntax.Recover) and step.on_fail.handler:
        yield "when no recovery is left", step.on_fail.handler
    yield from ((f"on {', '.join(handler.codes or ['a failure'])}", handler.body) for handler in step.catch)
    if step.clean_up:
        yield "however it ends", step.clean_up


def _brief(member: Member) -> str:
    text = " ".join((member.spelling() or "…").split())
    return shortened(text, 60)
