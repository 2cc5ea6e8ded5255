"""One invocation of an action, through its attempts to a result. This is the promise, for Workfiles.

    the outcome is unknown of    while attempts are left    once they are spent
    a read                       again                      fails
    an idempotent write          again, with its key        `on_unknown`
    any other write              `on_unknown`               `on_unknown`

That the runner was stopped costs a read no attempt, nor a write that has no `retry` to say how many it gets.
A write whose key has expired is not sent again. That costs no attempt either, and `on_unknown` decides.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from perdure.definition import unusable, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.unusable import Unusable
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.notes import aside
from perdure.engine.requests import (
    Action,
    Cancelled,
    Done,
    Dropped,
    Failed,
    Outcome,
    Program,
    StepError,
    Unknown,
)
from perdure.engine.unknown_outcome import AMBIGUOUS, ONLY_READS, ask_operator, has_expired
from perdure.languages.common import actions, types
from perdure.languages.common.types import BOOL, Misfit, Type
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import SUPPRESSED, Abort, Failure
from perdure.languages.workfile.interpreter.frames import Frame, untried
from perdure.languages.workfile.interpreter.retrying import Budget
from perdure.languages.workfile.syntax import Reconcile, Step

# After these the service has not said what became of an earlier request with the same key.
_UNDECIDED = 408, 409, 425, 429


class Attempts:
    def __init__(
        self, action: Action, result: Type, step: Step, frame: Frame, *, reconciles: bool = True
    ) -> None:
        self._policy = (
            "halt" if isinstance(step.on_unknown, Reconcile) and not reconciles else step.on_unknown
        )
        self._budget = Budget(step.retry, action.step.path, step.member.position)
        self._action = replace(
            action,
            step=replace(action.step, attempt=0),
            timeout=self._budget.retry.timeout or action.timeout,
            terms=(action.terms or {}) | {"result": types.to_json(result), "halts": self._policy == "halt"},
            halts=self._policy == "halt",
        )
        self._result = result
        self._frame = frame
        self._has_retry = step.retry is not None
        self._effect = "read" if ONLY_READS in action.arguments else action.effect
        self._is_counted = self._effect == "write" or (self._effect == "safe" and self._has_retry)
        self._doubt: Failure | None = None
        """Why it is not known whether the write has happened."""
        self._late: Outcome | None = None
        self._was_free = False
        self._rounds = 0
        self._is_reconciled = False
        """Whether it has been found out since the last attempt that none took effect."""

    def run(self, deadline: Deadline) -> Program[Value]:
        try:
            while True:
                try:
                    return (yield from deadline.race(self._attempts()))
                except Failure as failure:
                    if failure is deadline.failure and isinstance(self._late, Done):
                        return self._checked(lambda: self._value(self._late))
                    if self._doubt is None:
                        raise
                    is_over = failure is deadline.failure
                if settled := (yield from self._unknown()):
                    return settled.value
                if is_over or (self._budget.is_spent and not self._was_free):
                    message = f"{self._action.name} did not take effect, and there is no attempt left"
                    raise deadline.failure or self._failure("flow.attempts_exhausted", message)
                self._budget.used -= self._was_free
                self._is_reconciled = True
        except Cancelled:
            if self._doubt or (self._effect != "read" and isinstance(self._late, Done)):
                yield from self._leave_in_doubt()
            raise

    def _attempts(self) -> Program[Value]:
        budget = self._budget
        while True:
            action = self._action = replace(self._action, step=self._action.step.next_attempt())
            if self._is_reconciled:
                # Its intent says so, since the age of its key no longer matters.
                action = replace(action, terms=(action.terms or {}) | {"reconciled": True}, reconciled=True)
                self._is_reconciled = False
            try:
                outcome = yield action
            except Cancelled as cancelled:
                reply = cancelled.reply
                is_open = isinstance(reply, Unknown) or (isinstance(reply, Done) and _died(reply.value))
                if is_open and self._effect != "read":
                    self._late, self._doubt = None, self._failure(AMBIGUOUS, f"{action.name} was cut off")
                else:
                    self._late = reply if isinstance(reply, Done) else None
                raise
            if isinstance(outcome, Unknown) and has_expired(outcome):
                if action.step.attempt == 1 and self._policy in ("fail", "abort"):
                    self._policy = "halt"  # An earlier try has sent it, and every retry would fail here.
                message = f"{action.name} was not sent again, since {outcome.partial['reason']}"
                self._doubt, self._was_free = self._failure(AMBIGUOUS, message), False
                raise self._doubt
            was_stopped = isinstance(outcome, Unknown) and outcome.cause in ("crash", "signal", "cancel")
            if was_stopped and outcome.partial.get("inherited") and self._policy in ("fail", "abort"):
                self._policy = "halt"  # It has failed a run once, and would fail every retry of that.
            if was_stopped and self._effect != "read":
                self._doubt = self._failure(AMBIGUOUS, f"{action.name} was cut off")
            if isinstance(outcome, Dropped) or (was_stopped and not self._is_counted):
                continue
            budget.used += 1
            self._was_free = was_stopped and not self._has_retry
            try:
                return self._checked(lambda: self._value(outcome))  # noqa: B023
            except Failure as failure:
                if failure.code == AMBIGUOUS and self._effect != "read":
                    self._doubt = failure
                elif not isinstance(outcome, Failed) and not is_undecided(failure.cause):
                    self._doubt = None
                may_repeat = self._effect == "safe" and not budget.is_spent
                if not (may_repeat if failure is self._doubt else budget.allows(failure)):
                    raise
                yield from budget.pause(failure)

    def _unknown(self) -> Program[Done | None]:
        """The result, or None where it has been found out that nothing happened."""
        action, doubt, policy = self._action, self._doubt, self._policy
        assert doubt is not None
        if isinstance(policy, Reconcile):
            try:
                settled = yield from self._reconcile(policy)
                self._doubt = None
                return settled
            except Failure as failure:
                told = f"{untried(action.step.path)} could not be reconciled: {failure.message}\n"
                yield aside(told, failure.position)
        elif policy != "halt":
            yield from self._leave_in_doubt(quietly=True)
            message = f"{doubt.message}, and may or may not have taken effect"
            if policy == "abort":
                raise Abort(AMBIGUOUS, message, action.position).of(action.step)
            raise self._failure(AMBIGUOUS, message, doubt.cause, is_final=True)
        yield aside(f"{untried(action.step.path)}: {doubt.message}\n", action.position)
        try:
            decided = yield from ask_operator(action, AMBIGUOUS)
        except Cancelled as cancelled:
            self._doubt = None if isinstance(cancelled.reply, Done) else doubt
            raise
        except StepError as error:
            self._doubt = None
            details = _decoded(error.cause or "null")
            raise self._failure(error.code, error.message, details, is_final=True) from None
        self._doubt = None
        return Done(self._checked(lambda: self._value(decided)))

    def _reconcile(self, policy: Reconcile) -> Program[Done | None]:
        self._rounds += 1
        mark = f"@{self._rounds}" * (self._rounds > 1)
        frame = self._frame.inside(f"{self._action.step.path}.(reconcile){mark}.")
        yield from frame.run.run_body(policy.body, frame)
        if not frame.value(policy.happened, BOOL):
            return None
        result = frame.partly(policy.body.result) if policy.body.result else None
        return Done(result if result is SUPPRESSED else self._checked(lambda: result))

    def _leave_in_doubt(self, *, quietly: bool = False) -> Program[None]:
        path = untried(self._action.step.path)
        self._frame.run.doubt(self._action)
        if not quietly:
            told = f"warning: step {path} was cut off, and may or may not have taken effect\n"
            yield aside(told, self._action.position)

    def _checked(self, result: Callable[[], Value]) -> Value:
        """A write has happened by now, so a result that is of no use is no reason to repeat it."""
        try:
            value = result()
            return types.conform(value, self._result, "the result", closed=False)
        except (Misfit, _Unreadable) as error:
            if isinstance(error, Misfit):
                withheld.require(value)
            message = f"{self._action.name} broke its contract: {error}"
            raise self._spoilt(self._failure("flow.invalid_result", message)) from None

    def _spoilt(self, failure: Failure) -> Failure:
        if self._effect != "read":
            self._frame.run.doubt(self._action)
        if self._effect == "write":
            # With no step to blame, a retry inherits the recorded answer rather than write again.
            failure.is_final, failure.step = True, None
            failure.message += "\nThe write itself took effect."
        return failure

    def _value(self, outcome: Outcome | None) -> Value:
        action = self._action
        if isinstance(outcome, Failed):
            raise self._failure(outcome.code, outcome.message)
        if isinstance(outcome, Unknown):
            raise self._cut_short(outcome)
        assert isinstance(outcome, Done)
        result: JsonObject = outcome.value
        if _died(result):
            raise self._failure(
                AMBIGUOUS, f"{action.name} was ended by {result.get('signal', 'its own exit')}"
            )
        if error := result.get("error"):
            details = unusable.joined(_decoded(error.get("details", "null")), error.get("unusable"))
            failure = self._failure(error["code"], error["message"], details)
            failure.retry_after = error.get("retry_after")
            raise (
                self._spoilt(failure)
                if error.get("took_effect") or error["code"] == "action.result"
                else failure
            )
        if "value" in result:
            return unusable.joined(_decoded(result["value"]), result.get("unusable"))
        if "now" in result:
            return _instant(result["now"])
        told = {"exit_code": result["exitCode"], "stdout": result["stdout"], "stderr": result["stderr"]}
        told |= {stream: Unusable(why) for stream, why in result.get("unusable", {}).items()}
        if result["exitCode"]:
            raise self._failure(
                "shell.exit", actions.command_failure("Command failed", action, result, quoting=True), told
            )
        return told

    def _cut_short(self, outcome: Unknown) -> Failure:
        action, partial = self._action, outcome.partial
        why = {
            "timeout": "timed out" + (f" after {action.timeout:g}s" if action.timeout else ""),
            "limit": f"was stopped: {partial.get('limit')}",
            "lost": partial.get("answer") or f"got no answer: {str(partial.get('reason')).rstrip('.')}",
        }.get(outcome.cause, "was cut off")
        is_plain = self._effect == "read" and outcome.cause in ("timeout", "limit")
        failure = self._failure(
            f"flow.{outcome.cause}" if is_plain else AMBIGUOUS,
            f"{action.name} {why}",
            _decoded(partial.get("details", "null")),
        )
        failure.retry_after = partial.get("retry_after")
        return failure

    def _failure(self, code: str, message: str, details: Value = None, *, is_final: bool = False) -> Failure:
        failure = Failure(code, message, self._action.position, details)
        failure.step, failure.is_final = self._action.step.path, is_final
        return failure


class _Unreadable(Exception):
    pass


def _died(result: JsonObject) -> bool:
    return "signal" in result or bool(result.get("cutOff"))


def _decoded(text: str) -> Value:
    try:
        return workfile_json.decode(text)
    except ValueError as error:
        withheld.require(text)
        raise _Unreadable(error) from None


def _instant(milliseconds: int) -> Value:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)


def _status(details: Value) -> int | None:
    status = details.get("status") if isinstance(details, dict) else None
    return status if isinstance(status, int) else None


def is_undecided(details: Value) -> bool:
    status = _status(details)
    return status is not None and (status in _UNDECIDED or status >= 500)
