"""Refuses a start whose props and options are sure to make a command fail before it runs."""

from collections.abc import Iterator

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepError
from perdure.errors import WorkflowCandidateError
from perdure.languages.options import Options
from perdure.languages.runbook import scripts
from perdure.languages.runbook.documents import RunbookFile
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.nodes import Command, Element, Node
from perdure.languages.runbook.references import Binding

NO_TIMEOUT = "A bare `timeout` needs --timeout-exec; give that, or write timeout=30s"


def check(root: RunbookFile, props: JsonObject, options: Options) -> None:
    bindings = {} if "props" in root.names else {"props": Binding(props)}
    for command in _always_reached(root.body):
        if "timeout" in command.flags and options.exec_timeout is None:
            raise WorkflowCandidateError("fence.modifier", NO_TIMEOUT, command.position)
        if not command.block and not command.is_plain and "{props." in command.content:
            try:
                scripts.fill(command, bindings, {}, is_bash=command.is_bash)
                scripts.refuse_unresolved(command, bindings, set(), is_bash=command.is_bash)
            except StepError as error:
                raise WorkflowCandidateError(error.code, error.message, error.position) from None


def _always_reached(nodes: list[Node] | None) -> Iterator[Command]:
    """Yields the commands that every run reaches, unless it fails first."""
    for node in nodes or ():
        if isinstance(node, Command):
            yield node
        elif isinstance(node, Element) and registry.declaration(node.name).always_runs_children:
            yield from _always_reached(node.children)
