"""The places at which a run met the world, under the names that replay gives them.

A name is PATH@GENERATION#MARK. An action's mark is the number of its attempt, as `steps` counts it.
"""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import notes, reissue, step_path
from perdure.engine.requests import StepId
from perdure.engine.scheduler import Key
from perdure.engine.step_path import Role
from perdure.journal.records import (
    Answered,
    Closing,
    OfStep,
    Opening,
    Record,
    Resolved,
    TimerStarted,
    WaitOpened,
    is_note,
    with_endings,
)
from perdure.journal.timestamps import seconds_of

INVOCATIONS = "action", "child", "agent"

_TIMERS = {None: "wait", Role.INTERVAL: "wait", Role.RETRY: "retry", Role.RECOVERY: "recovery"}
_TIMEOUTS: dict[Role | None, str] = {
    Role.TIMEOUT: "construct-timeout",
    Role.ATTEMPT: "attempt-timeout",
    Role.AFTER: "subscription-timeout",
}
"""This and `_TIMERS` give the purpose of a timer by its role."""


class Boundary(Struct, kw_only=True):
    name: str
    kind: str
    """One of `INVOCATIONS`, or timer, timeout or subscription."""
    path: str
    generation: int
    number: int = 1
    purpose: str | None = None
    events: list[Record] = []
    """Its records, with those of a hold on it."""
    ending: Record | None = None
    """The note with which its step ended after it."""
    superseded: bool = False

    @property
    def begun(self) -> Record:
        """The record of its request. A call that is retried has several, and this is the last."""
        if self.kind in ("action", "agent"):
            return self.events[0]
        return next((event for event in reversed(self.events) if isinstance(event, Opening)), self.events[0])

    @property
    def closed(self) -> Record | None:
        if self.kind == "action":
            closings = (event for event in self.events if isinstance(event, Closing))
            return next((event for event in closings if event.kind == "action"), None)
        return None if isinstance(self.events[-1], Opening) else self.events[-1]

    @property
    def resolved(self) -> Resolved | None:
        return next((event for event in reversed(self.events) if isinstance(event, Resolved)), None)


