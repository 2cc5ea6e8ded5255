"""A successor: a fork at the last point up to which a source, perhaps a changed one, fits a run's journal."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical import JsonObject
from perdure.engine.requests import Note, Step
from perdure.engine.scheduler import key_of
from perdure.evidence import invocations
from perdure.evidence.boundaries import INVOCATIONS, Boundaries, Boundary, facts_of
from perdure.evidence.classes import REDUCED
from perdure.evidence.soundness import Refusal
from perdure.evidence.state import State
from perdure.languages.workfile import STEP_NOTE
from perdure.runs import compatibility, inheritance
from perdure.runs.forking import Fork
from perdure.runs.inheritance import Inheritance
from perdure.runs.playback import Divergence
from perdure.runs.preflight import UNFIT
from perdure.runs.trail import Trail
from perdure.secrets.masking import Secrets
from perdure.store.records import Event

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
        self._is_same_mode = is_same_mode
        self._lenient = {each.id for each in plan.unsettled} | set(plan.superseded)

    def noted(self, note: Note) -> None:
        self.notes.append(note)

    def asked(self, request: Step, boundary: Boundary) -> None:
        if (
            key_of(request) not in self.boundaries.records
            or (first := boundary.events[0]).id in self._lenient
        ):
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
    events, is_retry = state.events, state.progress.ending() == "failed"
    cut = next((each for each in events if each.type == "cancel_request"), None)
    reason, findings = None, list[JsonObject]()
    while True:
        plan = _plan(state, cut, is_retry=is_retry)
        fitting = _Fitting(plan, secrets, is_same_mode=dry_run == state.dry_run)
        try:
            settings, frontier = forking(plan, is_retry).check(fitting.watch)
        except Divergence as error:
            if cut and error.event.sequence >= cut.sequence and not is_retry:
                raise
            is_retry, cut, reason = False, error.event, str(error).removeprefix(f"{UNFIT}: ")
            findings = fitting.judged.get(cut.id, [])
        else:
            if settings.pins and not frontier.unchecked:
                plan = _with_notes_that_hold(plan, fitting.notes)
            return Succession(plan, is_retry, reason, findings, fitting.evaluations)


def refuse_to_forget(state: State, found: Succession) -> None:
    """A write whose last attempt has no known outcome. A retry may repeat a safe one, under its key."""
    kept, risky = {each.id for each in found.plan.events}, ("write",) if found.is_retry else ("write", "safe")
    last = {each.path: each for each in state.boundaries.all if each.kind == "action"}
    left = (each for each in last.values() if each.begun.id not in kept)
    if doubts := [each for each in left if facts_of(each.begun).effect in risky and _is_in_doubt(each)]:
        message = (
            "a successor would not know that these steps may have taken effect:\n"
            f"{inheritance.listing([each.begun for each in doubts])}\n"
            "Resolve them in the run itself first, or pass --force to have them run again"
        )
        raise Refusal("write-in-doubt", doubts[0].name, message)


def _is_in_doubt(attempt: Boundary) -> bool:
    has_succeeded = attempt.ending and attempt.ending.description["outcome"] == "succeeded"
    return invocations.dispatch(attempt)[0] == "ambiguous" and not (attempt.resolved or has_succeeded)


def _plan(state: State, cut: Event | None, *, is_retry: bool) -> Inheritance:
    events = [each for each in state.events if each.type != REDUCED]
    if is_retry:
        plan = inheritance.before_failure(events)
    else:
        plan = inheritance.before(events, cut) if cut else inheritance.up_to(events, None)
    kept = Boundaries(plan.events).all
    superseded = [event.id for each in kept if each.superseded for event in each.events]
    # A step that may yet have a further attempt keeps its key.
    last = {each.path: each for each in kept if each.kind == "action"}
    going = (facts_of(each.begun) for each in last.values() if invocations.dispatch(each)[0] != "succeeded")
    keys = {facts.step_id.path: facts.key for facts in going if facts.key}
    return replace(
        plan, superseded=superseded, keys=keys, events=[e for e in plan.events if e.type != "outputs"]
    )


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
