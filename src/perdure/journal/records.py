"""The records of a journal, as frozen types. `codec` turns them into stored text and back.

A record's fields are *facts*: what happened, when and on whose word. They are small, and no reduction changes
them. Everything else is its `payload`, which may be large, withheld or removed, and is decoded on demand.

A step has a record that opens it and one that closes it. A read needs no intent, and has only the second.

    action   Intent         ActionEnded
    wait     WaitOpened     Answered
    hold     HoldOpened     Resolved
    timer    TimerStarted   TimerFired
    child    ChildStarted   ChildCancelled

`StepDropped` closes any of them that is given up before anything of it has happened. A program's notes are
`Noted`. The `HostRecord`s say what was done to the run from outside, and `RunClosed` ends it. xmd's own
records name no step and no time, and are `XmdRecord`s.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeAlias, TypeGuard, TypeVar

from msgspec import Struct

from perdure.definition.canonical_json import Json, fingerprint
from perdure.engine.driver import Placement
from perdure.engine.notes import Note, StepEnded
from perdure.engine.requests import Cause, Effect, StepId
from perdure.engine.scheduler import Key, Kind
from perdure.errors import Position
from perdure.journal.file_changes import Change
from perdure.journal.models import Decider, Decision, Row
from perdure.journal.settings import Settings
from perdure.secrets.sealing import Seal

N = TypeVar("N", bound=Note, covariant=True)
WantedNote = TypeVar("WantedNote", bound=Note)

HOST = "host"
"""The coroutine of the records that belong to no branch of the workflow."""

EMPTY: Mapping[str, Any] = MappingProxyType({})

Absence: TypeAlias = Literal["withheld", "removed"]
BindingSource: TypeAlias = Literal["result", "own"]


class Payload(Struct, frozen=True):
    value: Json = None
    """A step's result or partial output, an answer, a note's value, or what the run returned."""
    error: str | None = None
    """The message of an action that did not do its work, or of the run's failure."""
    arguments: Mapping[str, Json] = EMPTY
    """What the step asked for, masked and clipped. The end of a write repeats only a few of them."""
    digests: Mapping[str, str] = EMPTY
    """Digests of the whole request: `digest`, `portableDigest` and `maskedDigest`, where there are such."""
    terms: Mapping[str, Json] = EMPTY
    """What a Workfile records beside a request, for a successor and an operator."""
    printed: Sequence[str] = ()
    """The document's own text since the record before."""
    output: str | None = None
    """In the record that closes a run, all of the document's text."""
    binding: str | None = None
    """What a step binds, in the record of the action with which it ended, if that is not the result."""


NO_PAYLOAD = Payload()


class Storage(Protocol):
    """Where a record that has been read gets its text and its payload."""

    def text(self, record: "Record") -> str: ...

    def payload(self, record: "Record") -> Payload: ...


class Record(Struct, frozen=True, kw_only=True, eq=False):
    at: str = ""
    """Empty where xmd's format has no time."""
    coroutine: str = HOST
    name: str = ""
    """For people, unless a type says more."""
    position: Position | None = None
    semantics: int = 1
    """That of the execution which recorded a step, a cancellation or the run's end."""
    emitted: int = 0
    """If it carries some of the document's text, how many chunks of that have been recorded by now."""
    missing: Mapping[str, Absence] = EMPTY
    """What it lacks: a member that is withheld, such as `digest`, or a class of payload that is removed."""

    sequence: int = 0
    id: str = ""
    root: str = ""
    """The Workspace root that its changes apply to."""
    storage: Storage | None = None
    """This and the three before it are set only in a record that has been read."""

    @property
    def payload(self) -> Payload:
        assert self.storage is not None
        return self.storage.payload(self)

    @property
    def value(self) -> Json:
        return self.payload.value

    @property
    def text(self) -> str:
        """As it is stored, for whoever copies it."""
        assert self.storage is not None
        return self.storage.text(self)


# The records of steps


class OfStep(Record, frozen=True, kw_only=True):
    step: StepId
    kind: Kind
    background: bool = False
    """The step is a daemon, a deadline or a child run, and keeps no run from suspending."""

    @property
    def key(self) -> Key:
        return self.kind, self.step


class Opening(OfStep, frozen=True, kw_only=True):
    pass


class Closing(OfStep, frozen=True, kw_only=True):
    abandoned: bool = False
    """Its branch had been cancelled, and did not get this outcome."""
    by: Decider | None = None
    remote: Placement | None = None


class ActionOpening(Opening, frozen=True, kw_only=True):
    """It has the request of an action. A hold repeats that of the action which it is about."""

    action: str
    """The action's type."""
    operation: str = ""
    """The action's name in the catalog, or else its type."""
    effect: Effect
    captured: tuple[str, ...] = ()
    secret: bool = False
    handled: bool = False
    """If it is cut off, its program decides what follows, and may not hold the run."""
    has_terms: bool = False
    clipped: tuple[str, ...] = ()
    """The arguments of which the payload has only the beginning."""


