"""A run's steps as a checklist: those that are done, those under way, and those that may still come.

The fold says what has happened, and the workflow's outline what is left. A long run is cut down to the rows
that a person looks for: its first and latest steps, those that have failed or are under way, and the next.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.engine import step_path
from perdure.errors import some_of
from perdure.journal.step_states import CURRENT, StepState
from perdure.journal.step_titles import title
from perdure.journal.steps import StepNode
from perdure.languages.descriptions import Outline, Part
from perdure.runs.inspect import Inspection
from perdure.runs.shown_props import is_quick_to_parse

WHOLE = 30
"""A run with no more steps than this has a row for each."""
_SORTED = 1_000
"""Of more steps than this, so few are shown that their order by item would not be seen."""
_FIRST, _LATEST, _PRESSING, _NEXT = 3, 5, 10, 10


class Item(Struct, frozen=True):
    name: str
    """The step's path, with the label of its item. One that is to come and has no ID goes by its line."""
    title: str
    state: StepState
    seconds: float | None = None
    code: str | None = None
    attempts: int = 0
    remark: Literal["inherited", "answered"] | None = None
    """Says more than its state: that a retry has not run it itself, or that it only awaits a resume."""


class Gap(Struct, frozen=True):
    """Steps that have no rows of their own."""

    counts: dict[StepState, int]


Line: TypeAlias = Item | Gap


def checklist(inspection: Inspection) -> list[Line]:
    steps = [step for step in inspection.tree.in_order() if inspection.own_path(step.path)]
    steps = _by_item([step for step in steps if not step_path.is_helper(step.path)])
    states = list(map(inspection.states.state, steps))
    lines = list(_reached(inspection, steps, states))
    lines += _items_not_begun(inspection, steps)
    left = _remaining(inspection, steps, states)
    shown = len(left) if len(left) <= max(WHOLE - len(lines), _NEXT + 1) else _NEXT
    lines += map(_pending, left[:shown])
    return [*lines, Gap({"pending": len(left) - shown})] if left[shown:] else lines


def _by_item(steps: list[StepNode]) -> list[StepNode]:
    """Puts the steps of each item of a loop together, where several items have run at once."""
    first: dict[str, int] = {}

    def place(step: StepNode) -> list[int]:
        return [first.setdefault(path, len(first)) for path in (*step_path.above(step.path), step.path)]

    return sorted(steps, key=place) if len(steps) <= _SORTED else steps


def _reached(inspection: Inspection, steps: list[StepNode], states: list[StepState]) -> Iterator[Line]:
    chosen, hidden = _chosen(states), Counter[StepState]()
    for index, (step, state) in enumerate(zip(steps, states, strict=True)):
        if index not in chosen:
            hidden[state] += 1
            continue
        if hidden:
            yield Gap(dict(hidden))
            hidden.clear()
        yield _item(inspection, step, state)


def _chosen(states: Sequence[StepState]) -> set[int]:
    """Returns the indexes of the steps that get a row. The last step is always one."""
    indexes = range(len(states))
    if len(states) <= WHOLE:
        return set(indexes)
    current = [index for index in indexes if states[index] in CURRENT]
    current.sort(key=lambda index: CURRENT.index(states[index]))
    failed = [index for index in indexes if states[index] == "failed"]
    chosen = {*indexes[:_FIRST], *indexes[-_LATEST:], *current[:_PRESSING], *failed[-_PRESSING:]}
    # A gap of one step would take as much room as the step.
    return chosen | {index + 1 for index in chosen if index + 2 in chosen}


def _item(inspection: Inspection, step: StepNode, state: StepState) -> Item:
    start, end = inspection.states.times(step)
    if end is None and state in ("running", "waiting") and inspection.run.is_stored:
        end = time.time()
    request = inspection.read(step.request) if step.request else None
    run = inspection.run
    is_inherited = state == "succeeded" and 0 < step.latest <= run.progress.inherited_until
    is_answered = any(wait.answered and step_path.untried(wait.step or "") == step.path for wait in run.waits)
    has_time = state not in ("skipped", "reused") and bool(step.attempts or step.inside)
    label = inspection.kept.fold.labels.of(step.path)
    return Item(
        (inspection.own_path(step.path) or step.path) + (f" ({label})" if label else ""),
        title(request) if request else step.branch or "",
        state,
        end - start if has_time and start is not None and end is not None else None,
        step.code,
        len(step.own_attempts),
        "inherited" if is_inherited else "answered" if is_answered else None,
    )


