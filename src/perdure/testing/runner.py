"""Plays a trace case on the engine alone. There is no store, and no action is carried out."""

import contextlib
from collections import deque

from perdure.engine.notes import StepEnded
from perdure.engine.requests import Action, Dropped, Hold, Program, Step, Unknown
from perdure.engine.scheduler import CutOff, Engine, NoteMade, Started, key_of
from perdure.languages.common.yaml.members import Member
from perdure.testing.scenario import Scenario


class TraceRunner:
    def __init__(self, case: Member, program: Program[object]) -> None:
        self.engine = Engine(program)
        self.scenario = Scenario(case)
        self.endings: dict[str, StepEnded] = {}
        """How each step last ended, by its path."""
        self.dispatched: list[Action] = []
        self._cuts: deque[Step] = deque()

    def run(self) -> None:
        """Returns when the run has ended, is held, or waits for an event that the case does not have."""
        with contextlib.closing(self.engine):
            self._advance()
            while not self.engine.root.ended and self._deliver_next():
                self._advance()

    @property
    def holds(self) -> list[Hold]:
        return [step for step in self._pending() if isinstance(step, Hold)]

    def _advance(self) -> None:
        for event in self.engine.advance():
            if isinstance(event, CutOff):
                self._cuts.append(event.request)
            elif isinstance(event, Started) and isinstance(event.request, Action):
                self.dispatched.append(event.request)
            elif isinstance(event, NoteMade) and isinstance(event.note, StepEnded):
                self.endings[event.note.name] = event.note

    def _deliver_next(self) -> bool:
        """Gives the engine one outcome or a cancellation. Returns False if there is nothing to give."""
        if self._cuts:
            step = self._cuts.popleft()
            if key_of(step) in self.engine.pending:
                self.engine.complete(
                    key_of(step), Unknown("cancel") if isinstance(step, Action) else Dropped()
                )
            return True
        move = self.scenario.next_move(self._pending())
        if move == "cancel":
            self.engine.cancel()
        elif move is not None:
            step, outcome = move
            self.engine.complete(key_of(step), outcome)
        return move is not None

    def _pending(self) -> list[Step]:
        return [started.request for started in self.engine.pending.values()]
