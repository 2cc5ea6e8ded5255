"""Writes an execution's journal.

Each step has a record that opens it and one that closes it. A read needs no intent, and has only the second.

    action   step_intent          its own type, or outcome_unknown
    wait     suspension_request   suspension_answer
    hold     step_hold            step_resolution
    timer    timer_start          timer
    child    child_start          child_cancel

Any of them is closed by step_dropped if it is given up before anything of it has happened.
"""

import functools
import os
from collections.abc import Callable

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject, fingerprint
from perdure.engine import withheld
from perdure.engine.driver import Placement
from perdure.engine.requests import (
    Action,
    Done,
    Failed,
    Hold,
    Outcome,
    Step,
    StepError,
    StepId,
    Tally,
    Timer,
    Unknown,
    Wait,
)
from perdure.engine.run_dirs import Places
from perdure.engine.scheduler import Noted, Started, key_of
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.errors import Position
from perdure.execution import payloads
from perdure.execution.host import Host
from perdure.execution.prose import Prose
from perdure.execution.sealed_values import Outputs, Sealer
from perdure.execution.workspace_sync import Changes, Retention
from perdure.journal import records
from perdure.journal.models import Decider
from perdure.journal.output import NOTE_STREAMS
from perdure.journal.records import FACTS, HOST, SEMANTICS, Event, Facts, ok
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.workfile import SIGN_NOTE, STEP_NOTE
from perdure.secrets.masking import Secrets
from perdure.store.models import HostReason, JournalReason, StopReason
from perdure.store.sqlite.writer import RunWriter

# The arguments that xmd's readers expect on a result. The intent has them all.
_REPEATED = ("command", "path", "cwd")
_COMPUTED = STEP_NOTE, SIGN_NOTE, CHILD_END


@functools.lru_cache(maxsize=limits.CONCURRENCY)
def _key(nonce: str, step: StepId) -> str:
    return fingerprint([nonce, step.untried, step.generation])[:32]


class Opening(Struct, frozen=True):
    event_id: str
    name: str
    facts: Facts


