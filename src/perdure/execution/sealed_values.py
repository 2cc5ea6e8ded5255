"""Seals the results that a journal withholds, and opens them for the next execution or for a fork."""

import contextlib
import functools
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import Diagnostic, WorkflowEnvironmentError, some_of
from perdure.journal.state import Progress
from perdure.secrets.masking import Secrets
from perdure.store.keys import KEY_VARIABLE, Key, Keys
from perdure.store.local import disk
from perdure.store.sealed import Kind, SealedItems, Unopenable
from perdure.store.sqlite.paths import RunFiles


class Outputs(Struct, frozen=True):
    """The outputs of a run, when they hold a secret and so are sealed."""

    value: Json
    printed: tuple[str, str] | None = None
    """The text that the run printed for it: as it really is, and as it was shown."""


class Sealer:
    """Writes and reads the sealed items of one run. An item is a JSON header and then any content."""

    def __init__(
        self,
        files: RunFiles,
        environment: Mapping[str, str],
        warn: Callable[[Diagnostic], None] = lambda _: None,
    ) -> None:
        self.items = SealedItems(files)
        self.user_keys = Keys(environment)
        self.is_kept = files.durable
        self._warn = warn
        self._opening_keys: list[Key] = []

    @functools.cached_property
    def key(self) -> Key | None:
        """The key to seal with, or None.

        A step that has been carried out must be recorded, so a missing key gives only a warning.
        """
        try:
            return self.user_keys.for_sealing if self.is_kept else Key.random()
        except WorkflowEnvironmentError as error:
            message = f"secrets cannot be sealed, so a resume that needs one will be held: {error}"
            self._warn(Diagnostic("warning", "secret.unsealed", message))
            return None

    @property
    def advice(self) -> str:
        return f"set ${KEY_VARIABLE} to the key that the run had, or put that back in {self.user_keys.file}"

    def add(self, kind: Kind, header: JsonObject, content: Iterable[bytes] = ()) -> str | None:
        """Writes a durable item and returns its name, or None if there is no key."""
        if self.key is None:
            return None
        with disk.storage_errors():
            return self.items.add(kind, itertools.chain([json.dumps(header).encode()], content), self.key)

    def header(self, name: str) -> JsonObject | None:
        """Returns None if there is no such item. Raises Unopenable if no key opens it."""
        with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
            header: JsonObject = json.loads(next(self.items.read(name, self.keys)))
            return header
        return None

    def content(self, name: str) -> Iterator[bytes]:
        return itertools.islice(self.items.read(name, self.keys), 1, None)

    @property
    def keys(self) -> list[Key]:
        """The keys that may open an item. They are read until there is one, since sealing may make it."""
        if not self.is_kept:
            return [self.key] if self.key else []
        if not self._opening_keys:
            self._opening_keys = self.user_keys.for_opening()
        return self._opening_keys

    def seal_result(self, members: JsonObject, held: Iterable[str], secrets: Secrets) -> str | None:
        """Seals members of a result. `held` are the secrets in them, which later executions must mask."""
        if name := self.add("value", {"members": members, "secrets": sorted(held)}):
            secrets.sealed.add(name, members)
        return name

    def check_of(self, members: JsonObject) -> str | None:
        """Returns a salted, keyed digest, by which a later execution can recognise these members."""
        return _salted_digest(self.key, os.urandom(8).hex(), members) if self.key else None

    def _matches_digest(self, check: str | None, members: JsonObject) -> bool:
        salt = (check or "").partition("-")[0]
        return bool(check) and any(_salted_digest(key, salt, members) == check for key in self.keys)

    def unseal(self, progress: Progress, secrets: Secrets) -> None:
        """Gives `secrets` the real results, and has it mask all that earlier executions masked.

        That includes the secrets of steps that a retry has dropped, which may have left them in files.
        """
        secrets.sealed.verify_with(self._matches_digest)
        for name in self.items.names("value"):
            path = progress.sealed_values.get(name)
            is_current = path not in progress.fetched_again
            try:
                header = self.header(name)
            except Unopenable:
                if path is not None and is_current:
                    secrets.sealed.mark_unopened(path)
                continue
            if header is not None:
                secrets.learn(*header["secrets"])
                if is_current:
                    secrets.sealed.add(name, header["members"])
        if locked := secrets.sealed.unopened:
            message = (
                f"no key at hand opens the sealed value of step {some_of(sorted(locked))};"
                f" {self.advice}. Until then it cannot be masked, so the output of commands is withheld"
            )
            self._warn(Diagnostic("warning", "secret.locked", message))
        if erased := self._erased(progress):
            secrets.sealed.mark_unopened(*erased)
            message = (
                f"the secret of step {some_of(sorted(erased))} was erased when its run ended, or is in"
                " another store. It cannot be masked, so the output of commands is withheld; to see that,"
                " fork before the step"
            )
            self._warn(Diagnostic("warning", "secret.erased", message))

    def _erased(self, progress: Progress) -> set[str]:
        """Finds the steps whose secrets a fork has inherited without their items, and cannot recognise."""
        lacking = progress.sealed_whole.difference(self.items.names("value"))
        return {progress.sealed_values[name] for name in lacking} - progress.fetched_again

    def seal_outputs(self, outputs: Outputs) -> str | None:
        return self.add("outputs", {"value": outputs.value, "printed": outputs.printed})

    def outputs(self, progress: Progress) -> Outputs | None:
        """Returns the outputs of a completed run, if they are sealed and a key at hand opens them."""
        name = progress.close.sealed if progress.close else None
        with contextlib.suppress(Unopenable):
            if name and name in self.items.names("outputs") and (header := self.header(name)):
                return Outputs(header["value"], tuple(header["printed"]))
        return None


def _salted_digest(key: Key, salt: str, members: JsonObject) -> str:
    return f"{salt}-{key.digest(json.dumps([salt, members], sort_keys=True).encode())}"


def unseal(files: RunFiles, environment: Mapping[str, str], secrets: Secrets, progress: Progress) -> None:
    """Opens a run's sealed values for a replay that records nothing and prints no warnings."""
    Sealer(files, environment).unseal(progress, secrets)
