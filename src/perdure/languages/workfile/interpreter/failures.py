"""The exceptions with which a Workfile's step ends other than by giving a value."""

from typing import TypeVar

from perdure.definition.workfile_json import Value
from perdure.engine.handler_failures import report_both
from perdure.engine.notes import ErrorRaised
from perdure.engine.requests import Program, StepError
from perdure.engine.retry import RetryPolicy
from perdure.errors import Position
from perdure.languages.common import codes

T = TypeVar("T")


class Failure(StepError):
    """An ordinary failure, which a step's policy may handle. Its `cause` is `error.details`."""

    def __init__(self, code: str, message: str, position: Position | None, details: Value = None) -> None:
        super().__init__(code, message, position, details)
        self.origin: str | None = None
        """The path of the innermost step that it failed."""
        self.is_fault = False
        """An expression of this very run has no value. That is the author's mistake, so no retry helps, and
        only a handler that names the code takes it."""

    def as_binding(self, prefix: str) -> dict[str, Value]:
        """The value of `error`, for a handler among the steps whose paths have that prefix."""
        origin = (self.origin or "").removeprefix(prefix)
        return {"code": self.code, "message": self.message, "details": self.cause, "step": origin}

    @classmethod
    def of_child(cls, error: StepError) -> "Failure":
        """However a child run has failed, its caller sees an ordinary failure."""
        details = error.cause if isinstance(error, Failure) else None
        failure = cls(error.code, error.message, error.position, details)
        failure.step, failure.note = error.step, error.note
        return failure


class Stopped(StepError):
    """Ends the run as a success, past every handler."""

    def __init__(self, path: str, reason: str | None, result: dict[str, Value], *, is_literal: bool) -> None:
        """A reason that stands in the source `is_literal`, and a fact. One that is computed is a payload."""
        super().__init__("flow.stopped", f"Stopped at {path}")
        self.is_literal = is_literal
        self.path = path
        self.reason = reason
        self.result = result


def fault(code: str, message: str, position: Position | None, details: Value = None) -> Failure:
    failure = Failure(code, message, position, details)
    failure.is_fault = True
    return failure


def is_retryable(error: StepError, policy: RetryPolicy) -> bool:
    if not isinstance(error, Failure) or error.is_fault or error.is_final:
        return False
    if policy.on is None:
        return error.code != "flow.cancelled"  # A child run that was cancelled is not meant to start again.
    return codes.matches(error.code, policy.on)


def report_handled(first: Failure, second: Failure) -> Program[None]:
    """Adds the first failure to that of its handler, unless a `fail` step has chosen what to say."""
    if second.step or second.is_fault:
        yield from report_both(first, second, "its handler")


def marking_failure(program: Program[T], path: str) -> Program[T]:
    """Wraps the program of a branch, so that a failure is marked in the branch where it arose."""
    try:
        return (yield from program)
    except Failure as failure:
        yield from mark(failure, path)
        raise


def mark(failure: Failure, path: str) -> Program[None]:
    """Notes a failure that no record shows yet, so that `perdure retry` can find where it began."""
    if failure.step is None and failure.note is None:
        failure.note = path
        yield ErrorRaised(path, {"code": failure.code}, failure.position)