class Recorder:
    def __init__(
        self,
        run_id: str,
        writer: RunWriter,
        progress: Progress,
        secrets: Secrets,
        places: Places,
        retention: Retention,
        sealer: Sealer,
        host: Host,
        now: Callable[[], float],
    ) -> None:
        assert progress.settings is not None
        self._run_id = run_id
        self.settings = progress.settings
        self.retention = retention
        self._sealer = sealer
        self._yields = progress.yields.copy()
        self._notes = progress.notes
        self._has_seals = progress.has_seals
        self._writer = writer
        self._secrets = secrets
        self.places = places
        self._host = host
        self._now = now
        self._uncommitted: list[tuple[str, str]] = []
        self._last_error: str | None = None
        self._secret_writers: set[StepId] = set()
        """The `secret` steps that may have written files which are not retained yet."""
        self.prose = Prose(host, secrets, progress.emitted)

    def idempotency_key(self, action: Action) -> str:
        key = self.settings.keys.get(action.step.path) or _key(self.settings.nonce, action.step)
        if action.refetch:
            return fingerprint([key, self._run_id, action.refetch])[:32]
        return self.settings.renewed_keys.get(key, key)

    def emit(self, text: str) -> None:
        self.prose.emit(text)

    def tally(self, tally: Tally) -> None:
        self._host.tally(tally.done, tally.total)

    def open(self, started: Started, remote: Placement | None = None) -> Opening:
        request, facts = started.request, self._step_facts(started)
        facts.opens, facts.remote = key_of(request)[0], remote
        value = None
        if isinstance(request, Wait) and request.background:
            description = {
                "type": CHILD_START,
                "name": request.step.untried.removesuffix(".$child"),
            } | payloads.call_members(request, self._secrets, facts)
        elif isinstance(request, Wait):
            value = records.wait_id(self._run_id, started.branch, self._yields[started.branch])
            description = {"type": "suspension_request", "name": value, "suspensionId": value}
            description |= payloads.request_members(request, self._secrets, self.places, facts)
        elif isinstance(request, Timer):
            share = 1 - request.jitter * int.from_bytes(os.urandom(4)) / 2**32
            facts.due = self._now() + request.seconds * share if request.until is None else request.until
            description = {"type": "timer_start", "name": request.step.path}
            is_delay = request.until is None
            description |= {"delayMs": round(request.seconds * share * 1000)} if is_delay else {"until": True}
        else:
            action = request.action if isinstance(request, Hold) else request
            facts.effect, facts.captured, facts.secret = action.effect, action.captured, action.secret
            if isinstance(request, Hold):
                facts.code = request.code
            else:
                facts.key = self.idempotency_key(action)
                if action.secret and not action.background:
                    self._secret_writers.add(action.step)
                streams = action.arguments.get("streams", {})
                facts.shown = tuple(name for name, mode in streams.items() if mode in ("show", "aside"))
                facts.aside = "aside" in streams.values()
            kind = "step_hold" if isinstance(request, Hold) else "step_intent"
            description = {"type": kind, "name": self._shown(action.name), "action": action.type}
            description |= payloads.request_members(action, self._secrets, self.places, facts)
            if action.terms:
                description["terms"], facts.handled = action.terms, not action.terms["halts"]
        event_id = self._append(started.branch, description, facts, ok(value), request.position)
        return Opening(event_id, description["name"], facts)

    def close(
        self,
        started: Started,
        opening: Opening | None,
        outcome: Outcome,
        by: Decider | None,
        *,
        abandoned: bool,
        remote: Placement | None = None,
    ) -> Facts:
        request, facts = started.request, self._step_facts(started)
        facts.closes, facts.by, facts.abandoned, facts.remote = key_of(request)[0], by, abandoned, remote
        description: JsonObject = {
            "type": "step_dropped",
            "name": opening.name if opening else request.step.path,
        }
        result: JsonObject = {"status": "cancelled"}
        if isinstance(request, Action) and isinstance(outcome, Done | Failed | Unknown):
            description, result = self._action_closed(request, outcome, facts)
        elif isinstance(outcome, Done):
            result = ok(outcome.value)
            if isinstance(request, Wait) and request.background:
                description["type"] = "child_cancel"
            elif isinstance(request, Wait):
                description |= {"type": "suspension_answer", "suspensionId": description["name"]}
                result = {"status": "ok", "value": outcome.value}
                self._writer.consume_answer(description["name"], facts.at)
            elif isinstance(request, Hold):
                description["type"], facts.decision = "step_resolution", outcome.value["decision"]
                result = ok(self._sealed(request.action, outcome.value["result"], facts))
            else:
                description["type"] = "timer"
        # After the result has been sealed, which is when its secrets become known.
        facts.changes = self._changes(request, outcome)
        if not (isinstance(outcome, Unknown) and outcome.cause == "signal"):
            self._secret_writers.discard(request.step)
        self._has_seals |= bool(facts.seals)
        event_id = self._append(started.branch, description, facts, result, request.position)
        self._last_error = event_id if isinstance(outcome, Failed) else None
        return facts

    def _action_closed(
        self, action: Action, outcome: Done | Failed | Unknown, facts: Facts
    ) -> tuple[JsonObject, JsonObject]:
        description: JsonObject = {"type": action.type, "name": self._shown(action.name)}
        if action.effect == "read":
            description |= payloads.request_members(action, self._secrets, self.places, facts)
            description |= {"terms": action.terms} if action.terms else {}
        else:
            repeated = {name: value for name, value in action.arguments.items() if name in _REPEATED}
            description |= payloads.shortened(self._shown(repeated), facts)
        if isinstance(outcome, Failed):
            facts.code = outcome.code
            error = {"message": self._secrets.mask(outcome.message), "name": outcome.code}
            return description, {"status": "err", "error": error}
        if isinstance(outcome, Unknown):
            facts.cause = outcome.cause
            return description | {"type": "outcome_unknown"}, ok(outcome.partial)
        # A fact, so that it outlasts the result.
        facts.code = payloads.failure_code(outcome.value) if isinstance(outcome.value, dict) else None
        return description, ok(self._sealed(action, outcome.value, facts))

    def _sealed(self, action: Action, result: Json, facts: Facts) -> Json:
        return payloads.sealed(action, result, self._secrets, facts, self._sealer)

    def withdraw_hold(self, hold: Event) -> None:
        """Closes a hold for a value that is at hand again. No program waits for it any more."""
        assert hold.facts is not None
        facts = self._facts_of(hold.facts.step_id)
        facts.closes, facts.abandoned = "hold", True
        description = {"type": "step_dropped", "name": hold.name}
        self._append(hold.coroutine, description, facts, {"status": "cancelled"}, hold.position)

    def _changes(self, request: Step, outcome: Outcome) -> Changes:
        """What a crash or a signal has left is not retained, so that the step can start afresh."""
        if isinstance(request, Hold) and isinstance(outcome, Done):
            is_vouched = outcome.value["decision"] == "done" and request.code == AMBIGUOUS
            return self.retention.after_vouching(is_secret=request.action.secret) if is_vouched else ()
        if not isinstance(request, Action) or request.effect == "read":
            return ()
        if request.type == "workspace_file":
            is_done = isinstance(outcome, Done) and outcome.value["kind"] != "refused"
            return self.retention.after_file(request.arguments, self._now()) if is_done else ()
        has_ended = isinstance(outcome, Done) or (
            isinstance(outcome, Unknown) and outcome.cause not in ("crash", "signal")
        )
        # Nothing tells which of the steps that run side by side has written a file.
        is_secret = request.secret or bool(self._secret_writers)
        return self.retention.after_process(is_secret=is_secret) if has_ended else ()

    def _shown(self, value: Json) -> Json:
        return self._secrets.mask_json(self.places.portable(value))

    def note(self, noted: Noted, number: int) -> None:
        """Every replay makes the same notes again, so `number`, which counts from 0, tells a new one."""
        if number == self._notes:
            self._notes += 1
            note, facts = noted.note, Facts(at=timestamp(self._now()), note=True)
            # A source has been checked for secrets, and must stay exact.
            is_exact = note.type in ("import_component", "loop", "loop_iteration", *_COMPUTED)
            name, value = (
                (note.name, note.value) if is_exact else self._secrets.mask_json([note.name, note.value])
            )
            # No mask would find a secret that an expression has worked on.
            is_computed = note.type in _COMPUTED
            if is_computed and value and (self._has_seals or self._secrets.mask(value) != value):
                value, facts.payloads = None, {"value": "withheld"}
            self._append(
                noted.branch,
                {"type": note.type, "name": name} | note.members,
                facts,
                ok(value),
                note.position,
            )
            if note.type in NOTE_STREAMS:
                self.prose.aside(NOTE_STREAMS[note.type], value, note.value)

    def host_record(self, kind: str, value: Json = None, by: Decider | None = None) -> None:
        facts = Facts(at=timestamp(self._now()), semantics=SEMANTICS, by=by)
        self._append(HOST, {"type": kind, "name": kind}, facts, ok(value))

    def close_root(self, error: StepError | None, ending: Json = None) -> StopReason | None:
        """Returns the run's stop reason."""
        output = self.prose.text()
        facts: JsonObject = {"at": timestamp(self._now()), "semantics": SEMANTICS}
        value: JsonObject = {"status": "ok", "output": output, "value": output}
        if isinstance(ending, dict) and "value" in ending:
            value["value"] = self._secrets.mask_json(ending["value"])
            facts |= self._secrets.mask_json(ending.get("facts", {}))
            if value["value"] != ending["value"]:
                facts |= self._hand_over(ending["value"])
        if error:
            message = self._secrets.mask(error.message)
            described = {"name": error.code, "message": message, "segment": {"message": message}}
            value = {"status": "err", "output": output, "error": described}
            facts |= {
                "position": msgspec.to_builtins(error.position),
                "step": error.step,
                "error": error.note,
            } | ({} if error.redo is None else {"redo": error.redo})
        self._add(records.closed(ok(value | {"printed": self.prose.take_unrecorded(), FACTS: facts})))
        if error is None:
            return None
        return (
            JournalReason(self._last_error) if self._last_error else HostReason("document-execution-failed")
        )

    def _hand_over(self, value: Json) -> JsonObject:
        """Gives the caller the outputs that the journal masks. Those that the workflow has declared, and so
        printed, are sealed too, since they are what the run was for."""
        if withheld.origin(value):
            return {}
        self._host.returned(outputs := Outputs(value, self.prose.last))
        name = self._sealer.seal_outputs(outputs) if outputs.printed else None
        return {"sealed": name} if name else {}

    def close_root_as_cancelled(self) -> None:
        self._record_prose()
        self._add(records.closed({"status": "cancelled"}))

    def commit(self) -> None:
        self._record_prose()
        self._writer.commit()

    def report(self) -> None:
        """Tells the host what has been committed."""
        for event_id, record in self._uncommitted:
            self._host.recorded(event_id, record)
        self._uncommitted = []
        self.prose.show()

    def _record_prose(self) -> None:
        if self.prose.has_unrecorded():
            self.host_record("printed")

    def _step_facts(self, started: Started) -> Facts:
        return self._facts_of(started.request.step, bool(getattr(started.request, "background", False)))

    def _facts_of(self, step: StepId, background: bool = False) -> Facts:
        at = timestamp(self._now())
        return Facts(
            at=at,
            semantics=SEMANTICS,
            step=step.path,
            generation=step.generation,
            attempt=step.attempt,
            background=background,
        )

    def _append(
        self,
        coroutine: str,
        description: JsonObject,
        facts: Facts,
        result: JsonObject,
        position: Position | None = None,
    ) -> str:
        if self.prose.has_unrecorded():
            description = description | {"printed": self.prose.take_unrecorded()}
            facts.emitted = self.prose.recorded
        self._yields[coroutine] += 1
        return self._add(records.yielded(coroutine, description, facts, result, position))

    def _add(self, record: str) -> str:
        event_id = self._writer.append(record)
        self._uncommitted.append((event_id, record))
        return event_id
