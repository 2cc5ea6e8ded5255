"""Checks each kind of step, and gives the type of what it binds."""

from msgspec.structs import replace

from perdure import limits
from perdure.definition import times
from perdure.languages.common.source import Source
from perdure.languages.common.types import ANY, DURATION, INT, NULL, STRING, Type, record
from perdure.languages.workfile import syntax
from perdure.languages.workfile.checker import gates, routes
from perdure.languages.workfile.checker.assignability import MISMATCH, Demand
from perdure.languages.workfile.checker.scope import TypedBinding
from perdure.languages.workfile.checker.sites import Site
from perdure.languages.workfile.checker.steps import Outcome, StepChecker
from perdure.languages.workfile.checker.type_algebra import described, nullable
from perdure.languages.workfile.syntax import Computed, Fixed, Step, Term


def check_kind(steps: StepChecker, step: Step) -> Outcome:
    terms = steps.terms
    match kind := step.kind:
        case syntax.Act():
            source = {"source": steps.invocation(kind.source)} if kind.source else {}
            with steps.scope.nested(**source):
                return Outcome(steps.invocation(kind.invocation))
        case syntax.Set():
            return Outcome(terms.type_of(kind.value))
        case syntax.Render():
            _render(steps, step, kind)
            return Outcome(STRING)
        case syntax.Group():
            return steps.body(kind.body)
        case syntax.ForEach():
            return Outcome(_for_each(steps, step, kind))
        case syntax.Parallel():
            branches = {name: steps.body(body) for name, body in kind.branches.items()}
            given = Type("map", fields={name: branch.type for name, branch in branches.items()})
            return Outcome(steps.algebra.bounded(given), any(branch.ends for branch in branches.values()))
        case syntax.RouteStep():
            return routes.check_route(steps, step, kind)
        case syntax.Repeat():
            return _repeat(steps, step.id, kind)
        case syntax.CallStep(callee=callee):
            demand = Demand("call.arguments", f", for {callee.path}" if callee else "")
            terms.expect(kind.arguments, callee.inputs if callee else ANY, demand)
            return Outcome(callee.outputs if callee else ANY)
        case syntax.Sleep():
            _sleep(steps, kind.length)
            return Outcome(NULL)
        case syntax.WaitFor():
            return _wait_for(steps, kind)
        case syntax.Gate():
            return Outcome(gates.check_gate(steps, kind))
        case syntax.StopStep():
            terms.expect(kind.reason, STRING)
            steps.stops.append((step, kind.result, terms.type_of(kind.result) if kind.result else NULL))
            return Outcome(NULL, ends=True)
        case syntax.Fail():
            terms.expect(kind.message, STRING)
            terms.expect(kind.details, ANY)
            return Outcome(NULL, ends=True)
        case syntax.Rethrow():
            if not steps.handlers:
                message = "there is no error to raise again here; rethrow goes in a handler under catch"
                step.member["fail"]["rethrow"].error("reference.scope", message)
            return Outcome(NULL, ends=True)
        case syntax.Agent():
            for term in (kind.prompt, kind.instructions, kind.model):
                terms.expect(term, STRING)
            return Outcome(kind.output)
    return Outcome(ANY)


def _render(steps: StepChecker, step: Step, kind: syntax.Render) -> None:
    arguments = kind.arguments
    given = {name: steps.terms.type_of(member) for name, member in arguments.members.items()}
    if not kind.text or not (arguments.member.is_mapping or arguments.member.is_absent):
        return
    with steps.scope.nested():
        for name, term in arguments.members.items():
            steps.scope.declare(name, TypedBinding(given[name], term.member), term.member)
        site = Site(step.member["template"], Source(kind.path, kind.text.source.encode()))
        steps.expressions.type_of(kind.text.root, site)


def _for_each(steps: StepChecker, step: Step, kind: syntax.ForEach) -> Type:
    over = steps.terms.checked(kind.over, Type("list"))
    _count(steps, kind.concurrency, limits.CONCURRENCY)
    _count(steps, kind.max_failures, limits.LOOP_PASSES, least=0)
    at = kind.body.member["as"]
    with steps.scope.nested():
        steps.scope.declare(
            kind.name, TypedBinding(over.items or ANY if over.kind == "list" else ANY, at), at
        )
        return steps.algebra.bounded(record(items=Type("list", items=steps.body(kind.body).type)))


def _repeat(steps: StepChecker, name: str, kind: syntax.Repeat) -> Outcome:
    _count(steps, kind.max, limits.LOOP_PASSES)
    steps.terms.expect(kind.interval, DURATION)
    is_taken = any(part.id == name for part in syntax.parts(kind.body, syntax.Step))
    with steps.scope.nested(**{} if is_taken else {name: ANY}), steps.entered(kind.body) as ends:
        steps.terms.condition(kind.until)
        # The step only succeeds with a pass after which `until` held.
        with steps.scope.nested(steps.terms.facts(kind.until, True)):
            return Outcome(steps.given_by(kind.body), ends)


def _count(steps: StepChecker, term: Term | None, most: int, least: int = 1) -> None:
    steps.terms.expect(term, INT)
    if isinstance(term, Fixed) and type(term.value) is int and not least <= term.value <= most:
        message = f"{term.member.name} is a whole number from {least} to {most:,}"
        term.member.error("document.structure", message)


def _sleep(steps: StepChecker, length: Term) -> None:
    member = length.member
    if isinstance(length, Fixed) and isinstance(length.value, str):
        if times.duration(length.value) is None and times.timestamp(length.value) is None:
            forms = f"a duration ({times.DURATION_FORM}) or a timestamp ({times.TIMESTAMP_FORM})"
            member.error(MISMATCH, f"{member.name} must be {forms}")
    elif isinstance(length, Computed):
        given = steps.terms.type_of(length)
        if given.kind not in ("duration", "timestamp", "string", "any", "null"):
            message = f"{member.name} must be a duration or a timestamp, and is {described(given)}"
            member.error(MISMATCH, message)
        else:
            steps.expressions.fitting.refuse_null(length.text.root, given, Site(member), member.name)
    else:
        steps.terms.expect(length, DURATION)


def _wait_for(steps: StepChecker, kind: syntax.WaitFor) -> Outcome:
    event = check_subscription(steps, kind.subscription)
    event = nullable(event) if kind.continues else event
    with steps.entered(kind.body) as ends:
        binding = TypedBinding(event)
        if kind.continues:
            binding.why = "event is null after a timeout, because of on_timeout: continue"
        steps.scope.bind("event", binding)
        given = steps.given_by(kind.body)
    if not kind.body.result:
        given = replace(given, fields={**(given.fields or {}), "event": event})
    return Outcome(steps.algebra.bounded(given), ends)


def check_subscription(steps: StepChecker, subscription: syntax.Subscription) -> Type:
    steps.terms.partial(subscription.match, subscription.schema, ", by the event's schema")
    return subscription.schema
