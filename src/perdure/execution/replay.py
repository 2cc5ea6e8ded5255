"""One program in one engine, brought up to date from the journal."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from perdure.definition.canonical_json import Json
from perdure.engine import reissue, semantics, withheld
from perdure.engine.requests import (
    Action,
    Done,
    Emit,
    Hold,
    Outcome,
    Program,
    Step,
    StepError,
    StepId,
    Tally,
    Wait,
)
from perdure.engine.run_dirs import Places
from perdure.engine.scheduler import CutOff, Engine, Key, Noted, Started, key_of
from perdure.errors import WorkflowDivergenceError
from perdure.execution import payloads
from perdure.execution.recorder import Opening
from perdure.journal import xmd
from perdure.journal.records import FACTS, Event, Facts, Settings
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import refill

_ANY_ACTION = "outcome_unknown", "step_dropped"


class Divergence(WorkflowDivergenceError):
    """At `event` the program asks for `request` instead, or for nothing."""

    code = WorkflowDivergenceError.__name__

    def __init__(self, message: str, event: Event, request: Step | None) -> None:
        super().__init__(message)
        self.event = event
        self.request = request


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
        if ("error" in known) != ("error" in result):
            return outcome  # That is another attempt's result.
        return Done(outcome.value | {"result": known} if isinstance(request, Hold) else known)

    def learn(self, path: str, fresh: Json, secrets: Secrets) -> bool:
        """Takes the secrets from a result that was got afresh, unless it went otherwise this time."""
        action, recorded = self.missing[path]
        # A write is only issued again, or given a result, on an operator's word.
        whole = action.secret or action.refresh or action.effect == "write"
        if fresh.get("exitCode") == recorded.get("exitCode"):
            with contextlib.suppress(LookupError):
                self.known[path] = refill(recorded, fresh, secrets, whole=whole)
                del self.missing[path]
                secrets.unknown.discard(path)
        return path not in self.missing


class Listener(Protocol):
    places: Places
    settings: Settings

    def emit(self, text: str) -> None: ...

    def note(self, noted: Noted, number: int) -> None: ...

    def tally(self, tally: Tally) -> None: ...


class Playback:
    def __init__(
        self,
        program: Program[Any],
        name: str,
        recorder: Listener,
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
        self.is_cancellable = not name.startswith(reissue.BRANCH)
        """A fetch of a withheld value is not, since it may be the clean-up that needs the value."""
        self.pauses = 0
        """How many the latest `advance` has come to."""
        self.unverified: list[tuple[Event, Action]] = []
        """xmd's records of writes and eval blocks, which do not say what was written or computed."""
        self.on_started: Callable[[Started], None] = lambda _: None
        """Is told of each fresh step before the program goes on."""
        self._name = name
        self._recorder = recorder
        self.values = values
        self._pause = pause
        self._notes = 0

    def replay(self, events: Iterable[Event], secrets: Secrets, *, inherited_until: int) -> None:
        """Leaves the program short of whatever follows its last record, which `advance` then does live."""
        self.engine.semantics, has_ended = 1, False
        for event in _in_replay_order(events):
            facts, has_ended = event.facts, has_ended or event.is_root_close
            self.engine.semantics = max(self.engine.semantics, _semantics_of(event))
            if event.type == "cancel_request" and self.is_cancellable:
                self._replay_cancel(event.value["pause"] if event.value else None)
            elif facts and (kind := facts.opens or facts.closes) and self._owns(event.coroutine):
                self.advance()
                key = kind, facts.step_id
                self._expect(key, event, secrets if event.sequence <= inherited_until else None)
                self.fresh.pop(key, None)
                if facts.opens:
                    self.opened[key] = Opening(event.id, event.name, facts)
                else:
                    self.complete(key, payloads.recorded_outcome(event, facts, secrets))
            elif not facts and event.type in xmd.EFFECTS and self._name == "root":
                self._replay_foreign(event)
        if not has_ended:
            self.engine.semantics = semantics.CURRENT

    def _replay_cancel(self, pause: int | None) -> None:
        """One that was taken in the middle of pure work must come at the same pause in it."""
        self.advance(cancel_at=pause)
        if pause is None or self.pauses < pause:
            self.engine.cancel()

    def _replay_foreign(self, event: Event) -> None:
        while True:
            # xmd has made its own notes.
            self.advance(noting=False)
            waiting = (
                each
                for each in self.engine.pending.values()
                if not getattr(each.request, "background", False)
            )
            request = next((each.request for each in waiting), None)
            if not (isinstance(request, Action) and request.type == "clock"):
                break
            del self.fresh[key_of(request)]
            self.complete(key_of(request), xmd.CLOCK)
        if request is None or not xmd.is_of(event, request):
            raise self._changed(event, request)
        self.fresh.pop(key := key_of(request), None)
        if event.type == "suspension_request":
            self.opened[key] = Opening(event.id, event.name, Facts(at=""))
            return
        if isinstance(request, Action) and request.arguments.keys() & {"content", "source"}:
            self.unverified.append((event, request))
        self.complete(key, xmd.outcome(event))

    def complete(self, key: Key, outcome: Outcome) -> None:
        self.opened.pop(key, None)
        self.engine.complete(key, self.values.filled(self.engine.pending[key].request, outcome))

    def advance(self, *, noting: bool = True, cancel_at: int | None = None) -> None:
        self.pauses = 0
        for event in self.engine.advance():
            if isinstance(event, Started):
                self.fresh[key_of(event.request)] = event
                self.last_step = event.request.step
                self.on_started(event)
            elif isinstance(event, CutOff):
                self.cuts.append(key_of(event.request))
            elif isinstance(event, Emit):
                self._recorder.emit(event.text)
            elif isinstance(event, Noted):
                if noting:
                    self._recorder.note(event, self._notes)
                    self._notes += 1
            elif isinstance(event, Tally):
                self._recorder.tally(event)
            else:
                self.pauses += 1
                self._pause()
                if self.pauses == cancel_at:
                    self.engine.cancel()

    def _owns(self, coroutine: str) -> bool:
        return coroutine == self._name or coroutine.startswith(self._name + ".")

    def _expect(self, key: Key, event: Event, secrets: Secrets | None) -> None:
        """`secrets` is given for an event that another source may have made."""
        if (started := self.engine.pending.get(key)) is None:
            raise self._changed(event, next((each.request for each in self.engine.pending.values()), None))
        request, told, places = started.request, event.description, self._recorder.places
        if isinstance(request, Action) and told.get("action", event.type) not in (request.type, *_ANY_ACTION):
            raise self._changed(event, request)
        # A step that was inherited without an outcome may be corrected. It is held all the same.
        if secrets and event.id in self._recorder.settings.unsettled:
            return
        then = {told.get(name) for name in ("digest", "portableDigest")} - {None}
        is_masked = bool(secrets and event.facts and "digest" in event.facts.payloads)
        if (isinstance(request, Wait) and request.background) or not (then or is_masked):
            return
        if then and (now := payloads.digests(request, places)):
            is_same = not then.isdisjoint(now.values())
        else:
            is_same = not secrets or payloads.resembles(event, request, secrets, places)
        if not is_same:
            raise self._changed(event, request)

    def _changed(self, event: Event, request: Step | None) -> Divergence:
        path = event.facts.step if event.facts else request and request.step.path
        if request is None:
            failure = self.engine.root.error
            now = "but the workflow now ends"
            if isinstance(failure, StepError):
                now = f"but the workflow now fails first: {failure.position}: {failure.message}"
        elif request.step.path != path:
            now = f"but step {request.step.path} at {request.position} now comes there"
        else:
            now = f"and asks for something else at {request.position}"
        return Divergence(
            f"step {path or event.type} was recorded at {event.position}, {now}", event, request
        )


def _semantics_of(event: Event) -> int:
    if event.is_root_close and isinstance(event.value, dict):
        return int(event.value.get(FACTS, {}).get("semantics", 1))
    return event.facts.semantics if event.facts else 1


def _in_replay_order(events: Iterable[Event]) -> Iterator[Event]:
    """A child's start is recorded amid pure work, so a cancel taken later in that work must come first."""
    starts: list[Event] = []
    for event in events:
        if event.facts and event.facts.opens == "wait" and event.facts.background:
            starts.append(event)
            continue
        is_amid = event.type == "cancel_request" and event.value
        if not is_amid and (event.type == "cancel_request" or not event.facts or event.facts.step):
            yield from starts
            starts = []
        yield event
    yield from starts