class Intent(ActionOpening, frozen=True, kw_only=True):
    """A write is about to begin."""

    kind: Kind = "action"
    idempotency_key: str | None = None
    reconciled: bool = False
    """It has been found out that no earlier attempt took effect."""
    shown: tuple[str, ...] = ()
    """The streams that are printed as they come."""
    aside: bool = False
    """Its standard output is printed on standard error."""
    logged: tuple[str, ...] = ()
    """The captured streams that go to the logs."""
    remote: Placement | None = None

    @property
    def would_be_held(self) -> bool:
        """Whether the run is held if this attempt is cut off."""
        return self.effect == "write" and not self.handled


class HoldOpened(ActionOpening, frozen=True, kw_only=True):
    kind: Kind = "hold"
    code: str


class WithResult(Closing, frozen=True, kw_only=True):
    """It has what an action gave, or what an operator says that it gave."""

    seals: Mapping[str, Seal] = EMPTY
    """By JSON Pointer, where secrets were taken out of the result."""
    sealed: str | None = None
    """The sealed item that has what `seals` took out."""
    check: str | None = None
    """A keyed digest of that, where all that was taken out are declared secrets. Once the item is erased,
    it tells whether today's secrets give the very same value."""
    changes: tuple[Change, ...] = ()


class ActionEnded(WithResult, frozen=True, kw_only=True):
    kind: Kind = "action"
    action: str | None
    """The action's type. The record of an unknown outcome does not have it."""
    operation: str = ""
    """As in an intent, but only a read is sure to have it."""
    began: str | None = None
    """When a read began. A write has the time of its intent."""
    did_no_work: bool = False
    """The outcome is `Failed`, and the payload has its message."""
    code: str | None = None
    """The code of its failure, whether or not it did any work."""
    cause: Cause | None = None
    """Why it was cut off, if its outcome is unknown."""
    exit_code: int | None = None
    died: bool = False
    """Its process ended by a signal, or before its Python function had returned."""
    has_terms: bool = False
    clipped: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    aside: bool = False
    logged: tuple[str, ...] = ()
    """This and the two before it are a read's. A write has them in its intent."""
    skipped: bool = False
    """An operator has had the run go on without the action, which has no intent and no result."""
    ends: BindingSource | None = None
    """Set if its step has succeeded with it, which then needs no record of its own. It says where the step's
    binding is: it is the action's `result`, or else the payload has its `own`, unless that is too large."""

    @property
    def ending(self) -> "Noted[StepEnded] | None":
        """The note that this record also stands for. The two share an ID and a sequence number."""
        if self.ends is None:
            return None
        path = self.step.untried
        return Noted(
            note=StepEnded(path, outcome="succeeded", generation=self.step.generation),
            missing=_MISSING_BINDING[self.missing["binding"]] if "binding" in self.missing else EMPTY,
            name=path,
            at=self.at,
            coroutine=self.coroutine,
            sequence=self.sequence,
            id=self.id,
            root=self.root,
            storage=self.storage,
        )


_MISSING_BINDING: dict[str, Mapping[str, Absence]] = {
    "withheld": {"value": "withheld"},
    "removed": {"results": "removed"},
}


class Resolved(WithResult, frozen=True, kw_only=True):
    """An operator has decided on a held step."""

    kind: Kind = "hold"
    decision: Decision


class TimerStarted(Opening, frozen=True, kw_only=True):
    kind: Kind = "timer"
    due: float
    delay_ms: int | None = None
    """None for a timer that was set to an instant."""


class TimerFired(Closing, frozen=True, kw_only=True):
    kind: Kind = "timer"


class WaitOpened(Opening, frozen=True, kw_only=True):
    """`name` is the wait's ID. Its arguments are the `request` and the `responseSchema`."""

    kind: Kind = "wait"


class Answered(Closing, frozen=True, kw_only=True):
    """`name` is the wait's ID, and the value is the answer."""

    kind: Kind = "wait"
    subscription: str | None = None
    """The subscription that took an event, once a reduction has removed the delivery that named it."""


class ChildStarted(Opening, frozen=True, kw_only=True):
    """`name` is the path of the call."""

    kind: Kind = "wait"
    workflow: str
    operation: str = ""
    has_terms: bool = False
    clipped: tuple[str, ...] = ()


class ChildCancelled(Closing, frozen=True, kw_only=True):
    kind: Kind = "wait"


class StepDropped(Closing, frozen=True, kw_only=True):
    """`name` is that of the step's opening record, if it has one."""


def dropped(opening: Opening, at: str) -> StepDropped:
    """The record that gives up an open step, for whoever does so outside its program."""
    return StepDropped(
        at=at,
        coroutine=opening.coroutine,
        kind=opening.kind,
        step=opening.step,
        name=opening.name,
        position=opening.position,
    )


# Notes


class Noted(Record, Generic[N], frozen=True, kw_only=True):
    note: N
    """Without its value, which is the record's."""


