"""The writes that a successor would make again, and its refusals to do so unasked."""

from collections.abc import Iterator

from perdure.engine import step_path
from perdure.journal import writes
from perdure.journal.records import Record, XmdRecord
from perdure.journal.writes import Write
from perdure.next_commands import command
from perdure.runs.fork.inherit import listing, temporary_folder
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.soundness import Refusal
from perdure.runs.replay.successor import Succession
from perdure.store.models import ENDED


def repeats(state: State, found: Succession) -> list[Record]:
    """The intents of those that took effect, and xmd's records of its own, which have none."""
    plan = found.plan
    done = (each for each in writes.forgotten_effects(state.events, plan.events) if _matters(each, found))
    return [each for each in plan.repeats if isinstance(each, XmdRecord)] + [each.intent for each in done]


def to_repeats(state: State, intents: list[Record]) -> Iterator[Refusal]:
    if intents:
        message = (
            "these writes took effect, are not undone, and would run again if reached:\n"
            f"{listing(intents)}\nPass --again if they should"
        )
        yield Refusal("write-repeated", _boundary_of(state, intents[0]), message)


def to_doubts(state: State, found: Succession, *, is_stored: bool) -> Iterator[Refusal]:
    kept = {each.id for each in found.plan.events}
    left = (each for each in writes.in_doubt(state.events) if each.intent.id not in kept)
    if intents := [each.intent for each in left if _matters(each, found)]:
        advice = "Pass --force to have them run again"
        if is_stored and state.run.status not in ENDED:
            resume = command("resume", state.run.run_id)
            advice += f", or first resolve them in the run itself and have it record that with: {resume}"
        message = f"a successor would not know that these steps may have taken effect:\n{listing(intents)}"
        yield Refusal("write-in-doubt", _boundary_of(state, intents[0]), f"{message}\n{advice}")


def _matters(write: Write, found: Succession) -> bool:
    """A retry repeats a safe write under its key. What perdure does for its own purposes is always safe."""
    is_own = step_path.is_helper(write.step.path) or temporary_folder(write.intent) is not None
    return not (write.is_safe and (found.is_retry or is_own))


def _boundary_of(state: State, intent: Record) -> str:
    return next((each.name for each in state.boundaries.all if each.events[0].id == intent.id), "root")
