"""Takes one action through its attempts, for a step that has a policy of its own.

Failures and unknown outcomes draw on one retry budget, and the table in `unknown_outcome` says which unknown
outcomes are issued again. When the attempts end with a write still in doubt, the step's `on_unknown` decides:

    halt        an operator says that it was done, that it failed, or that it is to run again
    fail        the step fails, and its handlers may go on
    abort       the run fails
    reconcile   the form finds out whether it happened; if that fails, an operator decides

Three fields carry what one attempt has shown over to the next, and to the decision:

    _open_doubt      Set when a write may have happened. It outlasts later attempts that merely fail to
                     arrive, and is cleared by the service's answer, a reconciliation or an operator.
    _latest_remedy   The table's entry for the way in which the latest attempt ended. It says whether a
                     doubt that this attempt has raised may be retried.
    _late_result     Set when an attempt was cancelled and finished all the same. If the step's own timeout
                     cancelled it, the step keeps that result.
"""

from abc import abstractmethod
from typing import Literal, TypeAlias

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine.notes import aside
from perdure.engine.requests import (
    Abort,
    Action,
    Cancelled,
    Done,
    Dropped,
    Failed,
    Program,
    StepError,
    Unknown,
)
from perdure.engine.retry import NO_RETRY, RetryPolicy, Tries
from perdure.engine.timeout import Deadline
from perdure.engine.unknown_outcome import (
    AMBIGUOUS,
    RUNNER_STOPPED,
    WITH_BUDGET,
    WITH_POLICY,
    Remedy,
    ask_operator,
    has_died,
    has_expired,
    is_undecided,
)

OnUnknown: TypeAlias = Literal["halt", "fail", "abort", "reconcile"]


