"""Writes an execution's journal: it turns steps, their outcomes and the program's notes into records."""

import functools
import os
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from perdure import limits
from perdure.connectors import registry
from perdure.definition.canonical_json import Json, fingerprint
from perdure.engine import notes, semantics, streams, withheld
from perdure.engine.driver import Placement
from perdure.engine.requests import (
    Action,
    Done,
    Dropped,
    Failed,
    Hold,
    Outcome,
    StepError,
    StepId,
    Tally,
    Timer,
    Unknown,
    Wait,
)
from perdure.engine.run_dirs import Places
from perdure.engine.scheduler import Noted, Started
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.execution import recorded_requests, recorded_results
from perdure.execution.host import Host
from perdure.execution.prose import Prose
from perdure.execution.recorded_requests import RecordedRequest
from perdure.execution.recorded_results import RecordedResult
from perdure.execution.sealed_values import Outputs, Sealer
from perdure.execution.workspace_sync import Changes, Retention
from perdure.journal import codec, records
from perdure.journal.models import Decider, checked
from perdure.journal.records import EMPTY, NO_PAYLOAD, Payload, Record
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.secrets.masking import Secrets
from perdure.store.models import HostReason, JournalReason, StopReason
from perdure.store.sqlite.writer import RunWriter

_REPEATED = frozenset(["command", "path", "cwd"])
"""The arguments that xmd's readers expect on the result of a write. Its intent has them all."""

_COMPUTED = notes.StepEnded, notes.ChildEnded
"""The notes whose values a program has worked out. No mask would find a secret in one."""
_EXACT = notes.ComponentImported, notes.LoopPass, notes.LoopEnded, *_COMPUTED
"""The notes that are never masked. A source has been checked for secrets, and must stay as it is."""


