"""The timers of one program: those that run, and the deadlines that have not been started yet."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from perdure.engine.requests import Timer, Wait
from perdure.engine.scheduler import Key, Started


class RunningTimers:
    """A heap, from which a timer that was removed drops out once it comes to the top."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Key]] = []
        self._keys: set[Key] = set()
        self._order = itertools.count()
        self.next_due: float | None = None

    def add(self, key: Key, due: float) -> None:
        self._keys.add(key)
        heapq.heappush(self._heap, (due, next(self._order), key))
        self.next_due = self._heap[0][0]

    def remove(self, key: Key) -> None:
        self._keys.remove(key)
        # Most deadlines never fire, and would pile up under an earlier timer that is still running.
        if len(self._heap) > 2 * len(self._keys):
            self._heap = sorted(entry for entry in self._heap if entry[2] in self._keys)
        while self._heap and self._heap[0][2] not in self._keys:
            heapq.heappop(self._heap)
        self.next_due = self._heap[0][0] if self._heap else None

    def due_by(self, now: float) -> list[tuple[float, Key]]:
        """The earliest first. They stay here until they are removed."""
        due = []
        while self._heap and self._heap[0][0] <= now:
            if (entry := heapq.heappop(self._heap))[2] in self._keys:
                due.append(entry)
        for entry in due:
            heapq.heappush(self._heap, entry)
        return [(at, key) for at, _, key in due]


class DeferredDeadlines:
    """A step's timeout starts when its work does, and not while its first action is queued.

    A deadline is a background timer. It bounds its sibling branches, so its scope is their parent.
    """

    def __init__(self) -> None:
        self.by_scope: dict[str, dict[Key, Started]] = {}
        self._begun: set[str] = set()
        """The scopes whose work an earlier execution has begun."""

    def note_begun(self, started: Started) -> None:
        """A retry starts a deadline afresh, and may inherit a sleep or a wait that is under way within it."""
        if not (isinstance(request := started.request, Timer | Wait) and request.background):
            self._begun.update(_scopes(started.branch))

    def defer(self, steps: Iterable[Started], queued: Iterable[Started]) -> list[Started]:
        """Keeps those of `steps` that are deadlines over a `queued` action. Returns them too."""
        scopes, deferred = {scope for started in queued for scope in _scopes(started.branch)}, []
        scopes -= self._begun
        for started in steps:
            if _is_deadline(started) and (scope := _parent(started.branch)) in scopes:
                self.by_scope.setdefault(scope, {})[started.key] = started
                deferred.append(started)
        return deferred

    def release(self, beginning: Iterable[Started]) -> list[Started]:
        """Gives up the deadlines over any of the steps that are `beginning`."""
        work = (started for started in beginning if not _is_deadline(started))
        scopes = (scope for started in work for scope in _scopes(started.branch) if scope in self.by_scope)
        return [deadline for scope in scopes for deadline in self.by_scope.pop(scope).values()]

    def remove(self, deadline: Started) -> None:
        scope = _parent(deadline.branch)
        del self.by_scope[scope][deadline.key]
        if not self.by_scope[scope]:
            del self.by_scope[scope]


def _is_deadline(started: Started) -> bool:
    return isinstance(timer := started.request, Timer) and timer.background and timer.until is None


def _parent(branch: str) -> str:
    return branch.rpartition(".")[0]


def _scopes(branch: str) -> Iterator[str]:
    while branch := _parent(branch):
        yield branch
