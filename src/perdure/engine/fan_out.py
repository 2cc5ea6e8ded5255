"""The one policy for work that is done for many items, whichever form asks for it.

After a failure no new item starts, and those under way finish: a host is never left between its stop and
its start because another host has failed. `fail_fast` cancels them instead. `max_failures` lets that many
items fail before either happens. The whole fails in any case, as the item that failed first did.

Each item that fails says so in its own branch. From those notes `perdure retry` knows which items to take
again, and inherits the others whole. Its journal may then have the steps of a later item while an earlier one
has still to be done again. The replay has such an item started early and *parked*, so that it takes its
recorded steps at once, and any others only when there is room for it.
"""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from perdure.engine import semantics, step_path
from perdure.engine.concurrency import apart
from perdure.engine.notes import ErrorRaised, aside
from perdure.engine.requests import Abort, Branch, Cancelled, Join, Program, Release, Spawn, StepError
from perdure.engine.semantics import Rule

T = TypeVar("T")

ITEM_FAILED = "$item"
"""The name of the `ErrorRaised` with which a failed item ends. Its value names the error's own `note`."""
ITEM_CANCELLED = "$item-cancelled"
"""The name of the one with which an item ends that is cancelled after another has failed."""

_LISTED = 10


class FanOutPolicy(Struct, frozen=True):
    concurrency: int = 1
    fail_fast: bool = False
    max_failures: int = 0

    @property
    def is_serial(self) -> bool:
        """Whether a plain loop does all that it asks for."""
        return self.concurrency == 1 and not self.max_failures

    def stops_at(self, failures: int) -> bool:
        """Whether no new item starts once so many have failed."""
        return failures > self.max_failures


class FanOut(Generic[T]):
    """Runs `item(index)` for each of `count` items. A form says what they are called and what fails one."""

    def __init__(
        self,
        policy: FanOutPolicy,
        count: int,
        item: Callable[[int], Program[T]],
        path: Callable[[], str],
        failure_type: type[StepError] = StepError,
    ) -> None:
        """`path` gives that of the loop. An error of another type than `failure_type` ends it at once."""
        self._policy = policy
        self._count = count
        self._item = item
        self._path = path
        self._failure_type = failure_type
        self._branches: list[Branch] = []
        self._running: set[Branch] = set()
        self._parked: deque[Branch] = deque()
        self._failures: dict[int, StepError] = {}
        """By index, in the order in which the items ended."""

    def run(self) -> Program[list[T]]:
        """Returns what the items gave, in their own order."""
        values: list[T] = yield from apart(self._run())
        return values

    @property
    def _has_stopped(self) -> bool:
        return self._policy.stops_at(len(self._failures))

    def _run(self) -> Program[list[T]]:
        yield from self._fill()
        while self._running:
            branch = yield Join(has_more=len(self._branches) < self._count)
            if branch is None:
                self._parked.append((yield from self._start(parked=True)))
                continue
            self._running.discard(branch)
            if self._failures and branch.error and not isinstance(branch.error, Abort):
                break  # An early end that would be a success must not hide a failure.
            branch.result()
            if self._has_stopped and self._policy.fail_fast:
                break
            yield from self._fill()
        if self._failures:
            raise self._failure()
        return [branch.value for branch in self._branches]

    def _fill(self) -> Program[None]:
        """Gives the free places to parked items, which count as under way, and then to new ones."""
        while len(self._running) < self._policy.concurrency:
            if self._parked:
                if not (branch := self._parked.popleft()).ended:
                    self._running.add(branch)
                    yield Release(branch)
            elif len(self._branches) < self._count and not self._has_stopped:
                self._running.add((yield from self._start(parked=False)))
            else:
                return

    def _start(self, *, parked: bool) -> Program[Branch]:
        branch: Branch = yield Spawn(self._noting_failure(len(self._branches)), parked)
        self._branches.append(branch)
        return branch

    def _noting_failure(self, index: int) -> Program[T | None]:
        try:
            return (yield from self._item(index))
        except Cancelled:
            if self._failures:
                yield ErrorRaised(ITEM_CANCELLED, {"code": "flow.cancelled"})
            raise
        except self._failure_type as error:
            if not (yield from semantics.applies(Rule.DRAINING)):
                raise
            self._failures[index] = error
            value = {"code": error.code, "step": error.step, "note": error.note}
            yield ErrorRaised(ITEM_FAILED, value, error.position)
            if outlook := self._outlook():
                yield aside(f"Item {self._name(index)} failed. {outlook}\n", error.position)
            return None

    def _outlook(self) -> str | None:
        """Says why the run goes on after a failure, if it does."""
        if not self._has_stopped:
            failures, most = len(self._failures), self._policy.max_failures
            return f"The others go on: {failures:,} of the {most:,} that may fail."
        if len(self._running) > 1 and not self._policy.fail_fast:
            return "No new item starts, and those under way finish."
        return None

    def _failure(self) -> StepError:
        """Returns the first failure, with the other failures and the items that never began."""
        (_, first), *others = self._failures.items()
        for index, error in others[:_LISTED]:
            headline = error.message.partition("\n")[0]
            first.message += f"\nItem {self._name(index)} failed too: {headline}"
        if len(others) > _LISTED:
            first.message += f"\nSo did {len(others) - _LISTED:,} more."
        if left := range(len(self._branches), self._count):
            more = f" and {len(left) - _LISTED:,} more" if len(left) > _LISTED else ""
            first.message += f"\nNot started: {', '.join(map(self._name, left[:_LISTED]))}{more}"
        return first

    def _name(self, index: int) -> str:
        return step_path.indexed(self._path(), index)
