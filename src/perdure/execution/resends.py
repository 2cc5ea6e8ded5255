"""Keeps a write from being sent again where that is no longer safe.

That is so for a keyed write whose key the service may have forgotten, and for a write that semantics 1 left
unsettled: see `journal.sends`. An enclosing retry, a recovery, `perdure retry` or a successor may come to
either. The attempt is then not sent. It gets an unknown outcome, which is recorded like any other, so a
replay never looks at the clock, and from then on the write is in doubt.
"""

from typing import Protocol, runtime_checkable

from msgspec.structs import replace

from perdure.engine.requests import Action, Unknown
from perdure.engine.unknown_outcome import EXPIRED
from perdure.execution.key_lifetimes import KeyLifetimes, expiry
from perdure.journal.sends import Sends
from perdure.journal.state import Progress
from perdure.store.sqlite.database import RunDatabase


@runtime_checkable
class _JudgesStatuses(Protocol):
    """The `context` of an action over HTTP."""

    def leaves_unknown(self, status: int) -> bool: ...


class ResendGuard:
    """It follows the journal only in a run that has such a write. The action's intent must be committed."""

    def __init__(self, database: RunDatabase, progress: Progress) -> None:
        self._database = database
        self._lifetimes = KeyLifetimes(database)
        self._sends = Sends()
        began_under = progress.settings.semantics if progress.settings else 1
        self._may_have_unsettled = began_under == 1 or progress.inherited_until > 0

    def dated(self, action: Action, key: str) -> Action:
        """The action, with the time by which it must be sent if it has one."""
        if action.effect != "safe" or (lifetime := self._lifetimes.of(action)) is None:
            return action
        if (use := self._current().key_uses.get(key)) is None or use.at_stake_since is None:
            return action
        # A service that had forgotten the key by then has counted afresh.
        was_remembered = use.at_stake_since - use.first_sent < lifetime
        return replace(action, send_by=(use.first_sent if was_remembered else use.at_stake_since) + lifetime)

    def refusal(self, dated: Action, now: float) -> Unknown | None:
        """The outcome of a write that is not to be sent."""
        if dated.send_by is not None:
            return expiry(dated.send_by, now)
        if not self._may_have_unsettled or dated.effect != "write":
            return None
        if not isinstance(dated.context, _JudgesStatuses):
            return None
        unsettled = self._current().unsettled
        # No write becomes unsettled any more, so a run that has none need not look again.
        self._may_have_unsettled = bool(unsettled)
        status = unsettled.get(dated.step.untried)
        if status is None or not dated.context.leaves_unknown(status):
            return None
        return Unknown("lost", {"reason": f"it was answered with status {status} before", EXPIRED: True})

    def _current(self) -> Sends:
        for record in self._database.events(after=self._sends.sequence):
            self._sends.add(record)
        return self._sends
