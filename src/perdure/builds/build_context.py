"""Holds one build's graph, cache and output directory, and derives from them which files are whose."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from perdure.builds.cache import Cache
from perdure.builds.checkpoints import Checkpoints
from perdure.builds.conditions import VariableDigests
from perdure.builds.folder_walk import FolderWalk
from perdure.builds.hermetic import HermeticFiles
from perdure.builds.publishing import OutputDirectory
from perdure.builds.undeclared_files import BuildRun, UndeclaredFiles
from perdure.connectors.shell import tool_versions
from perdure.languages.graph.artifacts import is_contained
from perdure.languages.graph.build_section import MANIFEST
from perdure.languages.graph.tasks import Task
from perdure.languages.graph.workflow import GraphFile


class BuildContext:
    def __init__(
        self,
        file: GraphFile,
        folder: Path,
        cache: Cache,
        output: OutputDirectory,
        environment: Mapping[str, str],
    ) -> None:
        assert file.graph and file.graph.build
        self.folder = folder
        self.cache = cache
        self.output = output
        self.environment = environment
        self.tasks = file.graph.plan
        """The tasks of all nodes, whether or not they are chosen."""
        self.bundled = file.bundled
        """The graph's own files as the run has them, by their paths from its folder."""
        self.read = {path for task in self.tasks.values() for path in _paths_of(task)}
        self.written = [cache.root, output.path, output.path / MANIFEST]
        self._usual_output = folder / file.graph.build.output_dir
        self._secrets = file.requirements.secrets
        self._shared = {listed.written: file.bundled[listed.written] for listed in file.requirements.files}

    @property
    def hermetic(self) -> dict[str, HermeticFiles]:
        return {
            step: HermeticFiles(
                tuple(path for path in _paths_of(task) if not os.path.isabs(path)), self._shared
            )
            for step, task in self.tasks.items()
            if task.hermetic
        }

    def checkpoints(self, store: Path, run: BuildRun | None) -> Checkpoints:
        """Without a `run`, the checkpoints serve a dry run and are never written."""
        # The walk goes by real paths, and finds a declared file under another name only if it is told that.
        elsewhere = (
            path for path in self.read if not is_contained(path) or os.path.islink(self.folder / path)
        )
        outputs = {os.path.realpath(place) for place in (store, self._usual_output, *self.written)}
        places = (*outputs, *self._tools(), *(self.folder / path for path in elsewhere))
        declared = {*self.read, *(self.bundled.keys() - self._shared.keys())}
        declared.update(artifact.path for task in self.tasks.values() for artifact in task.artifacts.values())
        walk = FolderWalk(self.folder, {os.path.realpath(str(place)) for place in places}, declared, outputs)
        undeclared = UndeclaredFiles(self.folder, self.tasks, walk, self.cache, self.environment, run)
        variables = VariableDigests(self.environment, self._secrets, self.cache.keys, dry=run is None)
        return Checkpoints(self.cache, undeclared, variables, self.folder, self._shared, dry=run is None)

    def _tools(self) -> Iterator[str]:
        named = {(tool, task.environment.get("PATH")) for task in self.tasks.values() for tool in task.tools}
        for tool, search in named:
            with contextlib.suppress(OSError):
                yield tool_versions.locate(
                    tool, self.folder, {"PATH": search} if search else self.environment
                )


def _paths_of(task: Task) -> list[str]:
    """A node's sources, and those of its tools that are named by a path."""
    programs = (tool.split()[0] for tool in task.tools)
    return [*task.sources.values(), *(os.path.normpath(program) for program in programs if "/" in program)]
