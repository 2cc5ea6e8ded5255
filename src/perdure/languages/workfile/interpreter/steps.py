"""A step's policy, whatever its kind. From the outside in: `when`, `on_fail`, `catch`, `timeout`, `retry`."""

from msgspec.structs import replace

from perdure import limits
from perdure.definition.workfile_json import Value
from perdure.engine.concurrency import apart
from perdure.engine.milestones import StepBegan
from perdure.engine.notes import StepEnded, aside
from perdure.engine.requests import Cancelled, Pause, Program, StepId, Timer
from perdure.languages.common import codes
from perdure.languages.common.types import BOOL, Misfit, conform
from perdure.languages.workfile.interpreter import actions, agents, control_flow, events
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import (
    SUPPRESSED,
    Abort,
    Failure,
    Stopped,
    Suppressed,
    add_handled,
    mark,
)
from perdure.languages.workfile.interpreter.frames import Frame, fault, retained, suppressed_members, untried
from perdure.languages.workfile.interpreter.retrying import Budget
from perdure.languages.workfile.syntax import (
    Act,
    Agent,
    Body,
    Call,
    Handler,
    Recover,
    Route,
    Sleep,
    Step,
    Term,
    WaitFor,
)

_PAUSE_EVERY = 64


def run_body(body: Body, frame: Frame) -> Program[None]:
    """Binds each step's result in the frame."""
    if any(isinstance(step.on_fail, Recover) for step in body.steps):
        from perdure.languages.workfile.interpreter.recovery import Recovery

        yield from Recovery(body, frame, _counted).run()
        return
    for step in body.steps:
        yield from _counted(step, frame.prefix + step.id, frame)


def _counted(step: Step, path: str, frame: Frame) -> Program[None]:
    run = frame.run
    run.steps += 1
    if run.steps % _PAUSE_EVERY == 0:
        yield Pause()
    if run.steps > limits.WORKFILE_STEPS:
        raise Abort("flow.limit", f"A run has at most {limits.WORKFILE_STEPS:,} steps", step.member.position)
    frame.bindings[step.id] = yield from _step(
        step, path, replace(frame, runs_on=step.runs_on) if step.runs_on else frame
    )


def _step(step: Step, path: str, frame: Frame) -> Program[Value]:
    def ended(outcome: str, code: str | None = None) -> StepEnded:
        return StepEnded(
            untried(path), None, step.member.position if code else None, outcome=outcome, code=code
        )

    try:
        try:
            if step.when and not (yield from _guard(step.when, path, frame)):
                yield ended("skipped")
                return None
            yield StepBegan(path, isinstance(step.kind, WaitFor))
            value, code = (yield from _timed(step, path, frame)), None
        except Failure as failure:
            if failure.is_fault and not failure.origin:
                yield from frame.run.explain(path, "fault", {"code": failure.code})
            failure.origin = failure.origin or untried(path)
            if (handler := next((each for each in step.catch if _takes(each, failure)), None)) is None:
                raise
            value, code = (yield from _handled(handler, failure, step, path, frame)), failure.code
    except Suppressed as suppressed:
        yield ended("suppressed")
        yield aside(f"Step {untried(path)} is suppressed{suppressed.what}\n")
        return SUPPRESSED
    except (Failure, Abort) as failure:
        if isinstance(failure, Failure) and step.on_fail != "continue":
            yield from mark(failure, path)
        yield ended("failed", failure.code)
        if isinstance(failure, Abort) or step.on_fail != "continue":
            raise
        yield aside(f"Step {untried(path)} failed, and the run goes on: {failure.message}\n")
        return None
    except Stopped as stop:
        yield replace(ended("succeeded"), stop=stop.path, reason=stop.reason if stop.is_literal else None)
        raise
    except Cancelled:
        yield ended("cancelled")
        raise
    note = replace(ended("succeeded", code), value=retained(value))
    if isinstance(step.kind, Route) and code is None:
        note = replace(note, branch=value["branch"])
    if frame.run.options.dry_run and note.value and (pointers := list(suppressed_members(value))):
        note = replace(note, suppressed=tuple(pointers))
    yield note
    return value


def _guard(when: Term, path: str, frame: Frame) -> Program[bool]:
    holds: bool = frame.value(when, BOOL)
    yield from frame.run.explain(path, "when", holds)
    return holds


def _takes(handler: Handler, failure: Failure) -> bool:
    return not failure.is_fault if handler.codes is None else codes.matches(failure.code, handler.codes)


def _handled(handler: Handler, failure: Failure, step: Step, path: str, frame: Frame) -> Program[Value]:
    inner = frame.inside(f"{path}.(catch).", error=failure.as_binding(untried(frame.prefix)))
    try:
        yield from run_body(handler.body, inner)
    except Failure as again:
        yield from add_handled(failure, again)
        # A retry goes on from the action that failed, rather than from a `fail` that passed that on.
        again.step = again.step or failure.step
        raise
    if handler.body.result is None:
        return None
    value = inner.value(handler.body.result)
    if not isinstance(step.kind, Act) or (operation := step.kind.invocation.operation) is None:
        return value
    try:
        return conform(value, operation.result, "the handler's result", closed=False)
    except Misfit as misfit:
        raise fault("fault.type", str(misfit), handler.body.result.member.position) from None


def _timed(step: Step, path: str, frame: Frame) -> Program[Value]:
    if step.timeout is None:
        return (yield from _kind(step, path, frame, Deadline(None)))
    timer = Timer(
        StepId(f"{path}.$timeout"), frame.seconds(step.timeout), step.member.position, background=True
    )
    deadline = Deadline(timer)
    try:
        return (yield from apart(_kind(step, path, frame, deadline)))
    except Failure as failure:
        if failure is deadline.failure and deadline.fallback:
            return deadline.fallback()
        raise


def _kind(step: Step, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    if isinstance(kind := step.kind, Act):
        return actions.act(step, kind, path, frame, deadline)
    if isinstance(kind, Agent):
        return agents.agent(step, kind, path, frame, deadline)
    return deadline.race(
        _tries(step, path, frame, deadline) if step.retry else _once(step, path, frame, deadline)
    )


def _tries(step: Step, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    """All of the step again, unless a write in it is in doubt."""
    budget, known = Budget(step.retry, path, step.member.position), len(frame.run.doubts)
    while True:
        budget.used += 1
        marked, seconds = path + f"@{budget.used}" * (budget.used > 1), budget.retry.timeout
        timer = seconds and Timer(
            StepId(f"{marked}.$attempt"), seconds, step.member.position, background=True
        )
        try:
            return (
                yield from apart(
                    Deadline(timer or None, "An attempt").race(_once(step, marked, frame, deadline))
                )
            )
        except Failure as failure:
            if not budget.allows(failure):
                raise
            inside = untried(path) + ".", untried(path) + "["
            if doubt := next((each for each in frame.run.doubts[known:] if each.startswith(inside)), None):
                failure.message += f"\nNot tried again, since {doubt} may have taken effect."
                raise
            yield from budget.pause(failure)


def _once(step: Step, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    if isinstance(step.kind, WaitFor):
        return (yield from events.wait_for(step, step.kind, path, frame, deadline))
    value = yield from control_flow.carry_out(step, path, frame, deadline)
    if frame.run.options.explained and not isinstance(step.kind, Call | Sleep):
        yield from frame.run.explain(path, "result", value)
    return value
