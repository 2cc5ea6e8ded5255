"""Limits how many of a graph's nodes are at work at once, as `--jobs` asks.

An action with a rank needs a job, and the lowest rank gets the next free one. Steps on this machine and steps
on workers have separate pools of jobs.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec import Struct

from perdure.engine.requests import Action, Hold, Step, Timer
from perdure.engine.scheduler import Key, Started
from perdure.engine.step_path import Role

_LOCAL, _REMOTE = 0, 1


class JobLimits(Struct, frozen=True):
    local: int = 1
    remote: int = 0
    is_remote: Callable[[Action], object] = lambda action: False


class JobQueue:
    def __init__(self, limits: JobLimits) -> None:
        self._is_remote = limits.is_remote
        self._free = [limits.local, limits.remote]
        self._heaps: list[list[tuple[int, int, Key]]] = [[], []]
        self._order = itertools.count()
        self.waiting: dict[Key, Started] = {}
        self.holders: dict[Key, int] = {}
        """The steps that have a job, each with its pool."""

    def add(self, started: Started, rank: int) -> None:
        self.waiting[started.key] = started
        heapq.heappush(self._heaps[self._pool(started.request)], (rank, next(self._order), started.key))

    def keep_job(self, started: Started) -> None:
        """Gives a job, free or not, to a step of a node that is at work already.

        A node keeps its job while it is held, while it sleeps before its next try, and across a resume.
        """
        step = started.request.action if isinstance(started.request, Hold) else started.request
        is_ranked = isinstance(step, Action) and step.rank is not None
        if is_ranked or (isinstance(step, Timer) and step.step.role is Role.DELAY):
            self._give_job(started.key, self._pool(step))

    def remove(self, key: Key) -> None:
        if key in self.holders:
            self._free[self.holders.pop(key)] += 1
        self.waiting.pop(key, None)

    def hand_out(self, beginning: Iterable[Started]) -> tuple[list[Started], list[Started]]:
        """Returns the actions that have got a job, and those that were no longer wanted at their turn.

        Each of the steps that are `beginning` counts as a job this once. It may be the short first step of a
        node whose action will come next, with a lower rank than any that waits.
        """
        spared = Counter(self._pool(step.request) for step in beginning if step.key not in self.holders)
        chosen, unwanted = list[Started](), list[Started]()
        for pool, heap in enumerate(self._heaps):
            while heap and self._free[pool] > spared[pool]:
                if (started := self.waiting.pop(heapq.heappop(heap)[2], None)) is None:
                    continue
                if is_unwanted(started.request):
                    unwanted.append(started)
                else:
                    self._give_job(started.key, pool)
                    chosen.append(started)
        return chosen, unwanted

    def has_job_to_give(self) -> bool:
        return any(heap and free > 0 for heap, free in zip(self._heaps, self._free, strict=True))

    def _give_job(self, key: Key, pool: int) -> None:
        self.holders[key] = pool
        self._free[pool] -= 1

    def _pool(self, step: Step) -> int:
        action = step.action if isinstance(step, Hold) else step
        return _REMOTE if isinstance(action, Action) and self._is_remote(action) else _LOCAL


def is_unwanted(step: Step) -> bool:
    return isinstance(step, Action) and step.wanted is not None and not step.wanted()
