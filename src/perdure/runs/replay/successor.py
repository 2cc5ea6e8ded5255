"""Plans a successor: a fork at the last point up to which a source, perhaps changed, fits a run's journal."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine.notes import ChildEnded, Note, OutputsPrinted, Recovering, StepEnded
from perdure.engine.requests import Step
from perdure.engine.scheduler import key_of
from perdure.engine.step_path import is_within
from perdure.execution.replay import Divergence
from perdure.journal import attempts, writes
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary
from perdure.journal.records import (
    ActionEnded,
    ActionOpening,
    CancelRequested,
    ChildStarted,
    Intent,
    Noted,
    OfStep,
    Record,
    Reduced,
    is_note,
    with_endings,
)
from perdure.runs.fork import inherit
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.preflight import UNFIT
from perdure.runs.replay import compatibility
from perdure.runs.replay.evaluation_trace import EvaluationTrace
from perdure.runs.replay.recorded_state import State
from perdure.secrets.masking import Secrets

ForkMaker = Callable[[Inheritance, bool], Fork]
"""Makes the fork for a plan. The second argument says whether the plan is a retry's."""


class SuccessorPlan(Struct, frozen=True):
    plan: Inheritance
    is_retry: bool
    reason: str | None
    """Why the first step that is left behind does not fit, unless it only failed."""
    findings: list[JsonObject]
    evaluations: list[JsonObject]


class _FitCheck(EvaluationTrace):
    """Ends a preflight at the first request that is not compatible with its record."""

    def __init__(self, plan: Inheritance, secrets: Secrets, *, is_same_mode: bool) -> None:
        super().__init__(Boundaries(plan.events), secrets)
        self.notes: list[Note] = []
        self.judged: dict[str, list[JsonObject]] = {}
        """The findings about each invocation, by the ID of its first record."""
        self._standing: dict[str, tuple[Boundary, Record]] = {}
        self._is_same_mode = is_same_mode
        self._may_differ = {event.id for event in plan.unsettled} | set(plan.superseded)

    @property
    def standing(self) -> list[Record]:
        """The first records of the steps that the program has asked for, and has not taken back since."""
        return [event for _, event in self._standing.values()]

    def reason(self, error: Divergence) -> str:
        if self._is_same_mode:
            return str(error).removeprefix(f"{UNFIT}: ")
        return "only one of the two is a dry run"

    def noted(self, note: Note) -> None:
        self.notes.append(note)
        if isinstance(note, Recovering):
            self._standing = {
                key: (boundary, event)
                for key, (boundary, event) in self._standing.items()
                if boundary.generation >= note.to_generation or not is_within(boundary.path, *note.redo)
            }

    def asked(self, request: Step, boundary: Boundary) -> None:
        if not (records := self.boundaries.records.get(key_of(request))):
            return
        self._standing[records[0].id] = boundary, records[0]
        if not boundary.events or (first := boundary.events[0]).id in self._may_differ:
            return
        if boundary.kind in INVOCATIONS and first.id not in self.judged and _has_terms(first):
            found = compatibility.dimensions(request, boundary, is_same_mode=self._is_same_mode)
            self.judged[first.id] = compatibility.findings(boundary, found)
            changed = [name for name, is_same in found.items() if not is_same]
        elif boundary.kind == "timer" and compatibility.differs(request, boundary):
            changed = ["time"]
        else:
            changed = []
        if changed:
            recorded_at = f"step {boundary.path} was recorded at {first.position}"
            raise Divergence(
                f"{recorded_at}, and differs in its {', '.join(changed)} at {request.position}",
                first,
                request,
            )


def _has_terms(record: Record) -> bool:
    return isinstance(record, ActionOpening | ActionEnded | ChildStarted) and record.has_terms


