"""The callbacks through which an execution prints, prompts and checks for signals."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Timer
from perdure.errors import Diagnostic, Position
from perdure.execution.sealed_values import Outputs
from perdure.journal.output import Piece

if TYPE_CHECKING:
    from perdure.execution.done_steps import DoneStep


class BusyStep(Struct, frozen=True):
    """A step that is under way."""

    step: str
    what: str
    position: Position | None
    since: float
    has_terminal: bool = False

    @classmethod
    def of(cls, step: Action | Timer, since: float) -> "BusyStep":
        if isinstance(step, Timer):
            seconds = step.seconds if step.until is None else round(step.until - since)
            return cls(step.step.path, f"sleep {seconds:g}s", step.position, since)
        return cls(step.step.path, step.type, step.position, since, "interactive" in step.arguments)


class Host:
    """The defaults suit a run that nobody watches."""

    while_blocked: Callable[[], bool] | None = None
    """For `print` to call while it waits for a slow reader. True means that it should give up."""

    patience: Literal["timers", "replies"] | None = None
    """What the executor waits for rather than suspend the run: long timers, or those and also replies."""

    sleep_seconds: float = limits.SLEEP_SECONDS
    """Without patience, the longest timer that the executor waits for."""

    def call_while_blocked(self, supervise: Callable[[], bool]) -> None:
        """Takes the driver's function for `while_blocked`."""
        self.while_blocked = supervise

    def admitted(self, run_id: str) -> None:
        """The execution has been committed, so the run exists and is this process's."""

    def print(self, piece: Piece) -> None:
        pass

    def already_done(self, step: "DoneStep") -> None:
        """A replay has passed a step. It is called at the step's place among the calls of `print`."""

    def warn(self, warning: Diagnostic) -> None:
        pass

    def recorded(self, event_id: str, record: str) -> None:
        """A record has been committed."""

    def returned(self, outputs: Outputs) -> None:
        """The run's outputs hold a secret. They are yet to be printed, with a mask in its place."""

    def working(self, steps: Sequence[BusyStep]) -> None:
        """Called several times a second while the executor waits for these steps."""

    def tally(self, done: int, total: int) -> None:
        """`done` of a graph's `total` nodes have ended."""

    def built(self, manifest: JsonObject, directory: Path | None) -> None:
        """A build has stopped. Without a `directory`, its manifest has given way to a later build's."""

    def interrupted(self) -> bool:
        return False

    def retires(self) -> bool:
        """Whether to begin no further step, and leave the run queued once those under way have ended."""
        return False

    def prefer_stepping(self) -> None:
        """The run's commands were not written to be run unseen, so a person who is there should be asked."""

    def attends(self) -> bool:
        """Whether there is a person to ask."""
        return False

    def attend(self, run_id: str, is_obsolete: Callable[[], bool]) -> bool:
        """The run can go no further without a person. Returns False to let it suspend.

        A host that asks gives its answer as anyone else would, and stops asking once `is_obsolete()` holds.
        """
        return False
