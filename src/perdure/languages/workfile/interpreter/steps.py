"""Applies a step's policy, whatever its kind.

From the outside in, that is `when`, `on_fail`, `finally`, `catch`, `timeout` and `retry`.
"""

from msgspec.structs import replace

from perdure import limits
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.concurrency import apart
from perdure.engine.dry_run import SUPPRESSED, Suppressed, suppressed_members
from perdure.engine.milestones import StepBegan
from perdure.engine.notes import StepEnded, aside
from perdure.engine.requests import Abort, Cancelled, Pause, Program, StepError, StepId
from perdure.engine.retry import RetryPolicy, Tries
from perdure.engine.step_path import Role
from perdure.languages.common import codes
from perdure.languages.common.types import BOOL, Misfit, conform
from perdure.languages.workfile.interpreter import actions, agents, control_flow, events
from perdure.languages.workfile.interpreter.deadlines import StepDeadline
from perdure.languages.workfile.interpreter.failures import (
    Failure,
    Stopped,
    fault,
    is_retryable,
    mark,
    report_handled,
)
from perdure.languages.workfile.interpreter.frames import BodyFrame, WorkfileRun
from perdure.languages.workfile.interpreter.recovery import Recovery
from perdure.languages.workfile.syntax import (
    Act,
    Agent,
    Body,
    CallStep,
    Handler,
    Recover,
    RouteStep,
    Sleep,
    Step,
    Term,
    WaitFor,
)

_PAUSE_EVERY = 64


def run_body(body: Body, frame: BodyFrame) -> Program[None]:
    """Runs the steps in turn, and binds the result of each in the frame."""
    for step in body.steps:
        if type(step.on_fail) is Recover:
            yield from Recovery(body, frame, _run_step).run()
            return
    bindings = frame.bindings.maps[0]
    for step in body.steps:
        bindings[step.id] = yield from _run_step(step, frame.prefix + step.id, frame)


def _run_step(step: Step, path: str, frame: BodyFrame) -> Program[Value]:
    """Returns what the step binds, and notes how it has ended.

    Every resume of the program passes through each generator around the step that asked, so the way of a
    step that simply succeeds is kept in this one.
    """
    run, name, handled_code = frame.run, step_path.untried(path), None
    run.step_count += 1
    if run.step_count % _PAUSE_EVERY == 0:
        yield Pause()
    if run.step_count > limits.WORKFILE_STEPS:
        raise Abort("flow.limit", f"A run has at most {limits.WORKFILE_STEPS:,} steps", step.member.position)
    if step.runs_on:
        frame = replace(frame, runs_on=step.runs_on)
    has_begun = False
    try:
        try:
            if step.when and not (yield from _guard(step.when, path, frame)):
                yield StepEnded(name, outcome="skipped")
                return None
            has_begun = True
            yield StepBegan(path, type(step.kind) is WaitFor)
            if step.clean_up:
                value, handled_code = yield from _with_clean_up(step.clean_up, step, path, frame)
            elif step.timeout:
                value = yield from _with_timeout(step.timeout, step, path, frame)
            else:
                value = yield from _with_retries(step, path, frame, None)
        except Failure as failure:
            if step.clean_up and has_begun:
                raise  # Its handlers have had their turn.
            value, handled_code = (yield from _catch(failure, step, path, frame)), failure.code
    except Suppressed as suppressed:
        yield StepEnded(name, outcome="suppressed")
        request = f": {suppressed.request}" if suppressed.request else ""
        yield aside(f"Step {name} is suppressed{request}\n", step=name)
        return SUPPRESSED
    except (Failure, Abort) as failure:
        goes_on = isinstance(failure, Failure) and step.on_fail == "continue"
        if isinstance(failure, Failure) and not goes_on:
            yield from mark(failure, path)
        yield StepEnded(name, None, step.member.position, outcome="failed", code=failure.code)
        if not goes_on:
            raise
        yield aside(f"Step {name} failed, and the run goes on: {failure.message}\n", step=name)
        return None
    except Stopped as stop:
        reason = stop.reason if stop.is_literal else None
        yield StepEnded(name, outcome="succeeded", stop=stop.path, reason=reason)
        raise
    except Cancelled:
        yield StepEnded(name, outcome="cancelled")
        raise
    yield _success_note(step, name, value, handled_code, run)
    return value


def _success_note(
    step: Step, name: str, value: Value, handled_code: str | None, run: WorkfileRun
) -> StepEnded:
    text = run.retained(value)
    return StepEnded(
        name,
        text,
        step.member.position if handled_code else None,
        outcome="succeeded",
        code=handled_code,
        branch=value["branch"] if type(step.kind) is RouteStep and handled_code is None else None,
        suppressed=tuple(suppressed_members(value)) if run.options.dry_run and text else (),
    )


def _guard(when: Term, path: str, frame: BodyFrame) -> Program[bool]:
    holds: bool = frame.value(when, BOOL)
    yield from frame.run.explain(path, "when", holds)
    return holds


