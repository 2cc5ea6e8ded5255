"""How a step ends other than well."""

from perdure.definition.workfile_json import Value
from perdure.engine.handler_failures import report_both
from perdure.engine.notes import ErrorRaised
from perdure.engine.requests import Program, StepError
from perdure.errors import Position


class Failure(StepError):
    """An ordinary one, which policy may handle. Its `cause` is `error.details`."""

    def __init__(self, code: str, message: str, position: Position | None, details: Value = None) -> None:
        super().__init__(code, message, position, details)
        self.origin: str | None = None
        """The path of the innermost step that it failed."""
        self.is_fault = False
        """An expression of this very run has no value. That is the author's mistake, so no retry helps, and
        only a handler that names the code takes it."""
        self.is_final = False
        """Trying again might repeat a write."""
        self.retry_after: float | None = None

    def as_binding(self, prefix: str) -> dict[str, Value]:
        """`error`, for a handler among the steps whose paths have that prefix."""
        origin = (self.origin or "").removeprefix(prefix)
        return {"code": self.code, "message": self.message, "details": self.cause, "step": origin}

    @classmethod
    def of_other(cls, error: StepError) -> "Failure":
        failure = cls(
            error.code, error.message, error.position, error.cause if isinstance(error, Failure) else None
        )
        failure.step, failure.note = error.step, error.note
        return failure


def add_handled(first: Failure, again: Failure) -> Program[None]:
    """For a handler that has failed. A `fail` step replaces the error with what its author wants said."""
    if again.step or again.is_fault:
        yield from report_both(first, again, "its handler")


def marked(program: Program[Value], path: str) -> Program[Value]:
    """For the program of a branch. A retry must know where in the journal a failure began."""
    try:
        return (yield from program)
    except Failure as failure:
        yield from mark(failure, path)
        raise


def mark(failure: Failure, path: str) -> Program[None]:
    if failure.step is None and failure.note is None:
        failure.note = path
        yield ErrorRaised(path, {"code": failure.code}, failure.position)


class Abort(StepError):
    """Fails the run, past every handler."""


class Stopped(StepError):
    """Ends the run as a success, past every handler."""

    def __init__(self, path: str, reason: str | None, result: dict[str, Value], *, is_literal: bool) -> None:
        """A reason that stands in the source `is_literal`, and a fact. One that is computed is a payload."""
        super().__init__("flow.stopped", f"Stopped at {path}")
        self.is_literal = is_literal
        self.path = path
        self.reason = reason
        self.result = result


class Suppressed(StepError):
    """In a dry run, a step is a write or depends on one. It goes no further than that step."""

    def __init__(self, what: str = "") -> None:
        super().__init__("flow.suppressed", "Suppressed by the dry run")
        self.what = what and f": {what}"


SUPPRESSED = object()
"""What such a step binds, which is not null."""
