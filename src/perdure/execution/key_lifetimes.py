"""For how long a service is taken to remember the idempotency key of a write.

A manifest or a plug-in may say so. A command or a Python function that is marked idempotent and names the key
is taken to depend on it, and gets a default lifetime.
"""

import re
import stat
from functools import cached_property
from pathlib import Path

from perdure import limits
from perdure.connectors import registry
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.catalog import PYTHON
from perdure.engine.requests import Action, Unknown
from perdure.engine.unknown_outcome import EXPIRED
from perdure.execution.locations import RunLocations
from perdure.store.sqlite.database import RunDatabase

_KEY = "idempotency_key"
"""Part of the names by which a command and a Python function get the key."""
_WORKFLOWS = ".md", ".yaml", ".yml", ".json"
_SCRIPT_BYTES = 1024 * limits.KIB


class KeyLifetimes:
    def __init__(self, database: RunDatabase) -> None:
        self._database = database
        self._keyed_files: dict[Path, bool] = {}

    def of(self, action: Action) -> float | None:
        """In seconds. None for a safe write that does not depend on its key."""
        if action.key_lifetime is not None:
            return action.key_lifetime
        if registry.handler_class(action).runs_script and not action.background:
            is_keyed = self._is_keyed_command(action.arguments)
        elif action.arguments.get("call") == PYTHON:
            is_keyed = self._has_keyed_module or self._is_keyed_beside_graph(action.arguments["with"])
        else:
            is_keyed = False
        return limits.KEY_SECONDS if is_keyed else None

    def _is_keyed_command(self, arguments: JsonObject) -> bool:
        """A command may leave the key to a script that it runs, from the snapshot or from its directory."""
        texts = list(withheld.strings(arguments))
        if any(_KEY in text.lower() for text in texts):
            return True
        if any(not path.endswith(_WORKFLOWS) for path in self._keyed_sources):
            return True
        if (home := self._locations.directory) is None:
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
        stem = self._locations.folder / module.replace(".", "/")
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
    def _locations(self) -> RunLocations:
        stored = self._database.retrieval()
        return RunLocations.stored(stored and stored.metadata)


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
