"""The places at which a run met the world, under the names that replay gives them."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.engine.scheduler import Key
from perdure.journal.codec import Facts
from perdure.journal.records import Event
from perdure.journal.recovered_paths import Paths
from perdure.journal.timestamps import seconds_of
from perdure.languages import CHILD_END
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE
from perdure.lazy_regex import lazily

INVOCATIONS = "action", "child", "agent"

_HELPER = lazily(r"(.*?)\.?\$([a-z]+)(?:\[\d+\])?")
_TIMERS = {"": "wait", "interval": "wait", "retry": "retry", "recovery": "recovery"}
_TIMEOUTS = {"timeout": "construct-timeout", "attempt": "attempt-timeout", "after": "subscription-timeout"}


class Boundary(Struct, kw_only=True):
    name: str
    kind: str
    """An invocation's, or timer, timeout or subscription. An attempt's is action, timer or wait."""
    path: str
    generation: int
    number: int = 1
    purpose: str | None = None
    events: list[Event] = []
    """Its records, with those of a hold on it."""
    ending: Event | None = None
    """The note with which its step ended after it."""
    superseded: bool = False

    @property
    def begun(self) -> Event:
        """The record of its request. A call that is retried has several, and this is the last."""
        if self.kind in ("action", "agent"):
            return self.events[0]
        return next((each for each in reversed(self.events) if facts_of(each).opens), self.events[0])

    @property
    def closed(self) -> Event | None:
        if self.kind == "action":
            return next((each for each in self.events if facts_of(each).closes == "action"), None)
        last = self.events[-1]
        return None if facts_of(last).opens else last

    @property
    def resolved(self) -> Event | None:
        return next((each for each in reversed(self.events) if facts_of(each).decision), None)


class Boundaries:
    """Steps that perdure adds for its own purposes have none."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.records: dict[Key, list[Event]] = {}
        self.listened: dict[tuple[str, int], list[Boundary]] = {}
        """By a subscription's path and generation, each time that it has listened."""
        self.attempts: dict[Key, Boundary] = {}
        """Those of actions are in `all`, unless they only fetch a withheld value again."""
        self._standing: dict[str, list[Boundary]] = {}
        self._paths = Paths()
        self._named: dict[str, Boundary] = {}
        self._by_key: dict[Key, list[Boundary]] = {}
        self._counts: Counter[tuple[str, int, str]] = Counter()
        self._latest: dict[str, Boundary] = {}
        for event in events:
            # A step that is issued again for its withheld value is no further step of the program's.
            if event.facts and event.coroutine.startswith("root"):
                self._add(event, event.facts)
            if event.facts and event.facts.step and not (event.facts.background or "$" in event.facts.step):
                self._attempted(event, event.facts)
        self.all = sorted((each for each in self._named.values() if each.events), key=_place)
        """In history order."""

    def of(self, key: Key, events: Iterable[JsonObject] = ()) -> list[Boundary]:
        """Also for a step that has no record yet. A wait has one for each of the `events` that it takes."""
        if key not in self._by_key:
            self._by_key[key] = self._new(key, [each["name"] for each in events])
        return self._by_key[key]

    def taken(self, key: Key, name: str | None) -> Boundary:
        """The wait has had its answer, for the subscription of that name."""
        own = self._by_key[key]
        found = next((each for each in own if each.path.endswith(f".{name}")), own[0])
        self._counts[found.path, found.generation, "subscription"] = found.number
        self._by_key[key] = [found]
        return found

    def _new(self, key: Key, names: list[str]) -> list[Boundary]:
        kind, step = key
        helper = _HELPER.fullmatch(step.untried)
        path, role = helper.groups() if helper else (step.untried, "")
        if kind == "hold":
            return self._by_key.get(("action", step), [])
        if kind == "timer":
            return self._timer(re.sub(r"\[\d+\]$", "", path) if role == "interval" else path, role, step)
        if role in ("child", "turn"):
            what = "child" if role == "child" else "agent"
            return [self._boundary(what, path, step.generation, what)]
        if role:
            return []
        if kind == "action":
            number = self._next(path, step.generation, "attempt")
            return [self._boundary(kind, path, step.generation, str(number), number)]
        paths = [f"{path}.{name}" for name in names] if names and path.endswith("]") else [path]
        numbered = ((each, self._counts[each, step.generation, "subscription"] + 1) for each in paths)
        return [self._boundary("subscription", each, step.generation, str(n), n) for each, n in numbered]

    def _timer(self, path: str, role: str, step: StepId) -> list[Boundary]:
        if (purpose := _TIMERS.get(role) or _TIMEOUTS.get(role)) is None:
            return []
        number = self._next(path, step.generation, purpose)
        mark = f"{purpose}-{number}" if purpose == "retry" or number > 1 else purpose
        kind = "timer" if role in _TIMERS else "timeout"
        made = self._boundary(kind, path or "root", step.generation, mark, number)
        made.purpose = purpose
        return [made]

    def _next(self, path: str, generation: int, what: str) -> int:
        self._counts[path, generation, what] += 1
        return self._counts[path, generation, what]

    def _boundary(self, kind: str, path: str, generation: int, mark: str, number: int = 1) -> Boundary:
        name = name_of(path, generation, mark)
        if name not in self._named:
            self._named[name] = Boundary(
                name=name, kind=kind, path=path, generation=generation, number=number
            )
            self._stands(self._named[name])
        return self._named[name]

    def _stands(self, boundary: Boundary) -> None:
        self._standing.setdefault(boundary.path, []).append(boundary)
        self._paths.add(boundary.path)

    def _supersede(self, redo: list[str], generation: int) -> None:
        for each in [each for path in self._paths.take(redo) for each in self._standing.pop(path, ())]:
            each.superseded = each.generation < generation and each.purpose != "recovery"
            if each.generation >= generation:
                self._stands(each)

    def _attempted(self, event: Event, facts: Facts) -> None:
        if (kind := facts.opens or facts.closes) is None or kind == "hold":
            return
        key, path, generation = (kind, facts.step_id), facts.step_id.untried, facts.generation
        if kind == "action" and key in self._by_key:
            self.attempts[key] = self._by_key[key][0]
            return
        if key not in self.attempts:
            number = self._next(path, generation, "attempt")
            name = name_of(path, generation, str(number))
            self.attempts[key] = Boundary(
                name=name, kind=kind, path=path, generation=generation, number=number
            )
            self._stands(self.attempts[key])
        self.attempts[key].events.append(event)

    def _add(self, event: Event, facts: Facts) -> None:
        told = event.description
        if kind := facts.opens or facts.closes:
            self._step(event, facts, (kind, facts.step_id))
        elif event.type == STEP_NOTE and (last := self._latest.pop(event.name, None)):
            last.ending = event
        elif event.type == CHILD_END and (last := self._latest.get(event.name)):
            last.events.append(event)
        elif event.type == RECOVERY_NOTE and told["phase"] == "decision":
            self._supersede(told["redo"], told["to"])

    def _step(self, event: Event, facts: Facts, key: Key) -> None:
        self.records.setdefault(key, []).append(event)
        if is_instant(event):
            self._by_key[key] = []
        request = event.description.get("request") if facts.opens == "wait" else None
        own = self.of(key, request.get("events", ()) if isinstance(request, dict) else ())
        if event.type == "suspension_answer":
            found = self.taken(key, subscription_of(event))
            for other in (each for each in own if each is not found):
                other.events.pop()
            own = [found]
        for each in own:
            if each.kind in INVOCATIONS:
                self._latest[each.path] = each
            elif each.kind == "subscription" and facts.opens:
                self.listened.setdefault((each.path, each.generation), []).append(each)
            # A child's end is its note. The wait that stands for it is given up in any case.
            if each.kind != "child" or facts.opens:
                each.events.append(event)


def name_of(path: str, generation: int, mark: str) -> str:
    return f"{path}@{generation}#{mark}"


def facts_of(event: Event) -> Facts:
    assert event.facts is not None
    return event.facts


def is_instant(event: Event) -> bool:
    """Whether it starts a timer that is due already, which is no boundary."""
    facts = facts_of(event)
    is_past = "until" in event.description and (facts.due or 0) <= seconds_of(facts.at)
    return facts.opens == "timer" and (is_past or event.description.get("delayMs") == 0)


def subscription_of(answer: Event) -> str | None:
    """The name of the one that took the event. None for the answer to a question."""
    return answer.description.get("subscription") or delivered(answer.value).get("name")


def delivered(answer: object) -> JsonObject:
    """{name, payload}, if it is an event's delivery."""
    try:
        told = workfile_json.decode(answer) if isinstance(answer, str) else None
    except ValueError:
        return {}
    return told if isinstance(told, dict) and told.keys() == {"name", "payload"} else {}


def _place(boundary: Boundary) -> int:
    return boundary.events[0].sequence
