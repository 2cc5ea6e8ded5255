"""What the outcomes of an action mean to a Workfile. The engine's `Attempts` decides what follows."""

from datetime import UTC, datetime, timedelta

from perdure.definition import unusable, workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.unusable import Unusable
from perdure.definition.workfile_json import Value
from perdure.engine import step_path, withheld
from perdure.engine.attempts import Attempts, OnUnknown
from perdure.engine.dry_run import SUPPRESSED
from perdure.engine.requests import Action, Done, Failed, Program, StepError, Unknown
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS, has_died
from perdure.languages.common import actions, types
from perdure.languages.common.types import BOOL, Misfit, Type
from perdure.languages.workfile.interpreter.failures import Failure, is_retryable
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.syntax import Reconcile, Step

_PLAIN_SUCCESS = {"value", "stdout", "stderr"}
"""The members of the result of a Python action that has simply returned."""


def on_unknown_of(step: Step) -> OnUnknown:
    return "reconcile" if isinstance(step.on_unknown, Reconcile) else step.on_unknown


class ActionAttempts(Attempts):
    error_type = Failure

    def __init__(
        self, action: Action, result: Type, step: Step, on_unknown: OnUnknown, frame: BodyFrame
    ) -> None:
        super().__init__(action, step.retry, on_unknown)
        self._result_type = result
        self._step = step
        self._frame = frame
        self._reconciles = 0

    def result_of(self, outcome: Done | Failed | Unknown) -> Value:
        try:
            match outcome:
                case Done(value={"value": text}) if withheld.is_whole(text) and withheld.origin_not_given(
                    text
                ):
                    return text  # The step binds the stand-in, and an expression that reads it holds the run.
                case Done():
                    return self._conforming(self._value_of(outcome.value))
                case Failed():
                    raise self.failure(outcome.code, outcome.message)
                case Unknown():
                    raise self._cut_short(outcome)
        except _UnreadableResult as error:
            raise self._contract_broken(error) from None

    def details_of(self, stated: Json) -> Value:
        return _decoded(stated or "null")

    def reconcile(self) -> Program[Done | None]:
        policy = self._step.on_unknown
        assert isinstance(policy, Reconcile)
        self._reconciles += 1
        path = step_path.tried(step_path.join(self.action.step.path, Role.RECONCILE), self._reconciles)
        frame = self._frame.inside(path)
        yield from frame.run.run_body(policy.body, frame)
        if not frame.value(policy.happened, BOOL):
            return None
        result = frame.partial_value(policy.body.result) if policy.body.result else None
        return Done(result if result is SUPPRESSED else self._conforming(result))

    def leave_in_doubt(self) -> None:
        self._frame.run.doubt(self.action)

    def is_failure_retryable(self, error: StepError) -> bool:
        return is_retryable(error, self.policy)

    def _value_of(self, result: JsonObject) -> Value:
        if result.keys() == _PLAIN_SUCCESS:
            return _decoded(result["value"])
        if has_died(result):
            message = f"{self.action.name} was ended by {result.get('signal', 'its own exit')}"
            raise self.failure(AMBIGUOUS, message)
        if error := result.get("error"):
            raise self._reported_failure(error)
        if "value" in result:
            return unusable.joined(_decoded(result["value"]), result.get("unusable"))
        if "now" in result:
            return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=result["now"])
        value = {"exit_code": result["exitCode"], "stdout": result["stdout"], "stderr": result["stderr"]}
        value |= {stream: Unusable(why) for stream, why in result.get("unusable", {}).items()}
        if result["exitCode"]:
            message = actions.command_failure("Command failed", self.action, result, quoting=True)
            raise self.failure("shell.exit", message, value)
        return value

    def _reported_failure(self, error: JsonObject) -> StepError:
        details = unusable.joined(_decoded(error.get("details", "null")), error.get("unusable"))
        failure = self.failure(error["code"], error["message"], details)
        failure.retry_after = error.get("retry_after")
        took_effect = error.get("took_effect") or error["code"] == "action.result"
        return self._after_taking_effect(failure) if took_effect else failure

    def _cut_short(self, outcome: Unknown) -> StepError:
        action, partial = self.action, outcome.partial
        why = {
            "timeout": f"timed out after {action.timeout:g}s" if action.timeout else "timed out",
            "limit": f"was stopped: {partial.get('limit')}",
            "lost": partial.get("answer") or f"got no answer: {str(partial.get('reason')).rstrip('.')}",
        }.get(outcome.cause, "was cut off")
        has_simply_failed = self.effect == "read" and outcome.cause in ("timeout", "limit")
        code = f"flow.{outcome.cause}" if has_simply_failed else AMBIGUOUS
        failure = self.failure(code, f"{action.name} {why}", _decoded(partial.get("details", "null")))
        failure.retry_after = partial.get("retry_after")
        return failure

    def _conforming(self, value: Value) -> Value:
        try:
            return types.conform(value, self._result_type, "the result", closed=False)
        except Misfit as misfit:
            withheld.require(value)
            raise self._contract_broken(misfit) from None

    def _contract_broken(self, reason: Exception) -> StepError:
        message = f"{self.action.name} broke its contract: {reason}"
        return self._after_taking_effect(self.failure("flow.invalid_result", message))

    def _after_taking_effect(self, failure: StepError) -> StepError:
        """A write has happened by now, so a result that is of no use is no reason to repeat it."""
        if self.effect != "read":
            self.leave_in_doubt()
        if self.effect == "write":
            # With no step to blame, `perdure retry` inherits the recorded answer rather than write again.
            failure.is_final, failure.step = True, None
            failure.message += "\nThe write itself took effect."
        return failure


class _UnreadableResult(Exception):
    pass


def _decoded(text: str) -> Value:
    try:
        return workfile_json.decode(text)
    except ValueError as error:
        withheld.require(text)
        raise _UnreadableResult(error) from None
