"""Starts a fence in the state of its shell session, and works out what it has changed.

The state so far is the action's `context`. A bash fence gets all of it, and may change it unless it is a
daemon. A fence in another language gets the directory and the exported variables.
"""

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from typing import IO

from msgspec.structs import replace

from perdure import limits
from perdure.connectors.shell import session_script
from perdure.definition import shell_changes
from perdure.definition.canonical_json import JsonObject, sha256
from perdure.definition.shell_changes import Variable
from perdure.engine.requests import Action
from perdure.secrets.masking import Secrets

_FIRST_DESCRIPTOR = 100
"""Scripts use low numbers for redirections of their own."""
_SECRET_NAME = re.compile(
    r"(?i)(?:secret|token|passw(?:or)?d|(?<![a-z])pass|(?:api|access|private|secret)_?key)\Z"
)
_SHORTEST_SECRET = 4
_SHORTEST_GUESS = 8


def environment_for(state: dict[str, str], inherited: Mapping[str, str]) -> dict[str, str]:
    """The environment that a program would get from the session's shell."""
    environment = {name: value for name, value in inherited.items() if name not in state}
    for key, entry in state.items():
        if entry and shell_changes.is_variable(key):
            variable = Variable.of(entry)
            if "x" in variable.attributes and variable.value is not None and not variable.is_array:
                environment[key] = os.fsdecode(variable.value)
    return environment


class SessionFence:
    """One bash fence of a session, from before it is started until its changes have been read."""

    def __init__(self, action: Action, home: str, base: str) -> None:
        """`home` is the run's directory, and `base` is where the fence would run if none had used `cd`."""
        self._action = action
        self._home = home
        self._base = base
        self._script: str = action.arguments["command"][2]
        self._values: dict[str, str] = {}
        # A function keeps the names of the variables that hold its references, so those must be unique.
        for name, value in action.arguments.get("variables", {}).items():
            lasting = f"_perdure_{sha256(f'{action.step.path} {name}'.encode())[:12]}"
            self._script = self._script.replace(f"${{{name}}}", f"${{{lasting}}}")
            self._values[lasting] = value
        # Snapshots may hold secrets, so their file has no name.
        with _nameless_file() as file:
            self.channel = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _FIRST_DESCRIPTOR)

    def wrapped(self) -> Action:
        """The action as bash is to run it. Neither its script nor its state is among bash's arguments."""
        action = self._action
        state = {key: entry for key, entry in action.context.items() if key not in self._values}
        setup = session_script.setup(state, self._script, self.channel)
        variables = self._values | {"_perdure_setup": setup, "_perdure_script": self._script}
        command = ["bash", "-c", session_script.LOADER]
        return replace(action, arguments=action.arguments | {"command": command, "variables": variables})

    def close(self) -> None:
        os.close(self.channel)

    def with_changes(self, result: JsonObject, secrets: Secrets) -> JsonObject:
        """Adds the changes to the result of the fence, which has ended."""
        changes = self._changes()
        if changes is None:
            # Like a fence that timed out, one that was killed changes nothing, so that clean-up can follow.
            changes = {} if "signal" in result else {shell_changes.LOST: ""}
        known = len(secrets.learnt)
        secrets.learn(*self._secrets_in(changes, guessing=secrets.guessing))
        if len(secrets.learnt) > known:
            shown = {"stdout", "stderr"}.difference(self._action.captured)
            result = result | {stream: secrets.mask_json(result[stream]) for stream in shown}
        return result | {shell_changes.MEMBER: changes}

    def _changes(self) -> dict[str, str] | None:
        if os.fstat(self.channel).st_size > 4 * limits.VALUE_BYTES:
            return None
        with open(self.channel, "rb", closefd=False) as file:
            file.seek(0)
            snapshots = session_script.first_and_last(file.read())
        if snapshots is None:
            return None
        first, last = snapshots
        changes = {key: "" for key, entry in first.entries.items() if entry and key not in last.entries}
        changes |= {key: entry for key, entry in last.entries.items() if entry != first.entries.get(key, "")}
        changes |= self._restated(last.entries)
        code = "\n".join(entry for key, entry in changes.items() if not shell_changes.is_variable(key))
        for name, value in self._values.items():
            if name in code:
                changes[name] = Variable(name, "", value.encode(errors="replace")).entry()
        if last.directory != first.directory:
            try:
                changes[shell_changes.DIRECTORY] = self._directory_entry(last.directory.decode())
            except UnicodeDecodeError:
                return None
        return changes if sum(map(len, changes.values())) <= limits.VALUE_BYTES else None

    def _restated(self, entries: dict[str, str]) -> dict[str, str]:
        """What the script sets just as today's environment has it. A resume may have another."""
        restated, state = {}, self._action.context
        for name, written in re.findall(r"""\b(\w+)=["']?([^\s"';]*)""", self._script):
            if name not in state and entries.get(name, "").endswith(f" {name}={written}"):
                restated[name] = entries[name]
        for names in re.findall(r"\bunset(?: -v)?((?: +[A-Za-z_]\w*)+)", self._script):
            restated |= {name: "" for name in names.split() if name not in entries and name not in state}
        return restated

    def _directory_entry(self, path: str) -> str:
        """A directory inside the run's moves with it, as under --dir."""
        is_inside = any(f"{path}/".startswith(f"{folder}/") for folder in (self._home, self._base))
        return shell_changes.directory_entry(os.path.relpath(path, self._base) if is_inside else path)

    def _secrets_in(self, changes: dict[str, str], *, guessing: bool) -> Iterator[str]:
        """Yields what a `secret` fence has set, and any computed value that is named like a secret."""
        for name, entry in changes.items():
            if not entry or not shell_changes.is_variable(name) or name == "OLDPWD":
                continue
            variable = Variable.of(entry)
            values = (
                [value for _, value in variable.items()] if variable.is_array else [variable.value or b""]
            )
            for text in (
                value.decode("latin-1" if entry.startswith("bytes") else "utf-8") for value in values
            ):
                is_guess = guessing and _SECRET_NAME.search(name) and len(text) >= _SHORTEST_GUESS
                is_secret = self._action.secret and len(text) >= _SHORTEST_SECRET
                if is_secret or (is_guess and text not in self._script):
                    yield text


def _nameless_file() -> IO[bytes]:
    """It is in memory where the system allows."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("perdure-session"), "r+b")
    return tempfile.TemporaryFile()
