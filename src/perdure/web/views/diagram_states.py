"""Which of a run's steps belong to each part of its workflow's outline, and so how that part stands."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from perdure.engine import step_path
from perdure.errors import PerdureError
from perdure.journal.step_states import StepState, most_pressing
from perdure.journal.steps import StepNode
from perdure.languages.descriptions import Outline, Part
from perdure.runs.load import workflow_of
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


class _Match(Struct, frozen=True, cache_hash=True):
    """The part that a step belongs to, and the parts around that, as indexes."""

    part: int | None
    around: tuple[int, ...] = ()


def outline_states(reading: Reading) -> OutlineStates:
    if (matcher := reading.inspection.kept.remember("outline", None, lambda: _matcher(reading))) is None:
        outline = Outline.chain([Part(step.path, "") for step in reading.steps])
        return OutlineStates(outline, reading.step_states, [1] * len(reading.steps), is_chain=True)
    size = len(matcher.outline.parts)
    own: dict[int, set[StepState]] = {}
    inner: dict[int, set[StepState]] = {}
    counts = [0] * size
    for (match, state), count in Counter(
        zip(matcher.matches(reading), reading.step_states, strict=True)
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


def _matcher(reading: Reading) -> "_Matcher | None":
    """Return None for a version-1 run, and where this installation cannot read the workflow."""
    try:
        outline = workflow_of(reading.database.bundle).outline() if reading.database.bundle else None
    except PerdureError:
        return None
    return _Matcher(outline) if outline and outline.parts else None


def _together(states: Collection[StepState]) -> StepState:
    return most_pressing(states) or next((state for state in _ENDED if state in states), "skipped")


class _Matcher:
    """Finds the part of each step. It is kept with the run's fold, and remembers its answers."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._by_path: dict[str, list[int]] = {}
        self._by_position = {
            part.position: index for index, part in enumerate(outline.parts) if part.position
        }
        self._by_text: dict[str, list[int]] = {}
        for index, part in enumerate(outline.parts):
            if part.path is not None:
                self._by_path.setdefault(part.path, []).append(index)
            for text in dict.fromkeys((part.label, part.detail.removesuffix(" …"))):
                self._by_text.setdefault(text, []).append(index)
        self._of_pattern: dict[str, _Match] = {}
        self._of_step: dict[StepNode, _Match] = {}

    def matches(self, reading: Reading) -> list[_Match]:
        return [self._of_step.get(step) or self._match(reading, step) for step in reading.steps]

    def _match(self, reading: Reading, step: StepNode) -> _Match:
        if not self._by_path:
            match = self._of_step[step] = _Match(self._by_source(reading, step))
            return match
        pattern = _without_passes(step.path)
        candidates = self._by_path.get(pattern, [])
        if pattern not in self._of_pattern:
            outer = (self._by_path.get(path, ()) for path in step_path.above(pattern))
            around = tuple(parts[0] for parts in outer if len(parts) == 1)
            self._of_pattern[pattern] = _Match(candidates[0] if candidates else None, around)
        match = self._of_pattern[pattern]
        if len(candidates) > 1:
            match = _Match(self._among(candidates, reading, step), match.around)
        if len(candidates) <= 1 or match.part is not None:
            self._of_step[step] = match
        return match

    def _among(self, candidates: list[int], reading: Reading, step: StepNode) -> int | None:
        """The cases of a route may use the same IDs. A route tells which it took only as it ends."""
        parts = self.outline.parts
        taken = {(_without_passes(route.path), route.branch) for route in reading.tree.around(step)}
        at_position = [index for index in candidates if parts[index].position == step.position]
        found = at_position or [index for index in candidates if taken.issuperset(parts[index].cases)]
        return found[0] if found else None

    def _by_source(self, reading: Reading, step: StepNode) -> int | None:
        """An inherited step has the position that it had in another file, so its ID or text goes first."""
        if reading.is_inherited(step) and (request := reading.record(step.request)):
            asked = request.payload.arguments.get("request")
            text = (
                str(asked.get("message", "")) if isinstance(asked, dict) else request.name.partition(":")[2]
            )
            for key in step_path.last(step.path).text, text.strip().partition("\n")[0][:70]:
                if len(found := self._by_text.get(key, [])) == 1:
                    return found[0]
        return self._by_position.get(step.position) if step.position else None


def _without_passes(path: str) -> str:
    return (
        step_path.join("", *(segment.name for segment in step_path.segments(path))) if "[" in path else path
    )
