"""Where a node's files are while it runs.

Outside a build they are in the run's directory, under the namespace. In a build each try has an empty
private folder, and its own copies of its inputs, so that no node can spoil the cache or see a stale file.
"""

import contextlib
import os
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from perdure.builds.cache import Cache
from perdure.builds.hermetic import HermeticFiles
from perdure.definition.canonical_json import JsonObject, sha256
from perdure.engine.requests import StepId
from perdure.languages.common.actions import variable
from perdure.languages.graph.artifacts import is_contained
from perdure.temporary import remove_tree

EarlierArtifacts = Callable[[], Iterable[JsonObject]]
"""Gives the artifacts of all the nodes that come before a node."""


FileOrigins = dict[str, str] | None
"""For a worker no copy or link is made. This maps the path of each to what it would have been made from."""


class NodePaths(Struct, frozen=True):
    """Where one try of a node finds its files."""

    workdir: str
    inputs: dict[str, str] = {}
    artifacts: dict[str, str] = {}
    judged: str | None = None
    home: str | None = None
    """Where a hermetic node runs."""

    @property
    def variables(self) -> dict[str, str]:
        named = {variable("IN", name): path for name, path in self.inputs.items()}
        named |= {variable("OUT", name): path for name, path in self.artifacts.items()}
        return named | ({"ARTIFACT": self.judged} if self.judged else {})


def private_folder(scratch: Path, step: StepId) -> Path:
    return scratch / f"node-{sha256(step.owner.encode())[:16]}"


class Staging:
    def __init__(
        self,
        directory: Path,
        folder: Path,
        scratch: Path,
        cache: Cache | None,
        hermetic: Mapping[str, HermeticFiles],
        ignored: Container[str],
    ) -> None:
        self._hermetic = hermetic
        self._ignored = ignored
        self._directory = directory
        self._folder = folder
        self._scratch = scratch
        self._cache = cache
        self._begun: dict[str, dict[Path, object]] = {}
        """By node, the state of its artifacts' paths when its last try began."""

    def has_begun(self, step: StepId) -> bool:
        """Whether this execution has started the node's action."""
        return step.owner in self._begun

    def disown(self, step: StepId) -> None:
        """Notes that an earlier execution started the node, and this one has only taken it up."""
        self._begun.pop(step.owner, None)

    def is_untouched(self, step: StepId, path: Path) -> bool:
        """Whether the file is as it was before the node ran."""
        before = self._begun.get(step.owner, {}).get(path)
        return before is not None and before == _state(path)

    def workdir(self, step: StepId) -> Path:
        return self._private(step) / "out" if self._cache else self._directory

    def locate(
        self,
        step: StepId,
        files: JsonObject,
        earlier_artifacts: EarlierArtifacts,
        *,
        is_foreign: bool,
        origins: FileOrigins = None,
    ) -> NodePaths:
        """Makes the node's folders and the copies of its inputs, and returns their paths."""
        workdir = self.workdir(step)
        base = workdir / (files.get("namespace") or "")
        hermetic_files, root = self._hermetic.get(step.owner), self._private(step) / "home"
        folder = hermetic_files.home(root) if hermetic_files else self._folder
        home = str(folder) if hermetic_files else None
        if "judged" in files:
            return NodePaths(str(workdir), judged=str(base / files["judged"]), home=home)
        if self._cache:
            self.discard(step)
            self._scratch.mkdir(0o700, exist_ok=True)
            base.mkdir(parents=True)
        if hermetic_files:
            hermetic_files.place(root, self._folder, self._ignored)
            if origins is not None:
                origins[str(folder)] = str(folder)
        inputs = {name: os.path.normpath(folder / path) for name, path in files.get("sources", {}).items()}
        if is_foreign and (self._cache or origins is not None):
            self._fill_provider_folder(base, folder, files, earlier_artifacts, origins)
        for number, (name, file) in enumerate(files.get("inputs", {}).items()):
            inputs[name] = str(
                self._place_input(file, self._private(step) / str(number) if self._cache else base, origins)
            )
        artifacts = {name: base / path for name, path in files.get("artifacts", {}).items()}
        watched = () if self._cache or is_foreign else artifacts.values()
        self._begun[step.owner] = {path: _state(path) for path in watched}
        for path in artifacts.values() if self._cache or not is_foreign else ():
            path.parent.mkdir(parents=True, exist_ok=True)
        return NodePaths(
            str(workdir), inputs, {name: str(path) for name, path in artifacts.items()}, home=home
        )

    def discard(self, step: StepId) -> None:
        with contextlib.suppress(FileNotFoundError):
            remove_tree(self._private(step))

    def _private(self, step: StepId) -> Path:
        return private_folder(self._scratch, step)

    def _place_input(self, file: JsonObject, folder: Path, origins: FileOrigins) -> Path:
        path: Path = folder / file["path"]
        is_sent_from_cache = origins is not None and not (
            self._cache and self._cache.is_sealed(file["digest"])
        )
        if origins is not None:
            origins[str(path)] = (
                self._cache.path(file["digest"]) if self._cache and is_sent_from_cache else str(path)
            )
        if self._cache and not is_sent_from_cache:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as copy:
                self._cache.read(file["digest"], copy.write)
            path.chmod(0o700 if file["executable"] else 0o600)
        return path

    def _fill_provider_folder(
        self,
        base: Path,
        folder: Path,
        files: JsonObject,
        earlier_artifacts: EarlierArtifacts,
        origins: FileOrigins,
    ) -> None:
        """A FreshForge provider looks for everything under the one folder that it is given."""
        own = set(files.get("artifacts", {}).values())
        for file in earlier_artifacts():
            if file["path"] not in own:
                self._place_input(file, base, origins)
        for path in set(filter(is_contained, files.get("sources", {}).values())) - own if self._cache else ():
            if origins is not None:
                origins.setdefault(str(base / path), str(folder / path))
                continue
            (base / path).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (base / path).symlink_to(folder / path)


def _state(path: Path) -> object:
    """A link that is made anew counts as written, though its file is the same."""
    with contextlib.suppress(OSError):
        return [
            (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for status in (path.lstat(), path.stat())
        ]
    return None
