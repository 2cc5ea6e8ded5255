"""The report in which a checker collects its diagnostics."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator

from perdure.errors import Diagnostic, Position, WorkflowCandidateError, suggestion

# Each suggestion compares a name with all the known ones, so thousands of them would be quadratic.
_SUGGESTIONS = 100


class Report:
    """A run stops at the first error. A `thorough` report goes on, to find them all.

    An error leaves a source without a meaning. A *mistake* has one, which its author cannot have wanted. It
    refuses a new run as an error does, but not a `stored` source: the version that began that run took it,
    and the run must still be read and finished.
    """

    def __init__(self, *, thorough: bool = False, stored: bool = False) -> None:
        self.thorough = thorough
        self.stored = stored
        self.diagnostics: list[Diagnostic] = []
        self._suggested = itertools.count(1)

    def apart(self) -> "Report":
        """Returns a report with diagnostics of its own, which shares this one's allowance of suggestions."""
        other = Report(thorough=self.thorough, stored=self.stored)
        other._suggested = self._suggested
        return other

    def refuse(self, error: WorkflowCandidateError) -> None:
        if not self.thorough:
            raise error
        self.diagnostics.append(error.diagnostic)

    def mistake(self, code: str, message: str, position: Position | None, member: str | None = None) -> None:
        if not self.stored and not self.thorough:
            raise WorkflowCandidateError(code, message, position)
        self.diagnostics.append(
            Diagnostic("warning" if self.stored else "error", code, message, position, member)
        )

    def warn(self, code: str, message: str, position: Position | None) -> None:
        self.diagnostics.append(Diagnostic("warning", code, message, position))

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except WorkflowCandidateError as error:
            self.refuse(error)

    def suggestion(self, name: str, known: Iterable[str]) -> str:
        return suggestion(name, known) if next(self._suggested) <= _SUGGESTIONS else ""