@functools.lru_cache(maxsize=limits.CONCURRENCY)
def _key(nonce: str, step: StepId) -> str:
    return fingerprint([nonce, step.untried, step.generation])[:32]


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
        self._last_result: tuple[records.ActionEnded, Payload] | None = None
        """The last record, if that is the result of an action which succeeded, and is not committed yet."""
        self._secret_writers: set[StepId] = set()
        """The `secret` steps that may have written files which are not retained yet."""
        self.prose = Prose(host, secrets, progress.emitted)

    def idempotency_key(self, action: Action) -> str:
        settings, path = self.settings, action.step.path
        key = settings.keys[path] if path in settings.keys else _key(settings.nonce, action.step)
        if action.refetch:
            return fingerprint([key, self._run_id, action.refetch])[:32]
        return settings.renewed_keys.get(key, key)

    def emit(self, text: str) -> None:
        self.prose.emit(text)

    def tally(self, tally: Tally) -> None:
        self._host.tally(tally.done, tally.total)

    # Opening a step

    def open(self, started: Started, remote: Placement | None = None) -> records.Opening:
        request, branch = started.request, started.branch
        record: records.Opening
        if isinstance(request, Action):
            record, payload = self._intent(request, branch, remote)
        elif isinstance(request, Hold):
            record, payload = self._hold(request, branch)
        elif isinstance(request, Timer):
            record, payload = self._timer(request, branch), NO_PAYLOAD
        elif request.background:
            record, payload = self._call(request, branch)
        else:
            record, payload = self._wait(request, branch)
        return replace(record, id=self._append(record, payload))

    def _intent(
        self, action: Action, branch: str, remote: Placement | None
    ) -> tuple[records.Intent, Payload]:
        if action.secret and not action.background:
            self._secret_writers.add(action.step)
        asked = recorded_requests.of_action(action, self._secrets, self.places)
        routing = streams.routing(action)
        intent = records.Intent(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=action.step,
            name=self._shown(action.name),
            position=action.position,
            background=bool(action.background),
            action=action.type,
            effect=action.effect,
            idempotency_key=self.idempotency_key(action),
            captured=action.captured,
            secret=action.secret,
            handled=not action.halts,
            reconciled=action.reconciled,
            shown=routing.shown,
            aside=routing.aside,
            logged=routing.logged,
            remote=remote,
            clipped=asked.clipped,
            missing=asked.missing,
        )
        return intent, Payload(arguments=asked.arguments, digests=asked.digests, terms=action.terms or EMPTY)

    def _hold(self, hold: Hold, branch: str) -> tuple[records.HoldOpened, Payload]:
        action = hold.action
        asked = recorded_requests.of_action(action, self._secrets, self.places)
        record = records.HoldOpened(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=hold.step,
            name=self._shown(action.name),
            position=action.position,
            code=hold.code,
            action=action.type,
            effect=action.effect,
            captured=action.captured,
            secret=action.secret,
            handled=not action.halts,
            clipped=asked.clipped,
            missing=asked.missing,
        )
        return record, Payload(arguments=asked.arguments, digests=asked.digests, terms=action.terms or EMPTY)

    def _timer(self, timer: Timer, branch: str) -> records.TimerStarted:
        now = self._now()
        seconds = timer.seconds * (1 - timer.jitter * int.from_bytes(os.urandom(4)) / 2**32)
        return records.TimerStarted(
            at=timestamp(now),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=timer.step,
            name=timer.step.path,
            position=timer.position,
            background=timer.background,
            due=now + seconds if timer.until is None else timer.until,
            delay_ms=round(seconds * 1000) if timer.until is None else None,
        )

    def _call(self, call: Wait, branch: str) -> tuple[records.ChildStarted, Payload]:
        asked = recorded_requests.of_call(call, self._secrets)
        record = records.ChildStarted(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=call.step,
            name=call.step.owner,
            position=call.position,
            background=True,
            workflow=call.request["workflow"],
            clipped=asked.clipped,
            missing=asked.missing,
        )
        return record, Payload(arguments=asked.arguments, terms=call.request.get("terms", EMPTY))

    def _wait(self, wait: Wait, branch: str) -> tuple[records.WaitOpened, Payload]:
        asked = recorded_requests.of_wait(wait, self._secrets, self.places)
        record = records.WaitOpened(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=wait.step,
            name=records.wait_id(self._run_id, branch, self._yields[branch]),
            position=wait.position,
            missing=asked.missing,
        )
        return record, Payload(arguments=asked.arguments, digests=asked.digests)

    # Closing a step

    def close(
        self,
        started: Started,
        opening: records.OpeningRecord | None,
        outcome: Outcome,
        by: Decider | None,
        *,
        abandoned: bool,
        remote: Placement | None = None,
        began: float | None = None,
    ) -> records.Closing:
        """`began` is when a read was started, since that has no intent to say so."""
        request = started.request
        record: records.Closing
        if type(request) is Action and not isinstance(outcome, Dropped):
            name = opening.name if opening else self._shown(request.name)
            record, payload = self._action_ended(
                request, started.branch, name, outcome, abandoned, remote, began
            )
        else:
            record, payload = self._other_end(started, opening, outcome, by, abandoned, remote)
        if self._secret_writers and not (isinstance(outcome, Unknown) and outcome.cause == "signal"):
            self._secret_writers.discard(request.step)
        has_text = self.prose.has_unrecorded
        event_id = self._append(record, payload)
        if type(record) is records.ActionEnded and not (record.code or record.cause or has_text):
            self._last_result = record, payload
        self._last_error = event_id if type(outcome) is Failed else None
        return record

    def _action_ended(
        self,
        action: Action,
        branch: str,
        name: str,
        outcome: Done | Failed | Unknown,
        abandoned: bool,
        remote: Placement | None,
        began: float | None,
    ) -> tuple[records.ActionEnded, Payload]:
        is_read = action.effect == "read"
        if is_read:
            asked = recorded_requests.of_action(action, self._secrets, self.places)
        elif _REPEATED.isdisjoint(action.arguments):
            asked = RecordedRequest()
        else:
            repeated = {name: value for name, value in action.arguments.items() if name in _REPEATED}
            arguments, clipped = recorded_requests.shortened(self._shown(repeated))
            asked = RecordedRequest(arguments, clipped=clipped)
        code = error = cause = None
        if isinstance(outcome, Done):
            # The code is a fact, so that it outlasts the result.
            code = recorded_results.failure_code(outcome.value) if isinstance(outcome.value, dict) else None
            result = self._result(action, outcome.value)
        elif isinstance(outcome, Failed):
            result, code, error = RecordedResult(), outcome.code, self._secrets.mask(outcome.message)
        else:
            result, cause = RecordedResult(outcome.partial), outcome.cause
        record = records.ActionEnded(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=action.step,
            name=name,
            position=action.position,
            background=bool(action.background),
            abandoned=abandoned,
            remote=remote,
            action=action.type,
            did_no_work=error is not None,
            code=code,
            cause=cause,
            seals=result.seals,
            sealed=result.sealed,
            check=result.check,
            clipped=asked.clipped,
            missing={**asked.missing, **result.missing} or EMPTY,
            # This comes after the result has been sealed, which is when its secrets become known.
            changes=() if is_read else self._changes(action, outcome),
        )
        if is_read:
            routing = streams.routing(action)
            record = replace(
                record,
                began=None if began is None else timestamp(began),
                shown=routing.shown,
                aside=routing.aside,
                logged=routing.logged,
            )
        terms = action.terms if is_read and action.terms else EMPTY
        return record, Payload(result.value, error, asked.arguments, asked.digests, terms)

    def _other_end(
        self,
        started: Started,
        opening: records.OpeningRecord | None,
        outcome: Outcome,
        by: Decider | None,
        abandoned: bool,
        remote: Placement | None,
    ) -> tuple[records.Closing, Payload]:
        request, at = started.request, timestamp(self._now())
        common: dict[str, Json] = {
            "at": at,
            "semantics": semantics.CURRENT,
            "coroutine": started.branch,
            "kind": started.key[0],
            "step": request.step,
            "name": opening.name if opening else request.step.path,
            "position": request.position,
            "background": not isinstance(request, Hold) and bool(request.background),
            "by": by,
            "abandoned": abandoned,
            "remote": remote,
        }
        if not isinstance(outcome, Done):
            return records.StepDropped(**common), NO_PAYLOAD
        if isinstance(request, Hold):
            decision, result = (
                outcome.value["decision"],
                self._result(request.action, outcome.value["result"]),
            )
            is_vouched = decision == "done" and request.code == AMBIGUOUS
            record = records.Resolved(
                **common,
                decision=decision,
                seals=result.seals,
                sealed=result.sealed,
                check=result.check,
                missing=result.missing,
                changes=self.retention.after_vouching(is_secret=request.action.secret) if is_vouched else (),
            )
            return record, Payload(result.value)
        if isinstance(request, Timer):
            return records.TimerFired(**common), NO_PAYLOAD
        if request.background:
            return records.ChildCancelled(**common), NO_PAYLOAD
        self._writer.consume_answer(common["name"], at)
        return records.Answered(**common), Payload(outcome.value)

    def _result(self, action: Action, value: Json) -> RecordedResult:
        result = recorded_results.of_action(action, value, self._secrets, self._sealer)
        if result.seals:
            self._has_seals = True
        return result

    def _changes(self, action: Action, outcome: Outcome) -> Changes:
        """What a crash or a signal has left is not retained, so that the step can start afresh."""
        if registry.handler_class(action).names_its_file:
            is_done = isinstance(outcome, Done) and outcome.value["kind"] != "refused"
            return self.retention.after_file(action.arguments, self._now()) if is_done else ()
        match outcome:
            case Failed() | Unknown(cause="crash" | "signal"):
                return ()
        # Nothing tells which of the steps that run side by side has written a file.
        return self.retention.after_process(is_secret=action.secret or bool(self._secret_writers))

    def withdraw_hold(self, hold: records.HoldOpened) -> None:
        """Closes a hold for a value that is at hand again. No program waits for it any more."""
        self._append(replace(records.dropped(hold, timestamp(self._now())), abandoned=True))

    # Notes, and the run as a whole

    def note(self, noted: Noted, number: int) -> None:
        """Every replay makes the same notes again, so `number`, which counts from 0, tells a new one."""
        if number != self._notes:
            return
        self._notes += 1
        note, missing = noted.note, EMPTY
        name, value = note.name, note.value
        if not isinstance(note, _EXACT):
            name, value = self._secrets.mask_json([name, value])
        elif (
            value and isinstance(note, _COMPUTED) and (self._has_seals or self._secrets.mask(value) != value)
        ):
            value, missing = None, {"value": "withheld"}
        if type(note) is notes.StepEnded and self._end_with_result(noted.branch, note, value, missing):
            return
        record = records.Noted(
            at=timestamp(self._now()),
            coroutine=noted.branch,
            name=name,
            position=note.position,
            missing=missing,
            note=note,
        )
        self._append(record, Payload(value))
        if isinstance(note, notes.Aside | notes.OutputsPrinted):
            self.prose.aside("stderr" if isinstance(note, notes.Aside) else "stdout", value, note.value)

    def _end_with_result(
        self, branch: str, note: notes.StepEnded, binding: str | None, missing: Mapping[str, records.Absence]
    ) -> bool:
        """If a step has simply succeeded with its action, has that action's record say so too."""
        if self._last_result is None or self.prose.has_unrecorded:
            return False
        record, payload = self._last_result
        step = record.step
        plain = notes.StepEnded(step.untried, note.value, outcome="succeeded", generation=step.generation)
        if note != plain or record.coroutine != branch:
            return False
        if binding is not None and type(payload.value) is dict and payload.value.get("value") == binding:
            record = replace(record, ends="result")
        else:
            absent = {**record.missing, "binding": missing["value"]} if missing else record.missing
            record, payload = replace(record, ends="own", missing=absent), replace(payload, binding=binding)
        text, self._last_result = codec.encode(record, payload), None
        self._writer.replace_last(text)
        self._uncommitted[-1] = self._uncommitted[-1][0], text
        return True

    def cancel_requested(self, by: Decider, pause: int | None) -> None:
        at = timestamp(self._now())
        self._append(records.CancelRequested(at=at, semantics=semantics.CURRENT, by=by, pause=pause or None))

    def cleanup_skipped(self, by: Decider) -> None:
        self._append(records.CleanupSkipped(at=timestamp(self._now()), semantics=semantics.CURRENT, by=by))

    def close_root(self, error: StepError | None, ending: Json = None) -> StopReason | None:
        """`ending` is what the program returned. Returns the run's stop reason."""
        output = self.prose.text()
        record = records.RunClosed(
            at=timestamp(self._now()), semantics=semantics.CURRENT, outcome="completed"
        )
        payload = Payload(output, output=output, printed=self.prose.take_unrecorded())
        if isinstance(ending, dict) and "value" in ending:
            value = self._secrets.mask_json(ending["value"])
            facts = self._secrets.mask_json(ending.get("facts", {}))
            conclusion = checked(facts, records.Conclusion, "the end of the run")
            sealed = None if value == ending["value"] else self._hand_over(ending["value"])
            record, payload = (
                replace(record, conclusion=conclusion, sealed=sealed),
                replace(payload, value=value),
            )
        if error:
            record = replace(
                record,
                outcome="failed",
                code=error.code,
                failed_at=error.position,
                failed_step=error.step,
                error_note=error.note,
                redo=None if error.redo is None else tuple(error.redo),
            )
            payload = replace(payload, error=self._secrets.mask(error.message))
        self._write(record, payload)
        if error is None:
            return None
        return (
            JournalReason(self._last_error) if self._last_error else HostReason("document-execution-failed")
        )

    def _hand_over(self, value: Json) -> str | None:
        """Gives the caller the outputs that the journal masks. Those that the workflow has declared, and so
        printed, are sealed too, since they are what the run was for. Returns the name of that item."""
        if withheld.origin(value):
            return None
        self._host.returned(outputs := Outputs(value, self.prose.last))
        return self._sealer.seal_outputs(outputs) if outputs.printed else None

    def close_root_as_cancelled(self) -> None:
        if self.prose.has_unrecorded:
            self._record_prose()
        self._write(records.RunClosed(outcome="cancelled"), NO_PAYLOAD)

    # Writing

    def commit(self) -> None:
        if self.prose.has_unrecorded:
            self._record_prose()
        self._last_result = None
        self._writer.commit()

    def report(self) -> None:
        """Tells the host what has been committed."""
        for event_id, text in self._uncommitted:
            self._host.recorded(event_id, text)
        self._uncommitted = []
        if self.prose.has_unshown:
            self.prose.show()

    def _shown(self, value: Json) -> Json:
        return self._secrets.mask_json(self.places.portable(value))

    def _record_prose(self) -> None:
        self._append(records.Printed(at=timestamp(self._now()), semantics=semantics.CURRENT))

    def _append(self, record: Record, payload: Payload = NO_PAYLOAD) -> str:
        """The record takes along the document's text that no record has yet."""
        if self.prose.has_unrecorded:
            payload = replace(payload, printed=self.prose.take_unrecorded())
            record = replace(record, emitted=self.prose.recorded)
        self._yields[record.coroutine] += 1
        return self._write(record, payload)

    def _write(self, record: Record, payload: Payload) -> str:
        text, self._last_result = codec.encode(record, payload), None
        event_id = self._writer.append(text)
        self._uncommitted.append((event_id, text))
        return event_id
