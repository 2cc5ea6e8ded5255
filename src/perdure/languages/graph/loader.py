"""Loads a graph or a matrix as a workflow that can run."""

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Program
from perdure.engine.run_dirs import RunFolders
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.loader import BundleFolder, FormLoader, WorkflowFile
from perdure.languages.options import Options


class GraphWorkflow(GraphFile):
    def program(self, supplied: JsonObject, options: Options, folders: RunFolders) -> Program[JsonObject]:
        from perdure.languages.graph.interpreter import interpret

        return interpret(self, options)


class GraphLoader(FormLoader):
    def __init__(self, *, as_matrix: bool = False) -> None:
        """With `as_matrix`, a file is read as a matrix whatever keys it has."""
        self._as_matrix = as_matrix

    def load(self, file: WorkflowFile, folder: BundleFolder) -> GraphFile:
        return GraphWorkflow(
            file.path,
            file.content,
            folder.read,
            folder.actions,
            as_matrix=self._as_matrix,
            stored=folder.stored,
        )
