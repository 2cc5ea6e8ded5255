"""Runs blocking work on threads of its own, so that the executor can still take a signal."""

import gc
import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from perdure.engine.driver import GivenUp
from perdure.engine.requests import Action, Cause, Dropped, Failed, Outcome, StepId, Unknown


class _WorkThread(threading.Thread):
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


class _RunningAction(NamedTuple):
    action: Action
    thread: _WorkThread
    deadline: float


class ActionThreads:
    """Runs actions side by side. The work of each asks now and then whether it is still wanted.

    A read that is cut off is abandoned at once, since it changes nothing. Any other action is waited for.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self.under_way: dict[StepId, _RunningAction] = {}
        self._cut: dict[StepId, Cause] = {}

    def start(self, action: Action, work: Callable[[Callable[[], bool]], Outcome]) -> None:
        def is_wanted() -> bool:
            return action.step in self.under_way and action.step not in self._cut

        thread = _WorkThread(lambda: work(is_wanted), self._wake)
        deadline = time.monotonic() + (action.timeout or math.inf)
        self.under_way[action.step] = _RunningAction(action, thread, deadline)
        thread.start()

    def cut(self, action: Action, cause: Cause) -> None:
        if action.step in self.under_way and action.step not in self._cut:
            self._cut[action.step] = cause
            self._wake()

    def collect(self) -> list[tuple[Action, Outcome]]:
        """The actions that have ended or been abandoned since the last call."""
        ended: list[tuple[Action, Outcome]] = []
        for step, running in list(self.under_way.items()):
            if outcome := self._outcome(running):
                del self.under_way[step]
                self._cut.pop(step, None)
                ended.append((running.action, outcome))
        return ended

    def _outcome(self, running: _RunningAction) -> Outcome | None:
        action, thread, deadline = running
        cause = self._cut.get(action.step)
        if action.effect == "read" and cause:
            return Unknown(cause)
        if not thread.is_done:
            return Unknown("timeout") if action.effect == "read" and time.monotonic() >= deadline else None
        outcome: Outcome = thread.result()
        # The work only knows that it was no longer wanted, and not why.
        if cause and isinstance(outcome, Unknown):
            return Unknown(cause, outcome.partial)
        return Dropped() if cause and isinstance(outcome, Failed) else outcome


def timeout_on_thread(action: Action) -> float | None:
    """The timeout for the work itself. A read gets a second more, so that `ActionThreads` abandons it first
    and it counts as timed out."""
    if action.timeout and action.effect == "read":
        return action.timeout + 1
    return action.timeout


def run_alone(work: Callable[[], Any], gives_up: Callable[[], bool]) -> Any:
    """Runs work that nothing can interrupt, and whose objects no other thread may even free.

    Raises GivenUp, and leaves the work running, once `gives_up` returns True.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    thread = _WorkThread(work, lambda: None)
    thread.start()
    while not thread.is_done:
        thread.join(0.05)
        if not thread.is_done and gives_up():
            gc.freeze()
            raise GivenUp
    if was_collecting:
        gc.enable()
    return thread.result()
