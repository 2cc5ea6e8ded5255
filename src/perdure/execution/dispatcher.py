"""Takes each step that a program asks for to its outcome, beyond the end of the journal.

The dispatcher owns every pending step of one program. Each is in exactly one state, and only `_move` changes
that. A step is recorded as it enters a state marked *, and again as it leaves `arrived`.

    action     new ─► queued ─► admitted* ─► running ─► (up ─►) arrived, or left
    timer      new ─► (deferred ─►) timing* ────────────────► arrived
    question   new ─► asking* ──────────────────────────────► arrived
    child run  new ─► watching* ────────────────────────────► arrived

    new        asked for since the last `open_steps`
    queued     waits for a job, its turn or room: see `action_queue`
    admitted   is about to begin; its intent is written, and waits for the executor's commit
    running    the driver has it
    up         a background action that has been brought up, and lasts until it is cut off
    left       is for a later execution: it goes on at a worker, or a person has quit before it began
    deferred   a deadline over work that is still queued: see `timers`
    timing     waits for its time
    asking     a wait or a hold, whose reply comes through the inbox
    watching   stands for a child run, whose cancellation comes through the inbox
    arrived    has its outcome, which the program gets in the order of arrival

Cutting off a step that the driver has only asks the driver to stop it. In any other state it arrives at once
as Dropped. Once it has arrived, it keeps its outcome. An action that an operator skips arrives from `queued`.

The dispatcher writes records but never commits them, and never runs the program. The executor does both.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import UNSET, Struct

from perdure.engine import withheld
from perdure.engine.driver import Director, Driver, Left, News, Placement, Returned, Up
from perdure.engine.requests import Action, Cause, Done, Dropped, Hold, Outcome, Timer, Unknown, Wait
from perdure.engine.scheduler import Key, Started
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.execution import skipped_steps
from perdure.execution.action_queue import ActionQueue
from perdure.execution.host import BusyStep
from perdure.execution.job_queue import JobLimits
from perdure.execution.recorder import Recorder
from perdure.execution.replay import Replay
from perdure.execution.resends import ResendGuard
from perdure.execution.step_records import StepEnd
from perdure.execution.timers import DeferredDeadlines, RunningTimers
from perdure.journal.models import Decider
from perdure.journal.records import Intent, OpeningRecord, TimerStarted
from perdure.journal.timestamps import seconds_of
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import Inbox, about_child, about_hold, about_wait

if TYPE_CHECKING:
    from perdure.execution.step_control import StepControl

_State: TypeAlias = Literal[
    "new",
    "queued",
    "admitted",
    "running",
    "up",
    "left",
    "deferred",
    "timing",
    "asking",
    "watching",
    "arrived",
]


class Quit(Exception):
    """A person who steps through the run wants no further step to begin."""


class _Pending(Struct):
    started: Started
    state: _State = "new"
    opening: OpeningRecord | None = None
    """The record that opens it. A read has none."""
    began: float | None = None
    cut_by: Cause | None = None
    subject: str | None = None
    """Under which its reply comes to the inbox."""


class Arrival(Struct, frozen=True):
    key: Key
    outcome: Outcome
    is_repeatable: bool
    """Whether a crash may lose it without harm, since nothing happened or the step only read."""
    by: Decider | None = None
    placement: Placement | None = None


class Opened(Struct):
    """What one call of `open_steps` has done."""

    actions: list[Action]
    """These are to be started, after a commit if any has an intent."""
    is_empty: bool
    has_more: bool
    """A further step may begin without any having to end first."""
    has_question: bool = False
    has_intent: bool = False


class Dispatcher:
    """The public attributes are for the executor to read."""

    def __init__(
        self,
        replay: Replay,
        recorder: Recorder,
        driver: Driver,
        director: Director | None,
        database: RunDatabase,
        resends: ResendGuard,
        jobs: JobLimits,
        after_commit: Callable[[Callable[[], None]], None],
        control: "StepControl | None" = None,
    ) -> None:
        """Takes over the steps that `replay` has left pending. `after_commit` puts off a task until then."""
        self._engine = replay.engine
        self._values = replay.values
        self._recorder = recorder
        self._driver = driver
        self._director = director
        self._database = database
        self._inbox = Inbox(database.files)
        self._after_commit = after_commit
        self._resends = resends
        self._control = control

        self._steps = {key: _Pending(started) for key, started in self._engine.pending.items()}
        # The steps again, by state.
        self._new = dict(self._steps)
        self._queue = ActionQueue(driver, director, jobs)
        self.running: dict[Key, Action] = {}
        self.up: dict[Key, Action] = {}
        self._deferred = DeferredDeadlines()
        self.timers = RunningTimers()
        self.questions: dict[Key, _Pending] = {}
        self._children: dict[str, _Pending] = {}
        self.arrivals: deque[Arrival] = deque()

        self.busy: dict[Key, BusyStep] = {}
        """The running actions and the sleeps, which are what a person sees the run wait for."""
        self._holds = 0
        self.lacks_room = False
        """Whether an action is queued for want of room."""
        self.has_started_any = False
        self.error: Exception | None = None
        """Why an action has been left without an outcome."""
        for key, opening in replay.take_openings().items():
            self._take_over(self._steps[key], opening)

    # Beginning

    def add(self, started: Started) -> None:
        self._steps[started.key] = self._new[started.key] = step = _Pending(started)
        match started.request:
            case Wait(background=True, request=call) if not withheld.origin(call):
                # A child run with nothing to wait for will have ended before the next `open_steps`.
                self._open(step)

    def open_steps(self) -> Opened:
        """Records the steps that can begin now."""
        new, others, holds = [*self._new.values()], list[Started](), self._holds
        for step in new:
            match request := step.started.request:
                case Action():
                    self._move(step, "queued")
                    self._queue.add(step.started, request)
                case _:
                    others.append(step.started)
                    self._queue.count_in(step.started)
                    holds += isinstance(request, Hold)
        turn = self._queue.take(
            others, is_paused=holds > 0 and self._recorder.workspace_sync.awaits_decisions
        )
        self.lacks_room = turn.lacks_room
        for started in turn.unwanted:
            self._arrive(self._steps[started.key], Dropped())

        # Whatever may refuse a step comes before the first record, so that a refusal leaves none.
        for started in others:
            if isinstance(started.request, Wait):
                self._values.require_seen(started.request.request)
        is_empty = not (others or turn.admitted)
        if self._control:
            turn.admitted = [entry for entry in turn.admitted if self._is_chosen(self._control, *entry)]
        placements: dict[Key, Placement | None] = {}
        for started, action in turn.admitted:
            withheld.require(action.arguments)
            placements[started.key] = self._driver.check(action)

        opened = Opened([], is_empty=is_empty, has_more=turn.has_more)
        for started, action in turn.admitted:
            self._move(self._steps[started.key], "admitted")
            opened.actions.append(action)
        if others or self._deferred.by_scope:
            opened.has_question = self._open_others(others, new, [started for started, _ in turn.admitted])
        for started, action in turn.admitted:
            if action.effect != "read":
                self._steps[started.key].opening = self._recorder.open(started, placements[started.key])
                opened.has_intent = True
        return opened

    def start(self, action: Action) -> None:
        step, now = self._steps["action", action.step], self._driver.now()
        self.has_started_any = True
        recorded_key = step.opening.idempotency_key if type(step.opening) is Intent else None
        idempotency_key = recorded_key or self._recorder.idempotency_key(action)
        dated = self._resends.dated(action, idempotency_key)
        news = self._resends.refusal(dated, now) or self._driver.start(dated, idempotency_key)
        self._run(step, action, now)
        if news:
            self._take_news(step.started.key, news)

    def drop(self, action: Action) -> None:
        """In place of `start`."""
        self._arrive(self._steps["action", action.step], Dropped())

    def _is_chosen(self, control: "StepControl", started: Started, action: Action) -> bool:
        """Carries out an operator's choice, and says whether that is to begin the action."""
        step, choice = self._steps[started.key], control.choose(action)
        if choice.word == "skip":
            self._arrive(step, skipped_steps.outcome(action.step.path), choice.by)
        elif choice.word == "obsolete":
            self._arrive(step, Dropped())
        elif choice.word == "quit":
            self._move(step, "left")
            self.error = self.error or Quit()
        return choice.word == "run"

    def _take_over(self, step: _Pending, opening: OpeningRecord) -> None:
        """Goes on with a step that an earlier program has opened."""
        action = step.started.request
        self._queue.count_in(step.started)
        self._deferred.note_begun(step.started)
        if not isinstance(action, Action):
            self._watch(step, opening)
            return
        step.opening, key = opening, self._recorder.idempotency_key(action)
        outcome = self._driver.recover(self._resends.dated(action, key), key)
        if outcome is None:
            self._run(step, action, seconds_of(opening.at))
            return
        is_inherited = opening.id in self._recorder.settings.unsettled
        if action.terms and is_inherited and isinstance(outcome, Unknown):
            outcome = Unknown(outcome.cause, outcome.partial | {"inherited": True})
        self._arrive(step, outcome)

    def _open_others(self, others: list[Started], new: list[_Pending], actions: list[Started]) -> bool:
        """Opens the timers and questions that begin with `actions`, and says whether one is a question."""
        queued = [step.started for step in new if step.state == "queued" and not self._is_staged(step)]
        for started in self._deferred.defer(others, queued) if queued else ():
            self._move(self._steps[started.key], "deferred")
        others = [started for started in others if self._steps[started.key].state == "new"]
        questions = len(self.questions)
        for started in (*self._deferred.release([*others, *actions]), *others):
            self._open(self._steps[started.key])
        return len(self.questions) > questions

    def _is_staged(self, step: _Pending) -> bool:
        """Whether the director has the step wait, which stands for time that the step itself takes."""
        return bool(self._director and self._director.holds_back(step.started.request))

    def _open(self, step: _Pending) -> None:
        self._watch(step, self._recorder.open(step.started))

    def _watch(self, step: _Pending, opening: OpeningRecord) -> None:
        step.opening, key = opening, step.started.key
        match request := step.started.request:
            case Timer():
                self._move(step, "timing")
                assert isinstance(opening, TimerStarted)
                self.timers.add(key, opening.due)
                if not request.background:
                    self.busy[key] = BusyStep.of(request, seconds_of(opening.at))
            case Wait(background=True):
                self._move(step, "watching")
                step.subject = about_child(request.step)
                self._children[step.subject] = step
            case Wait() | Hold():
                self._move(step, "asking")
                step.subject = about_hold(request.step) if key[0] == "hold" else about_wait(opening.name)
                self.questions[key] = step
                self._holds += key[0] == "hold"
                if isinstance(request, Hold) and request.code == AMBIGUOUS and self._control:
                    self._lift_for_skip(self._control, step, request)
                elif isinstance(request, Wait) and self._control:
                    self._control.note_question(request)

    def _lift_for_skip(self, control: "StepControl", step: _Pending, hold: Hold) -> None:
        """A step in doubt that is to be skipped needs no other decision. Its next attempt is skipped."""
        if by := control.skipped_by(hold.action):
            self._arrive(step, Done({"decision": "again", "result": None}), by)

    def _run(self, step: _Pending, action: Action, since: float) -> None:
        self._move(step, "running")
        step.began = since
        self.running[step.started.key] = action
        self.busy[step.started.key] = BusyStep.of(action, since)

    # Cutting off

    def cut(self, keys: Iterable[Key]) -> None:
        for key in keys:
            if (step := self._steps.get(key)) is None or step.state in ("arrived", "left"):
                continue
            if step.state in ("running", "up"):
                self._cut_action(step, "cancel")
                continue
            if step.state == "queued":
                self._queue.remove(step.started, _action_of(step.started))
            elif step.state == "deferred":
                self._deferred.remove(step.started)
            self._arrive(step, Dropped())

    def cut_actions(self, cause: Cause) -> None:
        for key in self.running | self.up:
            self._cut_action(self._steps[key], cause)

    def _cut_action(self, step: _Pending, cause: Cause) -> None:
        step.cut_by = step.cut_by or cause
        self._driver.cut(_action_of(step.started), step.cut_by)

    # Taking in outcomes

    def poll(self, until: float | None) -> None:
        """Waits for the driver, not beyond the time `until`."""
        for action, news in self._driver.poll(until):
            self._take_news(("action", action.step), news)

    def collect_urgent(self) -> bool:
        """Takes in what must come before any new step: cancelled children, and timers that are due."""
        for subject in sorted(self._children.keys() & self._inbox.subjects()) if self._children else ():
            if message := self._inbox.read(subject):
                self._arrive(self._children[subject], Done(), message.by)
        if (due := self.timers.next_due) is not None and due <= self._driver.now():
            self.collect()
        return bool(self.arrivals)

    def collect(self) -> bool:
        """Takes in due timers and new replies, and says whether anything has arrived.

        They come in the order of their times, so a reply that was in time counts, however late the resume.
        """
        found: list[tuple[float, _Pending, Outcome, Decider | None]] = []
        if self.timers.next_due is not None:
            for due, key in self.timers.due_by(self._driver.now()):
                if not self._is_staged(self._steps[key]):
                    found.append((due, self._steps[key], Done(), None))
        for step in self._replied_to() if self.questions else ():
            if reply := self._reply(step):
                outcome, by = reply
                found.append((seconds_of(by.at) if by else 0, step, outcome, by))
        for _, step, outcome, by in sorted(found, key=lambda entry: entry[0]) if found else ():
            self._arrive(step, outcome, by)
        return bool(self.arrivals)

    def record_arrival(self) -> Arrival:
        """Records the oldest arrival, which is then no longer the dispatcher's."""
        arrival = self.arrivals.popleft()
        key, outcome = arrival.key, arrival.outcome
        step = self._steps.pop(key)
        self._queue.ended(key)
        abandoned = self._engine.is_abandoned(key)
        end = StepEnd(outcome, arrival.by, abandoned, arrival.placement, step.began)
        record = self._recorder.close(step.started, step.opening, end)
        match request := step.started.request:
            case Action():
                if "result" in record.missing:
                    result = outcome.value if isinstance(outcome, Done) else None
                    self._values.remember(request.step.path, result)
                if arrival.by is None:  # The driver has never had an action that was skipped.
                    self._after_commit(functools.partial(self._driver.forget, request, outcome))
            case _ if step.subject:
                self._after_commit(functools.partial(self._inbox.remove, step.subject))
        return arrival

    def _take_news(self, key: Key, news: News) -> None:
        if key not in self.running and key not in self.up:
            return  # The action has had an outcome already.
        step = self._steps[key]
        match news:
            case Up():
                self._move(step, "up")
                self.up[key] = _action_of(step.started)
                self._queue.came_up(key)
                if step.cut_by:
                    self._cut_action(step, step.cut_by)
            case Left():
                self._move(step, "left")
                self.error = self.error or news.error
            case Returned():
                self._arrive(step, news.outcome, placement=news.placement)
            case _:
                self._arrive(step, news)

    def _replied_to(self) -> list[_Pending]:
        """The questions that seem to have a reply. It takes two looks, however many are open."""
        subjects = {*self._inbox.subjects(), *map(about_wait, self._database.answered_waits())}
        return [step for step in self.questions.values() if step.subject in subjects] if subjects else []

    def _reply(self, step: _Pending) -> tuple[Outcome, Decider | None] | None:
        assert step.opening and step.subject
        if isinstance(step.started.request, Wait):
            # The row is the answer. The message only says whose it is, and xmd writes none.
            if (answer := self._database.pending_answer(step.opening.name)) is UNSET:
                return None
            message = self._inbox.read(step.subject)
            by = message.by if message else None
            return Done(answer, by.signature if by else None), by
        if (message := self._inbox.read(step.subject)) is None:
            return None
        not_given = dict.fromkeys(message.unknown, withheld.stand_in(step.started.request.step.path))
        result = message.result and message.result | not_given
        return Done({"decision": message.decision, "result": result}), message.by

    def _arrive(
        self, step: _Pending, outcome: Outcome, by: Decider | None = None, placement: Placement | None = None
    ) -> None:
        self._move(step, "arrived")
        is_repeatable = (step.opening is None and by is None) or type(outcome) is Dropped
        self.arrivals.append(Arrival(step.started.key, outcome, is_repeatable, by, placement))

    def _move(self, step: _Pending, state: _State) -> None:
        """Takes the step out of the index of its old state. The caller enters it in that of the new one."""
        key = step.started.key
        match step.state:
            case "new":
                del self._new[key]
            case "running":
                del self.running[key], self.busy[key]
            case "up":
                del self.up[key]
            case "timing":
                self.timers.remove(key)
                self.busy.pop(key, None)
            case "asking":
                del self.questions[key]
                self._holds -= key[0] == "hold"
            case "watching":
                assert step.subject
                del self._children[step.subject]
        step.state = state

    # What a run that can go no further waits for

    def awaits_answer(self) -> bool:
        return any(kind == "wait" for kind, _ in self.questions)

    def awaits_person(self) -> bool:
        requests = (step.started.request for step in self.questions.values())
        return any(not isinstance(asked, Wait) or asked.request.get("kind") != "event" for asked in requests)

    def last_awaited_record(self) -> str:
        """The ID of the record that opened the latest question, or else the latest sleep."""
        opening = self._steps[next(reversed(self.questions or self.busy))].opening
        assert opening is not None
        return opening.id


def _action_of(started: Started) -> Action:
    assert isinstance(started.request, Action)
    return started.request
