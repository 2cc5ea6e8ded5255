"""A file of a run's bundle, with the steps that the run is at."""

import re

from perdure.errors import Position, WorkflowRequestError, printable, shortened, suggestion
from perdure.journal.models import Row
from perdure.journal.step_states import CURRENT, StepState
from perdure.journal.steps import drawn_inside
from perdure.web.views.context import Reading
from perdure.web.views.text import name

LINES = 2_000
LINE_CHARACTERS = 400

_MARKS = 20
_AROUND = 10
_LONGEST_STEP = 30


class SourceLine(Row, frozen=True):
    number: int
    text: str
    outcome: StepState | None = None
    """The state of the marked step that the line is part of."""
    step: str | None = None
    """The step's path, on its first line."""
    omitted_before: int = 0


class ShownSource(Row, frozen=True, kw_only=True):
    path: str
    files: list[str]
    """All files of the bundle, the workflow's own first."""
    size: int
    is_text: bool
    lines: list[SourceLine]
    omitted_after: int = 0


def source(reading: Reading, path: str | None = None, most: int = LINES) -> ShownSource:
    """Without a `path`, show the file that the run is at. A file that it lacks is refused."""
    root, marks = reading.inspection.summary.workflow, _marks(reading)
    if path is None:
        path = next((at.path for at in marks if at.path in reading.files), root)
    elif path not in reading.files:
        near = suggestion(path, reading.files)
        raise WorkflowRequestError(f"the run's bundle has no file {path!r}{near} (invalid-request)")
    content = reading.files.get(path, b"")
    files = sorted(reading.files, key=lambda file: (file != root, file))
    if (texts := _lines(content)) is None:
        return ShownSource(path=path, files=files, size=len(content), is_text=False, lines=[])

    own = [(at.line - 1, *mark) for at, mark in marks.items() if at.path == path and at.line <= len(texts)]
    firsts = {index: step for index, step, _ in reversed(own)}
    outcomes = {i: outcome for first, _, outcome in reversed(own) for i in _extent(texts, first)}
    near_marks = (i for first, *_ in own[:_MARKS] for i in range(first - _AROUND, first + _LONGEST_STEP))
    chosen = dict.fromkeys(i for i in (*near_marks, *range(most)) if 0 <= i < len(texts))
    lines, previous = [], -1
    for index in sorted(list(chosen)[:most]):
        text = printable(shortened(texts[index], LINE_CHARACTERS))
        lines.append(
            SourceLine(index + 1, text, outcomes.get(index), firsts.get(index), index - previous - 1)
        )
        previous = index
    after = len(texts) - previous - 1
    return ShownSource(
        path=path, files=files, size=len(content), is_text=True, lines=lines, omitted_after=after
    )


def _lines(content: bytes) -> list[str] | None:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    lines = re.split(r"\r\n?|\n", text)
    return None if "\0" in text else lines[: -1 if not lines[-1] else None]


def _marks(reading: Reading) -> dict[Position, tuple[str, StepState]]:
    """Return the steps to mark, the most pressing first. A step yields to one inside it of the same state."""
    order: tuple[StepState, ...] = (*CURRENT, "failed")
    states = {
        step: state for step, state in zip(reading.steps, reading.step_states, strict=True) if state in order
    }
    marks: dict[Position, tuple[str, StepState]] = {}
    for step in sorted(states, key=lambda step: (order.index(states[step]), -step.sequence)):
        if step.position is None or step.position in marks:
            continue
        is_passed_on = any(states.get(inside) == states[step] for inside in drawn_inside(step))
        # An inherited step's position is in the source of the run that it came from.
        if not (is_passed_on or reading.is_inherited(step)):
            marks[step.position] = name(step.path), states[step]
    if (failure := reading.run.failure) and failure.location:
        marks.setdefault(failure.location, ("", "failed"))
    return marks


def _extent(texts: list[str], first: int) -> range:
    """Return the lines of a step: a fence up to its end, or else a line and those indented under it."""

    def indent(text: str) -> int:
        return len(text) - len(text.lstrip())

    fence = re.match(r"\s*(```+|~~~+)", texts[first])
    last = min(first + _LONGEST_STEP, len(texts))
    for index in range(first + 1, last):
        if fence and texts[index].lstrip().startswith(fence[1]):
            return range(first, index + 1)
        if not fence and (not texts[index].strip() or indent(texts[index]) <= indent(texts[first])):
            return range(first, index)
    return range(first, last)
