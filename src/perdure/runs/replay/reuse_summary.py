"""Summarises for people what a continuation does with each step. A step is named once, by its path."""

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
    """Steps with an answer or a decision that only the source's next execution would record."""


def summarise(state: State, kept: Sequence[Record], untaken: list[str]) -> ReuseSummary:
    """Sorts the steps by what becomes of them, if the continuation begins with the `kept` events."""
    kept_ids = {event.id for event in kept}
    in_doubt = {write.step.path for write in writes.in_doubt(kept)}
    superseded = {boundary.events[0].id for boundary in Boundaries(kept).all if boundary.superseded}
    fates: dict[str, str] = {}
    for boundary in filter(_is_a_step, state.boundaries.all):
        first = boundary.events[0]
        assert isinstance(first, OfStep)
        path = _authored_path(first.step.path)
        if boundary.superseded and first.id in superseded:
            continue
        if path in in_doubt:
            fates[path] = "in doubt"
        elif fates.get(path) != "invalidated":
            fates[path] = _fate(boundary, kept_ids)

    def paths(wanted: str) -> list[str]:
        return [path for path, fate in fates.items() if fate == wanted]

    return ReuseSummary(paths("reused"), paths("open"), paths("in doubt"), paths("invalidated"), untaken)


def untaken(database: RunDatabase) -> list[str]:
    run = RunStatus(database, executing=False)
    answered = [wait.step or wait.id for wait in run.waits if wait.answered]
    return answered + [hold.step for hold in run.holds if hold.decision]


def _authored_path(path: str) -> str:
    """Returns the path up to its first helper, with its try and redo numbers."""
    first, *rest = step_path.segments(path)
    return step_path.join(
        first.text, *(segment.text for segment in takewhile(lambda part: not part.is_helper, rest))
    )


def _is_a_step(boundary: Boundary) -> bool:
    was_given_up = boundary.kind == "action" and dispatch(boundary)[0] == "not-dispatched"
    return boundary.purpose in (None, "wait") and not was_given_up


def _fate(boundary: Boundary, kept: set[str]) -> str:
    dropped = [event for event in boundary.events if event.id not in kept]
    if any(event is boundary.events[0] or isinstance(event, Answered) for event in dropped):
        return "invalidated"
    return "open" if dropped or not boundary.closed else "reused"
