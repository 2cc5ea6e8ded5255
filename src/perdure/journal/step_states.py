"""How each step stands at one moment: what the journal says of it, and the condition of its run."""

from collections.abc import Collection, Iterable
from typing import Literal, TypeAlias, cast

from msgspec import Struct

from perdure.journal.state import Progress
from perdure.journal.steps import Attempt, StepNode, StepTree, is_visible

StepState: TypeAlias = Literal[
    "succeeded", "reused", "failed", "running", "waiting", "held", "unknown", "stopped",
    "cancelled", "skipped", "suppressed", "superseded", "pending",
]  # fmt: skip
"""A step that is `unknown` was cut off and may have taken effect. One that is `stopped` goes on with the next
resume. Only a step of an outline that the run has not reached is `pending`."""

CURRENT: tuple[StepState, ...] = "held", "running", "waiting", "unknown", "stopped"
"""The states of a step that has not ended, the most pressing first."""


class RunCondition(Struct, frozen=True):
    """What a journal alone does not say of its run."""

    executing: bool
    held: Collection[str]
    """The paths of the steps that need a decision, also where the journal has not come to the hold yet."""
    ending: str | None
    """The run's status, once it has ended."""


class StepStates:
    """It works out only the unfinished steps and those around them, since the others stand as recorded."""

    def __init__(self, tree: StepTree, progress: Progress, condition: RunCondition) -> None:
        self._progress, self._condition = progress, condition
        self._current: dict[StepNode, StepState] = {}
        self._cut_short: dict[StepNode, str] = {}
        """The outcomes of the unfinished steps whose run has ended."""
        affected = {tree.by_path[path] for path in condition.held if path in tree.by_path}
        for step in tree.unfinished.values():
            if ending := self._ending_of_run(step.path):
                self._cut_off(step, ending)
            elif step.is_drawn:
                affected.add(step)
        # The undo of a superseded step does not bring that step back.
        enclosing = [outer for step in affected for outer in tree.around(step)]
        affected.update(outer for outer in enclosing if outer.outcome != "superseded")
        # Inner steps come first, since a step stands as the most pressing of those inside it does.
        inner_states: dict[StepNode, list[StepState]] = {}
        for step in sorted(affected, key=lambda step: len(step.path), reverse=True):
            state = self._current[step] = self._current_state(step, inner_states.get(step, []))
            for outer in tree.around(step)[-1:]:
                inner_states.setdefault(outer, []).append(state)

    def state(self, step: StepNode) -> StepState:
        if current := self._current.get(step):
            return current
        outcome = self._cut_short.get(step) or step.outcome
        if outcome == "succeeded":
            return "reused" if step.is_reused else "succeeded"
        if outcome not in (None, "cancelled"):
            return cast(StepState, outcome)
        last = next((attempt.state for attempt in reversed(step.attempts) if is_visible(attempt)), None)
        if outcome is None and last in ("succeeded", "failed", "cancelled"):
            return cast(StepState, last)
        is_in_doubt = last == "unknown" or (last == "open" and step.attempts[-1].kind == "action")
        return "unknown" if is_in_doubt else "cancelled"

    def outcome(self, step: StepNode) -> str:
        """Return a step's state in the coarser words of its record."""
        if step in self._current:
            # A superseded step may be waiting for the pause before its recovery.
            return (
                "held" if self._is_held(step) else "superseded" if step.outcome == "superseded" else "active"
            )
        return self._cut_short.get(step) or step.outcome or self.state(step)

    def times(self, step: StepNode) -> tuple[float | None, float | None]:
        """Return when a step began and when it ended, in seconds. One that has not ended has no end."""
        if step.start is None or step in self._current:
            return step.start, None
        if step in self._cut_short or step.end is None:
            inner = (self.times(inside)[1] or 0 for inside in step.inside or ())
            return step.start, max([step.end or step.start, *inner])
        return step.start, step.end

    def of_open(self, step: StepNode, attempt: Attempt) -> StepState:
        """Return the state of an attempt that has no closing record."""
        if attempt.kind == "action":
            return "running" if self._condition.executing and step not in self._cut_short else "unknown"
        if self._ending_of_run(step.path):
            return "cancelled"
        return "held" if attempt.kind == "hold" else "waiting"

    def _ending_of_run(self, path: str) -> str | None:
        """Return the outcome of the run or child run that has the step at a path, if that run has ended."""
        if (call := self._progress.caller_of(path)) is None:
            return self._condition.ending
        if end := self._progress.child_runs[call].end:
            return end.note.outcome
        return "cancelled" if self._condition.ending else None

    def _cut_off(self, step: StepNode, ending: str) -> None:
        if step.outcome in ("active", "held"):
            has_failed = step.outcome == "active" and step.code and ending != "cancelled"
            self._cut_short[step] = "failed" if has_failed else "cancelled"

    def _is_held(self, step: StepNode) -> bool:
        """Whether the decision is about this step, and not about one inside it."""
        return step.outcome == "held" or step.path in self._condition.held

    def _current_state(self, step: StepNode, inner: list[StepState]) -> StepState:
        if self._is_held(step):
            return "held"
        if step.start is None and step.outcome == "active":
            return "waiting"  # The only step of xmd's that can be unfinished is a wait.
        own = [self.of_open(step, attempt) for attempt in step.attempts if attempt.state == "open"]
        return most_pressing(own + inner) or ("running" if self._condition.executing else "stopped")


def most_pressing(states: Iterable[StepState]) -> StepState | None:
    """Return the most pressing of the states, or None if they all belong to steps that have ended."""
    present = set(states)
    return next((state for state in CURRENT if state in present), None)
