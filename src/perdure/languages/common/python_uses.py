"""Where a workflow of any form, or one that it calls, runs Python that may import modules from beside it."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from perdure.engine.catalog import PYTHON
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.nodes import Command, Element, Expression, Node
from perdure.languages.runbook.runbook import Runbook
from perdure.languages.workflow import Workflow

if TYPE_CHECKING:
    from perdure.languages.graph.workflow import GraphFile


class PythonUse(Struct, frozen=True):
    folder: str
    """Where its imports are looked for, as a logical path."""
    written_folder: str
    """The same on disk, from the entrypoint's folder. It differs only for a matrix's template."""
    functions: tuple[str, ...] = ()
    """As `python.call` names them. One that is wholly computed is empty."""
    blocks: tuple[str, ...] = ()
    """Source that stands in the workflow itself."""
    files: tuple[str, ...] = ()
    """The paths of the Python files that the bundle has already."""
    generated: frozenset[str] = frozenset()
    """The paths of the files that the workflow declares that it writes."""


def python_uses(root: Workflow) -> Iterator[PythonUse]:
    workflows = {"": root}
    for path in (queue := [""]):
        workflow, folder = workflows[path], posixpath.dirname(path)
        queue += workflow.callees.keys() - workflows.keys()
        workflows |= workflow.callees
        declared = _python_files([each.path for each in workflow.requirements.files])
        if isinstance(workflow, Runbook):
            yield PythonUse(folder, folder, files=declared)
            yield from _of_runbook(workflow, folder)
        elif (functions := getattr(workflow, "python_functions", None)) is not None:  # A Workfile.
            yield PythonUse(folder, folder, functions, files=declared)
        else:
            yield _of_graph(cast("GraphFile", workflow), folder)


def _python_files(paths: list[str]) -> tuple[str, ...]:
    return tuple(each for each in paths if each.endswith(".py"))


def _of_graph(graph: "GraphFile", folder: str) -> PythonUse:
    """A graph bundles the modules of its functions itself."""
    tasks = (task for case in graph.cases for task in case.graph.plan.values())
    return PythonUse(
        folder,
        posixpath.join(folder, graph.folder),
        files=_python_files(list(graph.bundled)),
        generated=frozenset(each.path for task in tasks for each in task.artifacts.values()),
    )


def _of_runbook(runbook: Runbook, folder: str) -> Iterator[PythonUse]:
    yield from _of_nodes(runbook.root.body, folder, folder)
    for name in runbook.requirements.components:
        with contextlib.suppress(WorkflowCandidateError):  # The runbook has reported its mistakes.
            if document := runbook.catalog.document(name, Report(thorough=True)):
                yield from _of_nodes(document.body, folder, folder)


def _of_nodes(nodes: list[Node] | None, folder: str, directory: str) -> Iterator[PythonUse]:
    """`directory` is the one that a <Dir> around the nodes has chosen."""
    for node in nodes or ():
        if isinstance(node, Command) and node.language.lower() in ("python", "py", "python3"):
            for each in {folder, directory}:
                yield PythonUse(each, each, blocks=(node.content,))
        elif isinstance(node, Element):
            name, given, path = map(node.attributes.get, ("name", "with", "path"))
            if node.name == "Action" and isinstance(given, Expression):
                function = re.search(r"""\bfunction["']?\s*:\s*["'`]([^"'`]*)(["'`]\s*\+)?""", given.source)
                if name == PYTHON or (function and not isinstance(name, str)):
                    written = function[1] + ("+" if function[2] else "") if function else ""
                    yield PythonUse(folder, folder, functions=(written,))
            inside = (
                posixpath.join(directory, path) if node.name == "Dir" and isinstance(path, str) else directory
            )
            yield from _of_nodes(node.children, folder, inside)
