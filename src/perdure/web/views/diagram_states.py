"""How each part of a workflow's outline stands, from the steps of a run that belong to it."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from perdure.journal.step_states import StepState, most_pressing
from perdure.languages.descriptions import Outline, Part
from perdure.runs.outline_parts import matcher_of
from perdure.web.views.context import Reading

_ENDED: tuple[StepState, ...] = "failed", "cancelled", "succeeded", "reused", "suppressed", "superseded"


class OutlineStates(Struct, frozen=True):
    outline: Outline
    states: list[StepState]
    """The state of each part."""
    counts: list[int]
    """How many steps each part stands for."""
    is_chain: bool = False
    """The workflow has no outline, so the parts are the run's steps."""


def outline_states(reading: Reading) -> OutlineStates:
    if (matcher := matcher_of(reading.inspection)) is None:
        outline = Outline.chain([Part(step.path, "") for step in reading.steps])
        return OutlineStates(outline, reading.step_states, [1] * len(reading.steps), is_chain=True)
    size = len(matcher.outline.parts)
    own: dict[int, set[StepState]] = {}
    inner: dict[int, set[StepState]] = {}
    counts = [0] * size
    for (match, state), count in Counter(
        zip(matcher.matches(reading.inspection, reading.steps), reading.step_states, strict=True)
    ).items():
        if match.part is not None:
            own.setdefault(match.part, set()).add(state)
            counts[match.part] += count
        for index in match.around:
            inner.setdefault(index, set()).add(state)

    states: list[StepState] = ["pending"] * size
    # A step that encloses others has no record before it ends.
    for index, inside in inner.items():
        if reading.run.progress.close:
            states[index] = "cancelled"
        else:
            states[index] = most_pressing(inside) or ("running" if reading.run.executing else "stopped")
            counts[index] = counts[index] or 1
    for index, of_steps in own.items():
        states[index] = _together(of_steps)
    return OutlineStates(matcher.outline, states, counts)


def _together(states: Collection[StepState]) -> StepState:
    return most_pressing(states) or next((state for state in _ENDED if state in states), "skipped")
