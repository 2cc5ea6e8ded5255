"""The interface of a driver, which supplies the outcomes of actions: from the world, or from a
test's script."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from msgspec import Struct

from perdure.engine.requests import Action, Cause, Outcome, Step


class Up(Struct, frozen=True):
    """Says that a background action has been brought up. Its outcome is still to come."""


class Placement(Struct, frozen=True, omit_defaults=True):
    """Names an attempt on another machine."""

    queue: str
    id: str
    """The ID of its workflow in Temporal."""
    worker: str | None = None


class Returned(Struct, frozen=True):
    """The outcome of an attempt on another machine."""

    outcome: Outcome
    placement: Placement


class Left(Struct, frozen=True):
    """Says that an action goes on elsewhere, for a later execution to take up. This execution is to stop."""

    error: Exception | None = None


News: TypeAlias = Outcome | Up | Returned | Left


class GivenUp(Exception):
    """An action's `work` was left unfinished for a signal or a cancel. Its program must not be touched."""


class Driver(Protocol):
    def now(self) -> float:
        """Seconds since the epoch."""

    def reserve(self, action: Action) -> bool:
        """Sets aside what the action needs in order to begin at once, such as a process and open files.

        It is called before `check`, and so before the intent is recorded. After False, the next `poll`
        returns as soon as there may be room. A reservation that no `start` has used lapses at that `poll`.
        """
        return True

    def check(self, action: Action) -> Placement | None:
        """Raises where `action` cannot start in these surroundings. Called before its intent is recorded,
        which has the result."""

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        """Begins the action. Returns its outcome where it has one at once."""

    def cut(self, action: Action, cause: Cause) -> None:
        """Asks a started action to stop. Its outcome still arrives through `poll`."""

    def poll(self, until: float | None) -> Sequence[tuple[Action, News]]:
        """Blocks for outcomes, not beyond the time `until`. It may return early with none.

        An outcome for an action that has had one is late, and is ignored.
        """

    def recover(self, action: Action, idempotency_key: str) -> Outcome | None:
        """What is known of an action that an earlier executor began and never saw end. None if it is still
        under way, and is now as one that this driver has started."""

    def forget(self, action: Action, outcome: Outcome) -> None:
        """The action's outcome is committed, so whatever was kept in case of a crash may go."""


class Director(Driver, Protocol):
    """A driver that also decides what happens next in an execution, as a test does."""

    def holds_back(self, step: Step) -> bool:
        """Whether an action is not to be begun yet, or a timer that is due not to fire."""

    def direct(self, pending: Sequence[Step]) -> bool:
        """Nothing can run, and all is committed. It makes something happen, or has the execution stop."""
