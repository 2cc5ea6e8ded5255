"""What `retry` means, for an action and for any other step alike."""

from perdure.engine.notes import aside
from perdure.engine.requests import Program, StepId, Timer
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position
from perdure.languages.common import codes
from perdure.languages.workfile.interpreter.failures import Failure
from perdure.languages.workfile.interpreter.frames import untried
from perdure.languages.workfile.syntax import Retry


class Budget:
    """The attempts of one step. Failures and unknown outcomes draw on the same."""

    def __init__(self, retry: Retry | None, path: str, position: Position) -> None:
        self.retry = retry or Retry()
        self.used = 0
        self._path = path
        self._position = position
        self._delay = min(self.retry.delay, self.retry.max_delay)

    @property
    def is_spent(self) -> bool:
        return self.used >= self.retry.attempts

    def allows(self, failure: Failure) -> bool:
        named = self.retry.on
        # Whoever cancels a child run does not mean it to start again.
        is_wanted = failure.code != "flow.cancelled" if named is None else codes.matches(failure.code, named)
        return is_wanted and not (self.is_spent or failure.is_fault or failure.is_final)

    def pause(self, failure: Failure) -> Program[None]:
        """Before the next attempt. Retry-After is kept to, also beyond `max_delay`."""
        retry, asked = self.retry, failure.retry_after or 0
        seconds = max(self._delay, asked)
        jitter = min(retry.jitter, 1 - asked / seconds) if seconds else 0
        self._delay = min(self._delay * retry.backoff, retry.max_delay)
        then = f" in {'up to ' * bool(jitter)}{seconds:g}s" * bool(seconds)
        told = f"Attempt {self.used} of {retry.attempts} at {untried(self._path)} failed, trying again{then}"
        yield aside(f"{told}: {failure.message}\n", self._position)
        if seconds:
            yield from awaited(
                Timer(
                    StepId(f"{self._path}.$retry", attempt=self.used), seconds, self._position, jitter=jitter
                )
            )
