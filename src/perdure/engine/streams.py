"""Says where the output of an action's process goes.

An action that runs a process names a mode for each of its streams, in the argument `streams`:

    show      printed as it comes, on the stream of the same name
    aside     printed as it comes, on standard error
    hide      kept in the result, and not printed
    capture   a value for the program, and not printed
"""

from perdure.engine.requests import Action

_PRINTED = "show", "aside"


def modes(action: Action) -> dict[str, str]:
    """The mode of each stream. An action that runs no process has none."""
    found: dict[str, str] = action.arguments.get("streams", {})
    return found


def shown(action: Action) -> tuple[str, ...]:
    """The streams that are printed as they come."""
    return tuple([stream for stream, mode in modes(action).items() if mode in _PRINTED])


def is_aside(action: Action) -> bool:
    """Whether the action's standard output is printed on standard error."""
    return "aside" in modes(action).values()


def logged(action: Action) -> tuple[str, ...]:
    """The captured streams that also go to the logs, masked, though an execution does not print them.

    A runbook's fence, which is the only action with an outline, captures a stream because its author does not
    want it shown. Other actions capture their streams without being asked to.
    """
    if action.secret or action.refresh or action.outline:
        return ()
    return tuple([stream for stream, mode in modes(action).items() if mode == "capture"])
