"""One program in one engine, brought up to date from the journal."""

import contextlib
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
from perdure.secrets.sealing import refill
from perdure.store.records import Event, Facts

_ANY_ACTION = "outcome_unknown", "step_dropped"


class Withheld:
    """The results that the journal lacks part of, and those of them that this process has had in full."""

    def __init__(self) -> None:
        self.missing: dict[str, tuple[Action, Json]] = {}
        self.known: dict[str, Json] = {}
        self.never_seen: set[str] = set()
        """The steps that an operator said were done, without saying what they gave."""

    def filled(self, request: Step, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Done) or not isinstance(request, Action | Hold):
            return outcome
        action = request.action if isinstance(request, Hold) else request
        result = outcome.value["result"] if isinstance(request, Hold) else outcome.value
        if not action.captured or not withheld.origin(result):
            return outcome
        if (known := self.known.get(action.step.path)) is None:
            self.missing[action.step.path] = action, result
            if isinstance(request, Hold) and not action.secret:
                self.never_seen.add(action.step.path)
            return outcome
        return Done(outcome.value | {"result": known} if isinstance(request, Hold) else known)

    def learn(self, path: str, fresh: Json, secrets: Secrets) -> bool:
        """Takes the secrets from a result that was got afresh, unless it went otherwise this time."""
        action, recorded = self.missing[path]
        # A write is only issued again, or given a result, on an operator's word.
        whole = action.secret or action.effect == "write"
        if fresh.get("exitCode") == recorded.get("exitCode"):
            with contextlib.suppress(LookupError):
                self.known[path] = refill(recorded, fresh, secrets, whole=whole)
                del self.missing[path]
        return path not in self.missing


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
        action = event.description.get("action", event.type)
        if isinstance(started.request, Action) and action not in (started.request.type, *_ANY_ACTION):
            raise WorkflowDivergenceError(f"the workflow now asks for another kind of {recorded}")
        then = {event.description.get(name) for name in ("digest", "portableDigest")} - {None}
        if (
            then
            and (now := payloads.digests(started.request, self._recorder.places))
            and then.isdisjoint(now.values())
        ):
            raise WorkflowDivergenceError(f"the workflow now asks something else of {recorded}")
