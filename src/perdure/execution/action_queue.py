"""Decides which of the actions that a program has asked for begin next.

All waiting happens here, before the intent is recorded. So a crash leaves no action in doubt that had not
begun, and no timeout runs for one. An action must pass these, in this order:

    a job       if it has a rank: see `job_queue`
    its turn    Nothing begins under a branch that is bringing up a daemon, nor what a director holds back.
                Background actions go first, one at a time. One with `work` goes last, and alone.
    room        The driver must have a worker and open files for it. Those that it refuses form a line for
                each kind of action, and only the first of a line is asked about again.

Each call costs time for the actions that move, and none for those that go on waiting.
"""

import itertools
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct

from perdure.engine.driver import Director, Driver
from perdure.engine.requests import Action
from perdure.engine.scheduler import Key, Started
from perdure.execution.job_queue import JobLimits, JobQueue, is_unwanted

_Entry: TypeAlias = tuple[Started, Action]


class Turn(Struct):
    """What `ActionQueue.take` has decided."""

    admitted: list[_Entry]
    """These are to begin now."""
    unwanted: list[Started]
    """The program no longer wants these, now that they have waited."""
    lacks_room: bool = False
    """An action waits for the driver, whose `poll` returns when there may be room."""
    has_more: bool = False
    """A further action may begin once these have, without any step having to end."""


class ActionQueue:
    def __init__(self, driver: Driver, director: Director | None, limits: JobLimits) -> None:
        self._driver = driver
        self._director = director
        self._jobs = JobQueue(limits)
        # An action that does not wait for a job is in exactly one of these.
        self._ready: dict[Key, _Entry] = {}
        self._background: dict[Key, _Entry] = {}
        self._work: OrderedDict[Key, _Entry] = OrderedDict()
        self._held_back: dict[Key, _Entry] = {}
        self._lines: defaultdict[tuple[str, str | None], OrderedDict[Key, _Entry]] = defaultdict(OrderedDict)

        self._coming_up: dict[Key, str] = {}
        """For each background action that is being brought up, how the branches that it holds back begin."""

    def add(self, started: Started, action: Action) -> None:
        if action.rank is not None:
            self._jobs.add(started, action.rank)
        else:
            self._line_up(started, action)

    def remove(self, started: Started, action: Action) -> None:
        line = self._lines.get((action.type, action.runs_on), OrderedDict())
        for place in (self._ready, self._background, self._work, self._held_back, line):
            place.pop(started.key, None)
        self._jobs.remove(started.key)

    def count_in(self, started: Started) -> None:
        """Takes note of a step that is under way without having queued here, and may use up a job."""
        self._jobs.keep_job(started)

    def came_up(self, key: Key) -> None:
        if self._coming_up.pop(key, None):
            self._release_held_back()

    def ended(self, key: Key) -> None:
        if self._jobs.holders:
            self._jobs.remove(key)
        if self._coming_up:
            self.came_up(key)

    def take(self, others: Iterable[Started], *, is_paused: bool) -> Turn:
        """`others` are the timers and questions that begin now. While it `is_paused`, no action does."""
        turn = Turn([], [])
        if self._jobs.waiting:
            self._hand_out_jobs(others, turn)
        if is_paused:
            return turn
        if self._director and self._held_back:
            self._release_held_back()
        if self._background:
            self._admit_background(turn)
        if not turn.admitted:
            if self._lines:
                self._admit_from_lines(turn)
            self._admit_ready(turn)
        # The outcome of work must be the next that the program gets.
        if self._work and not (turn.admitted or turn.unwanted):
            self._admit_work(turn)
        turn.has_more |= bool(self._work or (self._jobs.waiting and self._jobs.has_job_to_give()))
        return turn

    def _line_up(self, started: Started, action: Action) -> None:
        place = self._background if action.background else self._work if action.work else self._ready
        place[started.key] = started, action

    def _hand_out_jobs(self, others: Iterable[Started], turn: Turn) -> None:
        ready = (started for started, _ in self._ready.values())
        chosen, turn.unwanted = self._jobs.hand_out(itertools.chain(others, ready))
        for started in chosen:
            assert isinstance(started.request, Action)
            self._line_up(started, started.request)

    def _admit_background(self, turn: Turn) -> None:
        for started, action in sorted(self._background.values(), key=lambda entry: entry[1].background):
            del self._background[started.key]
            if not self._hold_back(started, action):
                self._coming_up[started.key] = started.branch.rpartition(".")[0] + "."
                turn.admitted.append((started, action))
                turn.has_more = True
                return

    def _admit_from_lines(self, turn: Turn) -> None:
        for kind, line in list(self._lines.items()):
            while line:
                started, action = next(iter(line.values()))
                if is_unwanted(action):
                    turn.unwanted.append(started)
                elif not self._hold_back(started, action):
                    if not self._driver.reserve(action):
                        turn.lacks_room = True
                        break
                    turn.admitted.append((started, action))
                del line[started.key]
            else:
                del self._lines[kind]

    def _admit_ready(self, turn: Turn) -> None:
        ready, self._ready = self._ready, {}
        for started, action in ready.values():
            if (self._coming_up or self._director) and self._hold_back(started, action):
                continue
            kind = action.type, action.runs_on
            if kind not in self._lines and self._driver.reserve(action):
                turn.admitted.append((started, action))
            else:
                self._lines[kind][started.key] = started, action
                turn.lacks_room = True

    def _admit_work(self, turn: Turn) -> None:
        while self._work and not turn.admitted:
            started, action = self._work.popitem(last=False)[1]
            if not self._hold_back(started, action):
                turn.admitted.append((started, action))

    def _hold_back(self, started: Started, action: Action) -> bool:
        """Sets the action aside if it is not its turn, and says whether it has."""
        awaits_daemon = f"{started.branch}.".startswith(tuple(self._coming_up.values()))
        if awaits_daemon or (self._director and self._director.holds_back(action)):
            self._held_back[started.key] = started, action
            return True
        return False

    def _release_held_back(self) -> None:
        """They were asked for before those that are ready, and so go first."""
        held, later = self._held_back, self._ready
        self._held_back, self._ready = {}, {}
        for started, action in held.values():
            self._line_up(started, action)
        self._ready |= later
