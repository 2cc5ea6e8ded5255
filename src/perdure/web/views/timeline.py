"""A run's steps as bars on a time axis."""

from collections import Counter

from perdure.errors import Position
from perdure.journal.models import Row
from perdure.journal.timestamps import timestamp
from perdure.languages import CHILD_START
from perdure.web.views import captions
from perdure.web.views.axis import Axis, Break, Tick
from perdure.web.views.context import Reading
from perdure.web.views.steps import CURRENT, Outcome, Span, SpanKind, Step
from perdure.web.views.text import name

ROWS = 400
BARS = 12

_THINNEST = 0.8


class Bar(Row, frozen=True, kw_only=True):
    kind: SpanKind
    outcome: Outcome
    started_at: str
    seconds: float
    left: float
    width: float
    """Both are per cent of the axis."""


class StepRow(Row, frozen=True, kw_only=True):
    path: str
    title: str
    outcome: Outcome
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
    counts: dict[Outcome, int]
    seconds: float
    ticks: list[Tick]
    breaks: list[Break]
    squeezed: int
    """How many stretches are not to scale. `breaks` has the longest."""


def timeline(reading: Reading) -> Timeline:
    steps = reading.steps
    axis = Axis([span for step in steps for span in step.spans])
    dues = {timer.step.partition(".$")[0]: timer.due for timer in reversed(reading.run.timers)}
    rows, previous = [], -1
    for index in _chosen(steps):
        rows.append(_row(reading, steps[index], axis, dues, index - previous - 1))
        previous = index
    return Timeline(
        rows=rows,
        total=len(steps),
        counts=dict(Counter(step.outcome for step in steps).most_common()),
        seconds=round(axis.seconds, 3),
        ticks=axis.ticks(),
        breaks=axis.breaks,
        squeezed=axis.squeezed,
    )


def _chosen(steps: list[Step]) -> list[int]:
    """Those that have not ended, then failures, and then the first and the last of the rest."""
    pressing = [index for index, step in enumerate(steps) if step.outcome in CURRENT]
    failed = [index for index, step in enumerate(steps) if step.outcome == "failed"]
    chosen = {*(pressing + failed[::-1])[: ROWS // 2]}
    for offset in range(min(len(steps), ROWS)):
        for index in (len(steps) - 1 - offset, offset):
            if len(chosen) < ROWS:
                chosen.add(index)
    return sorted(chosen)


def _row(reading: Reading, step: Step, axis: Axis, dues: dict[str, str], omitted: int) -> StepRow:
    spans, is_call = step.spans, step.first and step.first.type == CHILD_START
    worked = [span for span in spans if span.kind != "hold"] or spans
    seconds = max(span.end for span in worked) - worked[0].start if spans else 0
    is_timed = step.outcome not in ("unknown", "reused") and (reading.now or step.outcome not in CURRENT)
    is_passed_on = step.outcome == "failed" and any(each.outcome == "failed" for each in step.inside)
    record = reading.inspection.steps.get(step.path)
    return StepRow(
        path=name(step.path),
        title=captions.title(reading, step),
        outcome=step.outcome,
        code=name(step.code) if step.code and not is_passed_on else None,
        message=captions.message(reading, step),
        location=step.position,
        depth=step.depth,
        attempts=len(record.attempts) if record else 0,
        seconds=round(seconds, 3) if seconds and is_timed else None,
        due=dues.get(step.path) if step.outcome == "waiting" else None,
        workers=tuple(dict.fromkeys(name(each.worker) for each in record.attempts if each.worker))
        if record
        else (),
        inherited=step.is_inherited,
        child=name(f"{reading.run.record.run_id}/{step.path}") if is_call else None,
        bars=[_bar(span, axis) for span in spans[:-BARS][:1] + spans[-BARS:]],
        omitted_bars=max(len(spans) - BARS - 1, 0),
        omitted_before=omitted,
    )


def _bar(span: Span, axis: Axis) -> Bar:
    left = min(axis.place(span.start), 100 - _THINNEST)
    return Bar(
        kind=span.kind,
        outcome=span.outcome,
        started_at=timestamp(span.start + 0.0005),
        seconds=round(span.end - span.start, 3),
        left=round(left, 2),
        width=round(max(axis.place(span.end) - left, _THINNEST), 2),
    )