def _with_clean_up(
    clean_up: Body, step: Step, path: str, frame: BodyFrame
) -> Program[tuple[Value, str | None]]:
    """Runs the step and its handler, and then its `finally`. Returns what it binds, and a handled code."""

    def finish() -> Program[None]:
        return run_body(clean_up, frame.inside(step_path.join(path, Role.FINALLY)))

    handled_code = None
    try:
        try:
            if step.timeout:
                value = yield from _with_timeout(step.timeout, step, path, frame)
            else:
                value = yield from _with_retries(step, path, frame, None)
        except Failure as failure:
            value, handled_code = (yield from _catch(failure, step, path, frame)), failure.code
    except Failure as first:
        yield from mark(first, path)
        try:
            yield from finish()
        except Failure as second:
            first.message += f"\nThen its finally failed at {second.position}: {second.message}"
        except Stopped:
            pass  # A stop would turn the failure into a success.
        raise first from None
    except Cancelled:
        try:
            yield from finish()
        except (Failure, Stopped) as second:
            yield aside(f"Then its finally failed at {second.position}: {second.message}\n")
        raise
    except (Stopped, Suppressed):
        yield from finish()
        raise
    yield from finish()
    return value, handled_code


def _catch(failure: Failure, step: Step, path: str, frame: BodyFrame) -> Program[Value]:
    """Returns the result of the first handler that takes the failure. Raises it again if none does."""
    if failure.is_fault and not failure.origin:
        yield from frame.run.explain(path, "fault", {"code": failure.code})
    failure.origin = failure.origin or step_path.untried(path)
    handler = next((handler for handler in step.catch if _takes(handler, failure)), None)
    if handler is None:
        raise failure
    error = failure.as_binding(step_path.untried(frame.prefix))
    inner = frame.inside(step_path.join(path, Role.CATCH), {"error": error, control_flow.CAUGHT: failure})
    try:
        yield from run_body(handler.body, inner)
    except Failure as second:
        if second is failure:
            raise
        yield from report_handled(failure, second)
        # `perdure retry` goes on from the action that failed, rather than from a `fail` that passed that on.
        second.step = second.step or failure.step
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


def _takes(handler: Handler, failure: Failure) -> bool:
    return not failure.is_fault if handler.codes is None else codes.matches(failure.code, handler.codes)


def _with_timeout(timeout: Term, step: Step, path: str, frame: BodyFrame) -> Program[Value]:
    timer = StepId(step_path.join(path, Role.TIMEOUT))
    deadline = StepDeadline(timer, frame.seconds(timeout), step.member.position)
    try:
        return (yield from apart(_with_retries(step, path, frame, deadline)))
    except Failure as failure:
        if failure is deadline.error and deadline.fallback:
            return deadline.fallback()
        raise


def _with_retries(step: Step, path: str, frame: BodyFrame, deadline: StepDeadline | None) -> Program[Value]:
    """An action or an agent applies `retry` to each request. Any other step is tried again whole."""
    match step.kind:
        case Act():
            return actions.act(step, step.kind, path, frame, deadline)
        case Agent():
            return agents.run_agent(step, step.kind, path, frame, deadline)
    if step.retry:
        program = _WholeStepTries(step.retry, step, path, frame, deadline).run()
    else:
        program = _once(step, path, frame, deadline)
    return deadline.bound(program) if deadline else program


class _WholeStepTries(Tries[Value]):
    """Tries all of a step again, unless a write in it is in doubt."""

    def __init__(
        self, policy: RetryPolicy, step: Step, path: str, frame: BodyFrame, deadline: StepDeadline | None
    ) -> None:
        super().__init__(policy, path, step.member.position)
        self._step = step
        self._first_path = path
        self._frame = frame
        self._deadline = deadline
        self._doubts_before = len(frame.run.writes_in_doubt)

    def attempt(self) -> Program[Value]:
        path = step_path.tried(self._first_path, self.used)
        program = _once(self._step, path, self._frame, self._deadline)
        if self.policy.timeout:
            timer = StepId(step_path.join(path, Role.ATTEMPT))
            program = StepDeadline(timer, self.policy.timeout, self.position, "An attempt").bound(program)
        return apart(program)

    def is_retryable(self, error: StepError) -> bool:
        return is_retryable(error, self.policy)

    def obstacle(self) -> str | None:
        own = step_path.untried(self._first_path)
        for path in self._frame.run.writes_in_doubt[self._doubts_before :]:
            if step_path.is_within(path, own):
                return f"Not tried again, since {path} may have taken effect."
        return None


def _once(step: Step, path: str, frame: BodyFrame, deadline: StepDeadline | None) -> Program[Value]:
    if isinstance(step.kind, WaitFor):
        return events.wait_for(step, step.kind, path, frame, deadline)
    program = control_flow.program_of(step, path, frame, deadline)
    if frame.run.options.explained and not isinstance(step.kind, CallStep | Sleep):
        return _explained(program, path, frame.run)
    return program


def _explained(program: Program[Value], path: str, run: WorkfileRun) -> Program[Value]:
    value = yield from program
    yield from run.explain(path, "result", value)
    return value
