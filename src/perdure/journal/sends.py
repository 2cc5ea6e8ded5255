"""What the journal says of earlier sends of a write, which decides whether it may be sent again.

A *keyed* write is safe to repeat only while the service remembers its idempotency key, so the fold keeps when
each key was first used. An *unsettled* write is one over HTTP that semantics 1 recorded as failed, though its
status leaves the outcome unknown. Both outlast a fork, whose `Forked` record has what it does not inherit.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import AMBIGUOUS, EXPIRED, was_killed
from perdure.journal.records import ActionEnded, Forked, Intent, KeyUse, Record, Resolved, StepDropped
from perdure.journal.timestamps import seconds_of


class Sends:
    """An incremental fold."""

    def __init__(self, journal: Iterable[Record] = ()) -> None:
        self.key_uses: dict[str, KeyUse] = {}
        self.unsettled: dict[str, int] = {}
        """The status of each unsettled write, by its step's path without the marks of retries and redos."""
        self.sequence = 0
        """That of the last record which has been added."""
        self._open: dict[StepId, tuple[str, str]] = {}
        """The key and the time of each keyed intent that has no outcome yet."""
        self._keys_by_path: dict[str, str] = {}
        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        self.sequence = record.sequence
        match record:
            case Intent():
                self._add_intent(record)
            case ActionEnded():
                self._add_outcome(record)
            case StepDropped(kind="action"):
                self._open.pop(record.step, None)
            case Resolved():
                self.unsettled.pop(record.step.untried, None)
                if record.decision != "done":
                    self._settle(self._keys_by_path.get(record.step.path))
            case Forked():
                self.key_uses |= record.carried.sent
                if record.carried.unsettled is not None:
                    self.unsettled = dict(record.carried.unsettled)

    def all_key_uses(self) -> dict[str, KeyUse]:
        """Also counts each intent that is still open as a write that may have taken effect."""
        uses = dict(self.key_uses)
        for key, at in self._open.values():
            uses[key] = _used(uses.get(key), at, is_at_stake=True)
        return uses

    def keys_at_stake(self) -> set[str]:
        """The keys under which a write may have taken effect, in this run or one that it was forked from."""
        return {key for key, use in self.all_key_uses().items() if use.at_stake_since is not None}

    def key_uses_beyond(self, inherited: "Sends") -> dict[str, KeyUse]:
        """What a fork must be told of keys, since the records that it inherits do not say it."""
        known = inherited.all_key_uses()
        return {key: use for key, use in self.all_key_uses().items() if known.get(key) != use}

    def unsettled_beyond(self, inherited: "Sends") -> dict[str, int] | None:
        """The unsettled writes, or None if the records that a fork inherits say the same."""
        return None if self.unsettled == inherited.unsettled else self.unsettled

    def _add_intent(self, intent: Intent) -> None:
        if intent.reconciled:
            self.unsettled.pop(intent.step.untried, None)
        if intent.effect == "safe" and (key := intent.idempotency_key):
            self._open[intent.step] = key, intent.at
            self._keys_by_path[intent.step.path] = key
            if intent.reconciled:
                self._settle(key)

    def _add_outcome(self, record: ActionEnded) -> None:
        keyed = self._open.pop(record.step, None)
        if record.did_no_work:
            return
        if status := _unsettled_status(record):
            self.unsettled[record.step.untried] = status
        elif self.unsettled:
            self.unsettled.pop(record.step.untried, None)
        if keyed and not (record.cause and (record.value or {}).get(EXPIRED)):
            key, at = keyed
            is_at_stake = bool(status) or _may_have_taken_effect(record)
            self.key_uses[key] = _used(self.key_uses.get(key), at, is_at_stake=is_at_stake)

    def _settle(self, key: str | None) -> None:
        """An operator or a reconcile has said that no earlier send with this key matters."""
        if key is not None and key in self.key_uses:
            self.key_uses[key] = replace(self.key_uses[key], at_stake_since=None)


def _used(use: KeyUse | None, at: str, *, is_at_stake: bool) -> KeyUse:
    use = use or KeyUse(seconds_of(at))
    return replace(use, at_stake_since=seconds_of(at)) if is_at_stake and use.at_stake_since is None else use


def _may_have_taken_effect(record: ActionEnded) -> bool:
    if record.code in (None, AMBIGUOUS, "action.result") or was_killed(record.value):
        return True
    return bool(_error_of(record).get("took_effect"))


def _unsettled_status(record: ActionEnded) -> int | None:
    """The server error or redirect, if this record of semantics 1 took one as a failure."""
    if record.semantics != 1 or record.action != "http" or record.code is None:
        return None
    # The details are the response as canonical JSON, whose last member is the status. Only that is read,
    # since a mask over a secret in the headers or the body may have left the rest invalid.
    status = str(_error_of(record).get("details")).rpartition('"status":')[2].removesuffix("}")
    return int(status) if status.isdecimal() and int(status) // 100 in (3, 5) else None


def _error_of(record: ActionEnded) -> dict[str, object]:
    error = record.value.get("error") if isinstance(record.value, dict) else None
    return error if isinstance(error, dict) else {}
