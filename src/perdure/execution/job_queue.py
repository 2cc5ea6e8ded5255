"""The actions that wait for one of an execution's jobs, or for room under the limit on open files.

They wait before their intents are recorded, so a crash leaves none of them in doubt.
"""

import heapq
import itertools
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from perdure.connectors import open_files
from perdure.engine.requests import Action, Hold, Step, Timer
from perdure.engine.scheduler import Key, Started

# By type of action, the most files that this process keeps open for one that is under way.
_FILES = {"exec": 3, "daemon": 3, "call": 4, "eval": 4, "http": 2, "fetch": 2, "agent": 2}
_FILES_OF_OTHERS = 3
_SPARE_FILES = 24
"""For the store, and for what starting a process takes for a moment."""


class Jobs(Struct, frozen=True):
    """How many ranked actions may be under way at once."""

    here: int = 1
    away: int = 0
    is_away: Callable[[Action], object] = lambda action: False


class _Files:
    """The room for actions under the limit on open files. Files are counted only when it seems used up."""

    def __init__(self) -> None:
        self._room = 0
        self._others = 0
        """How many open files are no running action's."""
        self.recount(running=0, admitted=0)

    def take(self, count: int) -> bool:
        if count > max(self._room, 0):
            return False
        self._room -= count
        return True

    def recount(self, *, running: int, admitted: int) -> None:
        """Is told how many files those actions may need. Some that are running may not have theirs yet."""
        self._others = max(self._others if running else 0, open_files.count() - running)
        self._room = open_files.limit() - _SPARE_FILES - self._others - running - admitted


class Queue:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._heaps: tuple[list[tuple[int, int, Key]], ...] = [], []
        self._waiting: dict[Key, Started] = {}
        self._has_job: set[Key] = set()
        self._arrival = itertools.count()
        self._files = _Files()
        self._waiting_for_files: OrderedDict[Key, Started] = OrderedDict()
        self._has_files: set[Key] = set()

    def sift(self, fresh: dict[Key, Started], under_way: Iterable[Step]) -> Iterator[Action]:
        """Leaves in `fresh` only the actions that may begin. Yields those that are no longer wanted."""
        for_jobs, for_files = itertools.tee(under_way)
        yield from self._sift_by_jobs(fresh, for_jobs)
        yield from self._sift_by_files(fresh, for_files)

    def _sift_by_jobs(self, fresh: dict[Key, Started], under_way: Iterable[Step]) -> Iterator[Action]:
        self._has_job = {key for key in self._has_job if key in fresh or key in self._waiting_for_files}
        for key, started in list(fresh.items()):
            action = started.request
            if isinstance(action, Action) and action.rank is not None and key not in self._has_job:
                self._waiting[key] = fresh.pop(key)
                heapq.heappush(self._heaps[self._pool(action)], (action.rank, next(self._arrival), key))
        if not any(self._heaps):
            return
        coming = (each.request for each in itertools.chain(fresh.values(), self._waiting_for_files.values()))
        taken = Counter(map(self._pool, itertools.chain(filter(_has_job, under_way), coming)))
        for pool, most in enumerate((self._jobs.here, self._jobs.away)):
            while self._heaps[pool] and taken[pool] < most:
                if (key := heapq.heappop(self._heaps[pool])[2]) not in self._waiting:
                    continue
                started = self._waiting.pop(key)
                if _is_unwanted(action := _action(started)):
                    yield action
                else:
                    fresh[key] = started
                    self._has_job.add(key)
                    taken[pool] += 1

    def _sift_by_files(self, fresh: dict[Key, Started], under_way: Iterable[Step]) -> Iterator[Action]:
        """In the order of arrival. While nothing else is under way one action always may begin."""
        waiting = self._waiting_for_files
        self._has_files.intersection_update(fresh)
        for key, started in list(fresh.items()):
            if key not in self._has_files and (count := self._files_of(started.request)):
                # Other steps wait for a daemon to come up, so it must not wait for them.
                if (not waiting and self._files.take(count)) or _action(started).background:
                    self._has_files.add(key)
                else:
                    waiting[key] = fresh.pop(key)
        if not waiting:
            return
        running = sum(map(self._files_of, under_way))
        self._files.recount(
            running=running, admitted=sum(self._files_of(each.request) for each in fresh.values())
        )
        while waiting:
            key, started = next(iter(waiting.items()))
            if not self._files.take(self._files_of(started.request)) and (running or self._has_files):
                return
            del waiting[key]
            if _is_unwanted(action := _action(started)):
                yield action
            else:
                fresh[key] = started
                self._has_files.add(key)

    def _files_of(self, step: Step) -> int:
        if not isinstance(step, Action) or step.work or self._jobs.is_away(step):
            return 0
        return _FILES.get(step.type, _FILES_OF_OTHERS)

    def _pool(self, step: Step) -> int:
        action = step.action if isinstance(step, Hold) else step
        return int(isinstance(action, Action) and bool(self._jobs.is_away(action)))

    def remove(self, key: Key) -> None:
        self._waiting.pop(key, None)
        self._waiting_for_files.pop(key, None)


def _action(started: Started) -> Action:
    assert isinstance(started.request, Action)
    return started.request


def _is_unwanted(action: Action) -> bool:
    return bool(action.wanted and not action.wanted())


def _has_job(step: Step) -> bool:
    """A node that sleeps before its next try, or is held, keeps its job."""
    if isinstance(step, Timer):
        return step.step.path.endswith("$delay")
    action = step.action if isinstance(step, Hold) else step
    return isinstance(action, Action) and action.rank is not None