def _items_not_begun(inspection: Inspection, steps: list[StepNode]) -> Iterator[Item]:
    """Yields a row for each loop that has stopped short of some of its labelled items."""
    labels, loops = inspection.kept.fold.labels, inspection.run.progress.item_names
    if not loops or inspection.summary.outcome in ("completed", "stopped"):
        return
    begun = {path for step in steps for path in (*step_path.above(step.path), step.path) if path[-1] == "]"}
    open_loops = {
        step_path.without_index(path)
        for step in steps
        if inspection.states.state(step) in (*CURRENT, "failed", "cancelled")
        for path in step_path.above(step.path)
    }
    for loop in [loop for loop in loops if loop in open_loops and inspection.own_path(loop)][:_NEXT]:
        items = enumerate(labels.items(loop))
        left = [
            label or f"[{index}]" for index, label in items if step_path.indexed(loop, index) not in begun
        ]
        if left:
            yield Item(f"{len(left):,} more item{'s' if left[1:] else ''}", some_of(left), "pending")


def _pending(part: Part) -> Item:
    if part.is_named or part.position is None:
        return Item(part.label, part.detail, "pending")
    return Item(f"line {part.position.line}", part.detail or part.label, "pending")


def _remaining(inspection: Inspection, steps: list[StepNode], states: list[StepState]) -> list[Part]:
    """Returns the parts of the outline that the run has neither reached nor gone past."""
    if inspection.summary.outcome in ("completed", "stopped") or not is_quick_to_parse(inspection.database):
        return []
    from perdure.runs.outline_parts import matcher_of

    if (matcher := matcher_of(inspection)) is None:
        return []
    parts, reached = matcher.outline.parts, set[int]()
    for match in matcher.matches(inspection, _without_earlier_passes(steps, states)):
        reached.update(match.around if match.part is None else (match.part, *match.around))
    # Clean-up runs after a failure, and does not put the steps that it has jumped over behind the run.
    behind = _leading_to(matcher.outline, _before_failure(inspection, matcher.outline, reached))
    taken = dict(case for index in reached for case in parts[index].cases)
    return [
        part
        for index, part in enumerate(parts)
        if index not in reached
        and index not in behind
        and all(taken.get(route, branch) == branch for route, branch in part.cases)
        and not any(segment.is_handler for segment in step_path.segments(part.path or ""))
    ]


def _before_failure(inspection: Inspection, outline: Outline, reached: set[int]) -> set[int]:
    close = inspection.run.progress.close
    at = close.failed_at if close else None
    failed = next((index for index in reached if at and outline.parts[index].position == at), None)
    return reached if failed is None else {index for index in reached if index <= failed}


def _without_earlier_passes(steps: list[StepNode], states: list[StepState]) -> list[StepNode]:
    """The steps of a loop's earlier passes are still to come in the pass that the run has stopped in."""
    pressing = (step for step, state in zip(steps, states, strict=True) if state in (*CURRENT, "failed"))
    stopped_at = max(pressing, key=lambda step: step.sequence, default=None)
    passes = [path for path in step_path.above(stopped_at.path) if path.endswith("]")] if stopped_at else []
    for current in passes:
        loop = step_path.without_index(current)
        steps = [
            step
            for step in steps
            if step.path == loop
            or step_path.is_within(step.path, current)
            or not step_path.is_within(step.path, loop)
        ]
    return steps


def _leading_to(outline: Outline, targets: set[int]) -> set[int]:
    """Returns the parts from which the links lead on to one of these. No link back counts."""
    sources: dict[int, list[int]] = {}
    for link in outline.links:
        if not link.is_data and link.source < link.target:
            sources.setdefault(link.target, []).append(link.source)
    found, unvisited = set[int](), list(targets)
    while unvisited:
        new = set(sources.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return found
