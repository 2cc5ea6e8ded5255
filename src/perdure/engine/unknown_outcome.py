"""What follows when an action is cut off, so that nobody knows whether it took effect.

This module keeps the promise that a write which may have happened is never repeated without a decision. The
table below is the whole policy. `perform` follows it for a step that has no policy of its own, and
`attempts.Attempts` for one that has a retry budget and may handle the doubt itself.
"""

import enum
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine.requests import (
    Action,
    Cancelled,
    Cause,
    Done,
    Effect,
    Failed,
    Hold,
    Program,
    StepError,
    Timer,
    Unknown,
    Wait,
    Withdrawn,
)

AMBIGUOUS = "flow.action_ambiguous"
EXHAUSTED = "flow.recovery_exhausted"
RESOLVED_AS_FAILED = "flow.resolved_as_failed"
WITHHELD = "flow.value_withheld"

EXPIRED = "expired"
"""Marks the unknown outcome of a write that was not sent again, as when its key is too old."""
UNSETTLED = "unsettled"
"""Marks an answer that does not say whether a write has happened."""

SIGNALLED = 129, 130, 137, 143
"""The exit codes by which a shell reports a child that SIGHUP, SIGINT, SIGKILL or SIGTERM has ended."""
RUNNER_STOPPED: tuple[Cause, ...] = "crash", "signal", "cancel"
"""The causes that lie with the runner rather than with the action."""
_UNDECIDED_STATUSES = 408, 409, 425, 429


class Remedy(enum.Enum):
    REPEAT = "The action is issued again, at no cost to its attempts."
    RETRY = "The action is issued again if it has an attempt left. If not, it needs a decision."
    FAIL = "The attempt has failed. A write stays in doubt, so no retry repeats it."
    DECIDE = "The step needs a decision, from its own policy or from an operator."


class Remedies(Struct, frozen=True):
    """One row of the table: the remedy for each way of being cut off."""

    stopped: Remedy
    """The runner crashed, was signalled or was cancelled."""
    lost: Remedy
    """No answer came, or the answer did not say what had happened."""
    overran: Remedy
    """The action reached its timeout or a limit."""

    def of(self, outcome: Unknown) -> Remedy:
        if has_expired(outcome):
            return Remedy.DECIDE
        if outcome.cause in RUNNER_STOPPED:
            return self.stopped
        return self.lost if outcome.cause == "lost" else self.overran


WITHOUT_POLICY: dict[Effect, Remedies] = {
    "read": Remedies(Remedy.REPEAT, Remedy.REPEAT, Remedy.FAIL),
    "safe": Remedies(Remedy.REPEAT, Remedy.REPEAT, Remedy.FAIL),
    "write": Remedies(Remedy.DECIDE, Remedy.DECIDE, Remedy.FAIL),
}
"""For the steps of runbooks and graphs."""
WITH_POLICY: dict[Effect, Remedies] = {
    "read": Remedies(Remedy.REPEAT, Remedy.FAIL, Remedy.FAIL),
    "safe": Remedies(Remedy.REPEAT, Remedy.RETRY, Remedy.RETRY),
    "write": Remedies(Remedy.DECIDE, Remedy.DECIDE, Remedy.DECIDE),
}
"""For a step that may say `on_unknown`, as a Workfile's may."""
WITH_BUDGET = WITH_POLICY | {"safe": Remedies(Remedy.RETRY, Remedy.RETRY, Remedy.RETRY)}
"""For such a step whose author has also said how often it may be issued."""


def perform(action: Action, in_doubt: Callable[[Action], None] = lambda _: None) -> Program[Json]:
    """Returns the action's result or raises StepError, and repeats a write only on a decision.

    `in_doubt` is called for a write that is left without a known outcome, which the caller must not repeat.
    """
    is_unsafe = is_unknown = False
    try:
        while True:
            is_unsafe, is_unknown = action.effect == "write", False
            outcome = yield action
            if isinstance(outcome, Done):
                break
            if isinstance(outcome, Failed):
                raise StepError(outcome.code, outcome.message, action.position)
            if isinstance(outcome, Unknown):
                is_unknown, is_unsafe = True, is_unsafe or has_expired(outcome)
                remedy = WITHOUT_POLICY[action.effect].of(outcome)
                if remedy is Remedy.FAIL:
                    raise CutShort(action, outcome)
                if remedy is Remedy.DECIDE and (decided := (yield from ask_operator(action, AMBIGUOUS))):
                    outcome = decided
                    break
            elif action.wanted and not action.wanted():
                raise Withdrawn
            action = replace(action, step=action.step.next_attempt())
    except StepError as error:
        error.of(action.step)
        if is_unsafe and is_unknown:
            in_doubt(action)
        raise
    except Cancelled as cancelled:
        if is_unsafe and (is_unknown or leaves_doubt(cancelled.reply)):
            in_doubt(action)
        raise
    if is_unsafe and was_killed(outcome.value):
        in_doubt(action)
    return outcome.value


def ask_operator(action: Action, code: str) -> Program[Done | None]:
    """Holds the run. Returns the result that the operator gives, or None if the action is to run again.

    Raises StepError if the operator fails the step.
    """
    decision = yield from awaited(Hold(action.step, action, code))
    if decision["decision"] == "fail":
        stated = (decision["result"] or {}).get("error", {})
        message = "An operator resolved this step as failed"
        raise StepError(
            stated.get("code", RESOLVED_AS_FAILED), message, action.position, stated.get("details")
        )
    return Done(decision["result"]) if decision["decision"] == "done" else None


def awaited(request: Timer | Wait | Hold) -> Program[Json]:
    """Asks until the request is answered.

    A fork may inherit the record that a request was given up, without the cancellation that caused it.
    """
    while not isinstance(outcome := (yield request), Done):
        request = replace(request, step=request.step.next_attempt())
    return outcome.value


def has_expired(outcome: object) -> bool:
    return isinstance(outcome, Unknown) and bool(outcome.partial.get(EXPIRED))


def leaves_doubt(outcome: object) -> bool:
    return isinstance(outcome, Unknown) or (isinstance(outcome, Done) and was_killed(outcome.value))


def has_died(result: Json) -> bool:
    """Whether the action's own process ended before it had finished."""
    return isinstance(result, dict) and ("signal" in result or bool(result.get("cutOff")))


def was_killed(result: Json) -> bool:
    """Whether the process, or a child of its shell, was killed with its work perhaps half done."""
    return has_died(result) or (isinstance(result, dict) and result.get("exitCode") in SIGNALLED)


def is_undecided(details: Json) -> bool:
    """Whether a failure with these details leaves open the fate of an earlier request with the same key."""
    status = details.get("status") if isinstance(details, dict) else None
    return isinstance(status, int) and (status in _UNDECIDED_STATUSES or status >= 500)


class CutShort(StepError):
    """An action was stopped by its timeout or by a limit."""

    def __init__(self, action: Action, outcome: Unknown) -> None:
        if outcome.cause == "timeout":
            message = f"Step timed out after {action.timeout:g}s"
        else:
            message = f"Step was stopped: {outcome.partial['limit']}"
        caveat = "" if action.effect == "read" else "; it may have taken effect"
        super().__init__(f"flow.{outcome.cause}", message + caveat, action.position)
