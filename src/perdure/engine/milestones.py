"""Milestones: points in a program's pure work that leave no record.

A program yields them in every run and every replay, and the scheduler passes over them. So a reader that
wants to know what happened between two records replays the journal and listens for these.
"""

from msgspec import Struct

from perdure.definition.workfile_json import Value


class Milestone(Struct, frozen=True):
    path: str
    """The path of the step. For a run it is the path of its call, which is empty for the root."""


class StepBegan(Milestone, frozen=True):
    """The step's guard has let it run."""

    waits_for_event: bool = False


class RouteTaken(Milestone, frozen=True):
    """A route has chosen its branch, whose body has not started yet."""

    branch: str | None


class OutputsBegan(Milestone, frozen=True):
    """A run is about to evaluate its outputs, or the result of a stop."""


class OutputsSelected(Milestone, frozen=True):
    """A run has its result. In a dry run, parts of it may be suppressed."""

    outputs: dict[str, Value]
    stopped_at: str | None = None
    """The path, within the run, of the step that stopped it."""
    stop_reason: str | None = None
