"""Works out which of a run's answers were given before the run changed, and so have to be confirmed.

A *gate* is a wait that has let the run go on: an approval, an answer to a question, or an event. It covers
the props, source and surroundings that the run had when it was answered. A fork or a resume that changes any
of those records what it changed. Each gate before that record is then *stale*, until the changes are taken
back or somebody confirms the gate with them in view. A gate that `expires` is also stale in a fork that is
made after that time.
"""

from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.engine.approval import Rules, is_approval, person
from perdure.journal.models import Row, checked
from perdure.journal.records import Answer, Forked, Question, Record, RunChanged, RunSettings
from perdure.journal.timestamps import seconds_of

CONFIRMATION = "confirmation:"
"""The prefix of the coroutine of a wait that asks for a gate again, which is not a step of the workflow."""


class GateChange(Row, frozen=True):
    """A change to something that a gate covers."""

    subject: str
    """What has changed, such as "the prop target"."""
    before: str | None
    after: str | None
    """Either is None where the subject does not exist. With a `diff`, both are digests."""
    diff: str | None = None

    def __str__(self) -> str:
        if self.diff is None:
            return f"{self.subject} was {self.before or 'not set'}, and is now {self.after or 'not set'}"
        return f"{self.subject}:\n" + "\n".join(f"  {line}" for line in self.diff.split("\n"))


class GateChanges(Row, frozen=True):
    """The value of a `RunChanged`."""

    changes: tuple[GateChange, ...] = ()
    answered: tuple[str, ...] = ()
    """The waits that had been answered by then, though the journal does not have their answers yet."""


class Gate(Struct):
    request: Question
    answer: Answer | None
    """It is None until an execution has recorded the answer."""
    seen: int
    """How many of the run's changes it covers."""
    since: str = ""
    """When the time for which it holds began: when it was asked, or last confirmed."""
    has_lapsed: bool = False
    """Whether a fork has inherited it after that time was over."""

    @property
    def rules(self) -> Rules:
        return Rules.of(self.request.payload.arguments["request"])

    @property
    def path(self) -> str:
        """The path of its step. xmd does not record one."""
        return self.request.step.untried if self.request.step else "gate"


