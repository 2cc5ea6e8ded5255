"""Trying a step again: the policy, and the one loop that follows it.

A form translates its syntax into a `RetryPolicy`, and says in a subclass of `Tries` how one try is made.
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from msgspec import Struct

from perdure.engine import step_path
from perdure.engine.notes import Aside, aside
from perdure.engine.requests import Program, StepError, StepId, Timer
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position

T = TypeVar("T")

LONGEST_DELAY = 365 * 86400


class RetryPolicy(Struct, frozen=True, kw_only=True):
    """Times are in seconds."""

    attempts: int = 1
    """How many tries there are in all."""
    delay: float = 0
    backoff: float = 1
    max_delay: float = LONGEST_DELAY
    jitter: float = 0
    """The share of a delay that may be left out."""
    timeout: float | None = None
    """The time that one try may take."""
    on: tuple[str, ...] | None = None
    """The codes of the failures that are tried again, where the author has named them."""


NO_RETRY = RetryPolicy()


class Backoff(Struct, frozen=True):
    """The pause that follows a failed try."""

    error: StepError
    seconds: float
    jitter: float


class Tries(ABC, Generic[T]):
    """The tries at one step."""

    def __init__(self, policy: RetryPolicy, path: str | None, position: Position | None) -> None:
        """`path` is None for a step that has no path until something in it needs one."""
        self.policy = policy
        self.path = path
        self.position = position
        self.used = 0
        """How many tries have begun, which is also the number of the current one."""
        self._delay = policy.delay

    @property
    def is_spent(self) -> bool:
        return self.used >= self.policy.attempts

    def run(self) -> Program[T]:
        """Returns the result of the first try that succeeds, or raises the error of the last."""
        while True:
            self.used += 1
            try:
                return (yield from self.attempt())
            except StepError as error:
                if self.is_spent or not self.is_retryable(error):
                    raise
                if obstacle := self.obstacle():
                    error.message += f"\n{obstacle}"
                    raise
                backoff = self._backoff(error)
            yield from self.pause(backoff)

    @abstractmethod
    def attempt(self) -> Program[T]:
        """Makes try number `used`."""

    def is_retryable(self, error: StepError) -> bool:
        return True

    def obstacle(self) -> str | None:
        """A sentence for the error, if another try might repeat a write that may have happened."""
        return None

    def pause(self, backoff: Backoff) -> Program[None]:
        """Says that the try has failed, and waits for the time of the next."""
        assert self.path is not None
        yield self.announcement(backoff)
        if backoff.seconds:
            step = StepId(step_path.join(self.path, Role.RETRY), attempt=self.used)
            yield from awaited(Timer(step, backoff.seconds, self.position, jitter=backoff.jitter))

    def announcement(self, backoff: Backoff) -> Aside:
        text = f"Attempt {self.used} of {self.policy.attempts}"
        if self.path:
            text += f" at {step_path.untried(self.path)}"
        text += " failed, trying again"
        if backoff.seconds:
            text += f" in up to {backoff.seconds:g}s" if backoff.jitter else f" in {backoff.seconds:g}s"
        step = self.path or backoff.error.step
        return aside(f"{text}: {backoff.error.message}\n", self.position, step and step_path.untried(step))

    def _backoff(self, error: StepError) -> Backoff:
        """A server's Retry-After is kept to, even beyond `max_delay`, and jitter never shortens it."""
        delay, asked = min(self._delay, self.policy.max_delay), error.retry_after or 0
        self._delay = delay * self.policy.backoff
        seconds = max(delay, asked)
        return Backoff(error, seconds, min(self.policy.jitter, 1 - asked / seconds) if seconds else 0)
