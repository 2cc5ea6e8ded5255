"""A Workfile's actions over HTTP, for the live driver. They block, and run on a thread each."""

from collections.abc import Callable, Mapping

from perdure.connectors import chat, web
from perdure.engine.requests import Action, Done, Outcome


def perform(
    action: Action, key: str, environment: Mapping[str, str], is_wanted: Callable[[], bool]
) -> Outcome:
    """What is recorded of a response is only what the action's `context` makes of it."""
    # A read that takes too long is given up by whoever started this, and counts as timed out.
    timeout = action.timeout and action.timeout + (action.effect == "read")
    if action.type == "agent":
        return chat.turn(action.arguments, environment=environment, timeout=timeout, is_wanted=is_wanted)
    outcome = web.exchange(
        action.arguments["request"],
        writes=action.effect != "read",
        key=key,
        environment=environment,
        timeout=timeout,
        is_wanted=is_wanted,
    )
    return Done(action.context(outcome.value)) if isinstance(outcome, Done) else outcome
