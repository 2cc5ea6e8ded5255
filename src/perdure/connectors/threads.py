"""Blocking work on threads of its own, so that the executor can still take a signal."""

import gc
import threading
import time
from collections.abc import Callable
from typing import Any

from perdure.engine.driver import GivenUp
from perdure.engine.requests import Action, Cause, Dropped, Failed, Outcome, StepId, Unknown


class _Job(threading.Thread):
    def __init__(self, work: Callable[[], Any], wake: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._wake = wake
        self._ending: tuple[Any, BaseException | None] | None = None

    def run(self) -> None:
        try:
            self._ending = self._work(), None
        except BaseException as error:
            self._ending = None, error
        self._wake()

    @property
    def is_done(self) -> bool:
        return self._ending is not None

    def result(self) -> Any:
        assert self._ending is not None
        value, error = self._ending
        if error:
            raise error
        return value


class Jobs:
    """Actions that run side by side, and ask now and then whether they are still wanted.

    A read that is cut off is merely left, since it changes nothing. Anything else is waited for.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._jobs: dict[StepId, tuple[Action, _Job, float]] = {}
        self._cut: dict[StepId, Cause] = {}

    def start(self, action: Action, work: Callable[[Callable[[], bool]], Outcome]) -> None:
        job = _Job(
            lambda: work(lambda: action.step in self._jobs and action.step not in self._cut), self._wake
        )
        self._jobs[action.step] = action, job, time.monotonic() + (action.timeout or float("inf"))
        job.start()

    def cut(self, action: Action, cause: Cause) -> None:
        if action.step in self._jobs:
            self._cut.setdefault(action.step, cause)

    def collect(self) -> list[tuple[Action, Outcome]]:
        ended: list[tuple[Action, Outcome]] = []
        for step, (action, job, deadline) in list(self._jobs.items()):
            cause = self._cut.get(step) or ("timeout" if time.monotonic() >= deadline else None)
            is_left = cause and action.effect == "read" and (step in self._cut or not job.is_done)
            if job.is_done or is_left:
                del self._jobs[step]
                outcome = Unknown(cause) if cause and is_left else job.result()
                # The work only knows that it was no longer wanted, and not why.
                if (why := self._cut.pop(step, None)) and isinstance(outcome, Unknown):
                    outcome = Unknown(why, outcome.partial)
                elif why and isinstance(outcome, Failed):
                    outcome = Dropped()
                ended.append((action, outcome))
        return ended


def alone(work: Callable[[], Any], gives_up: Callable[[], bool]) -> Any:
    """Runs work that nothing can interrupt, and whose objects no other thread may so much as free."""
    was_collecting = gc.isenabled()
    gc.disable()
    job = _Job(work, lambda: None)
    job.start()
    while not job.is_done:
        job.join(0.05)
        if not job.is_done and gives_up():
            gc.freeze()
            raise GivenUp
    if was_collecting:
        gc.enable()
    return job.result()
