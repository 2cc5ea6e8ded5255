"""Makes the records that open and close steps: masked, sealed, and with the changes to the Workspace."""

import functools
import os
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.connectors import registry
from perdure.definition.canonical_json import Json, fingerprint
from perdure.engine import semantics, streams
from perdure.engine.driver import Placement
from perdure.engine.requests import (
    Action,
    Done,
    Failed,
    Hold,
    Outcome,
    StepId,
    Timer,
    Unknown,
    Wait,
)
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import Started
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.execution import recorded_requests, recorded_results
from perdure.execution.recorded_requests import RecordedRequest
from perdure.execution.recorded_results import RecordedResult
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import Changes, WorkspaceSync
from perdure.journal import records
from perdure.journal.models import Decider
from perdure.journal.records import EMPTY, NO_PAYLOAD, Payload
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.secrets.masking import Secrets

_REPEATED = frozenset(["command", "path", "cwd"])
"""The arguments that xmd's readers expect on the result of a write. Its intent has them all."""


@functools.lru_cache(maxsize=limits.CONCURRENCY)
def _key(nonce: str, step: StepId) -> str:
    return fingerprint([nonce, step.untried, step.generation])[:32]


class StepEnd(Struct, frozen=True):
    """How a step has ended."""

    outcome: Outcome
    by: Decider | None
    abandoned: bool
    remote: Placement | None
    began: float | None
    """When a read was started, since that has no intent to say so."""


