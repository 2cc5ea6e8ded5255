"""A successor: a fork at the last point up to which a source, perhaps a changed one, fits a run's journal."""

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

Forking = Callable[[Inheritance, bool], Fork]
"""Makes the fork for a plan. It is also told whether that is a retry's."""


class Succession(Struct, frozen=True):
    plan: Inheritance
    is_retry: bool
    reason: str | None
    """Why the first step that is left behind does not fit, unless it only failed."""
    findings: list[JsonObject]
    evaluations: list[JsonObject]


class _Fitting(EvaluationTrace):
    """Ends a preflight at the first request that is not compatible with its record."""

    def __init__(self, plan: Inheritance, secrets: Secrets, *, is_same_mode: bool) -> None:
        super().__init__(Boundaries(plan.events), secrets)
        self.notes: list[Note] = []
        self.judged: dict[str, list[JsonObject]] = {}
        """By the ID of an invocation's first record."""
        self._standing: dict[str, tuple[Boundary, Record]] = {}
        self._is_same_mode = is_same_mode
        self._lenient = {each.id for each in plan.unsettled} | set(plan.superseded)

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
                key: (each, event)
                for key, (each, event) in self._standing.items()
                if each.generation >= note.to_generation or not is_within(each.path, *note.redo)
            }

    def asked(self, request: Step, boundary: Boundary) -> None:
        if not (records := self.boundaries.records.get(key_of(request))):
            return
        self._standing[records[0].id] = boundary, records[0]
        if not boundary.events or (first := boundary.events[0]).id in self._lenient:
            return
        if boundary.kind in INVOCATIONS and first.id not in self.judged and _has_terms(first):
            found = compatibility.dimensions(request, boundary, is_same_mode=self._is_same_mode)
            self.judged[first.id] = compatibility.findings(boundary, found)
            changed = [name for name, is_same in found.items() if not is_same]
        else:
            changed = (
                ["time"] if boundary.kind == "timer" and compatibility.differs(request, boundary) else []
            )
        if changed:
            was = f"step {boundary.path} was recorded at {first.position}"
            raise Divergence(
                f"{was}, and differs in its {', '.join(changed)} at {request.position}", first, request
            )


def _has_terms(record: Record) -> bool:
    return isinstance(record, ActionOpening | ActionEnded | ChildStarted) and record.has_terms


def succession(state: State, forking: Forking, secrets: Secrets, *, dry_run: bool) -> Succession:
    """Tries ever shorter plans until one fits. Nothing is stored."""
    events = [each for each in state.events if not isinstance(each, Reduced)]
    superseded = {e.id for each in state.boundaries.all if each.superseded for e in each.events}
    cancel = next((each for each in events if isinstance(each, CancelRequested)), None)
    cut: Record | None = cancel
    retry = inherit.before_failure(events) if state.progress.ending() == "failed" else None
    after_end = retry.clean_up if retry else inherit.before(events, cancel).repeats if cancel else []
    every_write = writes.writes(events)
    clean_up = [*after_end, *writes.of_handlers(every_write)]
    doubtful_keys = writes.keys(each for each in every_write if each.fate == "in doubt")
    is_retry, reason, findings = bool(retry), None, list[JsonObject]()
    while True:
        plan = _for_successor(retry if retry and is_retry else _before(events, cut, retry), clean_up)
        plan = replace(plan, keys=doubtful_keys | plan.keys)
        fitting = _Fitting(plan, secrets, is_same_mode=dry_run == state.dry_run)
        try:
            settings, frontier = forking(plan, is_retry).check(fitting.watch, looks_ahead=bool(superseded))
        except Divergence as error:
            if cut and error.event.sequence >= cut.sequence and not is_retry:
                raise
            is_retry, cut, reason = False, error.event, fitting.reason(error)
            findings = fitting.judged.get(cut.id, [])
            continue
        # Past a withheld value, the successor's own replay holds it to the recoveries that it keeps.
        taken_back = superseded - set(plan.superseded if frontier.unchecked else ())
        revived = [each for each in fitting.standing if each.id in taken_back]
        revived += (step for step, _ in writes.forgotten_undos(every_write, plan.events))
        if not revived:
            if settings.pins and not frontier.unchecked:
                plan = _with_notes_that_hold(plan, fitting.notes[: frontier.notes])
            return Succession(plan, is_retry, reason, findings, fitting.evaluations)
        is_retry, cut = False, min(revived, key=lambda each: each.sequence)
        assert isinstance(cut, OfStep)
        taken = f"a recovery has taken back step {cut.step.path}"
        reason = f"{reason}; and {taken}" if reason else taken


def _before(events: list[Record], cut: Record | None, retry: Inheritance | None) -> Inheritance:
    """Plans to inherit all before `cut`, but nothing that a retry of a failed run would leave behind."""
    if cut and retry:
        kept = {each.id for each in retry.events}
        left = (e for e in events if e.id not in kept and isinstance(e, OfStep) and not e.background)
        cut = min(cut, next(left, cut), key=lambda each: each.sequence)
    return inherit.before(events, cut) if cut else inherit.up_to(events, None)


def _for_successor(plan: Inheritance, clean_up: list[Record]) -> Inheritance:
    kept = Boundaries(plan.events).all
    superseded = [event.id for each in kept if each.superseded for event in each.events]
    # A step that may yet have a further attempt keeps its key.
    last = {each.path: each for each in kept if each.kind == "action"}
    going = (each.begun for each in last.values() if attempts.dispatch(each)[0] != "succeeded")
    intents = (record for record in going if isinstance(record, Intent))
    keys = {intent.step.path: intent.idempotency_key for intent in intents if intent.idempotency_key}
    events = [each for each in plan.events if not is_note(each, OutputsPrinted)]
    ids = {each.id for each in events}
    left = [each for each in clean_up if each.id not in ids]
    return replace(plan, superseded=superseded, keys=keys, events=events, clean_up=left)


def _with_notes_that_hold(plan: Inheritance, notes: Sequence[Note]) -> Inheritance:
    """A Workfile's notes have its bindings, so from the first that differs, a successor makes its own."""
    recorded = [record for record in with_endings(plan.events) if isinstance(record, Noted)]
    same = sum(1 for _ in takewhile(lambda pair: _still_holds(*pair), zip(recorded, notes, strict=False)))
    # An ending that stands in the record of its action stays with that, and the successor's own overrules it.
    stale = {record.id for record in recorded[same:]}
    events = [record for record in plan.events if not (isinstance(record, Noted) and record.id in stale)]
    return replace(plan, events=events, notes=same)


def _still_holds(record: Noted[Note], note: Note) -> bool:
    then = record.note
    if (type(then), record.name) != (type(note), note.name):
        return False
    if isinstance(note, StepEnded) and record.value not in (None, note.value):
        return False
    if isinstance(then, StepEnded | ChildEnded) and isinstance(note, StepEnded | ChildEnded):
        return (then.outcome, then.code) == (note.outcome, note.code)
    return not (isinstance(then, Recovering) and isinstance(note, Recovering)) or then.redo == note.redo
