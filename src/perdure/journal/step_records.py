"""A step and the entries about it, in the shapes that docs/records.md describes."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from perdure.engine import notes, step_path
from perdure.engine.step_path import Role
from perdure.journal import attempts, payload_slots, records
from perdure.journal.boundaries import Boundary, name_of
from perdure.journal.item_labels import ItemLabels
from perdure.journal.models import Decider
from perdure.journal.payload_slots import Slot
from perdure.journal.records import ActionEnded, Closing, Intent, Noted, OfStep, Record, is_note
from perdure.journal.step_states import StepState, StepStates
from perdure.journal.steps import Attempt, StepNode, StepTree
from perdure.journal.timestamps import timestamp


class AttemptRecord(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    boundary: str
    """PATH@GENERATION#ATTEMPT"""
    generation: int
    attempt: int
    action: str
    dispatch: str
    """not-dispatched, ambiguous, failed or succeeded; or, for a wait or a timer, also pending."""
    code: str | None = None
    superseded: bool = False
    key: str | None = None
    started_at: str
    ended_at: str | None = None
    duration_ms: int | None = None
    resolved_by: Decider | None = None
    queue: str | None = None
    worker: str | None = None
    arguments: Slot
    result: Slot | None = None


class StepEnding(Struct, frozen=True, omit_defaults=True):
    generation: int
    outcome: str
    at: str
    code: str | None = None


