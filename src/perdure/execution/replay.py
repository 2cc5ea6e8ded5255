"""Brings a program up to date by feeding it the outcomes that the journal holds.

Each record must be of a step that the program is asking for at that point, with the same request. If it is
not, the source no longer fits the journal, and that is a `Divergence`.

A `Replay` owns the program's engine for good, but its pending steps only until the journal ends. An executor
then has the dispatcher take them over, and goes on through `advance` and `complete`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from perdure.engine import reissue, semantics, withheld
from perdure.engine.requests import (
    Action,
    Emit,
    NameItems,
    Outcome,
    Pause,
    Program,
    Step,
    StepError,
    StepId,
    Tally,
    Wait,
)
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import CutOff, Engine, Key, NoteMade, Started, key_of
from perdure.errors import WorkflowDivergenceError
from perdure.execution import recorded_requests, recorded_results
from perdure.execution.withheld_values import WithheldValues
from perdure.journal import codec, xmd
from perdure.journal.records import (
    ActionEnded,
    ActionOpening,
    CancelRequested,
    ChildStarted,
    Closing,
    OfStep,
    Opening,
    OpeningRecord,
    Record,
    RunClosed,
    XmdRecord,
    XmdWait,
)
from perdure.journal.settings import Settings
from perdure.secrets.masking import Secrets

_OF_ACTIONS = ActionOpening, ActionEnded


class Divergence(WorkflowDivergenceError):
    """At `event` the program asks for `request` instead, or for nothing."""

    code = WorkflowDivergenceError.__name__

    def __init__(self, message: str, event: Record, request: Step | None) -> None:
        super().__init__(message)
        self.event = event
        self.request = request


class Listener(Protocol):
    """Takes what a program reports besides its steps. In an execution this is the recorder."""

    folders: RunFolders
    settings: Settings

    def emit(self, text: str) -> None: ...

    def note(self, noted: NoteMade, number: int) -> None: ...

    def tally(self, tally: Tally) -> None: ...

    def name_items(self, request: NameItems) -> None: ...


class Replay:
    def __init__(
        self,
        program: Program[Any],
        name: str,
        listener: Listener,
        values: WithheldValues | None = None,
        on_pause: Callable[[], None] = lambda: None,
    ) -> None:
        """`name` is that of the program's root branch, by which its records are told from others'."""
        self.engine = Engine(program, name)
        self.values = values or WithheldValues()
        self.is_cancellable = not name.startswith(reissue.BRANCH)
        """A program that fetches a withheld value is not, since it may be the clean-up that needs it."""
        self.cuts: list[Key] = []
        """The steps that the program wants cut off, until they are taken."""
        self.last_step: StepId | None = None
        self.pauses = 0
        """How many pauses the latest `advance` has come to."""
        self.unverified: list[tuple[XmdRecord, Action]] = []
        """xmd's records of writes and eval blocks, which do not say what was written or computed."""
        self.on_outcome: Callable[[OpeningRecord | None, Closing], None] | None = None
        """Gets the records of each step whose outcome comes from the journal."""
        self._name = name
        self._listener = listener
        self._on_pause = on_pause
        self._openings: dict[Key, OpeningRecord] = {}
        self._notes = 0

    def catch_up(self, events: Iterable[Record], secrets: Secrets, *, inherited_until: int) -> None:
        """Leaves the program short of whatever follows its last record, which the next `advance` does."""
        self.engine.semantics, has_ended = 1, False
        for record in _in_replay_order(events):
            if record.semantics > self.engine.semantics:
                self.engine.semantics = record.semantics
            match record:
                case OfStep() if self._owns(record.coroutine):
                    self._replay_step(record, secrets, is_inherited=record.sequence <= inherited_until)
                case CancelRequested() if self.is_cancellable:
                    self._replay_cancel(record.pause)
                case XmdRecord() if self._name == "root" and xmd.is_effect(record):
                    self._replay_xmd(record)
                case RunClosed():
                    has_ended = True
        if not has_ended:
            self.engine.semantics = semantics.CURRENT

    def advance(
        self,
        on_step: Callable[[Started], None] | None = None,
        *,
        noting: bool = True,
        cancel_at: int | None = None,
    ) -> None:
        """Runs the program until every branch waits. `on_step` gets each new step before it goes on."""
        self.pauses = 0
        for event in self.engine.advance():
            match event:
                case Started():
                    self.last_step = event.request.step
                    if on_step:
                        on_step(event)
                case NoteMade():
                    if noting:
                        self._listener.note(event, self._notes)
                        self._notes += 1
                case Emit():
                    self._listener.emit(event.text)
                case CutOff():
                    self.cuts.append(key_of(event.request))
                case Tally():
                    self._listener.tally(event)
                case Pause():
                    self.pauses += 1
                    self._on_pause()
                    if self.pauses == cancel_at:
                        self.engine.cancel()
                case NameItems():
                    self._listener.name_items(event)

    def complete(self, key: Key, outcome: Outcome) -> None:
        if withheld.is_any_made():
            outcome = self.values.filled(self.engine.pending[key].request, outcome)
        self.engine.complete(key, outcome)

    def take_cuts(self) -> list[Key]:
        cuts, self.cuts = self.cuts, []
        return cuts

    def take_openings(self) -> dict[Key, OpeningRecord]:
        """The records that open a step which is still pending, in the order of the journal."""
        openings, self._openings = self._openings, {}
        return openings

    def unrecorded(self) -> list[Started]:
        """The pending steps of which the journal has no record."""
        return [started for key, started in self.engine.pending.items() if key not in self._openings]

    def _replay_step(self, record: OfStep, secrets: Secrets, *, is_inherited: bool) -> None:
        self.advance()
        key = record.key
        while key not in self.engine.pending and self.engine.hurry(key, record.coroutine):
            self.advance()
        if (started := self.engine.pending.get(key)) is None:
            raise self._divergence(
                record, next((step.request for step in self.engine.pending.values()), None)
            )
        if not self._fits(record, started.request, secrets if is_inherited else None):
            raise self._divergence(record, started.request)
        match record:
            case Opening():
                self._openings[key] = record
            case Closing():
                if self.on_outcome:
                    self.on_outcome(self._openings.get(key), record)
                self._replay_outcome(key, recorded_results.outcome_of(record, secrets))

    def _replay_outcome(self, key: Key, outcome: Outcome) -> None:
        self._openings.pop(key, None)
        self.complete(key, outcome)

    def _replay_cancel(self, pause: int | None) -> None:
        """A cancellation that was taken in the middle of pure work comes at the same pause again."""
        self.advance(cancel_at=pause)
        if pause is None or self.pauses < pause:
            self.engine.cancel()

    def _replay_xmd(self, event: XmdRecord) -> None:
        while True:
            # xmd has made its own notes, and has no record of a reading of the clock.
            self.advance(noting=False)
            requests = (started.request for started in self.engine.pending.values())
            request = next((asked for asked in requests if not getattr(asked, "background", False)), None)
            if not (isinstance(request, Action) and request.type == "clock"):
                break
            self.complete(key_of(request), xmd.CLOCK)
        if request is None or not xmd.is_of(event, request):
            raise self._divergence(event, request)
        key = key_of(request)
        if isinstance(event, XmdWait):
            self._openings[key] = event
            return
        if isinstance(request, Action) and request.arguments.keys() & {"content", "source"}:
            self.unverified.append((event, request))
        self._replay_outcome(key, xmd.outcome(event))

    def _owns(self, coroutine: str) -> bool:
        return coroutine == self._name or coroutine.startswith(self._name + ".")

    def _fits(self, record: OfStep, request: Step, secrets: Secrets | None) -> bool:
        """Whether the record is of this very request. `secrets` is given for an inherited record."""
        match request:
            case Action() if isinstance(record, _OF_ACTIONS) and record.action not in (request.type, None):
                return False
            case Wait(background=True):
                return True
        # A step that was inherited without an outcome may be corrected. It is held all the same.
        if secrets and record.id in self._listener.settings.unsettled:
            return True
        digests, folders = record.payload.digests, self._listener.folders
        recorded = {digests[name] for name in digests if name != "maskedDigest"} if digests else None
        if recorded and (current := recorded_requests.digests(request, folders)):
            return not recorded.isdisjoint(current.values())
        if secrets and (recorded or "digest" in record.missing):
            return recorded_requests.resembles(record, request, secrets, folders)
        return True

    def _divergence(self, event: Record, request: Step | None) -> Divergence:
        path = event.step.path if isinstance(event, OfStep) else request and request.step.path
        if request is None:
            failure = self.engine.root.error
            now = "but the workflow now ends"
            if isinstance(failure, StepError):
                now = f"but the workflow now fails first: {failure.position}: {failure.message}"
        elif request.step.path != path:
            now = f"but step {request.step.path} at {request.position} now comes there"
        else:
            now = f"and asks for something else at {request.position}"
        return Divergence(
            f"step {path or codec.stored_type(event)} was recorded at {event.position}, {now}", event, request
        )


def _in_replay_order(events: Iterable[Record]) -> Iterator[Record]:
    """A child's start is recorded amid pure work, so a cancel taken later in that work must come first."""
    starts: list[Record] = []
    for record in events:
        if type(record) is ChildStarted:
            starts.append(record)
            continue
        if starts and _comes_between_work(record):
            yield from starts
            starts = []
        yield record
    yield from starts


def _comes_between_work(record: Record) -> bool:
    if isinstance(record, CancelRequested):
        return record.pause is None
    return isinstance(record, OfStep | XmdRecord | RunClosed)
