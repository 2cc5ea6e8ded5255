"""What a continuation makes of each step of its source, for people. A step is named once, by its path."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from perdure.engine import step_path
from perdure.journal import writes
from perdure.journal.attempts import dispatch
from perdure.journal.boundaries import Boundaries, Boundary
from perdure.journal.records import Answered, OfStep, Record
from perdure.runs.replay.recorded_state import State
from perdure.runs.status import RunStatus
from perdure.store.sqlite.database import RunDatabase


class ReuseSummary(Struct, frozen=True, rename="camel"):
    reused: list[str]
    open: list[str]
    """Waits, timers and calls that have begun, and go on."""
    in_doubt: list[str]
    invalidated: list[str]
    untaken: list[str]
    """Those with an answer or a decision that only the source's next execution would record."""


def of(state: State, kept: Sequence[Record], untaken: list[str]) -> ReuseSummary:
    ids, doubts = {each.id for each in kept}, {each.step.path for each in writes.in_doubt(kept)}
    superseded = {each.events[0].id for each in Boundaries(kept).all if each.superseded}
    fates: dict[str, str] = {}
    for each in filter(_is_a_step, state.boundaries.all):
        first = each.events[0]
        assert isinstance(first, OfStep)
        path = _authored(first.step.path)
        if each.superseded and each.events[0].id in superseded:
            continue
        if path in doubts:
            fates[path] = "in doubt"
        elif fates.get(path) != "invalidated":
            fates[path] = _fate(each, ids)
    lists = ([p for p in fates if fates[p] == fate] for fate in ("reused", "open", "in doubt", "invalidated"))
    reused, still_open, in_doubt, invalidated = lists
    return ReuseSummary(reused, still_open, in_doubt, invalidated, untaken)


def untaken(database: RunDatabase) -> list[str]:
    run = RunStatus(database, executing=False)
    answered = [each.step or each.id for each in run.waits if each.answered]
    return answered + [each.step for each in run.holds if each.decision]


def _authored(path: str) -> str:
    """The path up to its first helper, with its try and redo numbers."""
    first, *rest = step_path.segments(path)
    return step_path.join(
        first.text, *(segment.text for segment in takewhile(lambda each: not each.is_helper, rest))
    )


def _is_a_step(boundary: Boundary) -> bool:
    was_given_up = boundary.kind == "action" and dispatch(boundary)[0] == "not-dispatched"
    return boundary.purpose in (None, "wait") and not was_given_up


def _fate(boundary: Boundary, kept: set[str]) -> str:
    left = [each for each in boundary.events if each.id not in kept]
    if any(each is boundary.events[0] or isinstance(each, Answered) for each in left):
        return "invalidated"
    return "open" if left or not boundary.closed else "reused"
