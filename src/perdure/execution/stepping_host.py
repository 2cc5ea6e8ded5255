"""The host of an execution in which a person may be asked before each command."""

from typing import Literal

from msgspec import Struct

from perdure.errors import Position
from perdure.execution.host import Host
from perdure.journal.models import Decider


class ShownStep(Struct, frozen=True):
    """An action that is about to begin, with its secrets masked."""

    path: str
    position: Position | None
    summary: str
    detail: str
    may_skip: bool


class StepChoice(Struct, frozen=True):
    word: Literal["run", "skip", "quit", "obsolete"]
    """A question is obsolete if a signal or a cancellation has come in place of an answer."""
    by: Decider | None = None


class SteppingHost(Host):
    is_stepping = False
    """Whether `choose` is asked before each command."""

    def choose(self, step: ShownStep) -> StepChoice:
        """Says what to do with a command, of which nothing has been recorded yet."""
        return StepChoice("run")
