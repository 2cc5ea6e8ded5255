"""Timeouts that bound a part of a program, such as a step with all its attempts, or the whole run.

The timer and the work are sibling branches, and the first to end decides. The timeout of a single action is
`Action.timeout` instead, which the driver enforces.
"""

from typing import TypeVar

from msgspec.structs import replace

from perdure.engine import step_path
from perdure.engine.concurrency import apart, ended
from perdure.engine.requests import Branch, Join, Program, Spawn, StepError, StepId, Stop, Timer
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position

T = TypeVar("T")

TIMED_OUT = "flow.timeout"


class Deadline:
    """One timer for all the work of a step, which may come in several stretches.

    It cuts nothing off between two stretches, as while the step is held. Its user must run `apart`, so that
    the timer is given up when the step ends.
    """

    error_type: type[StepError] = StepError

    def __init__(
        self, step: StepId, seconds: float, position: Position | None, subject: str = "The step"
    ) -> None:
        """`step` names the timer, and `subject` begins the error's message."""
        self.step = step
        self.seconds = seconds
        self.error: StepError | None = None
        """The error that it has raised, if it has."""
        self._timer = Timer(step, seconds, position, background=True)
        self._subject = subject
        self._alarm: Branch | None = None
        self._starts = 1

    def bound(self, program: Program[T]) -> Program[T]:
        """Runs one stretch of work. The first starts the timer."""
        alarm = yield from self._started()
        if alarm.ended:
            raise self._timed_out()
        return (yield from self._race((yield Spawn(program))))

    def restart(self) -> Program[None]:
        """Gives the next stretch the whole time again."""
        if self._alarm:
            yield Stop(self._alarm)
            yield from ended(self._alarm)
        self._starts += 1
        self._timer = replace(self._timer, step=StepId(step_path.tried(self.step.path, self._starts)))
        self._alarm = self.error = None

    def bound_all(self, program: Program[T]) -> Program[T]:
        """Runs all of the work. Stored runs have its branch before that of the timer."""
        return (yield from self._race((yield Spawn(program))))

    def _started(self) -> Program[Branch]:
        alarm: Branch = self._alarm or (yield Spawn(awaited(self._timer)))
        self._alarm = alarm
        return alarm

    def _race(self, work: Branch) -> Program[T]:
        alarm = yield from self._started()
        while not (work.ended or alarm.ended):
            yield Join()
        if work.ended:
            value: T = work.result()
            return value
        yield Stop(work)
        yield from ended(work)
        raise self._timed_out()

    def _timed_out(self) -> StepError:
        message = f"{self._subject} timed out after {self.seconds:g}s"
        self.error = self.error_type(TIMED_OUT, message, self._timer.position).of(self._timer.step)
        return self.error


def within(deadline: Deadline, program: Program[T]) -> Program[T]:
    """Runs `program`, and cancels it and fails with flow.timeout if the deadline comes first."""
    return apart(deadline.bound_all(program))


def run_deadline(seconds: float) -> Deadline:
    """The deadline of a whole run. Its path has no ordinal, so that adding a timeout renames no step."""
    return Deadline(StepId(Role.TIMEOUT.value), seconds, None, "The run")
