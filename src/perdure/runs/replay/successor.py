"""A successor: a fork at the last point up to which a source, perhaps a changed one, fits a run's journal."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine.notes import Note
from perdure.engine.requests import Step
from perdure.engine.scheduler import key_of
from perdure.engine.step_path import is_within
from perdure.execution.replay import Divergence
from perdure.journal import attempts, writes
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary, facts_of
from perdure.journal.payload_classes import REDUCED
from perdure.journal.records import Event
from perdure.languages.workfile import RECOVERY_NOTE, STEP_NOTE
from perdure.runs.fork import inherit
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.preflight import UNFIT
from perdure.runs.replay import compatibility
from perdure.runs.replay.evaluation_trace import Trail
from perdure.runs.replay.recorded_state import State
from perdure.secrets.masking import Secrets

Forking = Callable[[Inheritance, bool], Fork]
"""Is given a plan, and whether that is a retry's."""


class Succession(Struct, frozen=True):
    plan: Inheritance
    is_retry: bool
    reason: str | None
    """Why the first step that is left behind does not fit, unless it only failed."""
    findings: list[JsonObject]
    evaluations: list[JsonObject]


class _Fitting(Trail):
    """Ends a preflight at the first request that is not compatible with its record."""

    def __init__(self, plan: Inheritance, secrets: Secrets, *, is_same_mode: bool) -> None:
        super().__init__(Boundaries(plan.events), secrets)
        self.notes: list[Note] = []
        self.judged: dict[str, list[JsonObject]] = {}
        """By the ID of an invocation's first record."""
        self._standing: dict[str, tuple[Boundary, Event]] = {}
        self._is_same_mode = is_same_mode
        self._lenient = {each.id for each in plan.unsettled} | set(plan.superseded)

    @property
    def standing(self) -> list[Event]:
        """The first records of the steps that the program has asked for, and has not taken back since."""
        return [event for _, event in self._standing.values()]

    def reason(self, error: Divergence) -> str:
        if self._is_same_mode:
            return str(error).removeprefix(f"{UNFIT}: ")
        return "only one of the two is a dry run"

    def noted(self, note: Note) -> None:
        self.notes.append(note)
        if note.type == RECOVERY_NOTE:
            self._standing = {
                key: (each, event)
                for key, (each, event) in self._standing.items()
                if each.generation >= note.members["to"] or not is_within(each.path, *note.members["redo"])
            }

    def asked(self, request: Step, boundary: Boundary) -> None:
        if not (records := self.boundaries.records.get(key_of(request))):
            return
        self._standing[records[0].id] = boundary, records[0]
        if not boundary.events or (first := boundary.events[0]).id in self._lenient:
            return
        if boundary.kind in INVOCATIONS and first.id not in self.judged and "terms" in first.description:
            found = compatibility.dimensions(request, boundary, is_same_mode=self._is_same_mode)
            self.judged[first.id] = compatibility.findings(boundary, found)
            changed = [name for name, is_same in found.items() if not is_same]
        else:
            changed = ["time"] * (boundary.kind == "timer" and compatibility.differs(request, boundary))
        if changed:
            was = f"step {boundary.path} was recorded at {first.position}"
            raise Divergence(
                f"{was}, and differs in its {', '.join(changed)} at {request.position}", first, request
            )


def succession(state: State, forking: Forking, secrets: Secrets, *, dry_run: bool) -> Succession:
    """Each plan that does not fit gives way to a shorter one. Nothing is stored."""
    events = [each for each in state.events if each.type != REDUCED]
    superseded = {e.id for each in state.boundaries.all if each.superseded for e in each.events}
    cut = cancel = next((each for each in events if each.type == "cancel_request"), None)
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
        reason = f"{reason}; and " * bool(reason) + f"a recovery has taken back step {facts_of(cut).step}"


def _before(events: list[Event], cut: Event | None, retry: Inheritance | None) -> Inheritance:
    """Of a failed run, it has nothing that a retry would leave behind."""
    if cut and retry:
        kept = {each.id for each in retry.events}
        left = (e for e in events if e.id not in kept and e.facts and e.facts.step and not e.facts.background)
        cut = min(cut, next(left, cut), key=lambda each: each.sequence)
    return inherit.before(events, cut) if cut else inherit.up_to(events, None)


def _for_successor(plan: Inheritance, clean_up: list[Event]) -> Inheritance:
    kept = Boundaries(plan.events).all
    superseded = [event.id for each in kept if each.superseded for event in each.events]
    # A step that may yet have a further attempt keeps its key.
    last = {each.path: each for each in kept if each.kind == "action"}
    going = (facts_of(each.begun) for each in last.values() if attempts.dispatch(each)[0] != "succeeded")
    keys = {facts.step_id.path: facts.key for facts in going if facts.key}
    events = [each for each in plan.events if each.type != "outputs"]
    ids = {each.id for each in events}
    left = [each for each in clean_up if each.id not in ids]
    return replace(plan, superseded=superseded, keys=keys, events=events, clean_up=left)


def _with_notes_that_hold(plan: Inheritance, notes: Sequence[Note]) -> Inheritance:
    """A Workfile's notes have its bindings, so from the first that differs, a successor makes its own."""
    recorded, same = [each for each in plan.events if each.facts and each.facts.note], 0
    for event, note in zip(recorded, notes, strict=False):
        is_same = (event.type, event.name) == (note.type, note.name)
        if not is_same or (note.type == STEP_NOTE and event.value not in (None, note.value)):
            break
        if any(event.description.get(key) != note.members.get(key) for key in ("outcome", "code", "redo")):
            break
        same += 1
    stale = {each.id for each in recorded[same:]}
    return replace(plan, events=[each for each in plan.events if each.id not in stale], notes=same)
