"""The writes over HTTP that semantics 1 recorded as failed, though their status leaves them unknown.

Such a record replays as it was written. But an enclosing `retry`, a recovery, `perdure retry` or a successor
may come to the step again. That attempt is not sent. It gets an unknown outcome instead, and from then on the
write is in doubt like any other.
"""

import re
from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Unknown
from perdure.engine.unknown_outcome import EXPIRED
from perdure.journal.models import checked
from perdure.journal.records import Event
from perdure.store.sqlite.database import RunDatabase

_MEMBER = "unsettled"
"""Of the record of a fork."""


def unsettled_status(event: Event) -> int | None:
    """The server error or redirect, if this record of semantics 1 took one as a failure."""
    if not (event.facts and event.facts.semantics == 1 and isinstance(event.value, dict)):
        return None
    error = event.value.get("error")
    message = error.get("message", "") if isinstance(error, dict) else ""
    found = re.search(r"answered with status ([35]\d\d)", message)
    return int(found[1]) if found else None


class _Statuses:
    """A fold over a journal."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.by_step: dict[str, int] = {}
        """By a step's path, without the marks of retries and redos."""
        self.sequence = 0
        self.add(events)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.sequence = event.sequence
            if event.type == "forked" and _MEMBER in event.value:
                self.by_step = checked(event.value[_MEMBER], dict[str, int], "the record of a fork")
            elif not (facts := event.facts) or not facts.step:
                continue
            elif facts.closes == "action" and (status := unsettled_status(event)):
                self.by_step[facts.step_id.untried] = status
            elif self.by_step and _supersedes(event):
                self.by_step.pop(facts.step_id.untried, None)


def _supersedes(event: Event) -> bool:
    """Whether the step has a later outcome, or an operator or a reconcile has said what became of it."""
    assert event.facts
    has_outcome = event.facts.closes == "action" and event.status == "ok"
    return bool(has_outcome or event.facts.decision or event.description.get("terms", {}).get("reconciled"))


class UnsettledWrites:
    def __init__(self, database: RunDatabase) -> None:
        self._database = database
        self._statuses: _Statuses | None = None

    def doubt(self, action: Action) -> Unknown | None:
        """The outcome of a write that is not to be sent. Its intent has been committed."""
        if action.type != "http" or action.effect != "write":
            return None
        # No such record is added any more, so most runs read their journal only once.
        statuses = self._statuses = self._statuses or _Statuses(self._database.events())
        if action.step.untried not in statuses.by_step:
            return None
        statuses.add(self._database.events(after=statuses.sequence))
        status = statuses.by_step.get(action.step.untried)
        if status is None or not action.context.leaves_unknown(status):
            return None
        reason = f"it was answered with status {status} before"
        return Unknown("lost", {"reason": reason, EXPIRED: True})


def carried_over(events: Iterable[Event], inherited: Iterable[Event]) -> JsonObject:
    """For the record of a retry or a successor, if the inherited events do not say the same."""
    known = _Statuses(events).by_step
    return {} if known == _Statuses(inherited).by_step else {_MEMBER: known}
