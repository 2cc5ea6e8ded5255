"""Collects the steps that a replay passes, so that a resumed run can mark them as done where they stood."""

from msgspec import Struct

from perdure.engine import step_path
from perdure.journal import records
from perdure.journal.records import Closing, OpeningRecord

MARKED = 20
"""So many steps get a mark each. The last of them also stands for all that have none."""


class DoneStep(Struct, frozen=True):
    """A step that an earlier execution has seen through."""

    opening: OpeningRecord | None
    closing: Closing
    others: int = 0
    """How many steps before it have no mark of their own."""


class DoneSteps:
    def __init__(self) -> None:
        self._marks: list[tuple[int, DoneStep]] = []
        self._last_sequence = 0
        self._is_taken = False

    def add(self, opening: OpeningRecord | None, closing: Closing, chunks: int) -> None:
        """`chunks` counts the pieces of the document's text that come before the step."""
        # An execution may replay its journal more than once, and then also meets its own records.
        if self._is_taken or closing.sequence <= self._last_sequence or not _is_success(closing):
            return
        self._last_sequence = closing.sequence
        others = self._marks.pop()[1].others + 1 if len(self._marks) == MARKED else 0
        self._marks.append((chunks, DoneStep(opening, closing, others)))

    def take(self) -> list[tuple[int, DoneStep]]:
        """Returns each mark with its `chunks`. Once any has been taken, no more are collected."""
        marks, self._marks = self._marks, []
        self._is_taken |= bool(marks)
        return marks


def _is_success(closing: Closing) -> bool:
    if closing.background or closing.abandoned or step_path.is_helper(closing.step.path):
        return False
    match closing:
        case records.ActionEnded():
            return not (closing.code or closing.cause or closing.did_no_work or closing.skipped)
        case records.Resolved():
            return closing.decision == "done"
    return isinstance(closing, records.Answered | records.TimerFired)
