"""The actions that wait for one of an execution's jobs."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from perdure.engine.requests import Action, Hold, Step, Timer
from perdure.engine.scheduler import Key, Started


class Jobs(Struct, frozen=True):
    """How many ranked actions may be under way at once."""

    here: int = 1
    away: int = 0
    is_away: Callable[[Action], object] = lambda action: False


class Queue:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._heaps: tuple[list[tuple[int, int, Key]], ...] = [], []
        self._waiting: dict[Key, Started] = {}
        self._admitted: set[Key] = set()
        self._arrival = itertools.count()

    def sift(self, fresh: dict[Key, Started], under_way: Iterable[Step]) -> Iterator[Action]:
        """Leaves in `fresh` only as many ranked actions as there are free jobs. Yields those that are
        no longer wanted."""
        self._admitted.intersection_update(fresh)
        for key, started in list(fresh.items()):
            action = started.request
            if isinstance(action, Action) and action.rank is not None and key not in self._admitted:
                self._waiting[key] = fresh.pop(key)
                heapq.heappush(self._heaps[self._pool(action)], (action.rank, next(self._arrival), key))
        if not any(self._heaps):
            return
        others = itertools.chain(filter(_has_job, under_way), (each.request for each in fresh.values()))
        taken = Counter(map(self._pool, others))
        for pool, most in enumerate((self._jobs.here, self._jobs.away)):
            while self._heaps[pool] and taken[pool] < most:
                if (key := heapq.heappop(self._heaps[pool])[2]) not in self._waiting:
                    continue
                started = self._waiting.pop(key)
                action = started.request
                assert isinstance(action, Action)
                if action.wanted and not action.wanted():
                    yield action
                else:
                    fresh[key] = started
                    self._admitted.add(key)
                    taken[pool] += 1

    def _pool(self, step: Step) -> int:
        action = step.action if isinstance(step, Hold) else step
        return int(isinstance(action, Action) and bool(self._jobs.is_away(action)))

    def remove(self, key: Key) -> None:
        self._waiting.pop(key, None)


def _has_job(step: Step) -> bool:
    """A node that sleeps before its next try, or is held, keeps its job."""
    if isinstance(step, Timer):
        return step.step.path.endswith("$delay")
    action = step.action if isinstance(step, Hold) else step
    return isinstance(action, Action) and action.rank is not None
