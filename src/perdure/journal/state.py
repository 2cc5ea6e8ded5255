"""Where a run stands, from one pass over its journal."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.engine import reissue
from perdure.engine.driver import Placement
from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.errors import Diagnostic, Position, WorkflowMissingPayloadError, WorkflowRecordMalformedError
from perdure.journal import gates
from perdure.journal.file_changes import Change
from perdure.journal.models import Decider, Status, checked
from perdure.journal.payload_classes import REDUCED, in_order, of_keys
from perdure.journal.records import FACTS, Event, Facts, Settings
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.workfile import STEP_NOTE


class Progress:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.settings: Settings | None = None
        """None for a run that only xmd has executed."""
        self.pinned: dict[str, str | None] = {}
        self.last: Event | None = None
        self.close: Event | None = None
        self.cancel_requested = False
        self.cleanup_skipped: Decider | None = None
        """Who had the run cancelled without its clean-up."""
        self.gates = gates.Gates()
        self.yields: Counter[str] = Counter()
        self.notes = 0
        self.sealed_at: int | None = None
        """The sequence number of the first result that has held a secret."""
        self.referenced: set[str] = set()
        """The declared secrets that results of semantics 1 refer to."""
        self.sealed_values: dict[str, str] = {}
        """By the name of each sealed item that has a result of the workflow's, the path of its step."""
        self.sealed_whole: set[str] = set()
        """Those of the items in which no secret is declared or recognised, as a `secret` fence's output."""
        self.fetched_again: set[str] = set()
        """The steps that were carried out again for a withheld value, which replaces the first."""
        self.has_placed = False
        """Whether a step has gone to a worker."""
        self.emitted = 0
        self.changes: list[Change] = []
        """The changes to the Workspace on top of its current root."""
        self.withheld: set[str] = set()
        """The files that were written, and that the Workspace's tree does not have."""
        self.sealed_files: dict[str, str] = {}
        """For those of them that are sealed, the name of the item."""
        self.removed: frozenset[str] = frozenset()
        """The classes of payload that reductions have removed."""
        self.removed_keys: frozenset[str] = frozenset()
        """The single payloads that they have."""
        self.removed_files: set[str] = set()
        self.inherited_until = 0

        self.waits: dict[str, Event] = {}
        """The requests that the journal has no answer to, by ID."""
        self.all_waits: dict[str, str | None] = {}
        """By ID, the path of every wait that the run has had."""
        self.intents: dict[StepId, Event] = {}
        """The intents that have no outcome."""
        self.doubts: dict[str, Event] = {}
        """By path, the open holds, and the intents of writes that were cut off and will be held."""
        self.held: set[str] = set()
        """The paths of the open holds alone."""
        self.lost: dict[str, str] = {}
        """By path, the answer that has left the latest attempt's outcome unknown."""
        self.orphans: dict[StepId, Event] = {}
        """The intents whose executor died under them, and whose commands may have outlived it."""
        self.timers: dict[StepId, Facts] = {}
        """Those that are running."""
        self.children: dict[str, list[Event]] = {}
        """By the path of its call, the record of a child run's start, and then that of its end."""
        self.stops: dict[str, str] = {}
        """By the path of its call, the step at which a child run stopped, as the child names it."""
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if self.last and event.root != self.last.root:
            self.changes = []
        self.last = event
        if event.is_root_close:
            self.close = event
        if event.type == "close":
            return
        self.yields[event.coroutine] += 1
        if event.type in gates.RECORDS:
            self.gates.add(event)
        if event.type == "suspension_request":
            if not {"request", "responseSchema"} <= event.description.keys():
                raise WorkflowRecordMalformedError("the record of a wait is malformed")
            self.waits[event.name] = event
            self.all_waits[event.name] = event.facts.step if event.facts else None
        elif event.type == "suspension_answer" or (event.facts and event.facts.closes == "wait"):
            self.waits.pop(event.name, None)
        elif event.type == "run_settings":
            self.settings = checked(event.value, Settings, "the record of the run's settings")
            self.pinned = self.settings.env
        elif event.type == "drift_accepted":
            self.pinned = checked(event.value, dict[str, str | None], "the record of an accepted drift")
        elif event.type == "cancel_request":
            self.cancel_requested = True
        elif event.type == "cleanup_skipped" and event.facts:
            self.cleanup_skipped = event.facts.by
        elif event.type == REDUCED:
            gone = checked(event.value, _Reduced, "the record of a reduction")
            self.removed, self.removed_keys = self.removed | gone.classes, self.removed_keys | gone.payloads
        elif event.type == CHILD_START:
            self.children[event.name] = [event]
            self.stops.pop(event.name, None)
        elif event.type == STEP_NOTE and "stop" in event.description:
            if call := self.caller_of(event.name):
                self.stops[call] = event.description["stop"]
        elif event.type == CHILD_END and event.name in self.children:
            # A fork that inherits it as one of its last records notes it again.
            self.children[event.name][1:] = [event]
        if event.facts:
            self._add_facts(event, event.facts)

    def _add_facts(self, event: Event, facts: Facts) -> None:
        self.notes += facts.note
        if facts.seals and self.sealed_at is None:
            self.sealed_at = event.sequence
        for seal in facts.seals.values():
            self.referenced.update(name for _, name in seal.references if name)
        if event.coroutine.startswith(reissue.BRANCH):
            self._add_reissue(facts)
        elif facts.sealed and facts.step:
            self.sealed_values[facts.sealed] = facts.step
            if any(seal.withheld for seal in facts.seals.values()):
                self.sealed_whole.add(facts.sealed)
        self.has_placed |= facts.remote is not None
        self.emitted = max(self.emitted, facts.emitted)
        self.changes += facts.changes
        for change in facts.changes:
            for path in _track(self.withheld, change, is_one=change.withheld):
                self.sealed_files.pop(path, None)
            if change.sealed:
                self.sealed_files[change.path] = change.sealed
            _track(self.removed_files, change, is_one=change.removed)
        if event.type == "forked":
            self.emitted, self.inherited_until = facts.emitted, event.sequence
            self.notes = checked(event.value, _Forked, "the record of a fork").notes
        # A branch that was cancelled while its run went on is never held. Its failure tells of the doubt.
        step, is_moot = facts.step_id, facts.abandoned and not self.cancel_requested
        if "hold" in (facts.opens, facts.closes):
            (self.held.add if facts.opens else self.held.discard)(step.path)
        if facts.opens == "timer":
            self.timers[step] = facts
        elif facts.closes == "timer":
            self.timers.pop(step, None)
        elif facts.opens == "action":
            self.intents[step] = event
            self.lost.pop(step.path, None)
            self.doubts.pop(step.path, None)
        elif facts.closes == "action" and (intent := self.intents.pop(step, None)):
            if facts.cause == "crash":
                self.orphans[step] = intent
            elif facts.cause == "lost" and isinstance(event.value, dict) and event.value.get("answer"):
                self.lost[step.path] = f"it {event.value['answer']}"
            if facts.cause in ("crash", "signal", "cancel") and would_be_held(intent) and not is_moot:
                self.doubts[step.path] = intent
        elif facts.opens == "hold" and not (facts.code == AMBIGUOUS and step.path in self.doubts):
            # Otherwise the intent stays, which says what was cut off even where a fork has corrected it.
            self.doubts[step.path] = event
        elif facts.closes == "hold" and (facts.decision or is_moot):
            self.doubts.pop(step.path, None)

    def _add_reissue(self, facts: Facts) -> None:
        if facts.closes == "action" and facts.code:
            self.fetched_again.discard(facts.step_id.path)
        elif "action" in (facts.opens, facts.closes) or facts.decision == "done":
            self.fetched_again.add(facts.step_id.path)

    @property
    def has_seals(self) -> bool:
        return self.sealed_at is not None

    @property
    def in_flight(self) -> dict[StepId, Placement]:
        """The open intents that a worker may have. An inherited one is another run's to attach to."""
        own = ((step, e.facts) for step, e in self.intents.items() if e.sequence > self.inherited_until)
        return {step: facts.remote for step, facts in own if facts and facts.remote}

    def has_lost(self, key: str) -> bool:
        """Whether a reduction has named that payload, or its class."""
        return key in self.removed_keys or of_keys([key]) <= self.removed

    def caller_of(self, path: str) -> str | None:
        """The call of the innermost child run that has this step. None for a step of the root's own."""
        call = path
        while call := call.rpartition(".")[0]:
            if call in self.children and inside(call, path):
                return call
        return None

    def require(self, *classes: str) -> None:
        """Refuses if a reduction has removed any payload of these classes."""
        if gone := in_order((self.removed | of_keys(self.removed_keys)).intersection(classes)):
            raise WorkflowMissingPayloadError(
                f"this needs the run's {', '.join(gone)}, which a reduction has removed (missing-payload)"
            )

    def watch_of(self, child: str) -> StepId:
        """The step that stands for the latest child run of that call."""
        facts = self.children[child][0].facts
        assert facts is not None
        return facts.step_id

    def ending(self) -> Status | None:
        """What the root close says became of the run. A document's failure is an `ok` close too."""
        if self.close is None:
            return None
        if self.close.status == "ok":
            return "failed" if self.closing_value().get("status") == "err" else "completed"
        return "failed" if self.close.status == "err" else "cancelled"

    def closing_value(self) -> JsonObject:
        return self.close.value if self.close and isinstance(self.close.value, dict) else {}

    def failure(self) -> Diagnostic | None:
        if self.close is None or self.ending() != "failed":
            return None
        outcome = checked(self.closing_value() or self.close.record["result"], _Failure, "the run's failure")
        return Diagnostic("error", outcome.error.name, outcome.error.message, outcome.facts.position)


