"""What happens when an action's outcome is unknown. This is the promise, in one place."""

from msgspec.structs import replace

from perdure.definition.canonical import Json
from perdure.engine.requests import Action, Done, Failed, Hold, Program, StepError, Unknown

AMBIGUOUS = "flow.action_ambiguous"
WITHHELD = "flow.value_withheld"


def perform(action: Action) -> Program[Json]:
    """Returns the action's result or raises StepError, and repeats a write only on a decision."""
    while True:
        outcome = yield action
        if isinstance(outcome, Done):
            return outcome.value
        if isinstance(outcome, Failed):
            raise StepError(outcome.code, outcome.message, action.position)
        if isinstance(outcome, Unknown):
            if outcome.cause in ("timeout", "limit"):
                raise CutShort(action, outcome)
            if action.effect == "write" and (decided := (yield from ask_operator(action, AMBIGUOUS))):
                return decided.value
        action = replace(action, step=action.step.next_attempt())


def reissue(action: Action) -> Program[Json]:
    """Gets a recorded action's withheld result afresh. `action` carries an attempt that is not used yet."""
    if action.effect == "write":
        if decided := (yield from ask_operator(action, WITHHELD)):
            return decided.value
        action = replace(action, step=action.step.next_attempt())
    return (yield from perform(action))


def ask_operator(action: Action, code: str) -> Program[Done | None]:
    """Holds the run. Returns the result that the operator vouches for, or None for "again"."""
    decision = (yield Hold(action.step, action, code)).value
    if decision["decision"] == "fail":
        raise StepError(
            "flow.resolved_as_failed", "An operator resolved this step as failed", action.position
        )
    return Done(decision["result"]) if decision["decision"] == "done" else None


class CutShort(StepError):
    """An action stopped by its timeout or by a limit. `uncertain` forbids any policy to repeat it."""

    def __init__(self, action: Action, outcome: Unknown) -> None:
        self.uncertain = action.effect == "write"
        if outcome.cause == "timeout":
            message = f"Step timed out after {action.timeout:g}s"
        else:
            message = f"Step was stopped: {outcome.partial['limit']}"
        caveat = "" if action.effect == "read" else "; it may have taken effect"
        super().__init__(f"flow.{outcome.cause}", message + caveat, action.position)
