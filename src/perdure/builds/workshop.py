"""Carries out a graph's steps on files, for the live driver. `perform` runs on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.builds.cache import Cache, unusable
from perdure.builds.collection import collect, digests
from perdure.builds.digests import measure, opened
from perdure.builds.lookup import Lookup
from perdure.builds.originals import Originals
from perdure.builds.publishing import Abandoned, OutputDirectory
from perdure.builds.staging import Staging
from perdure.definition.canonical import sha256
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown
from perdure.languages.graph.build_section import MANIFEST
from perdure.languages.graph.checks import Remark
from perdure.languages.graph.reports import Publishing
from perdure.secrets.masking import Secrets


class Building(Struct, frozen=True):
    cache: Cache
    output: OutputDirectory
    bundled: Mapping[str, bytes]
    """The graph's own files as the run has them, by their paths from its folder."""
    read: set[str]
    """The paths of every node's sources and tools, whether or not the node is chosen."""

    @property
    def written(self) -> list[Path]:
        return [self.cache.root, self.output.path, self.output.path / MANIFEST]


class Workshop:
    def __init__(
        self,
        directory: Path,
        folder: Path,
        scratch: Path,
        environment: Mapping[str, str],
        secrets: Secrets,
        build: Building | None,
    ) -> None:
        self._folder = folder
        self._secrets = secrets
        self.build = build
        self._cache = build.cache if build else None
        store = scratch.parent
        self._lookup = Lookup(folder, self._cache, environment, [store, *(build.written if build else ())])
        self.ignored = self._lookup.ignored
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
            return Failed("cache.failed", unusable(error))

    def close(self) -> None:
        if self.build:
            self.build.output.close()

    def forget(self, action: Action) -> None:
        """Once the journal has the artifacts' digests, the copies in the cache are all that is needed."""
        if action.type == "collect" and self._cache:
            with contextlib.suppress(OSError):
                self.staging.discard(action.step)

    def _result(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        if action.type == "lookup":
            requests, products = action.context
            return self._lookup.find(requests, products, is_wanted)
        if action.type == "measure":
            declared, namespace = action.context
            return digests(declared, self.staging.workdir(action.step) / (namespace or ""))
        if action.type == "collect":
            return collect(action.context, self.staging, self._cache, self._lookup, self._secrets)
        assert self.build is not None
        if action.type == "screen":
            from perdure.builds.screening import screen

            return screen(action.context, self.build.cache, self._secrets, is_wanted)
        return self._publish(action.context, self.build, is_wanted)

    def _publish(
        self, request: Publishing, build: Building, is_wanted: Callable[[], bool]
    ) -> dict[str, Remark]:
        # It takes the directory's lock, so no other build publishes between these looks and the files.
        is_superseded = build.output.is_superseded(is_wanted)
        if is_superseded and (edited := next(self._edited(build.bundled), None)):
            message = f"{edited} has changed, and a later build has used the output directory; build again"
            return dict.fromkeys(request.files, Remark("publish.stale", message))
        stale: dict[str, str] = {}
        for step, needs, sources in request.read:
            if paths := [stale[each] for each in needs if each in stale] or self._lookup.changed(sources):
                stale[step] = paths[0]
        faults = {
            role: Remark(
                "publish.stale", f"the source {stale[step]} has changed during the build; build again"
            )
            for role, step in request.steps.items()
            if step in stale
        }
        files = {role: file for role, file in request.files.items() if role not in faults}
        originals = Originals(self._folder, {*build.read, *build.bundled}, self._lookup.ignored)
        return faults | build.output.publish(files, build.cache, originals, is_wanted)

    def _edited(self, bundled: Mapping[str, bytes]) -> Iterator[str]:
        for path, content in bundled.items():
            with contextlib.suppress(OSError):
                if measure(opened(self._folder / path)).digest == sha256(content):
                    continue
            yield path
