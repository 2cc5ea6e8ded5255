"""The kinds of step that need no deadline of their own to race against."""

from datetime import datetime

from perdure import limits
from perdure.definition import times
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.concurrency import gather
from perdure.engine.milestones import OutputsBegan, RouteTaken
from perdure.engine.notes import ErrorRaised
from perdure.engine.requests import Program, StepError, StepId, Timer
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position
from perdure.languages.common.child_runs import Child
from perdure.languages.common.types import BOOL, DURATION, INT, TIMESTAMP, Type, kind_of, to_json
from perdure.languages.loader import Called
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import Text, to_text
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import Failure, Stopped, Suppressed, marked
from perdure.languages.workfile.interpreter.frames import Frame, encoded, fault, retained, shown, untried
from perdure.languages.workfile.interpreter.terms import context
from perdure.languages.workfile.syntax import Body, Step, Term

_LIST = Type("list")


def carry_out(step: Step, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    at = step.member.position
    match step.kind:
        case syntax.Set(value):
            return frame.value(value)
        case syntax.Render() as kind:
            return _render(kind, frame, at)
        case syntax.Stop(reason, result):
            yield OutputsBegan("")
            why = reason and to_text(frame.value(reason))
            given = frame.partly(result) if result else {}
            yield from frame.run.explain(path, "result", given if frame.run.caller else shown(given))
            raise Stopped(untried(path), why or None, given, is_literal=isinstance(reason, syntax.Fixed))
        case syntax.Fail(code, message, details):
            told = to_text(frame.value(message)) if message else f"Step {untried(path)} failed"
            raise Failure(code, told, at, frame.value(details) if details else None)
        case syntax.Sleep(length):
            return (yield from _sleep(StepId(path), length, frame))
        case syntax.ForEach() as kind:
            return (yield from _for_each(kind, path, frame))
        case syntax.Parallel() as kind:
            return (yield from _parallel(kind, path, frame))
        case syntax.Route() as kind:
            return (yield from _route(kind, path, frame))
        case syntax.Repeat() as kind:
            return (yield from _repeat(kind, step.id, path, frame, at))
        case syntax.Call() as kind:
            return (yield from _call(step, kind, path, frame, deadline))
    raise AssertionError(f"a step that passed its checks has the kind {step.kind}")


def _body(body: Body, frame: Frame) -> Program[Value]:
    yield from frame.run.run_body(body, frame)
    return frame.gives(body)


def _render(kind: syntax.Render, frame: Frame, at: Position) -> str:
    assert kind.text is not None
    try:
        return str(frame.inside(frame.prefix).seeing(frame.value(kind.arguments)).evaluate(kind.text))
    except Fault as error:
        line = kind.text.source.count("\n", 0, error.at or 0) + 1
        raise fault(
            "fault.template", f"{kind.path}:{line}: {error.message}", at, {"code": error.code}
        ) from None


def _sleep(step: StepId, length: Term, frame: Frame) -> Program[None]:
    value = frame.value(length)
    is_instant = isinstance(value, datetime) or (isinstance(value, str) and times.timestamp(value))
    value = frame.value(length, TIMESTAMP if is_instant else DURATION)
    if not frame.run.options.dry_run:
        seconds, until = (0, value.timestamp()) if is_instant else (max(value.total_seconds(), 0), None)
        yield from awaited(Timer(step, seconds, length.member.position, until=until))


def _count(term: Term, frame: Frame, most: int) -> int:
    if not 1 <= (count := frame.value(term, INT)) <= most:
        raise fault("fault.argument", f"{term.member.name} is from 1 to {most:,}", term.member.position)
    return int(count)


def _for_each(kind: syntax.ForEach, path: str, frame: Frame) -> Program[Value]:
    items = frame.value(kind.over, _LIST)
    limit = _count(kind.concurrency, frame, limits.CONCURRENCY) if kind.concurrency else 1
    passes = (
        _body(kind.body, frame.inside(f"{path}[{n}].").seeing({kind.name: item}))
        for n, item in enumerate(items)
    )
    if limit > 1:
        return {"items": (yield from gather((marked(each, path) for each in passes), limit))}
    results = []
    for each in passes:
        results.append((yield from each))
    return {"items": results}


def _parallel(kind: syntax.Parallel, path: str, frame: Frame) -> Program[Value]:
    failures: list[Failure] = []
    done = dict(frame.run.preserved.get(untried(path), {}))
    if frame.run.recoverable:
        frame.run.branches[untried(path)] = done

    def branch(name: str) -> Program[None]:
        try:
            done[name] = yield from _body(kind.branches[name], frame.inside(f"{path}.{name}."))
        except Failure as failure:
            if kind.fail_fast:
                raise
            # A retry takes every failed branch again, and finds them by these.
            failure.note = f"{untried(path)}.{name}"
            yield ErrorRaised(failure.note, {"code": failure.code, "step": failure.step}, failure.position)
            failures.append(failure)

    yield from gather([marked(branch(name), path) for name in kind.branches if name not in done])
    if failures:
        raise failures[0]
    return {name: done[name] for name in kind.branches}


def _route(kind: syntax.Route, path: str, frame: Frame) -> Program[Value]:
    withheld.require(value := frame.value(kind.on))
    if kind_of(value) not in ("string", "int", "bool", "null"):
        raise fault("fault.type", "a route is on a string, an int or a bool", kind.on.member.position)
    key = None if value is None else to_text(value)
    branch = key if key in kind.cases else "default" if kind.default else None
    body = kind.default if key is None else kind.cases.get(key, kind.default)
    yield RouteTaken(path, branch)
    every = [each for each in (*kind.cases.values(), kind.default) if each]
    names = (name for each in every for name in (["result"] if each.result else (s.id for s in each.steps)))
    given = (yield from _body(body, frame.inside(f"{path}."))) if body else {}
    return dict.fromkeys(names) | ({"result": given} if body and body.result else given) | {"branch": branch}


def _repeat(kind: syntax.Repeat, name: str, path: str, frame: Frame, at: Position) -> Program[Value]:
    most, given = _count(kind.max, frame, limits.LOOP_PASSES), None
    looks_back = any(each[0] == name for text in syntax.parts(kind, Text) for each in text.references)
    for number in range(most):
        if number and kind.interval:
            yield from _sleep(StepId(f"{path}[{number}].$interval"), kind.interval, frame)
        inner = frame.inside(f"{path}[{number}].").seeing({name: given})
        yield from frame.run.run_body(kind.body, inner)
        is_last = inner.value(kind.until, BOOL) if kind.until else number + 1 == most
        if is_last or looks_back:
            given = inner.gives(kind.body)
        if is_last:
            return given
    raise Failure("flow.repeat_exhausted", f"`until` did not hold in {most:,} passes", at)


def _call(step: Step, kind: syntax.Call, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    callee, run, at = kind.callee, frame.run, step.member.position
    assert callee is not None
    arguments = frame.value(kind.arguments, callee.inputs)
    text = encoded(arguments, "a callee's inputs", at)
    if run.options.dry_run and not callee.workflow.suppresses:
        raise Suppressed
    called = Called(callee.path, callee.workflow)
    terms = {"context": context(step, deadline, callee.path, callee.pin), "gives": to_json(callee.outputs)}
    asked, keep_undo = {"with": text, "terms": terms}, run.keep_undo if run.keeps_undos else None
    child = Child(
        called,
        StepId(path),
        at,
        run.doubt,
        aside=True,
        asked=asked,
        keep_undo=keep_undo,
        runs_on=frame.runs_on,
    )
    try:
        return (yield from child.run(arguments, run.options, run.places, run.above, retained))
    except StepError as error:
        # However the child failed, its caller sees an ordinary failure.
        failure = Failure.of_other(error)
        if isinstance(error, Failure) and error.origin:
            failure.origin = f"{untried(path)}.{error.origin}"
        raise failure from None
