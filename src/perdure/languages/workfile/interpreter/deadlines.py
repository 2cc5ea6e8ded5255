"""A step's `timeout`."""

from collections.abc import Callable
from typing import TypeVar

from perdure.definition.workfile_json import Value
from perdure.engine.concurrency import ended
from perdure.engine.requests import Branch, Join, Program, Spawn, Stop, Timer
from perdure.engine.unknown_outcome import awaited
from perdure.languages.workfile.interpreter.failures import Failure, marked

T = TypeVar("T")


class Deadline:
    """One timer for all of a step's work. Between two races, as while the step is held, it cuts nothing off.

    Whoever races must be `apart`, so that the timer is given up with them.
    """

    def __init__(self, timer: Timer | None, what: str = "The step") -> None:
        self._timer = timer
        self._what = what
        self._alarm: Branch | None = None
        self.failure: Failure | None = None
        """What it has raised."""
        self.fallback: Callable[[], Value] | None = None
        """What the step gives in place of failing."""

    @property
    def seconds(self) -> float | None:
        return self._timer.seconds if self._timer else None

    def race(self, program: Program[T]) -> Program[T]:
        if (timer := self._timer) is None:
            return (yield from program)
        alarm = self._alarm = self._alarm or (yield Spawn(awaited(timer)))
        if not alarm.ended:
            work: Branch = yield Spawn(marked(program, timer.step.path))
            while not (work.ended or alarm.ended):
                yield Join()
            if work.ended:
                value: T = work.result()
                return value
            yield Stop(work)
            yield from ended(work)
        self.failure = Failure(
            "flow.timeout", f"{self._what} timed out after {timer.seconds:g}s", timer.position
        )
        raise self.failure.of(timer.step)
