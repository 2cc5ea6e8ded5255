"""Runs part of a runbook with a clean-up, under a timeout, or in a scope for daemons and folders."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import semantics, step_path
from perdure.engine.concurrency import ended
from perdure.engine.notes import aside
from perdure.engine.requests import Action, Cancelled, Program, Spawn, StepError, StepId, Stop
from perdure.engine.semantics import Rule
from perdure.engine.timeout import Deadline, within
from perdure.engine.unknown_outcome import perform
from perdure.errors import Position
from perdure.languages.runbook.expansion import Body, LoopBreak, PrintedErrors, read_clock
from perdure.languages.runbook.frames import Frame, Scope


def with_clean_up(program: Program[Any], clean_up: Callable[[], Program[object]]) -> Program[Any]:
    """Runs `clean_up` after `program`, however that ends.

    Python's `finally` would not do, since it also runs when an execution is merely given up.
    """
    try:
        value = yield from program
    except (StepError, Cancelled, LoopBreak, PrintedErrors) as first:
        try:
            yield from clean_up()
        except StepError as second:
            text = f"Then its clean-up failed at {second.position}: {second.message}"
            if isinstance(first, StepError):
                first.message += "\n" + text
            elif isinstance(first, Cancelled):
                yield aside(text + "\n", second.position)
            else:
                raise
        raise first from None
    yield from clean_up()
    return value


def in_branch(program: Program[Any], run: Callable[[Program[Any]], Program[Any]]) -> Program[Any]:
    """Lets `run` put `program` in another branch.

    The engine knows nothing of Break and Printed, so they come back as values and are raised again here.
    """

    def catching() -> Program[Any]:
        try:
            return (yield from program)
        except (LoopBreak, PrintedErrors) as leaving:
            return leaving

    if isinstance(value := (yield from run(catching())), LoopBreak | PrintedErrors):
        raise value
    return value


def reporting_cut_writes(frame: Frame, body: Body) -> Program[Any]:
    """Runs `body`, and names in its failure the writes that the failure cut off."""
    doubts: list[Action] = []
    try:
        return (yield from body(replace(frame, doubts=(*frame.doubts, doubts))))
    except StepError as error:
        for action in doubts:
            text = f"\nStep {action.step.path} at {action.position} was cut off, and may have taken effect."
            by_path = yield from semantics.applies(Rule.KILLED_STEPS_BY_PATH)
            is_own = action.step.path == error.step if by_path else action.position == error.position
            if not is_own and text not in error.message:
                error.message += text
        raise


def with_timeout(
    seconds: float, step: StepId, what: str, position: Position | None, frame: Frame, body: Body
) -> Program[Any]:
    """Runs `body` under a timeout. `step` names the timer, and `what` begins the error's message."""
    deadline = Deadline(step, seconds, position, what)

    def timed(inner: Frame) -> Program[Any]:
        return in_branch(body(inner), lambda program: within(deadline, program))

    return reporting_cut_writes(replace(frame, shortest_timeout=min(frame.shortest_timeout, seconds)), timed)


def scoped(frame: Frame, body: Body, *, is_component: bool = False) -> Program[Any]:
    """Runs `body` in a new scope, whose clean-ups run when it ends. A daemon that fails stops it early."""
    scope = Scope(frame.session.count("scopes"), None if is_component else frame.scope)

    def close() -> Program[None]:
        while scope.clean_ups:
            yield from scope.clean_ups.pop()()

    def stoppable(program: Program[Any]) -> Program[Any]:
        scope.branch = branch = yield Spawn(program)
        yield from ended(branch)
        return None if scope.failure else branch.result()

    def run_in_scope(inner: Frame) -> Program[Any]:
        program = with_clean_up(body(replace(inner, scope=scope)), close)
        value = yield from (in_branch(program, stoppable) if frame.session.has_background else program)
        if scope.failure:
            raise scope.failure
        return value

    return reporting_cut_writes(frame, run_in_scope) if frame.session.has_background else run_in_scope(frame)


def keep_running(
    action: Action, frame: Frame, on_exit: Callable[[Json], StepError] | None = None
) -> Program[None]:
    """Starts a background action and keeps it running until the scope ends, in later executions too.

    If it fails to start, the error is raised here. If it fails later, it ends the scope.
    """
    scope, is_up = frame.scope, False
    action = replace(action, background=frame.session.count("kept"))

    def watch() -> Program[None]:
        try:
            exited = yield from perform(action)
            if on_exit:
                raise on_exit(exited).of(action.step)
        except StepError as error:
            if not is_up:
                raise
            scope.failure = scope.failure or error
            if scope.branch:
                yield Stop(scope.branch)

    def stop() -> Program[object]:
        yield Stop(branch)
        return (yield from ended(branch))

    branch = yield Spawn(watch())
    scope.clean_ups.append(stop)
    # Any action will do to wait with, since none starts while a background action is coming up.
    assert action.position is not None
    yield from read_clock(StepId(step_path.join(action.step.path, "up")), action.position)
    if branch.ended:
        branch.result()
    is_up = True


def declare_live(names: tuple[str, ...], frame: Frame, position: Position) -> list[int]:
    """Adds live bindings to the current scope. Returns the numbers of the visible scopes, that one last."""
    for name in names:
        if name in frame.bindings:
            raise StepError(
                "binding.live", f"{name} is an ordinary binding, and cannot be a live one too", position
            )
    frame.scope.live.update(names)
    return [scope.number for scope in frame.scope.chain]