class StepRecord(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    path: str
    item: str | None = None
    """The label of the loop's item that it belongs to."""
    outcome: str
    state: StepState
    code: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    duration_ms: int | None = None
    branch: str | None = None
    binding: Slot | None = None
    suppressed: list[str] = []
    """JSON Pointers into what it binds."""
    endings: list[StepEnding] = []
    """A Workfile's step has one for each time that it ended."""
    attempts: list[AttemptRecord] = []


class StepEntry(Struct, frozen=True, omit_defaults=True):
    """One thing that happened to a step. It has no payload."""

    kind: str
    step: str
    event: str
    at: str
    generation: int | None = None
    attempt: int | None = None
    outcome: str | None = None
    code: str | None = None


class StepReader(Struct, frozen=True):
    """Makes the record of a step from the fold and from the few journal records that the fold points to."""

    states: StepStates
    read: Callable[[int], Record]
    """Gives the journal record with a sequence number."""
    sealed_at: int | None
    labels: ItemLabels

    def record(self, step: StepNode, path: str) -> StepRecord:
        """`path` is the step's path in the run that is being shown, which may be a child run."""
        start, end = self.states.times(step)
        endings = [self._ending(sequence) for sequence in step.endings]
        record = StepRecord(
            path=path,
            item=self.labels.of(step.path),
            outcome=self.states.outcome(step),
            state=self.states.state(step),
            code=step.code,
            started_at=_timestamp(start),
            ended_at=_timestamp(end),
            duration_ms=_duration_ms(start, end),
            branch=step.branch,
            endings=[
                StepEnding(end.note.generation, end.note.outcome, end.at, end.note.code) for end in endings
            ],
            attempts=[self._attempt(attempt, path) for attempt in step.own_attempts],
        )
        if step.bound:
            last = endings[-1] if step.bound == step.endings[-1] else self._ending(step.bound)
            record.binding = payload_slots.binding(last) if last.note.outcome == "succeeded" else None
            record.suppressed = suppressed_parts(last.note)
        return record

    def _ending(self, sequence: int) -> Noted[notes.StepEnded]:
        record = self.read(sequence)
        ending = record.ending if isinstance(record, ActionEnded) else record
        assert is_note(ending, notes.StepEnded)
        return ending

    def _attempt(self, attempt: Attempt, path: str) -> AttemptRecord:
        sequences = dict.fromkeys(filter(None, (attempt.first, attempt.closed, attempt.resolved)))
        generation = attempt.id.generation
        boundary = Boundary(
            name=name_of(path, generation, str(attempt.number)),
            kind=attempt.kind,
            path=path,
            generation=generation,
            events=[self.read(sequence) for sequence in sequences],
        )
        begun, closed, (dispatch, code) = boundary.begun, boundary.closed, attempts.dispatch(boundary)
        intent = begun if isinstance(begun, Intent) else None
        remote = (isinstance(closed, Closing) and closed.remote) or (intent and intent.remote)
        last = boundary.events[-1]
        return AttemptRecord(
            boundary=boundary.name,
            generation=generation,
            attempt=attempt.number,
            action=attempts.operation(boundary) if attempt.kind == "action" else attempt.kind,
            dispatch=dispatch,
            code=code,
            superseded=attempt.superseded,
            key=intent.idempotency_key if intent else None,
            started_at=_timestamp(attempt.start) or begun.at,
            ended_at=closed.at if closed else None,
            duration_ms=_duration_ms(attempt.start, attempt.end),
            resolved_by=last.by if isinstance(last, Closing) else None,
            queue=remote.queue if remote else None,
            worker=remote.worker if remote else None,
            arguments=payload_slots.computed(attempts.arguments(boundary), begun, self.sealed_at),
            result=_result(boundary),
        )


def suppressed_parts(ending: notes.StepEnded) -> list[str]:
    """Return JSON Pointers to the parts of a step's binding that a dry run has left out."""
    return [""] if ending.outcome == "suppressed" else list(ending.suppressed)


def entries(journal: Iterable[Record], tree: StepTree) -> Iterator[StepEntry]:
    """Yield what happened to the steps, in order. `tree` has had all of these records."""
    for record in records.with_endings(journal):
        if isinstance(record, records.ChildStarted):
            yield StepEntry("call", record.name, record.id, record.at)
        elif isinstance(record, OfStep) and not record.background:
            if step := tree.listed.get(step_path.without(record.step.untried, Role.RECOVER)):
                yield from _entries_of_step(step, record)
        elif isinstance(record, Noted):
            where = record.name, record.id, record.at
            match note := record.note:
                case notes.StepEnded() if record.sequence in tree.by_path[record.name].endings:
                    yield StepEntry("ending", *where, note.generation, None, note.outcome, note.code)
                case notes.ChildEnded():
                    yield StepEntry("return", *where, code=note.code)
                case notes.Recovering(phase="decision"):
                    yield StepEntry("recovery", *where, note.to_generation)


def _entries_of_step(step: StepNode, record: OfStep) -> Iterator[StepEntry]:
    where = step.path, record.id, record.at
    if isinstance(record, records.HoldOpened):
        yield StepEntry("hold", *where, code=record.code)
    elif isinstance(record, records.Resolved):
        yield StepEntry("resolution", *where, outcome=record.decision)
    elif record.kind != "hold":
        index = bisect_right(step.attempts, record.sequence, key=attrgetter("first")) - 1
        while (step.attempts[index].kind, step.attempts[index].id) != record.key:
            index -= 1
        attempt = step.attempts[index]
        is_first = attempt.first == record.sequence
        if is_first:
            yield StepEntry("attempt", *where, attempt.id.generation, attempt.number)
        if isinstance(record, Closing):
            dispatch, code = attempts.dispatch_of(record.kind, record, had_intent=not is_first)
            yield StepEntry("result", *where, attempt.id.generation, attempt.number, dispatch, code)


def _result(boundary: Boundary) -> Slot | None:
    """Return what an attempt gave, also if it failed."""
    if held := attempts.result(boundary):
        return None if held[0] == payload_slots.NOT_RECORDED else payload_slots.received(*held)
    if (closed := boundary.closed) and (slot := attempts.given(boundary, closed)):
        return payload_slots.received(slot, closed)
    return None


def _timestamp(seconds: float | None) -> str | None:
    # Half a millisecond keeps a time that was parsed from a timestamp from being rounded down.
    return None if seconds is None else timestamp(seconds + 0.0005)


def _duration_ms(start: float | None, end: float | None) -> int | None:
    return None if start is None or end is None else max(round((end - start) * 1000), 0)