class Gates:
    """Folds a journal into its gates and the changes that were made after them."""

    def __init__(self) -> None:
        self.changes: list[GateChange] = []
        self.confirmations = 0
        """How many confirmations have been asked for."""
        self.asking: Question | None = None
        """The request for a confirmation that has no answer yet."""
        self.starters: tuple[str, ...] = ()
        """Who started the run, and the runs that it descends from."""
        self.given_up: set[str] = set()
        """The waits that were closed without an answer."""
        self._open: dict[str, Gate] = {}
        self._answered: dict[str, Gate] = {}

    def add(self, record: Record) -> None:
        """Takes the host's records, and those that open or close a wait."""
        if isinstance(record, RunChanged):
            changed = changed_by(record)
            for name in filter(self._open.__contains__, changed.answered):
                self._answered.setdefault(name, self._as_answered(self._open[name]))
            self.add_changes(changed.changes)
        elif isinstance(record, Forked):
            self._fork(record)
        elif isinstance(record, RunSettings) and record.by:
            self._add_starters(record.by.actor)
        elif isinstance(record, Question):
            self._open[record.name] = Gate(record, None, len(self.changes), record.at)
            if is_confirmation(record):
                self.asking, self.confirmations = record, self.confirmations + 1
        elif asked := self._open.pop(record.name, None):
            self._close(asked, record)

    def add_changes(self, changes: Iterable[GateChange]) -> None:
        self.changes += changes

    def _add_starters(self, *actors: str) -> None:
        self.starters = tuple({person(actor): actor for actor in (*self.starters, *actors)}.values())

    def _fork(self, record: Forked) -> None:
        self._add_starters(*record.carried.starters)
        # A fork has only the answers that the journal has.
        self._answered = {name: gate for name, gate in self._answered.items() if gate.answer}
        self.lapse(record.at)
        for gate in self._open.values():
            gate.since = record.at  # Its deadline starts afresh, and it has none of its approvals.

    def lapse(self, now: str) -> None:
        """Makes the gates stale that have expired by the time at which a fork inherits them."""
        for gate in self._answered.values():
            if (seconds := gate.rules.expires) and seconds_of(gate.since) + seconds <= seconds_of(now):
                gate.has_lapsed = True

    def _as_answered(self, asked: Gate) -> Gate:
        return Gate(asked.request, None, len(self.changes), asked.since)

    def _close(self, asked: Gate, record: Record) -> None:
        if is_confirmation(record):
            self.asking = None
            if isinstance(record, Answer) and is_approval(record.value):
                # The record is made by the next execution, which may come long after the answer.
                given_at = record.by.at if record.by else record.at
                for name in self._answered.keys() & confirmed_by(asked.request):
                    gate = self._answered[name]
                    gate.seen, gate.since, gate.has_lapsed = asked.seen, given_at, False
        elif isinstance(record, Answer):
            gate = self._answered.setdefault(record.name, self._as_answered(asked))
            gate.answer = record
        else:
            self._answered.pop(record.name, None)
            self.given_up.add(record.name)

    @property
    def has_any(self) -> bool:
        """Whether there is a wait to which a change would matter."""
        return bool(self._open or self._answered)

    @property
    def names_people(self) -> bool:
        """Whether the run has come to a gate at which it matters who answers."""
        return any(gate.rules.names_people for gate in (*self._open.values(), *self._answered.values()))

    def stale(self) -> list[Gate]:
        """Returns the gates that have to be confirmed, in the order in which they were answered."""
        behind = [
            gate for gate in self._answered.values() if gate.seen < len(self.changes) or gate.has_lapsed
        ]
        differs = {seen: bool(self.since(seen)) for seen in {gate.seen for gate in behind}}
        return [
            gate
            for gate in behind
            if (differs[gate.seen] or gate.has_lapsed)
            and not (gate.answer and is_declined(gate.request, gate.answer.value))
        ]

    def since(self, seen: int) -> list[GateChange]:
        """Returns the changes after the first `seen`, without those that have been taken back."""
        by_subject: dict[str, list[GateChange]] = {}
        for change in self.changes[seen:]:
            by_subject.setdefault(change.subject, []).append(change)
        net: list[GateChange] = []
        for subject, history in by_subject.items():
            if history[0].before != history[-1].after:
                has_diff = any(change.diff is not None for change in history)
                net += history if has_diff else [GateChange(subject, history[0].before, history[-1].after)]
        return net

    def inherited(self, waits: Iterable[str], until: int) -> set[str]:
        """Finds which of the waits were answered in an earlier run, whose last record is `until`."""
        answers = ((name, self._answered[name].answer) for name in waits if name in self._answered)
        return {name for name, answer in answers if answer and answer.sequence <= until}

    def since_asked(self, wait: str) -> list[GateChange]:
        """Returns what has changed while that wait has been open."""
        return self.since(self._open[wait].seen) if wait in self._open else []


def changed_by(record: RunChanged) -> GateChanges:
    return checked(record.value or {}, GateChanges, "the record of a change to the run")


def is_confirmation(record: Record) -> bool:
    return record.coroutine.startswith(CONFIRMATION)


def confirmed_by(request: Question) -> list[str]:
    """Returns the IDs of the waits that a request for a confirmation is about."""
    return list(request.payload.arguments["request"].get("confirms", ()))


def is_declined(request: Question, answer: Json) -> bool:
    """Says whether the answer declines an approval. Such a gate has allowed nothing, so is never stale."""
    asked = request.payload.arguments["request"]
    return isinstance(asked, dict) and asked.get("kind") == "approval" and not is_approval(answer)
