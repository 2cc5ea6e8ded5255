"""The directories in which an execution does its work, and where each step's process finds its files."""

from pathlib import Path
from typing import TYPE_CHECKING

from perdure.connectors import registry
from perdure.connectors.context import StepPaths
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.execution.locations import RunLocations

if TYPE_CHECKING:
    from perdure.builds.handler import GraphFiles


class RunDirectories:
    def __init__(
        self,
        directory: Path | None,
        home: Path | None,
        where: RunLocations,
        graph_files: "GraphFiles | None",
        jobs: int,
    ) -> None:
        self.directory = directory
        """Where actions on files work."""
        self.home = home
        """Where commands run. It differs from `directory` only in a run that xmd began."""
        self.where = where
        self.graph_files = graph_files
        """Only a run with a graph has them."""
        self._is_concurrent = jobs > 1 or where.fleet is not None
        task = {"workdir": str(home), "inputs": {}, "artifacts": {}}
        self._plain = StepPaths(str(home), {}, task | self._python_members({}, "", [], []))

    def paths_of(self, action: Action, origins: dict[str, str] | None = None) -> StepPaths:
        """Prepares a node's files, or raises OSError.

        For a worker, pass `origins`: then nothing is copied, and it is filled with where each copy would have
        come from.
        """
        is_foreign = "node" in action.arguments
        if not (self.graph_files or is_foreign or origins is not None):
            return self._plain
        home, files = self.home, action.arguments.get("files", {})
        variables, folder = dict[str, str](), self.where.folder
        task: JsonObject = {"workdir": str(home), "inputs": {}, "artifacts": {}}
        scope, earlier, earlier_artifacts = action.context or (action.step.path, [], list)
        if self.graph_files:
            self.graph_files.process_begins(action.step)
            located = self.graph_files.staging.locate(
                action.step, files, earlier_artifacts, is_foreign=is_foreign, origins=origins
            )
            variables, task = located.variables, {name: getattr(located, name) for name in task}
            if located.home:
                home = folder = Path(located.home)
        if registry.handler_class(action).imports_modules:
            task |= self._python_members(files, scope, earlier, [str(folder)] if self.graph_files else [])
            is_in_place = is_foreign and not task["staged"] and home == self.where.directory
            if is_in_place and self.where.called_from.is_dir():
                home = self.where.called_from  # FreshForge's --workdir changes no process's directory.
        return StepPaths(str(home), variables, task)

    def _python_members(
        self, files: JsonObject, scope: str, earlier: list[object], modules: list[str]
    ) -> JsonObject:
        """What the task of a Python action has beyond that of a command."""
        is_staged = files.get("staged", False)
        return {
            "namespace": files.get("namespace"),
            "staged": is_staged,
            "scope": scope,
            "earlier": earlier,
            "concurrent": is_staged or self._is_concurrent,
            "modules": modules,
        }
