"""Carries out the steps that one program asks for, beyond the end of its journal."""

import itertools
from collections import deque
from collections.abc import Callable

from msgspec import UNSET, Struct

from perdure.engine import withheld
from perdure.engine.driver import Director, Driver, Left, News, Placement, Returned, Up
from perdure.engine.requests import Action, Cause, Done, Dropped, Hold, Outcome, Timer, Unknown, Wait
from perdure.engine.scheduler import Key, Started, key_of
from perdure.execution.host import Busy
from perdure.execution.job_queue import Jobs, Queue
from perdure.execution.key_lifetimes import KeyLifetimes, expiry
from perdure.execution.recorder import Recorder
from perdure.execution.replay import Playback
from perdure.execution.unsettled_writes import UnsettledWrites
from perdure.journal.models import Decider
from perdure.journal.timestamps import seconds_of
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import Inbox, about_child, about_hold, about_wait


class Arrival(Struct, frozen=True):
    key: Key
    outcome: Outcome
    by: Decider | None = None
    remote: Placement | None = None


class Steps:
    """Each pending step is fresh, queued, in flight, up, a timer, a question, or has an arrival."""

    def __init__(
        self,
        playback: Playback,
        recorder: Recorder,
        driver: Driver,
        database: RunDatabase,
        after_commit: list[Callable[[], None]],
        jobs: Jobs,
        director: Director | None,
    ) -> None:
        self._director = director
        self._playback = playback
        self.engine = playback.engine
        self._pending = playback.engine.pending
        self._recorder = recorder
        self._driver = driver
        self._database = database
        self._inbox = Inbox(database.files)
        self._after_commit = after_commit
        self._queue = Queue(jobs)
        self.halt: Exception | None = None
        """Why an action has been left without an outcome."""
        self.arrivals: deque[Arrival] = deque()
        self.flying: dict[Key, Action] = {}
        self.up: dict[Key, Action] = {}
        """The background actions that have come up."""
        self.busy: dict[Key, Busy] = {}
        """The steps that an executor waits for, rather than suspend."""
        self._cut: dict[Key, Cause] = {}
        self.timers: dict[Key, float] = {}
        self.questions: dict[Key, str] = {}
        """For each wait and hold, the subject under which its reply comes to the inbox."""
        self._children: dict[str, Key] = {}
        """The child runs, by the subject under which their cancellation comes."""
        self._lifetimes = KeyLifetimes(database)
        self._unsettled = UnsettledWrites(database)
        for key in playback.opened:
            if isinstance(action := self._pending[key].request, Action):
                if (outcome := driver.recover(*self._with_key(action))) is None:
                    self.flying[key] = action
                    self.busy[key] = Busy.of(action, seconds_of(playback.opened[key].facts.at))
                    continue
                is_inherited = playback.opened[key].event_id in recorder.settings.unsettled
                if action.terms and is_inherited and isinstance(outcome, Unknown):
                    outcome = Unknown(outcome.cause, outcome.partial | {"inherited": True})
                self.arrivals.append(Arrival(key, outcome))
            else:
                self._watch(key)
        playback.on_started = self._open_child

    def _open_child(self, started: Started) -> None:
        """At once, since a child with nothing to wait for will have ended before any fresh step is opened."""
        request, key = started.request, key_of(started.request)
        if isinstance(request, Wait) and request.background and not withheld.origin(request.request):
            self._playback.opened[key] = self._recorder.open(self._playback.fresh.pop(key))
            self._watch(key)

    def can_open(self) -> bool:
        under_way = (self._pending[key].request for key in itertools.chain(self.busy, self.questions))
        for unwanted in self._queue.sift(self._playback.fresh, under_way):
            self.drop(unwanted)
        fresh = self._playback.fresh.values()
        return any(not isinstance(each.request, Action) for each in fresh) or bool(
            fresh and self._next_actions()
        )

    def open_fresh(self) -> list[Action]:
        """Records the next fresh steps. Returns the actions, to start once their intents are committed."""
        fresh = self._playback.fresh
        requests, actions = [each.request for each in fresh.values()], self._next_actions()
        for path in withheld.origins([each.request for each in requests if isinstance(each, Wait)]):
            # A question would only show a secret as a mask anyway. Any other value must be there.
            if path in self._playback.values.never_seen:
                raise withheld.Needed(path)
        placed = {}
        for action in actions:
            withheld.require(action.arguments)
            placed[key_of(action)] = self._driver.check(action)
        for request in [*(each for each in requests if not isinstance(each, Action)), *actions]:
            started = fresh.pop(key := key_of(request))
            if not (isinstance(request, Action) and request.effect == "read"):
                self._playback.opened[key] = self._recorder.open(started, placed.get(key))
            if not isinstance(request, Action):
                self._watch(key)
        return actions

    def _next_actions(self) -> list[Action]:
        if self._recorder.retention.awaits_decisions and any(kind == "hold" for kind, _ in self._pending):
            return []
        # What a branch is bringing up holds back that branch and those under it.
        coming = (key for key, action in self.flying.items() if action.background)
        held = tuple(self._pending[key].branch.rpartition(".")[0] + "." for key in coming)
        fresh = (each for each in self._playback.fresh.values() if not f"{each.branch}.".startswith(held))
        actions = [each.request for each in fresh if isinstance(each.request, Action)]
        if self._director:
            actions = [action for action in actions if not self._director.holds_back(action)]
        if background := [action for action in actions if action.background]:
            return [min(background, key=lambda action: action.background)]
        return [action for action in actions if not action.work] or actions[:1]

    def start(self, action: Action) -> None:
        self._playback.went_live = True
        busy = Busy.of(action, self._driver.now())
        dated, idempotency_key = self._with_key(action)
        doubt = expiry(dated.send_by, busy.since) or self._unsettled.doubt(action)
        outcome = doubt or self._driver.start(dated, idempotency_key)
        self.flying[key := key_of(action)], self.busy[key] = action, busy
        if outcome:
            self._heard(key, outcome)

    def _with_key(self, action: Action) -> tuple[Action, str]:
        """The action as the driver gets it, and its idempotency key."""
        key = self._recorder.idempotency_key(action)
        return self._lifetimes.dated(action, key), key

    def _heard(self, key: Key, outcome: News) -> None:
        if (action := self.flying.pop(key, None) or self.up.pop(key, None)) is None:
            return
        self.busy.pop(key, None)
        if isinstance(outcome, Up):
            self.up[key] = action
            if cause := self._cut.get(key):
                self._driver.cut(action, cause)
            return
        self._cut.pop(key, None)
        if isinstance(outcome, Left):
            self.halt = self.halt or outcome.error
        elif isinstance(outcome, Returned):
            self.arrivals.append(Arrival(key, outcome.outcome, remote=outcome.placement))
        else:
            self.arrivals.append(Arrival(key, outcome))

    def drop(self, action: Action) -> None:
        self.arrivals.append(Arrival(key_of(action), Dropped()))

    def cut(self, key: Key) -> None:
        """Only while there are no arrivals, so that no step gets two outcomes."""
        if action := self.flying.get(key) or self.up.get(key):
            self._driver.cut(action, self._cut.setdefault(key, "cancel"))
        elif key in self._pending:
            self._queue.remove(key)
            if key[0] == "wait":
                self._children.pop(about_child(key[1]), None)
            for waiting in (self._playback.fresh, self.timers, self.questions, self.busy):
                waiting.pop(key, None)
            self.arrivals.append(Arrival(key, Dropped()))

    def cut_all(self, cause: Cause) -> None:
        for key, action in (self.flying | self.up).items():
            self._driver.cut(action, self._cut.setdefault(key, cause))

    def poll(self, *, block: bool = True) -> None:
        until = min(self.timers.values(), default=None) if block else self._driver.now()
        for action, outcome in self._driver.poll(until):
            self._heard(key_of(action), outcome)

    def collect_pressing(self) -> bool:
        """Takes in what must come before any new step: cancelled children, and timers that are due."""
        for subject in self._children.keys() & self._inbox.subjects() if self._children else ():
            if message := self._inbox.read(subject):
                self.arrivals.append(Arrival(self._children.pop(subject), Done(), message.by))
        if self.timers and min(self.timers.values()) <= self._driver.now():
            self.collect()
        return bool(self.arrivals)

    def collect(self) -> bool:
        """Takes in due timers and new replies. Says whether anything has arrived.

        They come in the order of their times, so a reply that was in time counts, however late the resume.
        """
        now = self._driver.now()
        found = [(due, Arrival(key, Done())) for key, due in self.timers.items() if due <= now]
        if director := self._director:
            found = [each for each in found if not director.holds_back(self._pending[each[1].key].request)]
        for key, subject in self.questions.items():
            if arrival := self._reply(key, subject):
                found.append((seconds_of(arrival.by.at) if arrival.by else 0, arrival))
        for _, arrival in sorted(found, key=lambda each: each[0]):
            for waiting in (self.timers, self.questions, self.busy):
                waiting.pop(arrival.key, None)
            self.arrivals.append(arrival)
        return bool(self.arrivals)

    @property
    def pauses(self) -> int:
        return self._playback.pauses

    @property
    def asks_a_person(self) -> bool:
        asked = (self._pending[key].request for key in self.questions)
        return any(not isinstance(each, Wait) or each.request.get("kind") != "event" for each in asked)

    def record_arrival(self) -> Arrival:
        arrival = self.arrivals.popleft()
        started, opening = self._pending[arrival.key], self._playback.opened.get(arrival.key)
        abandoned = self._playback.engine.is_abandoned(arrival.key)
        facts = self._recorder.close(
            started, opening, arrival.outcome, arrival.by, abandoned=abandoned, remote=arrival.remote
        )
        if isinstance(request := started.request, Action):
            value = arrival.outcome.value if isinstance(arrival.outcome, Done) else None
            # What a worker has withheld, this process never had either.
            if "result" in facts.payloads and not withheld.origin(value):
                self._playback.values.known[request.step.path] = value
            self._after_commit.append(lambda: self._driver.forget(request, arrival.outcome))
        elif opening and isinstance(request, Wait | Hold):
            subject = _subject(request, opening.name)
            self._after_commit.append(lambda: self._inbox.remove(subject))
        return arrival

    def _watch(self, key: Key) -> None:
        request, opening = self._pending[key].request, self._playback.opened[key]
        if isinstance(request, Wait) and request.background:
            self._children[about_child(request.step)] = key
        elif isinstance(request, Wait | Hold):
            self.questions[key] = _subject(request, opening.name)
        elif isinstance(request, Timer):
            self.timers[key] = opening.facts.due or 0
            if not request.background:
                self.busy[key] = Busy.of(request, seconds_of(opening.facts.at))

    def _reply(self, key: Key, subject: str) -> Arrival | None:
        if key[0] == "wait":
            # The row is the answer. The message only says whose it is, and xmd writes none.
            if (answer := self._database.pending_answer(self._playback.opened[key].name)) is UNSET:
                return None
            message = self._inbox.read(subject)
            return Arrival(key, Done(answer), message.by if message else None)
        if (message := self._inbox.read(subject)) is None:
            return None
        result = message.result and message.result | dict.fromkeys(
            message.unknown, withheld.stand_in(key[1].path)
        )
        return Arrival(key, Done({"decision": message.decision, "result": result}), message.by)


def _subject(request: Wait | Hold, name: str) -> str:
    if isinstance(request, Hold):
        return about_hold(request.step)
    return about_child(request.step) if request.background else about_wait(name)