class Attempts(Tries[Json]):
    """A form says in a subclass what an outcome means and how to reconcile."""

    error_type: type[StepError] = StepError
    """The class of the form's ordinary failures."""

    def __init__(self, action: Action, retry: RetryPolicy | None, on_unknown: OnUnknown) -> None:
        super().__init__(retry or NO_RETRY, action.step.path, action.position)
        self.action = action
        """The request of the latest attempt."""
        self.effect = "read" if action.only_reads else action.effect
        self._remedies = (WITH_BUDGET if retry else WITH_POLICY)[self.effect]
        self._on_unknown = on_unknown
        self._has_begun = False
        self._open_doubt: StepError | None = None
        """The error that says why it is not known whether the write has happened."""
        self._latest_remedy = self._remedies.lost
        self._late_result: Done | None = None
        self._is_known_undone = False
        """A reconciliation has just found that the write did not happen, which the next request records."""

    @abstractmethod
    def result_of(self, outcome: Done | Failed | Unknown) -> Json:
        """Returns the step's result or raises its failure, whose code is AMBIGUOUS if it leaves a doubt."""

    @abstractmethod
    def details_of(self, stated: Json) -> Json:
        """Reads the details that an operator gave with a failure."""

    @abstractmethod
    def reconcile(self) -> Program[Done | None]:
        """Returns the step's result if the write has happened, and None if it has not."""

    @abstractmethod
    def leave_in_doubt(self) -> None:
        """Tells the steps around this one that they must not repeat it."""

    def settle(self, deadline: Deadline | None) -> Program[Json]:
        """Returns the step's result, or raises its failure."""
        try:
            while True:
                try:
                    return (yield from (deadline.bound(self.run()) if deadline else self.run()))
                except self.error_type as error:
                    timeout = error if deadline and error is deadline.error else None
                    if timeout and self._late_result:
                        return self.result_of(self._late_result)
                    if self._open_doubt is None:
                        raise
                # The attempts have ended and a write is still in doubt.
                if settled := (yield from self._decide(self._open_doubt, deadline, timeout)):
                    return settled.value
        except Cancelled:
            # Something outside the step gives it up, so nobody will decide on a doubt or read a late result.
            if self._open_doubt or (self._late_result and self.effect != "read"):
                self.leave_in_doubt()
                path = self.action.step.untried
                warning = f"warning: step {path} was cut off, and may or may not have taken effect\n"
                yield aside(warning, self.position, path)
            raise

    def attempt(self) -> Program[Json]:
        """Uses one attempt of the budget. A request that was dropped, or may be repeated, is made again."""
        while True:
            try:
                outcome = yield self._next_request()
            except Cancelled as cancelled:
                self._note_cancellation(cancelled.reply)
                raise
            # An answer that turns out not to settle the write counts as a lost one.
            self._latest_remedy = self._remedies.lost
            match outcome:
                case Dropped():
                    continue
                case Unknown():
                    self._note_unknown(outcome)
                    if self._latest_remedy is Remedy.REPEAT:
                        continue
            break
        try:
            return self.result_of(outcome)
        except self.error_type as error:
            if error.code == AMBIGUOUS and self.effect != "read":
                self._open_doubt = error
            elif not isinstance(outcome, Failed) and not is_undecided(error.cause):
                self._open_doubt = None  # The service has answered, which settles the earlier attempts too.
            raise

    def is_retryable(self, error: StepError) -> bool:
        """The table decides for an attempt that has left a doubt, and the form for any other failure."""
        return (
            self._latest_remedy is Remedy.RETRY
            if error is self._open_doubt
            else self.is_failure_retryable(error)
        )

    def is_failure_retryable(self, error: StepError) -> bool:
        """Whether another attempt may follow a failure that leaves no new doubt."""
        return not error.is_final

    def failure(self, code: str, message: str, details: Json = None, *, is_final: bool = False) -> StepError:
        error = self.error_type(code, message, self.position, details).of(self.action.step)
        error.is_final = is_final
        return error

    def _next_request(self) -> Action:
        if self._has_begun:
            self.action = replace(self.action, step=self.action.step.next_attempt())
        self._has_begun = True
        if self._is_known_undone:
            self._is_known_undone = False
            return replace(self.action, reconciled=True)
        return self.action

    def _note_cancellation(self, reply: object) -> None:
        """`reply` is how the cancelled attempt has ended. It leaves a doubt, a late result, or neither."""
        is_unknown = isinstance(reply, Unknown) or (isinstance(reply, Done) and has_died(reply.value))
        if is_unknown and self.effect != "read":
            self._late_result, self._open_doubt = (
                None,
                self.failure(AMBIGUOUS, f"{self.action.name} was cut off"),
            )
        else:
            self._late_result = reply if isinstance(reply, Done) else None

    def _note_unknown(self, outcome: Unknown) -> None:
        """Chooses the remedy. Raises the doubt at once for a write that was not sent."""
        self._latest_remedy = self._remedies.of(outcome)
        if has_expired(outcome):
            if self.action.step.attempt == 1:
                self._halt_rather_than_fail()  # An earlier try of a step around this one sent it.
            self.used -= 1
            message = f"{self.action.name} was not sent again, since {outcome.partial['reason']}"
            self._open_doubt = self.failure(AMBIGUOUS, message)
            raise self._open_doubt
        if outcome.cause not in RUNNER_STOPPED:
            return
        if outcome.partial.get("inherited"):
            self._halt_rather_than_fail()  # This same outcome has failed the run that is being retried.
        if self.effect != "read":
            self._open_doubt = self.failure(AMBIGUOUS, f"{self.action.name} was cut off")
        if self._latest_remedy is Remedy.DECIDE and self.policy is NO_RETRY:
            self.used -= 1  # The author has set no budget, so a stop of the runner does not use it up.

    def _halt_rather_than_fail(self) -> None:
        """Failing would fail every retry at the same place, so only an operator can get the run past it."""
        if self._on_unknown in ("fail", "abort"):
            self._on_unknown = "halt"

    def _decide(
        self, doubt: StepError, deadline: Deadline | None, timeout: StepError | None
    ) -> Program[Done | None]:
        """Follows `on_unknown`. Returns the step's result, or None if another attempt is to be made."""
        path = self.action.step.untried
        if self._on_unknown in ("fail", "abort"):
            self.leave_in_doubt()
            message = f"{doubt.message}, and may or may not have taken effect"
            if self._on_unknown == "abort":
                raise Abort(AMBIGUOUS, message, self.position).of(self.action.step)
            raise self.failure(AMBIGUOUS, message, doubt.cause, is_final=True)
        if self._on_unknown == "reconcile":
            try:
                found = yield from self.reconcile()
            except self.error_type as error:
                yield aside(f"{path} could not be reconciled: {error.message}\n", error.position, path)
            else:
                self._open_doubt = None
                if found is None and (timeout or self.is_spent):
                    message = f"{self.action.name} did not take effect, and there is no attempt left"
                    raise timeout or self.failure("flow.attempts_exhausted", message)
                self._is_known_undone = found is None
                return found
        yield aside(f"{path}: {doubt.message}\n", self.position, path)
        if decided := (yield from self._ask_operator()):
            return Done(self.result_of(decided))
        # The operator wants it run again. That is worth an attempt even when the step has none left, and the
        # step's time has probably run out while it was held.
        self.used = min(self.used, self.policy.attempts - 1)
        if deadline:
            yield from deadline.restart()
        return None

    def _ask_operator(self) -> Program[Done | None]:
        try:
            decided = yield from ask_operator(self.action, AMBIGUOUS)
        except Cancelled as cancelled:
            if isinstance(cancelled.reply, Done):
                self._open_doubt = None
            raise
        except StepError as error:
            self._open_doubt = None
            details = self.details_of(error.cause)
            raise self.failure(error.code, error.message, details, is_final=True) from None
        self._open_doubt = None
        return decided