class _Forked(Struct):
    notes: int


class _Reduced(Struct):
    classes: frozenset[str]
    payloads: frozenset[str] = frozenset()


class _Error(Struct, frozen=True):
    message: str
    name: str = "Error"


class _Where(Struct, frozen=True):
    position: Position | None = None


class _Failure(Struct, rename={"facts": FACTS}):
    error: _Error
    facts: _Where = _Where()


def _track(paths: set[str], change: Change, *, is_one: bool) -> set[str]:
    """Returns the paths whose earlier state the change replaces."""
    if change.entry or change.withheld or change.removed:
        replaced = {change.path}
    else:
        replaced = {each for each in paths if f"{each}/".startswith(f"{change.path}/")}
    paths -= replaced
    if is_one:
        paths.add(change.path)
    return replaced


def inside(call: str | None, path: str) -> str | None:
    """The path as the child run at `call` names it, if it has that step. The call's own handlers and timers
    are its caller's. Without a call, the run is the root."""
    if call is None:
        return path
    rest = path.removeprefix(f"{call}.")
    return None if rest == path or rest.startswith(("(", "$")) else rest


def is_unsafe(intent: Event) -> bool:
    return intent.facts is not None and intent.facts.effect == "write"


def would_be_held(intent: Event) -> bool:
    return is_unsafe(intent) and not (intent.facts and intent.facts.handled)