def plan_successor(state: State, make_fork: ForkMaker, secrets: Secrets, *, dry_run: bool) -> SuccessorPlan:
    """Tries ever shorter plans until one fits. Nothing is stored."""
    events = [event for event in state.events if not isinstance(event, Reduced)]
    superseded = {
        event.id for boundary in state.boundaries.all if boundary.superseded for event in boundary.events
    }
    cancel = next((event for event in events if isinstance(event, CancelRequested)), None)
    cut: Record | None = cancel  # The first record that is not inherited.
    retry = inherit.before_failure(events) if state.progress.ending() == "failed" else None
    after_end: Sequence[Record] = []
    if retry:
        after_end = retry.clean_up
    elif cancel:
        after_end = inherit.before(events, cancel).repeats
    every_write = writes.writes(events)
    clean_up = [*after_end, *writes.of_handlers(every_write)]
    doubtful_keys = writes.keys(write for write in every_write if write.fate == "in doubt")
    is_retry, reason, findings = bool(retry), None, list[JsonObject]()
    while True:
        plan = _for_successor(retry if retry and is_retry else _before(events, cut, retry), clean_up)
        plan = replace(plan, keys=doubtful_keys | plan.keys)
        fit_check = _FitCheck(plan, secrets, is_same_mode=dry_run == state.dry_run)
        try:
            settings, replayed = make_fork(plan, is_retry).check(
                fit_check.watch, looks_ahead=bool(superseded)
            )
        except Divergence as error:
            if cut and error.event.sequence >= cut.sequence and not is_retry:
                raise
            is_retry, cut, reason = False, error.event, fit_check.reason(error)
            findings = fit_check.judged.get(cut.id, [])
            continue
        # Past a withheld value, the successor's own replay holds it to the recoveries that it keeps.
        taken_back = superseded - set(plan.superseded if replayed.unchecked else ())
        # A step that a recovery took back or undid must not count as done again, so the cut moves before it.
        revived = [event for event in fit_check.standing if event.id in taken_back]
        revived += (step for step, _ in writes.forgotten_undos(every_write, plan.events))
        if not revived:
            if settings.pins and not replayed.unchecked:
                plan = _with_notes_that_hold(plan, fit_check.notes[: replayed.notes])
            return SuccessorPlan(plan, is_retry, reason, findings, fit_check.evaluations)
        is_retry, cut = False, min(revived, key=lambda event: event.sequence)
        assert isinstance(cut, OfStep)
        taken = f"a recovery has taken back step {cut.step.path}"
        reason = f"{reason}; and {taken}" if reason else taken


def _before(events: list[Record], cut: Record | None, retry: Inheritance | None) -> Inheritance:
    """Plans to inherit all before `cut`, but nothing that a retry of a failed run would leave behind."""
    if cut and retry:
        kept = {event.id for event in retry.events}
        dropped = (
            record
            for record in events
            if record.id not in kept and isinstance(record, OfStep) and not record.background
        )
        cut = min(cut, next(dropped, cut), key=lambda event: event.sequence)
    return inherit.before(events, cut) if cut else inherit.up_to(events, None)


def _for_successor(plan: Inheritance, clean_up: list[Record]) -> Inheritance:
    """Adapts a fork's plan, so that unfinished steps keep their keys and the outputs are printed anew."""
    kept = Boundaries(plan.events).all
    superseded = [event.id for boundary in kept if boundary.superseded for event in boundary.events]
    # A step that may yet have a further attempt keeps its key.
    latest = {boundary.path: boundary for boundary in kept if boundary.kind == "action"}
    unfinished = (action.begun for action in latest.values() if attempts.dispatch(action)[0] != "succeeded")
    intents = (record for record in unfinished if isinstance(record, Intent))
    keys = {intent.step.path: intent.idempotency_key for intent in intents if intent.idempotency_key}
    events = [event for event in plan.events if not is_note(event, OutputsPrinted)]
    kept_ids = {event.id for event in events}
    not_inherited = [event for event in clean_up if event.id not in kept_ids]
    return replace(plan, superseded=superseded, keys=keys, events=events, clean_up=not_inherited)


def _with_notes_that_hold(plan: Inheritance, notes: Sequence[Note]) -> Inheritance:
    """Drops the notes from the first that differs, since a Workfile's notes hold its bindings.

    The successor makes its own in their place.
    """
    recorded = [record for record in with_endings(plan.events) if isinstance(record, Noted)]
    same = sum(1 for _ in takewhile(lambda pair: _still_holds(*pair), zip(recorded, notes, strict=False)))
    # An ending that stands in the record of its action stays with that, and the successor's own overrules it.
    stale = {record.id for record in recorded[same:]}
    events = [record for record in plan.events if not (isinstance(record, Noted) and record.id in stale)]
    return replace(plan, events=events, notes=same)


def _still_holds(record: Noted[Note], note: Note) -> bool:
    recorded = record.note
    if (type(recorded), record.name) != (type(note), note.name):
        return False
    if isinstance(note, StepEnded) and record.value not in (None, note.value):
        return False
    if isinstance(recorded, StepEnded | ChildEnded) and isinstance(note, StepEnded | ChildEnded):
        return (recorded.outcome, recorded.code) == (note.outcome, note.code)
    return (
        not (isinstance(recorded, Recovering) and isinstance(note, Recovering)) or recorded.redo == note.redo
    )
