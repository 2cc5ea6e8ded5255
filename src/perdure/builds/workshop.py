"""Carries out a graph's steps on files, for the live driver. `perform` runs on a thread of its own."""

import contextlib
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from perdure.builds.cache import Cache
from perdure.builds.collection import collect
from perdure.builds.lookup import Lookup
from perdure.builds.publishing import Abandoned, OutputDirectory
from perdure.builds.staging import Staging
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown
from perdure.secrets.masking import Secrets


class Workshop:
    def __init__(
        self,
        directory: Path,
        folder: Path,
        scratch: Path,
        environment: Mapping[str, str],
        secrets: Secrets,
        build: tuple[Cache, OutputDirectory] | None,
    ) -> None:
        self._folder = folder
        self._secrets = secrets
        self._cache = build[0] if build else None
        self.output = build[1] if build else None
        self._lookup = Lookup(folder, self._cache, environment)
        self.staging = Staging(directory, folder, scratch, self._cache)
        self._opening, self._is_open = threading.Lock(), False

    def perform(self, action: Action, is_wanted: Callable[[], bool]) -> Outcome:
        try:
            with self._opening:
                if self._cache and not self._is_open:
                    self._cache.create()
                    self._is_open = True
            return Done(msgspec.to_builtins(self._result(action, is_wanted)))
        except Abandoned:
            return Unknown("signal")
        except OSError as error:
            return Failed(
                "cache.failed", f"The cache cannot be used: {error.strerror}; $PERDURE_CACHE can name another"
            )

    def forget(self, action: Action) -> None:
        """Once the journal has the artifacts' digests, the copies in the cache are all that is needed."""
        if action.type == "collect" and self._cache:
            with contextlib.suppress(OSError):
                self.staging.discard(action.step)

    def _result(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        if action.type == "lookup":
            requests, products = action.context
            return self._lookup.find(requests, products, is_wanted)
        if action.type == "collect":
            return collect(action.context, self.staging, self._cache, self._lookup, self._secrets)
        assert self._cache is not None and self.output is not None
        if action.type == "screen":
            from perdure.builds.screening import screen

            return screen(action.context, self._cache, self._secrets, is_wanted)
        files, sources = action.context
        real = {os.path.realpath(self._folder / path) for path in sources}
        return self.output.publish(files, self._cache, real, is_wanted)