class StepRecordMaker:
    def __init__(
        self,
        run_id: str,
        progress: Progress,
        secrets: Secrets,
        folders: RunFolders,
        workspace_sync: WorkspaceSync,
        sealer: Sealer,
        now: Callable[[], float],
    ) -> None:
        assert progress.settings is not None
        self._run_id = run_id
        self._settings = progress.settings
        self._secrets = secrets
        self._folders = folders
        self._workspace_sync = workspace_sync
        self._sealer = sealer
        self._now = now
        self.has_seals = progress.has_seals
        """Whether a result of the run has held a secret."""
        self._harmless_name = ""
        self._last_request = "", RecordedRequest()
        self._secret_writers: set[StepId] = set()
        """The `secret` steps that may have written files which are not retained yet."""

    def idempotency_key(self, action: Action) -> str:
        settings, path = self._settings, action.step.path
        key = settings.keys[path] if path in settings.keys else _key(settings.nonce, action.step)
        if action.refetch:
            return fingerprint([key, self._run_id, action.refetch])[:32]
        return settings.renewed_keys.get(key, key)

    # Opening a step

    def opening(
        self, started: Started, remote: Placement | None, index: int
    ) -> tuple[records.Opening, Payload]:
        """`index` counts the earlier records of the step's branch."""
        branch = started.branch
        match request := started.request:
            case Action():
                return self._intent(request, branch, remote)
            case Hold():
                return self._hold(request, branch)
            case Timer():
                return self._timer(request, branch), NO_PAYLOAD
        return self._call(request, branch) if request.background else self._wait(request, branch, index)

    def _intent(
        self, action: Action, branch: str, remote: Placement | None
    ) -> tuple[records.Intent, Payload]:
        if action.secret and not action.background:
            self._secret_writers.add(action.step)
        asked = self._request_of(action)
        routing = streams.routing(action)
        intent = records.Intent(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=action.step,
            name=self._name_of(action),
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
        asked = self._request_of(action)
        record = records.HoldOpened(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=hold.step,
            name=self._name_of(action),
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

    def _wait(self, wait: Wait, branch: str, index: int) -> tuple[records.WaitOpened, Payload]:
        asked = recorded_requests.of_wait(wait, self._secrets, self._folders)
        record = records.WaitOpened(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=wait.step,
            name=records.wait_id(self._run_id, branch, index),
            position=wait.position,
            missing=asked.missing,
        )
        arguments = asked.arguments
        if wait.following and (lines := wait.following()):
            from perdure.execution import following

            lines = self._folders.portable(list(lines))
            arguments = {**arguments, "following": following.recorded(lines, self._secrets)}
        return record, Payload(arguments=arguments, digests=asked.digests)

    # Closing a step

    def closing(
        self, started: Started, opening: records.OpeningRecord | None, end: StepEnd
    ) -> tuple[records.Closing, Payload]:
        request, outcome = started.request, end.outcome
        made: tuple[records.Closing, Payload]
        match request, outcome:
            case Action(), Done() if end.by:
                made = self._skipped(request, started.branch, end.by, abandoned=end.abandoned)
            case Action(), Done() | Failed() | Unknown():
                name = opening.name if opening else self._name_of(request)
                made = self._action_ended(request, started.branch, name, outcome, end)
            case _:
                made = self._other_end(started, opening, end)
        if self._secret_writers and not (isinstance(outcome, Unknown) and outcome.cause == "signal"):
            self._secret_writers.discard(request.step)
        return made

    def _action_ended(
        self,
        action: Action,
        branch: str,
        name: str,
        outcome: Done | Failed | Unknown,
        end: StepEnd,
    ) -> tuple[records.ActionEnded, Payload]:
        is_read = action.effect == "read"
        if is_read:
            asked = self._request_of(action)
        elif _REPEATED.isdisjoint(action.arguments):
            asked = RecordedRequest()
        else:
            repeated = {name: value for name, value in action.arguments.items() if name in _REPEATED}
            arguments, clipped = recorded_requests.shortened(self._shown(repeated))
            asked = RecordedRequest(arguments, clipped=clipped)
        code = error = cause = None
        match outcome:
            case Done(value=dict(members)):
                # The code is a fact, so that it outlasts the result.
                code, result = recorded_results.failure_code(members), self._result(action, members)
            case Done():
                result = RecordedResult(outcome.value)
            case Failed():
                result, code, error = RecordedResult(), outcome.code, self._secrets.mask(outcome.message)
            case Unknown():
                result, cause = RecordedResult(outcome.partial), outcome.cause
        record = records.ActionEnded(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=action.step,
            name=name,
            position=action.position,
            background=bool(action.background),
            abandoned=end.abandoned,
            remote=end.remote,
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
                began=None if end.began is None else timestamp(end.began),
                shown=routing.shown,
                aside=routing.aside,
                logged=routing.logged,
            )
        terms = action.terms if is_read and action.terms else EMPTY
        return record, Payload(result.value, error, asked.arguments, asked.digests, terms)

    def _skipped(
        self, action: Action, branch: str, by: Decider, *, abandoned: bool
    ) -> tuple[records.ActionEnded, Payload]:
        """Like a read, it has no intent, and so has the request itself."""
        asked = self._request_of(action)
        record = records.ActionEnded(
            at=timestamp(self._now()),
            semantics=semantics.CURRENT,
            coroutine=branch,
            step=action.step,
            name=self._name_of(action),
            position=action.position,
            abandoned=abandoned,
            by=replace(by, reason=by.reason and self._secrets.mask(by.reason)),
            action=action.type,
            skipped=True,
            clipped=asked.clipped,
            missing=asked.missing,
        )
        return record, Payload({}, None, asked.arguments, asked.digests, action.terms or EMPTY)

    def _other_end(
        self,
        started: Started,
        opening: records.OpeningRecord | None,
        end: StepEnd,
    ) -> tuple[records.Closing, Payload]:
        request, outcome = started.request, end.outcome
        common: dict[str, Json] = {
            "at": timestamp(self._now()),
            "semantics": semantics.CURRENT,
            "coroutine": started.branch,
            "kind": started.key[0],
            "step": request.step,
            "name": opening.name if opening else request.step.path,
            "position": request.position,
            "background": not isinstance(request, Hold) and bool(request.background),
            "by": end.by,
            "abandoned": end.abandoned,
            "remote": end.remote,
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
                changes=self._workspace_sync.after_resolved_done(is_secret=request.action.secret)
                if is_vouched
                else (),
            )
            return record, Payload(result.value)
        if isinstance(request, Timer):
            return records.TimerFired(**common), NO_PAYLOAD
        if request.background:
            return records.ChildCancelled(**common), NO_PAYLOAD
        return records.Answered(**common), Payload(outcome.value)

    def _result(self, action: Action, value: Json) -> RecordedResult:
        result = recorded_results.of_action(action, value, self._secrets, self._sealer)
        if result.seals:
            self.has_seals = True
        return result

    def _changes(self, action: Action, outcome: Outcome) -> Changes:
        """What a crash or a signal has left is not retained, so that the step can start afresh."""
        if registry.handler_class(action).names_its_file:
            is_done = isinstance(outcome, Done) and outcome.value["kind"] != "refused"
            return self._workspace_sync.after_file(action.arguments, self._now()) if is_done else ()
        match outcome:
            case Failed() | Unknown(cause="crash" | "signal"):
                return ()
        # Nothing tells which of the steps that run side by side has written a file.
        return self._workspace_sync.after_process(is_secret=action.secret or bool(self._secret_writers))

    def _request_of(self, action: Action) -> RecordedRequest:
        """A retry, or a pass of a loop whose arguments are constant, asks for the very same again."""
        last_type, asked = self._last_request
        arguments = action.arguments
        is_repeated = action.type == last_type and arguments is asked.arguments and asked.digests
        # A secret or a folder of the run that has become known since then may be in it.
        if not is_repeated or self._secrets.learnt or self._folders.portable(arguments) is not arguments:
            asked = recorded_requests.of_action(action, self._secrets, self._folders)
            self._last_request = action.type, asked
        return asked

    def _name_of(self, action: Action) -> str:
        """The passes of a loop share their names, which need scanning only once while no secret is known."""
        name: str = self._folders.portable(action.name)
        if name == self._harmless_name and not self._secrets.learnt:
            return name
        if self._secrets.are_surely_absent(name):
            self._harmless_name = name
        else:
            name = self._secrets.mask_json(name)
        return name

    def _shown(self, value: Json) -> Json:
        return self._secrets.mask_json(self._folders.portable(value))
