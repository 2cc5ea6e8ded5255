"""For how long a keyed write may be sent again.

Such a write is safe to repeat only while the service remembers its idempotency key. The time counts from the
first send with that key, in this run or in one that it was forked from. Once it is up, a write that may have
taken effect is not sent again. The attempt gets an unknown outcome, which is recorded like any other, so a
replay never looks at the clock.
"""

import re
import stat
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.engine.requests import Action, StepId, Unknown
from perdure.engine.unknown_outcome import AMBIGUOUS, EXPIRED, was_killed
from perdure.execution.locations import Whereabouts
from perdure.execution.unsettled_writes import unsettled_status
from perdure.journal.codec import Facts
from perdure.journal.models import checked
from perdure.journal.records import Event
from perdure.journal.timestamps import seconds_of
from perdure.store.sqlite.database import RunDatabase

_KEY = "idempotency_key"
"""Part of the names by which a command and a Python function get the key."""
_WORKFLOWS = ".md", ".yaml", ".yml", ".json"
_SCRIPT_BYTES = 1024 * limits.KIB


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
        self._keyed_files: dict[Path, bool] = {}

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
            is_keyed = self._is_keyed_command(action.arguments)
        elif action.arguments.get("call") == PYTHON:
            is_keyed = self._has_keyed_module or self._is_keyed_beside_graph(action.arguments["with"])
        else:
            is_keyed = False
        return limits.KEY_SECONDS if is_keyed else None

    def _is_keyed_command(self, arguments: JsonObject) -> bool:
        """It may leave the key to a script that it runs, from the snapshot or from its directory."""
        texts = list(withheld.strings(arguments))
        if any(_KEY in text.lower() for text in texts):
            return True
        if any(not path.endswith(_WORKFLOWS) for path in self._keyed_sources):
            return True
        if (home := self._whereabouts.directory) is None:
            return False
        words = {word for text in texts for word in re.findall(r"[-+\w./]+", text)}
        paths = (word for word in words if ("." in word or "/" in word) and not word.endswith(_WORKFLOWS))
        return any(self._is_keyed_file(home / arguments.get("directory", ".") / path) for path in paths)

    @property
    def _has_keyed_module(self) -> bool:
        return any(path.endswith(".py") for path in self._keyed_sources)

    def _is_keyed_beside_graph(self, given: Json) -> bool:
        """A graph's modules are not in its snapshot."""
        module = str(given.get("function")).partition(":")[0] if isinstance(given, dict) else ""
        stem = self._whereabouts.folder / module.replace(".", "/")
        return bool(module) and any(map(self._is_keyed_file, (Path(f"{stem}.py"), stem / "__init__.py")))

    def _is_keyed_file(self, file: Path) -> bool:
        if file not in self._keyed_files:
            self._keyed_files[file] = _names_key(file)
        return self._keyed_files[file]

    @cached_property
    def _keyed_sources(self) -> list[str]:
        sources = self._database.bundle.sources if self._database.bundle else {}
        return [path for path, code in sources.items() if _KEY.encode() in code.lower()]

    @cached_property
    def _whereabouts(self) -> Whereabouts:
        stored = self._database.retrieval()
        return Whereabouts.stored(stored and stored.metadata)


def _names_key(file: Path) -> bool:
    """A command's word may also name a pipe, a device or a large file of data, and those are left alone."""
    try:
        found = file.stat()
        is_script = stat.S_ISREG(found.st_mode) and 0 < found.st_size <= _SCRIPT_BYTES
        return is_script and _KEY.encode() in file.read_bytes().lower()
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
