"""Finds a run's milestones by replaying its journal, and puts each in its place among the records.

The execution itself is not watched. So it is the same as any other, and whatever is reported follows from
what is committed.
"""

import contextlib
from collections import deque
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine.intercept import relayed
from perdure.engine.milestones import Milestone
from perdure.engine.notes import Note
from perdure.engine.requests import Action, Hold, Request, Timer, Wait
from perdure.execution.programs import options_of
from perdure.execution.replay import Replay
from perdure.journal.records import ChildStarted, Closing, Noted, Record, with_endings
from perdure.journal.state import Progress
from perdure.runs.fork.preflight import SilentListener
from perdure.runs.load import workflow_of
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.database import RunDatabase


class _Place(Struct):
    """A point in a run, by counts on which the program and the journal agree."""

    notes: int = 0
    children: int = 0
    outcomes: int = 0

    def has_reached(self, other: "_Place") -> bool:
        return (
            self.notes >= other.notes and self.children >= other.children and self.outcomes >= other.outcomes
        )


class _Listener:
    def __init__(self) -> None:
        self.milestones: deque[tuple[_Place, Milestone]] = deque()
        self._place = _Place()

    def hear_request(self, request: Request) -> Request:
        if isinstance(request, Milestone):
            self.milestones.append((replace(self._place), request))
        elif isinstance(request, Note):
            self._place.notes += 1
        elif isinstance(request, Wait) and request.background:
            self._place.children += 1
        return request

    def hear_reply(self, request: Request, reply: Any) -> None:
        if isinstance(request, Action | Timer | Wait | Hold):
            self._place.outcomes += 1


class MilestoneFinder:
    def __init__(self, database: RunDatabase) -> None:
        assert database.bundle is not None
        self._workflow = workflow_of(database.bundle)
        self._props = database.record.props

    def among(self, journal: Sequence[Record]) -> list[Record | Milestone]:
        """Returns the records, with each milestone at the first point where all before it is recorded."""
        milestones, place = self._replay(journal), _Place()
        history: list[Record | Milestone] = []
        for record in with_endings(journal):
            history.append(record)
            place.notes += isinstance(record, Noted)
            place.children += isinstance(record, ChildStarted)
            place.outcomes += isinstance(record, Closing)
            while milestones and place.has_reached(milestones[0][0]):
                history.append(milestones.popleft()[1])
        return history

    def _replay(self, journal: Sequence[Record]) -> deque[tuple[_Place, Milestone]]:
        progress, listener = Progress(journal), _Listener()
        if progress.settings is None:
            return listener.milestones
        counter = SilentListener(progress.settings)
        program = self._workflow.program(self._props, options_of(progress.settings), counter.folders)
        program = relayed(program, listener.hear_request, listener.hear_reply)
        replay = Replay(program, "root", counter)
        with contextlib.closing(replay.engine):
            replay.catch_up(journal, Secrets({}, guessing=False), inherited_until=0)
            replay.advance()
        return listener.milestones
