"""One program in one engine, brought up to date from the journal."""

from collections.abc import Callable, Iterable
from typing import Any

from perdure.definition.canonical import Json
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Emit, Hold, Outcome, Program, Step, StepId
from perdure.engine.scheduler import CutOff, Engine, Key, Noted, Started, key_of
from perdure.errors import WorkflowDivergenceError
from perdure.runs import payloads
from perdure.runs.recorder import Opening, Recorder
from perdure.secrets.masking import Secrets
from perdure.store.records import Event, Facts


class Withheld:
    """The results that the journal lacks part of, and those of them that this process has had in full."""

    def __init__(self) -> None:
        self.missing: dict[str, tuple[Action, Json]] = {}
        self.known: dict[str, Json] = {}

    def filled(self, request: Step, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Done) or not isinstance(request, Action | Hold):
            return outcome
        action = request.action if isinstance(request, Hold) else request
        result = outcome.value["result"] if isinstance(request, Hold) else outcome.value
        if not action.captured or not withheld.origin(result):
            return outcome
        if (known := self.known.get(action.step.path)) is None:
            self.missing[action.step.path] = action, result
            return outcome
        result = {name: known[name] if withheld.origin(part) else part for name, part in result.items()}
        return Done(outcome.value | {"result": result} if isinstance(request, Hold) else result)

    def learn(self, path: str, fresh: Json) -> bool:
        """Takes a result that was got afresh, unless it went otherwise than the one recorded."""
        _, recorded = self.missing[path]
        alike = fresh.keys() >= recorded.keys() - {"cut"} and fresh.get("exitCode") == recorded.get(
            "exitCode"
        )
        if usable := alike and not withheld.origin(fresh):
            self.known[path] = fresh
        return usable


class Playback:
    def __init__(
        self,
        program: Program[Any],
        name: str,
        recorder: Recorder,
        values: Withheld,
        pause: Callable[[], None],
    ) -> None:
        self.engine = Engine(program, name)
        self.fresh: dict[Key, Started] = {}
        """Asked for, and not yet recorded or begun."""
        self.opened: dict[Key, Opening] = {}
        self.cuts: list[Key] = []
        self.last_step: StepId | None = None
        self.went_live = False
        self._name = name
        self._recorder = recorder
        self.values = values
        self._pause = pause
        self._notes = 0

    def replay(self, events: Iterable[Event], secrets: Secrets) -> None:
        """Leaves the program short of whatever follows its last record, which `advance` then does live."""
        for event in events:
            facts = event.facts
            if event.type == "cancel_request":
                self.advance()
                self.engine.cancel()
            elif facts and (kind := facts.opens or facts.closes) and self._owns(event.coroutine):
                self.advance()
                key = kind, facts.step_id
                self._expect(key, event, facts)
                self.fresh.pop(key, None)
                if facts.opens:
                    self.opened[key] = Opening(event.id, event.name, facts)
                else:
                    self.complete(key, payloads.recorded_outcome(event, facts, secrets))

    def complete(self, key: Key, outcome: Outcome) -> None:
        self.opened.pop(key, None)
        self.engine.complete(key, self.values.filled(self.engine.pending[key].request, outcome))

    def advance(self) -> None:
        for event in self.engine.advance():
            if isinstance(event, Started):
                self.fresh[key_of(event.request)] = event
                self.last_step = event.request.step
            elif isinstance(event, CutOff):
                self.cuts.append(key_of(event.request))
            elif isinstance(event, Emit):
                self._recorder.prose.emit(event.text)
            elif isinstance(event, Noted):
                self._recorder.note(event, self._notes)
                self._notes += 1
            else:
                self._pause()

    def _owns(self, coroutine: str) -> bool:
        return coroutine == self._name or coroutine.startswith(self._name + ".")

    def _expect(self, key: Key, event: Event, facts: Facts) -> None:
        recorded = f"{key[0]} {facts.step} ({event.position or 'no position'})"
        if (started := self.engine.pending.get(key)) is None:
            asked = ", ".join(f"{kind} {step.path}" for kind, step in self.engine.pending) or "nothing more"
            raise WorkflowDivergenceError(
                f"the journal records {recorded}, but the workflow asks for {asked}"
            )
        digest = event.description.get("digest")
        if digest and payloads.digest(started.request) not in (None, digest):
            raise WorkflowDivergenceError(f"the workflow now asks something else of {recorded}")
