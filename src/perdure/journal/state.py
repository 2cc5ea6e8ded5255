"""Where a run stands: the fold of its journal. It is incremental, so a reader adds only what is new."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from perdure.engine import reissue, step_path
from perdure.engine.driver import Placement
from perdure.engine.notes import ChildEnded, StepEnded
from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.errors import Diagnostic, WorkflowMissingPayloadError
from perdure.journal import records
from perdure.journal.file_changes import Change
from perdure.journal.gates import Gates
from perdure.journal.models import Decider, Status
from perdure.journal.payload_classes import in_order, of_keys
from perdure.journal.records import (
    ActionEnded,
    ChildStarted,
    Closing,
    HoldOpened,
    HostRecord,
    Intent,
    Noted,
    OfStep,
    Question,
    Record,
    Resolved,
    RunClosed,
    TimerStarted,
    WithResult,
    is_note,
)
from perdure.journal.settings import Settings


class ChildRun(Struct):
    start: ChildStarted
    end: Noted[ChildEnded] | None = None
    stopped_at: str | None = None
    """The step at which it stopped, as the child names it."""


class Progress:
    def __init__(self, journal: Iterable[Record] = ()) -> None:
        self.settings: Settings | None = None
        """None for a run that only xmd has executed."""
        self.pinned: dict[str, str | None] = {}
        self.last: Record | None = None
        self.close: RunClosed | None = None
        self.cancel_requested = False
        self.cleanup_skipped: Decider | None = None
        """Who had the run cancelled without its clean-up."""
        self.inherited_until = 0
        """The sequence number of the record that ends a fork's inheritance."""
        self.gates = Gates()
        self.item_names: dict[str, records.ItemsNamed] = {}
        """By the path of a loop, the last record of its labels."""
        self.origin_id: str | None = None
        """For a retry, the ID of the first run in its chain of retries."""
        self.skips: dict[str, Decider] = {}
        """By path, who has told this retry to skip a step."""
        self.skipped: dict[str, ActionEnded] = {}
        """By path, the actions that have been skipped, and have not been carried out since."""
        self.rewinds: list[records.Forked] = []
        """The retries in its history that went back to an earlier step."""

        # What a further execution counts on from.
        self.yields: Counter[str] = Counter()
        """How many records each coroutine has."""
        self.notes = 0
        self.emitted = 0

        # The steps that are open.
        self.waits: dict[str, Question] = {}
        """The requests that the journal has no answer to, by ID."""
        self.all_waits: dict[str, str | None] = {}
        """By ID, the path of every wait that the run has had."""
        self.intents: dict[StepId, Intent] = {}
        """The intents that have no outcome."""
        self.doubts: dict[str, Intent | HoldOpened] = {}
        """By path, the open holds, and the intents of writes that were cut off and will be held."""
        self.held: set[str] = set()
        """The paths of the open holds alone."""
        self.lost: dict[str, str] = {}
        """By path, the answer that has left the latest attempt's outcome unknown."""
        self.orphans: dict[StepId, Intent] = {}
        """The intents whose executor died under them, and whose commands may have outlived it."""
        self.timers: dict[StepId, TimerStarted] = {}
        """The timers that are running."""
        self.child_runs: dict[str, ChildRun] = {}
        """By the path of its call, the latest child run."""
        self.has_placed = False
        """Whether a step has gone to a worker."""

        # Secrets.
        self.sealed_at: int | None = None
        """The sequence number of the first result that has held a secret."""
        self.referenced: set[str] = set()
        """The declared secrets that results refer to by name."""
        self.sealed_values: dict[str, str] = {}
        """By the name of each sealed item that has a result of the workflow's, the path of its step."""
        self.sealed_whole: set[str] = set()
        """The items in which no secret is declared or recognised, such as a `secret` fence's output."""
        self.fetched_again: set[str] = set()
        """The steps that were carried out again for a withheld value, which replaces the first."""

        # Files.
        self.changes: list[Change] = []
        """The changes to the Workspace on top of its current root."""
        self.withheld: set[str] = set()
        """The files that were written, and that the Workspace's tree does not have."""
        self.sealed_files: dict[str, str] = {}
        """For each of those that is sealed, the name of its item."""

        # What reductions have removed.
        self.removed: frozenset[str] = frozenset()
        """Whole classes of payload."""
        self.removed_keys: frozenset[str] = frozenset()
        """Single payloads."""
        self.removed_files: set[str] = set()

        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        if self.last and record.root != self.last.root:
            self.changes = []
        self.last = record
        if isinstance(record, RunClosed):
            self.close = record
            return
        if isinstance(record, records.XmdRecord) and record.effect == "close":
            return
        self.yields[record.coroutine] += 1
        self.emitted = max(self.emitted, record.emitted)
        if isinstance(record, OfStep):
            self._add_step(record)
        elif isinstance(record, Noted):
            self._add_note(record)
        elif isinstance(record, HostRecord):
            self._add_host_record(record)
        elif isinstance(record, records.XmdWait | records.XmdAnswer):
            self._add_wait(record)

    def _add_step(self, record: OfStep) -> None:
        if isinstance(record, WithResult):
            self._add_result(record)
        if record.kind == "action":
            self._add_action(record)
        elif record.kind == "hold":
            self._add_hold(record)
        elif isinstance(record, TimerStarted):
            self.timers[record.step] = record
        elif record.kind == "timer":
            self.timers.pop(record.step, None)
        elif isinstance(record, ChildStarted):
            self.child_runs[record.name] = ChildRun(record)
        else:
            self._add_wait(record)

    def _add_action(self, record: OfStep) -> None:
        step, path = record.step, record.step.path
        if record.coroutine.startswith(reissue.BRANCH):
            has_failed = isinstance(record, ActionEnded) and record.code
            (self.fetched_again.discard if has_failed else self.fetched_again.add)(path)
        if isinstance(record, Intent | Closing) and record.remote:
            self.has_placed = True
        if isinstance(record, Intent):
            self.intents[step] = record
            if self.skipped:
                self.skipped.pop(path, None)
            self.lost.pop(path, None)
            self.doubts.pop(path, None)
            return
        intent = self.intents.pop(step, None)
        if not isinstance(record, ActionEnded):
            return
        self.notes += record.ends is not None
        if record.skipped:
            self.skipped[path] = record
        if intent is None or record.cause is None:
            return
        if record.cause == "crash":
            self.orphans[step] = intent
        elif record.cause == "lost" and isinstance(record.value, dict) and record.value.get("answer"):
            self.lost[path] = f"it {record.value['answer']}"
        was_stopped = record.cause in ("crash", "signal", "cancel")
        if was_stopped and intent.would_be_held and not self._is_left_behind(record):
            self.doubts[path] = intent

    def _add_hold(self, record: OfStep) -> None:
        path = record.step.path
        if isinstance(record, HoldOpened):
            self.held.add(path)
            # An intent stays, since it says what was cut off even where a fork has corrected the step.
            if not (record.code == AMBIGUOUS and path in self.doubts):
                self.doubts[path] = record
            return
        self.held.discard(path)
        if isinstance(record, Resolved) or (isinstance(record, Closing) and self._is_left_behind(record)):
            self.doubts.pop(path, None)
        if isinstance(record, Resolved) and record.decision == "done":
            self.fetched_again.update([path] if record.coroutine.startswith(reissue.BRANCH) else ())

    def _is_left_behind(self, record: Closing) -> bool:
        """A branch that was cancelled while its run went on is never held. Its failure tells of the doubt."""
        return record.abandoned and not self.cancel_requested

    def _add_wait(self, record: Record) -> None:
        self.gates.add(record)
        if isinstance(record, Question):
            self.waits[record.name] = record
            self.all_waits[record.name] = record.step.path if record.step else None
        else:
            self.waits.pop(record.name, None)

    def _add_result(self, record: WithResult) -> None:
        if record.seals and self.sealed_at is None:
            self.sealed_at = record.sequence
        for seal in record.seals.values():
            self.referenced.update(name for _, name in seal.references if name)
        if record.sealed and not record.coroutine.startswith(reissue.BRANCH):
            self.sealed_values[record.sealed] = record.step.path
            if any(seal.withheld for seal in record.seals.values()):
                self.sealed_whole.add(record.sealed)
        for change in record.changes:
            self.changes.append(change)
            for path in _track(self.withheld, change, is_member=change.withheld):
                self.sealed_files.pop(path, None)
            if change.sealed:
                self.sealed_files[change.path] = change.sealed
            _track(self.removed_files, change, is_member=change.removed)

    def _add_note(self, record: Record) -> None:
        self.notes += 1
        if is_note(record, ChildEnded) and record.name in self.child_runs:
            # A fork that inherits it as one of its last records notes it again.
            self.child_runs[record.name].end = record
        elif is_note(record, StepEnded) and record.note.stop and (call := self.caller_of(record.name)):
            self.child_runs[call].stopped_at = record.note.stop

    def _add_host_record(self, record: HostRecord) -> None:
        self.gates.add(record)
        match record:
            case records.RunSettings():
                self.settings, self.pinned = record.settings, record.settings.env
            case records.DriftAccepted():
                self.pinned = record.pinned
            case records.CancelRequested():
                self.cancel_requested = True
            case records.CleanupSkipped():
                self.cleanup_skipped = record.by
            case records.Reduced():
                self.removed = self.removed.union(record.removal.classes)
                self.removed_keys = self.removed_keys.union(record.removal.payloads)
            case records.ItemsNamed():
                self.item_names[record.name] = record
            case records.Forked():
                self.inherited_until = record.sequence
                self.emitted, self.notes = record.emitted, record.carried.notes
                self.origin_id = record.carried.origin_id
                self.skips = dict.fromkeys(record.carried.skip, record.by) if record.by else {}
                if record.carried.from_step:
                    self.rewinds.append(record)

    @property
    def has_seals(self) -> bool:
        return self.sealed_at is not None

    @property
    def in_flight(self) -> dict[StepId, Placement]:
        """The open intents that a worker may have. An inherited one is another run's to attach to."""
        own = (intent for intent in self.intents.values() if intent.sequence > self.inherited_until)
        return {intent.step: intent.remote for intent in own if intent.remote}

    def has_lost(self, key: str) -> bool:
        """Whether a reduction has named that payload, or its class."""
        return key in self.removed_keys or of_keys([key]) <= self.removed

    def caller_of(self, path: str) -> str | None:
        """The call of the innermost child run that has this step. None for a step of the root's own."""
        call = path
        while call := step_path.parent(call):
            if call in self.child_runs and step_path.relative(path, call):
                return call
        return None

    def require(self, *classes: str) -> None:
        """Refuses if a reduction has removed any payload of these classes."""
        if gone := in_order((self.removed | of_keys(self.removed_keys)).intersection(classes)):
            raise WorkflowMissingPayloadError(
                f"this needs the run's {', '.join(gone)}, which a reduction has removed (missing-payload)"
            )

    def watch_of(self, call: str) -> StepId:
        """The step that stands for the latest child run of that call."""
        return self.child_runs[call].start.step

    def ending(self) -> Status | None:
        return self.close.outcome if self.close else None

    def failure(self) -> Diagnostic | None:
        if self.close is None or self.close.outcome != "failed":
            return None
        return Diagnostic(
            "error", self.close.code or "Error", self.close.payload.error or "", self.close.failed_at
        )


def _track(paths: set[str], change: Change, *, is_member: bool) -> set[str]:
    """Brings `paths` up to date with a change. Returns the paths whose earlier state the change replaces."""
    if change.entry or change.withheld or change.removed:
        replaced = {change.path}
    else:
        replaced = {path for path in paths if f"{path}/".startswith(f"{change.path}/")}
    paths -= replaced
    if is_member:
        paths.add(change.path)
    return replaced
