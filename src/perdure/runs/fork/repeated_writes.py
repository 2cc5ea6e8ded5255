"""Finds the writes that a successor would make again, and refuses to repeat them unless it is told to."""

from collections.abc import Iterator

from perdure.engine import step_path
from perdure.journal import writes
from perdure.journal.records import Record, XmdRecord
from perdure.journal.writes import Write
from perdure.next_commands import command
from perdure.runs.fork.inherit import listing, temporary_folder
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.soundness import Refusal
from perdure.runs.replay.successor import SuccessorPlan
from perdure.store.models import ENDED


def repeats(state: State, successor: SuccessorPlan) -> list[Record]:
    """Returns the intents of the writes that took effect and are not inherited.

    xmd has no intents, so a write of xmd's is represented by its only record.
    """
    plan = successor.plan
    forgotten = writes.forgotten_effects(state.events, plan.events)
    of_xmd: list[Record] = [record for record in plan.repeats if isinstance(record, XmdRecord)]
    return of_xmd + [write.intent for write in forgotten if _matters(write, successor)]


def to_repeats(state: State, intents: list[Record]) -> Iterator[Refusal]:
    """Yields the objection to repeating these writes, if there are any."""
    if intents:
        message = (
            "these writes took effect, are not undone, and would run again if reached:\n"
            f"{listing(intents)}\nPass --again if they should"
        )
        yield Refusal("write-repeated", _boundary_of(state, intents[0]), message)


def to_doubts(state: State, successor: SuccessorPlan, *, is_stored: bool) -> Iterator[Refusal]:
    """Yields the objection to forgetting writes that may have taken effect, if there are any."""
    kept = {event.id for event in successor.plan.events}
    forgotten = (write for write in writes.in_doubt(state.events) if write.intent.id not in kept)
    if intents := [write.intent for write in forgotten if _matters(write, successor)]:
        advice = "Pass --force to have them run again"
        if is_stored and state.run.status not in ENDED:
            resume = command("resume", state.run.run_id)
            advice += f", or first resolve them in the run itself and have it record that with: {resume}"
        message = f"a successor would not know that these steps may have taken effect:\n{listing(intents)}"
        yield Refusal("write-in-doubt", _boundary_of(state, intents[0]), f"{message}\n{advice}")


def _matters(write: Write, successor: SuccessorPlan) -> bool:
    """Says whether repeating the write could do harm.

    A retry repeats a safe write under its key, and perdure may always repeat a safe write of its own.
    """
    is_own = step_path.is_helper(write.step.path) or temporary_folder(write.intent) is not None
    return not (write.is_safe and (successor.is_retry or is_own))


def _boundary_of(state: State, intent: Record) -> str:
    return next(
        (boundary.name for boundary in state.boundaries.all if boundary.events[0].id == intent.id), "root"
    )
