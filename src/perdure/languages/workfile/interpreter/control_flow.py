"""The kinds of step that compute a value, pause, end the run, hold other steps or call another workflow."""

from datetime import datetime

from perdure import limits
from perdure.definition import times
from perdure.definition.workfile_json import Value
from perdure.engine import step_path, withheld
from perdure.engine.concurrency import gather
from perdure.engine.dry_run import Suppressed, Treatment
from perdure.engine.milestones import OutputsBegan, RouteTaken
from perdure.engine.notes import ErrorRaised
from perdure.engine.requests import Program, StepError, StepId, Timer
from perdure.engine.step_path import Role
from perdure.engine.timeout import Deadline
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position
from perdure.languages.common.child_runs import Child
from perdure.languages.common.types import BOOL, DURATION, INT, TIMESTAMP, Type, kind_of, to_json
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import Text, to_text
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter import gates, terms
from perdure.languages.workfile.interpreter.failures import Failure, Stopped, fault, marking_failure
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.interpreter.recorded_values import encoded, shown
from perdure.languages.workfile.syntax import Body, Step, Term

CAUGHT = "$caught"
"""The binding that holds the failure itself in a handler. No expression can name it."""

_LIST = Type("list")


def program_of(step: Step, path: str, frame: BodyFrame, deadline: Deadline | None) -> Program[Value]:
    """Nothing is evaluated until the program starts, which may be in a branch of its own."""
    match kind := step.kind:
        case syntax.Sleep():
            return _sleep(StepId(path), kind.length, frame)
        case syntax.Group():
            return _result_of(kind.body, frame.inside(path))
        case syntax.ForEach():
            return _for_each(kind, path, frame)
        case syntax.Parallel():
            return _parallel(kind, path, frame)
        case syntax.RouteStep():
            return _route(kind, path, frame)
        case syntax.Repeat():
            return _repeat(kind, step.id, path, frame, step.member.position)
        case syntax.Gate():
            return gates.run_gate(step, kind, path, frame)
        case syntax.CallStep():
            return _call(step, kind, path, frame, deadline)
    return _compute(step, path, frame)


def _compute(step: Step, path: str, frame: BodyFrame) -> Program[Value]:
    """Runs one of the kinds that only evaluate expressions."""
    match kind := step.kind:
        case syntax.Set():
            return frame.value(kind.value)
        case syntax.Render():
            return _render(kind, frame, step.member.position)
        case syntax.StopStep():
            yield OutputsBegan("")
            reason = to_text(frame.value(kind.reason)) if kind.reason else None
            result = frame.partial_value(kind.result) if kind.result else {}
            yield from frame.run.explain(path, "result", result if frame.run.caller else shown(result))
            is_literal = isinstance(kind.reason, syntax.Fixed)
            raise Stopped(step_path.untried(path), reason or None, result, is_literal=is_literal)
        case syntax.Fail():
            default = f"Step {step_path.untried(path)} failed"
            message = to_text(frame.value(kind.message)) if kind.message else default
            details = frame.value(kind.details) if kind.details else None
            raise Failure(kind.code, message, step.member.position, details)
        case syntax.Rethrow():
            raise frame.bindings[CAUGHT]
    raise AssertionError(f"a step that passed its checks has the kind {kind}")


def _result_of(body: Body, frame: BodyFrame) -> Program[Value]:
    yield from frame.run.run_body(body, frame)
    return frame.result_of(body)


def _render(kind: syntax.Render, frame: BodyFrame, at: Position) -> str:
    assert kind.text is not None
    try:
        return str(frame.shadowed(frame.value(kind.arguments)).evaluate(kind.text))
    except Fault as error:
        line = kind.text.source.count("\n", 0, error.at or 0) + 1
        message = f"{kind.path}:{line}: {error.message}"
        raise fault("fault.template", message, at, {"code": error.code}) from None


def _sleep(step: StepId, length: Term, frame: BodyFrame) -> Program[None]:
    value = frame.value(length)
    is_instant = isinstance(value, datetime) or (isinstance(value, str) and times.timestamp(value))
    value = frame.value(length, TIMESTAMP if is_instant else DURATION)
    if frame.run.dry_run_policy.pauses is Treatment.CARRY_OUT:
        seconds, until = (0, value.timestamp()) if is_instant else (max(value.total_seconds(), 0), None)
        yield from awaited(Timer(step, seconds, length.member.position, until=until))


def _count(term: Term, frame: BodyFrame, most: int, least: int = 1) -> int:
    if not least <= (count := frame.value(term, INT)) <= most:
        raise fault("fault.argument", f"{term.member.name} is from {least} to {most:,}", term.member.position)
    return int(count)