def is_note(record: Record | None, wanted: "type[WantedNote]") -> TypeGuard[Noted[WantedNote]]:
    return isinstance(record, Noted) and isinstance(record.note, wanted)


def with_endings(records: Iterable[Record]) -> Iterator[Record]:
    """The records, each followed by the note of a step's ending that it also stands for."""
    for record in records:
        yield record
        if isinstance(record, ActionEnded) and (ending := record.ending):
            yield ending


# The records of the run as a whole


class RunBound(Record, frozen=True, kw_only=True):
    """A journal's first record. Its value names the run and its definition."""


class Imported(Record, frozen=True, kw_only=True):
    """The root document, or a component that xmd has read. Its value has the `path` and the `content`."""


class HostRecord(Record, frozen=True, kw_only=True):
    by: Decider | None = None


class RunSettings(HostRecord, frozen=True, kw_only=True):
    settings: Settings


class KeyUse(Struct, frozen=True, array_like=True):
    """When writes were sent under one idempotency key."""

    first_sent: float
    at_stake_since: float | None = None
    """When the first was sent that took effect, or may have."""


class CarriedOver(Row, frozen=True):
    """What a fork must know, and the records that it inherits do not say."""

    notes: int
    """How many notes its program makes on the way through those records."""
    forced: bool = False
    sent: dict[str, KeyUse] = {}  # noqa: RUF012
    unsettled: dict[str, int] | None = None
    """By step, the status of an answer that semantics 1 took as a failure, though it says nothing."""
    skip: tuple[str, ...] = ()
    """The steps that a retry is to skip."""
    from_step: str | None = None
    """The step to which a retry has gone back."""
    origin_id: str | None = None
    """For a retry, the ID of the first run in its chain of retries."""
    starters: tuple[str, ...] = ()
    """Who started the runs that it descends from."""


class Forked(HostRecord, frozen=True, kw_only=True):
    """It follows the inherited records. `name` is "fork" or "retry"."""

    carried: CarriedOver


class RunChanged(HostRecord, frozen=True, kw_only=True):
    """The run differs from what it was when its earlier waits were asked. `gates` reads its value."""


class DriftAccepted(HostRecord, frozen=True, kw_only=True):
    pinned: dict[str, str | None]


class CancelRequested(HostRecord, frozen=True, kw_only=True):
    pause: int | None = None
    """If it was taken in the middle of pure work, the number of the pause at which it came."""


class CleanupSkipped(HostRecord, frozen=True, kw_only=True):
    pass


class Printed(HostRecord, frozen=True, kw_only=True):
    """It only carries the document's text, where no other record followed that."""


class ItemsNamed(HostRecord, frozen=True, kw_only=True):
    """What people call the items of the loop whose path is `name`. `item_labels` reads its value."""


class Removal(Row, frozen=True):
    classes: tuple[str, ...]
    payloads: tuple[str, ...] = ()
    """The keys of single payloads."""


class Reduced(HostRecord, frozen=True, kw_only=True):
    removal: Removal


class StoppedAt(Row, frozen=True):
    step: str
    reason: str | None


class Conclusion(Row, frozen=True):
    """What a Workfile says of how it has completed."""

    exact: bool = False
    """The run's value and props are texts of canonical JSON."""
    stop: StoppedAt | None = None
    literal_reason: bool = False
    """The reason for the stop is literal text of the source, and so no payload."""
    suppressed: tuple[str, ...] = ()
    """JSON Pointers to the outputs that a dry run has left out."""


class RunClosed(Record, frozen=True, kw_only=True):
    """Only `Reduced` may follow it."""

    outcome: Literal["completed", "failed", "cancelled"]
    conclusion: Conclusion = Conclusion()
    sealed: str | None = None
    """The sealed item that has the real outputs."""
    code: str | None = None
    failed_at: Position | None = None
    failed_step: str | None = None
    error_note: str | None = None
    """The name of the `ErrorRaised` that marks where the failure arose."""
    redo: tuple[str, ...] | None = None
    """The steps that a retry takes again, where the form can name them."""


# xmd's records


class XmdRecord(Record, frozen=True, kw_only=True):
    effect: str
    """xmd's type of the record, such as exec, or close for the end of a coroutine other than the root."""
    outcome: Literal["ok", "err", "cancelled"] = "ok"
    code: str | None = None
    """The name of its error."""


class XmdWait(XmdRecord, frozen=True, kw_only=True):
    step: ClassVar[None] = None


class XmdAnswer(XmdRecord, frozen=True, kw_only=True):
    step: ClassVar[None] = None
    by: ClassVar[None] = None


Question: TypeAlias = WaitOpened | XmdWait
OpeningRecord: TypeAlias = Opening | XmdWait
Answer: TypeAlias = Answered | XmdAnswer


def wait_id(run_id: str, coroutine: str, index: int) -> str:
    """`index` counts the coroutine's earlier records."""
    return fingerprint({"runId": run_id, "coroutineId": coroutine, "index": index})[:32]
