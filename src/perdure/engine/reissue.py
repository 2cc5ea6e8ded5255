"""The program by which a run gets a withheld value that is not sealed, or that no key opens."""

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import semantics
from perdure.engine.requests import Action, Program
from perdure.engine.semantics import Rule
from perdure.engine.unknown_outcome import WITHHELD, ask_operator, perform

BRANCH = "reissue:"
"""What the name of such a program's branch begins with. Its steps are no steps of the workflow's."""


def reissue(action: Action) -> Program[Json]:
    """Gets a recorded action's result afresh. `action` carries an attempt that is not used yet.

    The value may come out differently, so this takes a decision unless the step is marked `refresh`.
    """
    action = replace(action, wanted=None, refetch=action.step.attempt if action.refresh else 0)
    if (yield from semantics.applies(Rule.SEALED_VALUES)):
        needs_decision = not action.refresh
    else:
        needs_decision = action.effect == "write"
    if needs_decision:
        if decided := (yield from ask_operator(action, WITHHELD)):
            return decided.value
        action = replace(action, step=action.step.next_attempt())
    return (yield from perform(action))