class Boundaries:
    """Gives each record to its boundary. The steps that perdure adds for its own purposes have none."""

    def __init__(self, journal: Iterable[Record]) -> None:
        self.records: dict[Key, list[Record]] = {}
        self.listened: dict[tuple[str, int], list[Boundary]] = {}
        """By a subscription's path and generation, each time that it has listened."""
        self._standing = _StandingBoundaries()
        self._by_name: dict[str, Boundary] = {}
        self._by_key: dict[Key, list[Boundary]] = {}
        self._counts: Counter[tuple[str, int, str]] = Counter()
        self._last_invocations: dict[str, Boundary] = {}
        self._reissued: set[StepId] = set()
        for record in with_endings(journal):
            if record.coroutine.startswith(reissue.BRANCH):
                self._count_reissue(record)
            elif record.coroutine.startswith("root"):
                self._add(record)
        recorded = (boundary for boundary in self._by_name.values() if boundary.events)
        self.all = sorted(recorded, key=lambda boundary: boundary.events[0].sequence)
        """In history order."""

    def of(self, key: Key, events: Iterable[JsonObject] = ()) -> list[Boundary]:
        """Return the boundaries of a step, also of one that has no record yet. A wait has one for each of the
        `events` that it takes."""
        if key not in self._by_key:
            self._by_key[key] = self._new(key, [event["name"] for event in events])
        return self._by_key[key]

    def taken(self, key: Key, name: str | None) -> Boundary:
        """Note that a wait has had its answer for the subscription of that name, and return that boundary."""
        own = self._by_key[key]
        found = next((boundary for boundary in own if boundary.path.endswith(f".{name}")), own[0])
        self._counts[found.path, found.generation, "subscription"] = found.number
        self._by_key[key] = [found]
        return found

    def _new(self, key: Key, names: list[str]) -> list[Boundary]:
        kind, step = key
        path, generation, last = step.untried, step.generation, step_path.last(step.untried)
        # A numbered helper, such as $validate2, runs a command of the author's.
        is_helper = last.is_helper and not last.name[-1].isdigit()
        role = last.role if is_helper else None
        path = step_path.parent(path) if is_helper else path
        if kind == "hold":
            return self._by_key.get(("action", step), [])
        if kind == "timer" and (role or not is_helper):
            return self._timer(step_path.without_index(path) if role is Role.INTERVAL else path, role, step)
        if role in (Role.CHILD, Role.TURN):
            invocation = "child" if role is Role.CHILD else "agent"
            return [self._boundary(invocation, path, generation, invocation)]
        if is_helper:
            return []
        if kind == "action":
            number = self._counts[path, generation, "attempt"] = self._free(path, generation, "attempt", kind)
            return [self._boundary(kind, path, generation, str(number), number)]
        is_state = last.index is not None
        paths = [step_path.join(path, name) for name in names] if names and is_state else [path]
        numbers = {own: self._free(own, generation, "subscription", "subscription") for own in paths}
        return [self._boundary("subscription", own, generation, str(n), n) for own, n in numbers.items()]

    def _timer(self, path: str, role: Role | None, step: StepId) -> list[Boundary]:
        if (purpose := _TIMERS.get(role) or _TIMEOUTS.get(role)) is None:
            return []
        number = self._next(path, step.generation, purpose)
        mark = f"{purpose}-{number}" if purpose == "retry" or number > 1 else purpose
        kind = "timer" if role in _TIMERS else "timeout"
        timer = self._boundary(kind, path or "root", step.generation, mark, number)
        timer.purpose = purpose
        return [timer]

    def _free(self, path: str, generation: int, counted: str, kind: str) -> int:
        """The next number. Two tries of a runbook's block may have an action and a wait at the same path."""
        number = self._counts[path, generation, counted] + 1
        while (taken := self._by_name.get(name_of(path, generation, str(number)))) and taken.kind != kind:
            number += 1
        return number

    def _next(self, path: str, generation: int, counted: str) -> int:
        self._counts[path, generation, counted] += 1
        return self._counts[path, generation, counted]

    def _boundary(self, kind: str, path: str, generation: int, mark: str, number: int = 1) -> Boundary:
        name = name_of(path, generation, mark)
        if name not in self._by_name:
            boundary = Boundary(name=name, kind=kind, path=path, generation=generation, number=number)
            self._by_name[name] = boundary
            self._standing.add(boundary)
        return self._by_name[name]

    def _count_reissue(self, record: Record) -> None:
        """An action that only fetches a withheld value again has no boundary, but takes a number."""
        if isinstance(record, OfStep) and record.kind == "action" and record.step not in self._reissued:
            self._reissued.add(record.step)
            self._next(record.step.untried, record.step.generation, "attempt")

    def _add(self, record: Record) -> None:
        if isinstance(record, OfStep):
            self._add_step_record(record)
        elif is_note(record, notes.StepEnded):
            if last := self._last_invocations.pop(record.name, None):
                last.ending = record
        elif is_note(record, notes.ChildEnded):
            # A retry may inherit all of a cancelled child's steps, and end it without recording a start.
            if (last := self._last_invocations.get(record.name)) and last.events:
                last.events.append(record)
        elif is_note(record, notes.Recovering) and record.note.phase == "decision":
            self._standing.supersede(record.note.redo, record.note.to_generation)

    def _add_step_record(self, record: OfStep) -> None:
        key = record.key
        self.records.setdefault(key, []).append(record)
        if is_instant(record):
            self._by_key[key] = []
        request = record.payload.arguments.get("request") if isinstance(record, WaitOpened) else None
        own = self.of(key, request.get("events", ()) if isinstance(request, dict) else ())
        if isinstance(record, Answered):
            found = self.taken(key, subscription_of(record))
            for other in own:
                if other is not found:
                    other.events.pop()
            own = [found]
        for boundary in own:
            if boundary.kind in INVOCATIONS:
                self._last_invocations[boundary.path] = boundary
            elif boundary.kind == "subscription" and isinstance(record, Opening):
                self.listened.setdefault((boundary.path, boundary.generation), []).append(boundary)
            # A child run ends with its note. The wait that stands for it is given up in any case.
            if boundary.kind != "child" or isinstance(record, Opening):
                boundary.events.append(record)


class _StandingBoundaries:
    """The boundaries that no recovery has taken back. A recovery looks only at its own."""

    def __init__(self) -> None:
        self._unindexed: list[Boundary] = []
        """They are indexed only when a recovery asks, and most runs have none."""
        self._within: dict[str, list[Boundary]] = {}

    def add(self, boundary: Boundary) -> None:
        if boundary.purpose != "recovery" and step_path.role(boundary.path) is not Role.UNDO:
            self._unindexed.append(boundary)

    def supersede(self, redo: Iterable[str], generation: int) -> None:
        for boundary in self._unindexed:
            for path in (*step_path.above(boundary.path), boundary.path):
                self._within.setdefault(path, []).append(boundary)
        self._unindexed = []
        for path in redo:
            within = self._within.get(path, [])
            for boundary in within:
                boundary.superseded |= boundary.generation < generation
            within[:] = [boundary for boundary in within if not boundary.superseded]


def name_of(path: str, generation: int, mark: str) -> str:
    return f"{path}@{generation}#{mark}"


def is_instant(record: Record) -> bool:
    """Whether the record starts a timer that is due already, which is no boundary."""
    if not isinstance(record, TimerStarted):
        return False
    return record.due <= seconds_of(record.at) if record.delay_ms is None else record.delay_ms == 0


def subscription_of(answer: Answered) -> str | None:
    """Return the name of the subscription that took an event, or None for the answer to a question."""
    return answer.subscription or delivered(answer.value).get("name")


def delivered(answer: object) -> JsonObject:
    """Return {name, payload} if an answer is the delivery of an event, and otherwise an empty object."""
    try:
        delivery = workfile_json.decode(answer) if isinstance(answer, str) else None
    except ValueError:
        return {}
    return delivery if isinstance(delivery, dict) and delivery.keys() == {"name", "payload"} else {}
