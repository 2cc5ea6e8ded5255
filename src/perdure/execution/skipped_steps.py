"""What a program gets for a step that an operator has skipped.

Nothing of the step happens, and the program goes on as though it had succeeded. Its value is never made up:
the result holds `withheld.not_given`, so a run that comes to read it is held until somebody gives it.
"""

from pathlib import Path

from perdure.connectors import registry
from perdure.connectors.context import DryRunContext
from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path, withheld
from perdure.engine.requests import Action, Done, Outcome

_MARK = "$skipped"


def can_skip(action_type: str, path: str, *, has_terms: bool) -> bool:
    """Whether a program can go on without such an action. It cannot without an eval block's names."""
    if step_path.is_helper(path) or action_type not in registry.HANDLERS:
        return False
    handler = registry.load(action_type)
    return has_terms or not (handler.names_its_file or handler.result_shape == "bindings")


def is_skippable(action: Action) -> bool:
    if action.background or action.work:
        return False
    return can_skip(action.type, action.step.path, has_terms=action.terms is not None)


def outcome(path: str) -> Done:
    """It only says that the step was skipped. `result_for` gives what the program gets in its place."""
    return Done({_MARK: withheld.not_given(path)})


def is_skip(ended: Outcome) -> bool:
    return isinstance(ended, Done) and isinstance(ended.value, dict) and _MARK in ended.value


def result_for(action: Action) -> JsonObject:
    """Returns a result of the action's own shape, with a stand-in for all that the action would give."""
    unknown = withheld.not_given(action.step.path)
    if action.terms is not None:
        return {"value": unknown}
    rehearsed = registry.handler_class(action).dry_run(action, DryRunContext(Path(), lambda text: None))
    assert isinstance(rehearsed, Done)
    shaped = {name: unknown if withheld.is_whole(part) else part for name, part in rehearsed.value.items()}
    return dict.fromkeys(action.captured, unknown) | shaped
