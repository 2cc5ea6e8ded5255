"""Reads `on`, which says what to run and whom to notify when something happens to a run."""

import re
from collections.abc import Sequence
from typing import Any

from perdure.errors import Position, WorkflowCandidateError, suggestion
from perdure.journal.settings import Hook
from perdure.languages.common.yaml.nodes import Mapping, as_typed

EVENTS = "waiting", "held", "failed", "completed", "cancelled"
_KINDS = "run", "notify"
_ENTRIES = "`run: SCRIPT` or `notify: VARIABLE`"


def read_hooks(section: Mapping, events: Sequence[str] = EVENTS) -> tuple[Hook, ...]:
    """`section` has the key `on`."""
    declared = section["on"]
    if not isinstance(declared, Mapping):
        message = "on must map events to their hooks, such as failed: [{notify: SLACK_URL}]"
        raise _error(message, section.positions["on"])
    hooks: list[Hook] = []
    for event, entries in declared.items():
        position = declared.positions[event]
        if event not in events:
            advice = suggestion(event, events) or f"; the events are {', '.join(events)}"
            raise _error(f"on.{event} is not a known event{advice}", position)
        if not isinstance(entries, list):
            raise _error(f"on.{event} must be a list, and each of its items {_ENTRIES}", position)
        hooks += (_hook(event, entry, position) for entry in entries)
    return tuple(hooks)


def _hook(event: str, entry: Any, position: Position) -> Hook:
    if not isinstance(entry, Mapping) or not entry:
        raise _error(f"each item of on.{event} must be {_ENTRIES}", position)
    for key in entry:
        if key not in _KINDS:
            advice = suggestion(key, _KINDS) or f"; a hook is {_ENTRIES}"
            raise _error(f"on.{event} has the unknown key {key}{advice}", entry.positions[key])
    if len(entry) > 1:
        raise _error(f"on.{event} has run and notify in one item; give each its own", entry.positions["run"])
    ((kind, value),) = entry.items()
    text, position = as_typed(value), entry.positions[kind]
    if kind == "run":
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise _error(f"on.{event}: run takes a shell script", position)
        return Hook(event, run=text)
    # The value is not quoted in the message, since it may well be the URL.
    if not isinstance(text, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise _error(
            f"on.{event}: notify takes the name of an environment variable, such as SLACK_URL, without a $."
            " The Apprise URL is a secret, and goes in that variable",
            position,
        )
    return Hook(event, notify=text)


def _error(message: str, position: Position) -> WorkflowCandidateError:
    return WorkflowCandidateError("workflow.invalid", message, position)
