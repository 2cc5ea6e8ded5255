"""What happens when an action's outcome is unknown. This is the promise, in one place."""

from collections.abc import Callable

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine.requests import (
    Action,
    Cancelled,
    Done,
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
ONLY_READS = "only_reads"
"""Marks the arguments of a download, which is a safe write of a file here, and a read to its server."""
# How a shell reports a child that SIGHUP, SIGINT, SIGKILL or SIGTERM has ended.
SIGNALLED = 129, 130, 137, 143


def perform(action: Action, in_doubt: Callable[[Action], None] = lambda _: None) -> Program[Json]:
    """Returns the action's result or raises StepError, and repeats a write only on a decision.

    `in_doubt` is told of a write that is left without a known outcome, which its caller must not repeat.
    """
    unsafe = doubtful = False
    try:
        while True:
            unsafe, doubtful = action.effect == "write", False
            outcome = yield action
            if isinstance(outcome, Done):
                break
            if isinstance(outcome, Failed):
                raise StepError(outcome.code, outcome.message, action.position)
            if isinstance(outcome, Unknown):
                doubtful, unsafe = True, unsafe or has_expired(outcome)
                if outcome.cause in ("timeout", "limit"):
                    raise CutShort(action, outcome)
                if unsafe and (decided := (yield from ask_operator(action, AMBIGUOUS))):
                    outcome = decided
                    break
            elif action.wanted and not action.wanted():
                raise Withdrawn
            action = replace(action, step=action.step.next_attempt())
    except (StepError, Cancelled) as ending:
        if isinstance(ending, StepError):
            ending.of(action.step)
        if unsafe and (doubtful or (isinstance(ending, Cancelled) and leaves_doubt(ending.reply))):
            in_doubt(action)
        raise
    if unsafe and leaves_doubt(outcome):
        in_doubt(action)
    return outcome.value


def has_expired(outcome: object) -> bool:
    return isinstance(outcome, Unknown) and bool(outcome.partial.get(EXPIRED))


def leaves_doubt(outcome: object) -> bool:
    return isinstance(outcome, Unknown) or (isinstance(outcome, Done) and was_killed(outcome.value))


def was_killed(result: Json) -> bool:
    """Whether the process was ended by something other than the run, with its work perhaps half done."""
    return isinstance(result, dict) and (
        "signal" in result or result.get("exitCode") in SIGNALLED or bool(result.get("cutOff"))
    )


def awaited(request: Timer | Wait | Hold) -> Program[Json]:
    """A fork may inherit that a step was given up, and not the cause. It is then asked for again."""
    while not isinstance(outcome := (yield request), Done):
        request = replace(request, step=request.step.next_attempt())
    return outcome.value


def ask_operator(action: Action, code: str) -> Program[Done | None]:
    """Holds the run. Returns the result that the operator vouches for, or None for "again"."""
    decision = yield from awaited(Hold(action.step, action, code))
    if decision["decision"] == "fail":
        told = (decision["result"] or {}).get("error", {})
        code, message = told.get("code", RESOLVED_AS_FAILED), "An operator resolved this step as failed"
        raise StepError(code, message, action.position, told.get("details"))
    return Done(decision["result"]) if decision["decision"] == "done" else None


class CutShort(StepError):
    """An action stopped by its timeout or by a limit."""

    def __init__(self, action: Action, outcome: Unknown) -> None:
        if outcome.cause == "timeout":
            message = f"Step timed out after {action.timeout:g}s"
        else:
            message = f"Step was stopped: {outcome.partial['limit']}"
        caveat = "" if action.effect == "read" else "; it may have taken effect"
        super().__init__(f"flow.{outcome.cause}", message + caveat, action.position)
