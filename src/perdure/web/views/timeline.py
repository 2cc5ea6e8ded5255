"""A run's steps as bars on a time axis."""

from collections import Counter
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.engine import step_path
from perdure.errors import Position
from perdure.journal import records
from perdure.journal.models import Row
from perdure.journal.step_states import CURRENT, StepState
from perdure.journal.steps import Attempt, StepNode, drawn_inside, is_visible
from perdure.journal.timestamps import timestamp
from perdure.web.views import captions
from perdure.web.views.axis import Axis, IdleBreak, Tick
from perdure.web.views.context import Reading
from perdure.web.views.text import name

ROWS = 400
BARS = 12

_THINNEST = 0.8

SpanKind: TypeAlias = Literal["action", "wait", "timer", "hold", "group"]


class _Span(Struct, frozen=True):
    kind: SpanKind
    start: float
    end: float
    state: StepState


class Bar(Row, frozen=True, kw_only=True):
    kind: SpanKind
    outcome: StepState
    started_at: str
    seconds: float
    left: float
    width: float
    """Both are per cent of the axis."""


class StepRow(Row, frozen=True, kw_only=True):
    path: str
    item: str | None = None
    """The label of the item of a loop that it is in."""
    title: str
    outcome: StepState
    code: str | None = None
    message: str | None = None
    location: Position | None = None
    depth: int = 0
    attempts: int = 0
    seconds: float | None = None
    """None where its beginning or its end is not known."""
    due: str | None = None
    inherited: bool = False
    workers: tuple[str, ...] = ()
    child: str | None = None
    """The ID of the run that it called."""
    bars: list[Bar]
    omitted_bars: int = 0
    omitted_before: int = 0


class Timeline(Row, frozen=True, kw_only=True):
    rows: list[StepRow]
    total: int
    counts: dict[StepState, int]
    seconds: float
    ticks: list[Tick]
    breaks: list[IdleBreak]
    squeezed: int
    """How many stretches are not to scale. `breaks` has the longest."""


def timeline(reading: Reading) -> Timeline:
    steps, states, axis = reading.steps, reading.step_states, _axis(reading)
    dues = {step_path.owner(timer.step): timer.due for timer in reversed(reading.run.timers)}
    rows, previous = [], -1
    for index in _chosen(states):
        rows.append(_row(reading, steps[index], axis, dues, index - previous - 1))
        previous = index
    return Timeline(
        rows=rows,
        total=len(steps),
        counts=dict(Counter(states).most_common()),
        seconds=round(axis.seconds, 3),
        ticks=axis.ticks(),
        breaks=axis.breaks,
        squeezed=axis.squeezed,
    )


def _axis(reading: Reading) -> Axis:
    """Only actions are work. When one was cut off is not known, so it counts as little as a wait does."""
    work, moments = [], set[float | None]()
    for attempt in reading.tree.attempts:
        is_known = reading.run.executing if attempt.end is None else attempt.state != "unknown"
        if attempt.kind == "action" and is_known:
            work.append((attempt.start, attempt.end or max(reading.until, attempt.start)))
        else:
            moments.update((attempt.start, attempt.end or reading.until))
    untried = [step for step in reading.steps if not step.attempts]
    moments.update([step.start for step in untried], [step.end for step in untried])
    if any(state in reading.step_states for state in CURRENT) and (work or moments - {None}):
        moments.add(reading.until)
    return Axis(work + [(moment, moment) for moment in moments if moment is not None])


def _chosen(states: list[StepState]) -> list[int]:
    """Choose the steps that have not ended, then failures, and then the first and the last of the rest."""
    pressing = [index for index, state in enumerate(states) if state in CURRENT]
    failed = [index for index, state in enumerate(states) if state == "failed"]
    chosen = {*(pressing + failed[::-1])[: ROWS // 2]}
    for offset in range(min(len(states), ROWS)):
        for index in (len(states) - 1 - offset, offset):
            if len(chosen) < ROWS:
                chosen.add(index)
    return sorted(chosen)


def _row(reading: Reading, step: StepNode, axis: Axis, dues: dict[str, str], omitted: int) -> StepRow:
    state, (start, end) = reading.states.state(step), reading.states.times(step)
    if end is None and reading.now:
        end = reading.until
    is_timed = start is not None and state not in ("unknown", "reused")
    is_passed_on = state == "failed" and "failed" in map(reading.states.state, drawn_inside(step))
    spans, is_call = _spans(reading, step), step.path in reading.run.progress.child_runs
    return StepRow(
        path=name(step.path),
        item=reading.fold.labels.of(step.path),
        title=captions.title(reading, step),
        outcome=state,
        code=name(step.code) if step.code and not is_passed_on else None,
        message=captions.message(reading, step),
        location=step.position,
        depth=len(reading.tree.around(step)),
        attempts=len(step.own_attempts),
        seconds=round(end - start, 3) if is_timed and start and end and end > start else None,
        due=dues.get(step.path) if state == "waiting" else None,
        workers=_workers(reading, step),
        inherited=reading.is_inherited(step),
        child=name(f"{reading.run.record.run_id}/{step.path}") if is_call else None,
        bars=[_bar(span, axis) for span in spans[:-BARS][:1] + spans[-BARS:]],
        omitted_bars=max(len(spans) - BARS - 1, 0),
        omitted_before=omitted,
    )


def _spans(reading: Reading, step: StepNode) -> list[_Span]:
    """Return a span for each of a step's attempts. A step that has none gets one for its whole time."""
    if attempts := [attempt for attempt in step.attempts if is_visible(attempt)]:
        return [_span(reading, step, attempt) for attempt in attempts]
    state, (start, end) = reading.states.state(step), reading.states.times(step)
    if start is None or state == "skipped":
        return []
    return [_Span("group", start, end or max(reading.until, start), state)]


def _span(reading: Reading, step: StepNode, attempt: Attempt) -> _Span:
    state: StepState
    if attempt.state == "open":
        state = reading.states.of_open(step, attempt)
    elif attempt.kind == "action":
        state = attempt.state
    else:
        state = "held" if attempt.kind == "hold" else "waiting"
    return _Span(attempt.kind, attempt.start, attempt.end or max(reading.until, attempt.start), state)


def _workers(reading: Reading, step: StepNode) -> tuple[str, ...]:
    if not reading.run.progress.has_placed:
        return ()
    closings = (reading.record(attempt.closed) for attempt in step.own_attempts[-BARS:])
    placements = (closing.remote for closing in closings if isinstance(closing, records.Closing))
    return tuple(dict.fromkeys(name(remote.worker) for remote in placements if remote and remote.worker))


def _bar(span: _Span, axis: Axis) -> Bar:
    left = min(axis.place(span.start), 100 - _THINNEST)
    return Bar(
        kind=span.kind,
        outcome=span.state,
        started_at=timestamp(span.start + 0.0005),
        seconds=round(span.end - span.start, 3),
        left=round(left, 2),
        width=round(max(axis.place(span.end) - left, _THINNEST), 2),
    )
