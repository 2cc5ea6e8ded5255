"""Finds the Python that a runbook runs: its fences, and the functions that an <Action> calls."""

import contextlib
import posixpath
import re
from collections.abc import Iterable, Iterator

from perdure.engine.catalog import PYTHON
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.descriptions import PythonUse
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.nodes import Command, Element, Expression, Node


def python_uses(
    root: RunbookFile, catalog: ComponentCatalog, components: Iterable[str], folder: str
) -> Iterator[PythonUse]:
    yield from _of_nodes(root.body, folder, folder)
    for name in components:
        with contextlib.suppress(WorkflowCandidateError):  # The runbook has reported its mistakes.
            if document := catalog.document(name, Report(thorough=True)):
                yield from _of_nodes(document.body, folder, folder)


def _of_nodes(nodes: list[Node] | None, folder: str, directory: str) -> Iterator[PythonUse]:
    """`directory` is the one that a <Dir> around the nodes has chosen."""
    for node in nodes or ():
        if isinstance(node, Command) and node.language.lower() in ("python", "py", "python3"):
            for base in {folder, directory}:
                yield PythonUse(base, base, blocks=(node.content,))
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
