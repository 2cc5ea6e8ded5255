"""Plays a trace case on the engine alone, with no store. Nothing reaches the world."""

from msgspec import Struct

from perdure.engine.requests import Action, Dropped, Hold, Program, Step, Unknown
from perdure.engine.scheduler import CutOff, Engine, Noted, Started, key_of
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import STEP_NOTE
from perdure.testing.scenario import Cues


class Ended(Struct, frozen=True):
    outcome: str
    code: str | None


class Script:
    def __init__(self, case: Member, program: Program[object]) -> None:
        self.engine = Engine(program)
        self.steps: dict[str, Ended] = {}
        self.dispatched: list[Action] = []
        self._cues = Cues(case)

    def play(self) -> None:
        """Until the run ends, is held, or waits for an event that the case does not have."""
        try:
            self._play()
        finally:
            self.engine.close()

    def _play(self) -> None:
        engine, cuts = self.engine, list[Step]()
        while True:
            for event in engine.advance():
                if isinstance(event, CutOff):
                    cuts.append(event.request)
                elif isinstance(event, Started) and isinstance(event.request, Action):
                    self.dispatched.append(event.request)
                elif isinstance(event, Noted) and (note := event.note).type == STEP_NOTE:
                    self.steps[note.name] = Ended(note.members["outcome"], note.members.get("code"))
            if engine.root.ended:
                return
            if cuts:
                if key_of(cut := cuts.pop(0)) in engine.pending:
                    engine.complete(key_of(cut), Unknown("cancel") if isinstance(cut, Action) else Dropped())
            elif (cue := self._cues.next(self._pending)) is None:
                return
            elif cue == "cancel":
                engine.cancel()
            else:
                engine.complete(key_of(cue[0]), cue[1])

    @property
    def unused(self) -> list[Member]:
        return self._cues.unused

    @property
    def holds(self) -> list[Hold]:
        return [each for each in self._pending if isinstance(each, Hold)]

    @property
    def _pending(self) -> list[Step]:
        return [each.request for each in self.engine.pending.values()]
