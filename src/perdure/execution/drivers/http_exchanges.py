"""The actions over HTTP, of every form, for the live driver and for workers. Each blocks a thread."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from perdure.connectors import agent
from perdure.connectors.http import exchanges
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown
from perdure.engine.unknown_outcome import ONLY_READS, UNSETTLED
from perdure.secrets.masking import Secrets


def perform(
    action: Action,
    key: str,
    environment: Mapping[str, str],
    is_wanted: Callable[[], bool],
    *,
    secrets: Secrets | None = None,
    directory: Path | None = None,
) -> Outcome:
    """What is recorded of a Workfile's response is only what the action's `context` makes of it."""
    secrets = secrets or Secrets({}, guessing=False)
    # A read that takes too long is given up by whoever started this, and counts as timed out.
    timeout = action.timeout and action.timeout + (action.effect == "read")
    if action.type == "agent":
        asked = without_declared_secrets(action.arguments, secrets)
        return agent.turn(asked, environment=environment, timeout=timeout, is_wanted=is_wanted)
    is_fetch = action.type == "fetch"
    request = action.arguments["input" if is_fetch else "request"]
    outcome = exchanges.exchange(
        request,
        writes=not (is_fetch or action.effect == "read" or ONLY_READS in action.arguments),
        key=key,
        environment=environment,
        timeout=timeout or (math.inf if is_fetch else None),
        is_wanted=is_wanted,
        directory=directory,
    )
    if is_fetch and isinstance(outcome, Failed):
        return replace(outcome, message=f"Cannot fetch {request['url']}: {outcome.message}")
    if isinstance(outcome, Unknown):
        return replace(outcome, partial=secrets.mask_json(outcome.partial))
    if isinstance(outcome, Done) and not is_fetch:
        return outcome_of(action.context(outcome.value), secrets)
    return outcome


def outcome_of(told: JsonObject, secrets: Secrets) -> Outcome:
    """`told` is what an action's `context` has made of its response."""
    return Unknown("lost", secrets.mask_json(told[UNSETTLED])) if UNSETTLED in told else Done(told)


def without_declared_secrets(asked: JsonObject, secrets: Secrets) -> JsonObject:
    """A tool's result may echo one, and the model's host is not among those that it is meant for."""
    declared = Secrets(secrets.declared, guessing=False)
    return asked | {
        "history": [call | {"result": declared.mask(call["result"])} for call in asked["history"]]
    }