def _for_each(kind: syntax.ForEach, path: str, frame: BodyFrame) -> Program[Value]:
    from perdure.engine.fan_out import FanOut, FanOutPolicy
    from perdure.engine.item_names import name_items

    items = frame.value(kind.over, _LIST)
    policy = FanOutPolicy(
        _count(kind.concurrency, frame, limits.CONCURRENCY) if kind.concurrency else 1,
        kind.fail_fast,
        _count(kind.max_failures, frame, limits.LOOP_PASSES, least=0) if kind.max_failures else 0,
    )
    names = {reference[0] for text in syntax.parts(kind.over, Text) for reference in text.references}
    yield from name_items(path, items, are_given=names <= {"inputs"})
    if not policy.is_serial:

        def one(index: int) -> Program[Value]:
            inner = frame.inside(step_path.indexed(path, index), {kind.name: items[index]})
            return marking_failure(_result_of(kind.body, inner), path)

        own = step_path.untried(path)
        return {"items": (yield from FanOut(policy, len(items), one, lambda: own, Failure).run())}
    results = []
    for index, item in enumerate(items):
        inner = frame.inside(step_path.indexed(path, index), {kind.name: item})
        yield from frame.run.run_body(kind.body, inner)
        results.append(inner.result_of(kind.body))
    return {"items": results}


def _parallel(kind: syntax.Parallel, path: str, frame: BodyFrame) -> Program[Value]:
    run, own = frame.run, step_path.untried(path)
    failures: list[Failure] = []
    results = dict(run.preserved_branches.get(own, {}))
    if run.recoverable_bodies:
        run.branch_results[own] = results

    def branch(name: str) -> Program[None]:
        try:
            inner = frame.inside(step_path.join(path, name))
            results[name] = yield from _result_of(kind.branches[name], inner)
        except Failure as failure:
            if kind.fail_fast:
                raise
            # `perdure retry` takes every failed branch again, and finds them by these notes.
            failure.note = step_path.join(own, name)
            yield ErrorRaised(failure.note, {"code": failure.code, "step": failure.step}, failure.position)
            failures.append(failure)

    yield from gather([marking_failure(branch(name), path) for name in kind.branches if name not in results])
    if failures:
        raise failures[0]
    return {name: results[name] for name in kind.branches}


def _route(kind: syntax.RouteStep, path: str, frame: BodyFrame) -> Program[Value]:
    withheld.require(value := frame.value(kind.on))
    if kind_of(value) not in ("string", "int", "bool", "null"):
        raise fault("fault.type", "a route is on a string, an int or a bool", kind.on.member.position)
    branch: str | None
    body: Body | None
    if value is not None and (key := to_text(value)) in kind.cases:
        branch, body = key, kind.cases[key]
    else:
        branch, body = "default" if kind.default else None, kind.default
    yield RouteTaken(path, branch)
    binding = dict.fromkeys(_names_bound_by(kind))
    if body:
        result = yield from _result_of(body, frame.inside(path))
        binding |= {"result": result} if body.result else result
    return binding | {"branch": branch}


def _names_bound_by(route: syntax.RouteStep) -> list[str]:
    """The names of every branch, since those of the branches that were not taken are null."""
    names = []
    for body in filter(None, (*route.cases.values(), route.default)):
        names += ["result"] if body.result else [step.id for step in body.steps]
    return names


def _repeat(kind: syntax.Repeat, name: str, path: str, frame: BodyFrame, at: Position) -> Program[Value]:
    most, result = _count(kind.max, frame, limits.LOOP_PASSES), None
    references = (reference for text in syntax.parts(kind, Text) for reference in text.references)
    reads_previous_pass = any(reference[0] == name for reference in references)
    for number in range(most):
        pass_path = step_path.indexed(path, number)
        if number and kind.interval:
            yield from _sleep(StepId(step_path.join(pass_path, Role.INTERVAL)), kind.interval, frame)
        inner = frame.inside(pass_path, {name: result})
        yield from frame.run.run_body(kind.body, inner)
        is_last = inner.value(kind.until, BOOL) if kind.until else number + 1 == most
        if is_last or reads_previous_pass:
            result = inner.result_of(kind.body)
        if is_last:
            return result
    raise Failure("flow.repeat_exhausted", f"`until` did not hold in {most:,} passes", at)


def _call(
    step: Step, kind: syntax.CallStep, path: str, frame: BodyFrame, deadline: Deadline | None
) -> Program[Value]:
    callee, run, at = kind.callee, frame.run, step.member.position
    assert callee is not None
    arguments = frame.value(kind.arguments, callee.inputs)
    text = encoded(arguments, "a callee's inputs", at)
    # A callee that cannot suppress its own writes counts as one write.
    if run.dry_run_policy.of("write", is_delegated=callee.workflow.suppresses) is Treatment.SUPPRESS:
        raise Suppressed
    context = terms.context(step, deadline, callee.path, callee.pin)
    child = Child(
        callee.path,
        callee.workflow,
        StepId(path),
        at,
        run.doubt,
        aside=True,
        request={"with": text, "terms": {"context": context, "gives": to_json(callee.outputs)}},
        keep_undo=run.keep_undo if run.keeps_undos else None,
        runs_on=frame.runs_on,
    )
    try:
        return (yield from child.run(arguments, run.options, run.folders, run.caller, run.retained))
    except StepError as error:
        failure = Failure.of_child(error)
        if isinstance(error, Failure) and error.origin:
            failure.origin = step_path.join(step_path.untried(path), error.origin)
        raise failure from None
