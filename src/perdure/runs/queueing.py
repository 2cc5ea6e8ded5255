"""The actions that wait for one of an execution's jobs."""

import heapq
import itertools
from collections.abc import Iterable, Iterator

from perdure.engine.requests import Action, Hold, Step, Timer
from perdure.engine.scheduler import Key, Started


class Queue:
    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._heap: list[tuple[int, int, Key]] = []
        self._waiting: dict[Key, Started] = {}
        self._admitted: set[Key] = set()
        self._arrival = itertools.count()

    def sift(self, fresh: dict[Key, Started], under_way: Iterable[Step]) -> Iterator[Action]:
        """Leaves in `fresh` only as many ranked actions as there are free jobs. Yields those that are
        no longer wanted."""
        self._admitted.intersection_update(fresh)
        for key, started in list(fresh.items()):
            if (
                isinstance(started.request, Action)
                and started.request.rank is not None
                and key not in self._admitted
            ):
                self._waiting[key] = fresh.pop(key)
                heapq.heappush(self._heap, (started.request.rank, next(self._arrival), key))
        taken = sum(map(_has_job, under_way)) if self._heap else 0
        while self._heap and taken + len(fresh) < self._jobs:
            if (key := heapq.heappop(self._heap)[2]) not in self._waiting:
                continue
            started = self._waiting.pop(key)
            action = started.request
            assert isinstance(action, Action)
            if action.wanted and not action.wanted():
                yield action
            else:
                fresh[key] = started
                self._admitted.add(key)

    def remove(self, key: Key) -> None:
        self._waiting.pop(key, None)


def _has_job(step: Step) -> bool:
    """A node that sleeps before its next try, or is held, keeps its job."""
    if isinstance(step, Timer):
        return step.step.path.endswith("$delay")
    action = step.action if isinstance(step, Hold) else step
    return isinstance(action, Action) and action.rank is not None
