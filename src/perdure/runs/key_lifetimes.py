"""For how long a keyed write may be sent again.

Such a write is safe to repeat only while the service remembers its idempotency key. The time counts from the
first send with that key, in this run or in one that it was forked from. Once it is up, a write that may have
taken effect is not sent again. The attempt gets an unknown outcome, which is recorded like any other, so a
replay never looks at the clock.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.engine.policy import AMBIGUOUS, EXPIRED, was_killed
from perdure.engine.requests import Action, StepId, Unknown
from perdure.runs.unsettled_writes import unsettled_status
from perdure.runs.whereabouts import Whereabouts
from perdure.store.database import RunDatabase
from perdure.store.records import Event, Facts
from perdure.store.rows import checked, seconds_of

_KEY = "idempotency_key"
"""Part of the names by which a command and a Python function get the key."""


class _Use(Struct, frozen=True, array_like=True):
    """Of one key."""

    first_sent: float
    at_stake_since: float | None = None
    """When the first write was sent that took effect, or may have."""


class _Sends:
    """A fold over a journal."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.uses: dict[str, _Use] = {}
        self.sequence = 0
        self._open: dict[StepId, tuple[str, str]] = {}
        """The key and the time of each intent that has no outcome yet."""
        self._keys: dict[str, str] = {}
        """By path."""
        self.add(events)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.sequence = event.sequence
            if event.type == "forked":
                self.uses |= checked(event.value.get("sent", {}), dict[str, _Use], "the record of a fork")
            elif facts := event.facts:
                self._add(event, facts)

    def with_open_intents(self) -> dict[str, _Use]:
        for key, at in self._open.values():
            self._sent(key, at, is_at_stake=True)
        return self.uses

    def _add(self, event: Event, facts: Facts) -> None:
        step = facts.step_id
        if facts.opens == "action" and facts.effect == "safe" and facts.key:
            self._open[step], self._keys[step.path] = (facts.key, facts.at), facts.key
            if event.description.get("terms", {}).get("reconciled"):
                self._settle(facts.key)
        elif facts.closes == "action" and (intent := self._open.pop(step, None)):
            # With any other status, it was dropped or never left this machine.
            if event.status == "ok" and not (facts.cause and (event.value or {}).get(EXPIRED)):
                self._sent(*intent, is_at_stake=_may_have_taken_effect(event, facts))
        elif facts.decision in ("again", "fail") and step.path in self._keys:
            self._settle(self._keys[step.path])

    def _sent(self, key: str, at: str, *, is_at_stake: bool) -> None:
        use = self.uses.setdefault(key, _Use(seconds_of(at)))
        if is_at_stake and use.at_stake_since is None:
            self.uses[key] = replace(use, at_stake_since=seconds_of(at))

    def _settle(self, key: str) -> None:
        """An operator or a reconcile has said that no earlier send is to be minded."""
        if key in self.uses:
            self.uses[key] = replace(self.uses[key], at_stake_since=None)


def _may_have_taken_effect(event: Event, facts: Facts) -> bool:
    if facts.code in (None, AMBIGUOUS, "action.result") or was_killed(event.value):
        return True
    error = event.value.get("error") if isinstance(event.value, dict) else None
    if not isinstance(error, dict):
        return False
    return bool(unsettled_status(event) or error.get("took_effect"))


class KeyLifetimes:
    """It reads the journal only in a run that has a keyed write."""

    def __init__(self, database: RunDatabase) -> None:
        self._database = database
        self._sends = _Sends()
        self._keyed_modules: dict[str, bool] = {}

    def dated(self, action: Action, key: str) -> Action:
        """The action, with its `send_by` if it has one. Its intent has been committed."""
        if action.effect != "safe" or (lifetime := self._lifetime(action)) is None:
            return action
        self._sends.add(self._database.events(after=self._sends.sequence))
        if (use := self._sends.uses.get(key)) is None or use.at_stake_since is None:
            return action
        # A service that had forgotten the key by then has counted afresh.
        was_remembered = use.at_stake_since - use.first_sent < lifetime
        return replace(action, send_by=(use.first_sent if was_remembered else use.at_stake_since) + lifetime)

    def _lifetime(self, action: Action) -> float | None:
        """Code that is marked idempotent and names the key is taken to depend on it."""
        if action.key_lifetime is not None:
            return action.key_lifetime
        if action.type in ("exec", "eval") and not action.background:
            is_keyed = any(_KEY in text.lower() for text in withheld.strings(action.arguments))
        elif action.arguments.get("call") == PYTHON:
            is_keyed = self._has_keyed_module or self._is_keyed_beside_graph(action.arguments["with"])
        else:
            is_keyed = False
        return limits.KEY_SECONDS if is_keyed else None

    @cached_property
    def _has_keyed_module(self) -> bool:
        sources = self._database.bundle.sources if self._database.bundle else {}
        return any(path.endswith(".py") and _KEY.encode() in code.lower() for path, code in sources.items())

    def _is_keyed_beside_graph(self, given: Json) -> bool:
        """A graph's modules are not in its snapshot."""
        module = str(given.get("function")).partition(":")[0] if isinstance(given, dict) else ""
        if module and module not in self._keyed_modules:
            stored = self._database.retrieval()
            stem = Whereabouts.stored(stored and stored.metadata).folder / module.replace(".", "/")
            self._keyed_modules[module] = any(map(_names_key, (Path(f"{stem}.py"), stem / "__init__.py")))
        return self._keyed_modules.get(module, False)


def _names_key(file: Path) -> bool:
    try:
        return _KEY.encode() in file.read_bytes().lower()
    except (OSError, ValueError):
        return False


def expiry(send_by: float | None, now: float) -> Unknown | None:
    """The outcome of a write that it is too late to send."""
    if send_by is None or now < send_by:
        return None
    reason = "it was sent too long ago for the service to be sure to remember its idempotency key"
    return Unknown("lost", {"reason": reason, EXPIRED: True})


def carried_over(events: Iterable[Event], inherited: Iterable[Event]) -> JsonObject:
    """For the record of a fork: what the source knows of its keys, and the inherited events do not say."""
    known, told = _Sends(events).with_open_intents(), _Sends(inherited).with_open_intents()
    missing = {key: list(msgspec.structs.astuple(use)) for key, use in known.items() if told.get(key) != use}
    return {"sent": missing} if missing else {}


def at_stake(events: Iterable[Event]) -> set[str]:
    """The keys under which a write may have taken effect, in this run or in one that it was forked from."""
    return {key for key, use in _Sends(events).with_open_intents().items() if use.at_stake_since is not None}
