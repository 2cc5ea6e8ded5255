"""A file of a run's bundle, with the steps that the run is at."""

import re

from perdure.errors import Position, WorkflowRequestError, printable, shortened, suggestion
from perdure.journal.models import Row
from perdure.languages.loader import is_runbook
from perdure.web.views.context import Reading
from perdure.web.views.steps import CURRENT, Outcome
from perdure.web.views.text import name

LINES = 2_000
LINE_CHARACTERS = 400

_MARKS = 20
_AROUND = 10
_LONGEST_STEP = 30


class Line(Row, frozen=True):
    number: int
    text: str
    outcome: Outcome | None = None
    """That of the step that it is part of, if that one is marked."""
    step: str | None = None
    """On the first line of such a step."""
    omitted_before: int = 0


class Source(Row, frozen=True, kw_only=True):
    path: str
    files: list[str]
    """All of the bundle's, the workflow's own first."""
    size: int
    is_text: bool
    lines: list[Line]
    omitted_after: int = 0


def source(reading: Reading, path: str | None = None, most: int = LINES) -> Source:
    """Without a `path`, of the file that the run is at. Raises WorkflowRequestError for one that it lacks."""
    root, marks = reading.inspection.summary.workflow, _marks(reading)
    if path is None:
        path = next((at.path for at in marks if at.path in reading.files), root)
    elif path not in reading.files:
        near = suggestion(path, reading.files)
        raise WorkflowRequestError(f"the run's bundle has no file {path!r}{near} (invalid-request)")
    content, files = (
        reading.files.get(path, b""),
        sorted(reading.files, key=lambda each: (each != root, each)),
    )
    if (texts := _lines(content)) is None:
        return Source(path=path, files=files, size=len(content), is_text=False, lines=[])

    own = [(at.line - 1, *mark) for at, mark in marks.items() if at.path == path and at.line <= len(texts)]
    firsts = {index: step for index, step, _ in reversed(own)}
    outcomes = {i: outcome for first, _, outcome in reversed(own) for i in _extent(texts, first, path)}
    near_marks = (i for first, *_ in own[:_MARKS] for i in range(first - _AROUND, first + _LONGEST_STEP))
    chosen = dict.fromkeys(i for i in (*near_marks, *range(most)) if 0 <= i < len(texts))
    lines, previous = [], -1
    for index in sorted(list(chosen)[:most]):
        text = printable(shortened(texts[index], LINE_CHARACTERS))
        lines.append(Line(index + 1, text, outcomes.get(index), firsts.get(index), index - previous - 1))
        previous = index
    after = len(texts) - previous - 1
    return Source(path=path, files=files, size=len(content), is_text=True, lines=lines, omitted_after=after)


def _lines(content: bytes) -> list[str] | None:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    lines = re.split(r"\r\n?|\n", text)
    return None if "\0" in text else lines[: -1 if not lines[-1] else None]


def _marks(reading: Reading) -> dict[Position, tuple[str, Outcome]]:
    """The most pressing first. A step is left to one inside it that says the same."""
    order: tuple[Outcome, ...] = (*CURRENT, "failed")
    steps = [
        step
        for step in reversed(reading.steps)
        if step.outcome in order and all(each.outcome != step.outcome for each in step.inside)
    ]
    marks: dict[Position, tuple[str, Outcome]] = {}
    for step in sorted(steps, key=lambda step: order.index(step.outcome)):
        # An inherited step's position is in the source of the run that it came from.
        if step.position and not step.is_inherited:
            marks.setdefault(step.position, (name(step.path), step.outcome))
    if (failure := reading.run.failure) and failure.location:
        marks.setdefault(failure.location, ("", "failed"))
    return marks


def _extent(texts: list[str], first: int, path: str) -> range:
    """A fence up to its end, and otherwise a line with those that are indented under it."""

    def indent(text: str) -> int:
        return len(text) - len(text.lstrip())

    fence = re.match(r"\s*(```+|~~~+)", texts[first]) if is_runbook(path) else None
    last = min(first + _LONGEST_STEP, len(texts))
    for index in range(first + 1, last):
        if fence and texts[index].lstrip().startswith(fence[1]):
            return range(first, index + 1)
        if not fence and (not texts[index].strip() or indent(texts[index]) <= indent(texts[first])):
            return range(first, index)
    return range(first, last)
