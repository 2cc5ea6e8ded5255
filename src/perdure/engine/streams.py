"""Says where the output of an action's process goes.

An action that runs a process names a mode for each of its streams, in the argument `streams`:

    show      printed as it comes, on the stream of the same name
    aside     printed as it comes, on standard error
    hide      kept in the result, and not printed
    capture   a value for the program, and not printed
"""

import functools
from typing import NamedTuple

from perdure.engine.requests import Action


class Routing(NamedTuple):
    shown: tuple[str, ...]
    """The streams that are printed as they come."""
    aside: bool
    """Whether standard output is printed on standard error."""
    logged: tuple[str, ...]
    """The captured streams that also go to the logs, masked, though an execution does not print them."""


def modes(action: Action) -> dict[str, str]:
    """The mode of each stream. An action that runs no process has none."""
    found: dict[str, str] = action.arguments.get("streams", {})
    return found


def routing(action: Action) -> Routing:
    # A runbook's fence, which is the only action with an outline, captures a stream because its author does
    # not want it shown. Other actions capture their streams without being asked to.
    may_log = not (action.secret or action.refresh or action.outline)
    given = action.arguments.get("streams", {})
    return _routing(tuple(given.items()), may_log)


@functools.cache
def _routing(given: tuple[tuple[str, str], ...], may_log: bool) -> Routing:
    return Routing(
        shown=tuple(stream for stream, mode in given if mode in ("show", "aside")),
        aside=any(mode == "aside" for _, mode in given),
        logged=tuple(stream for stream, mode in given if mode == "capture" and may_log),
    )
