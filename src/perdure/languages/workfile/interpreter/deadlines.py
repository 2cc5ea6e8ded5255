"""The `timeout` of a step, or of one try at it."""

from collections.abc import Callable
from typing import TypeVar

from perdure.definition.workfile_json import Value
from perdure.engine.requests import Program
from perdure.engine.timeout import Deadline
from perdure.languages.workfile.interpreter.failures import Failure, marking_failure

T = TypeVar("T")


class StepDeadline(Deadline):
    """A deadline whose error is an ordinary failure, which a step's policy may handle."""

    error_type = Failure
    fallback: Callable[[], Value] | None = None
    """Gives the step's value, if it is to succeed at its timeout."""

    def bound(self, program: Program[T]) -> Program[T]:
        return super().bound(marking_failure(program, self.step.path))
