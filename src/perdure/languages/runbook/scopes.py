"""Things that must end: clean-up, timeouts, and the scopes that daemons and temporary folders live in."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import semantics
from perdure.engine.concurrency import ended
from perdure.engine.notes import aside
from perdure.engine.requests import Action, Cancelled, Program, Spawn, StepError, StepId, Stop
from perdure.engine.semantics import Rule
from perdure.engine.timeout import Deadline, within
from perdure.engine.unknown_outcome import perform
from perdure.errors import Position
from perdure.languages.runbook.expansion import Body, Break, Printed, read_clock
from perdure.languages.runbook.frames import Frame, Scope


def finishing(program: Program[Any], clean_up: Callable[[], Program[object]]) -> Program[Any]:
    """Not Python's `finally`, which would also run when an execution is merely given up."""
    try:
        value = yield from program
    except (StepError, Cancelled, Break, Printed) as first:
        try:
            yield from clean_up()
        except StepError as second:
            told = f"Then its clean-up failed at {second.position}: {second.message}"
            if isinstance(first, StepError):
                first.message += "\n" + told
            elif isinstance(first, Cancelled):
                yield aside(told + "\n", second.position)
            else:
                raise
        raise first from None
    yield from clean_up()
    return value


def in_branch(program: Program[Any], run: Callable[[Program[Any]], Program[Any]]) -> Program[Any]:
    """Lets `run` put `program` in another branch. Our own exceptions cross back as values."""

    def guarded() -> Program[Any]:
        try:
            return (yield from program)
        except (Break, Printed) as leaving:
            return leaving

    if isinstance(value := (yield from run(guarded())), Break | Printed):
        raise value
    return value


def minding_cuts(frame: Frame, body: Body) -> Program[Any]:
    """Adds to a failure the writes that were cut off on its account."""
    doubts: list[Action] = []
    try:
        return (yield from body(replace(frame, doubts=(*frame.doubts, doubts))))
    except StepError as error:
        for action in doubts:
            told = f"\nStep {action.step.path} at {action.position} was cut off, and may have taken effect."
            by_path = yield from semantics.applies(Rule.KILLED_STEPS_BY_PATH)
            is_own = action.step.path == error.step if by_path else action.position == error.position
            if not is_own and told not in error.message:
                error.message += told
        raise


def limited(
    seconds: float, step: StepId, what: str, position: Position | None, frame: Frame, body: Body
) -> Program[Any]:
    """Runs `body` under a timeout. `step` names the timer, and `what` begins the error's message."""
    deadline = Deadline(step, seconds, position, what)

    def timed(inner: Frame) -> Program[Any]:
        return in_branch(body(inner), lambda program: within(deadline, program))

    return minding_cuts(replace(frame, patience=min(frame.patience, seconds)), timed)


def scoped(frame: Frame, body: Body, *, is_component: bool = False) -> Program[Any]:
    scope = Scope(frame.session.count("scopes"), None if is_component else frame.scope)

    def close() -> Program[None]:
        while scope.clean_ups:
            yield from scope.clean_ups.pop()()

    def stoppable(program: Program[Any]) -> Program[Any]:
        scope.branch = branch = yield Spawn(program)
        yield from ended(branch)
        return None if scope.failure else branch.result()

    def whole(inner: Frame) -> Program[Any]:
        program = finishing(body(replace(inner, scope=scope)), close)
        value = yield from (in_branch(program, stoppable) if frame.session.keeps else program)
        if scope.failure:
            raise scope.failure
        return value

    return minding_cuts(frame, whole) if frame.session.keeps else whole(frame)


def keep(action: Action, frame: Frame, on_exit: Callable[[Json], StepError] | None = None) -> Program[None]:
    """Brings a background action up, and keeps it up until the scope ends: also in each later execution.

    Failing to come up is an error of this place. Failing later ends the scope.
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
    yield from read_clock(StepId(f"{action.step.path}.up"), action.position)
    if branch.ended:
        branch.result()
    is_up = True


def declare_live(names: tuple[str, ...], frame: Frame, position: Position) -> list[int]:
    """Returns the scopes whose live bindings are seen here. The last one gets the new ones."""
    for name in names:
        if name in frame.bindings:
            raise StepError(
                "binding.live", f"{name} is an ordinary binding, and cannot be a live one too", position
            )
    frame.scope.live.update(names)
    return [scope.number for scope in frame.scope.chain]
