"""Lists a runbook's commands in the order of a run, through its components, for the check of shell state."""

import functools
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.bash import shell_state
from perdure.languages.common.bash.shell_state import Branches, ShellAdvice, ShellStep
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook import structure
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.nodes import PYTHONS, Command, Element, Node, in_slot
from perdure.languages.runbook.references import IN_COMMAND

_REMEDIES = ShellAdvice(
    step="fence",
    variable='join the two, or print the value in a fence with exec as="name" and write {name.stdout}.'
    " If it comes from the environment, declare it under workflow.env."
    " With `workflow.shell: session`, fences share one shell",
    directory='put the fences inside <Dir path="…">, or repeat the cd',
)
_MOST_NODES = 100_000

_DEEPEST = 16


def check(root: RunbookFile, catalog: ComponentCatalog, declared: frozenset[str], report: Report) -> None:
    """`declared` are the variables that the runbook takes from its environment."""
    walk = _Walk(catalog, declared)
    scripts = list(walk.scripts(root.body, root, {}, ()))
    if not catalog.has_session:
        shell_state.check(scripts, _REMEDIES, report)
    if len(walk.pythons) > 1:
        _check_python(walk.pythons, catalog, report)


def _check_python(commands: list[Command], catalog: ComponentCatalog, report: Report) -> None:
    """Reports a name that one `python exec` sets and a later one uses. Each is a process of its own."""
    from perdure.languages.runbook.blocks import read_block

    defined: dict[str, Position] = {}
    for command in commands:
        try:
            # References are filled in before Python reads the text.
            block = read_block(
                replace(command, content=IN_COMMAND.sub("None", command.content)), catalog.sandbox
            )
        except WorkflowCandidateError:
            continue
        if "*" not in block.declares and (name := next((n for n in block.uses if n in defined), None)):
            message = (
                f"{name} is set by the fence at {defined[name]} and used here, but each `exec` is a"
                " process of its own; join the two, or mark both `eval`"
            )
            report.mistake(_REMEDIES.code, message, command.position)
        defined |= dict.fromkeys(block.declares, command.position)


class _Walk:
    def __init__(self, catalog: ComponentCatalog, declared: frozenset[str]) -> None:
        self._catalog = catalog
        self._declared = declared
        self._walked = 0
        self.pythons: list[Command] = []

    def scripts(
        self,
        nodes: list[Node] | None,
        document: RunbookFile,
        branches: Branches,
        callers: tuple[tuple[Element, RunbookFile], ...],
    ) -> Iterator[ShellStep]:
        for node in nodes or ():
            if isinstance(node, Command) and not (node.block and node.block.language == "javascript"):
                if node.terminal == "exec" and node.language.lower() in PYTHONS and "raw" not in node.flags:
                    self.pythons.append(node)
                is_shell = node.is_bash or node.language.lower() == "zsh"
                yield self._script(
                    node.content, functools.partial(node.locate, document.source), is_shell, branches
                )
            elif isinstance(node, Element) and not registry.declaration(node.name).expects_errors:
                yield from self._element(node, document, branches, callers)

    def _element(
        self,
        element: Element,
        document: RunbookFile,
        branches: Branches,
        callers: tuple[tuple[Element, RunbookFile], ...],
    ) -> Iterator[ShellStep]:
        name, children, declared = element.name, element.children, registry.declaration(element.name)
        self._walked += 1
        if component := self._catalog.loaded(name):
            # Components that each use the next twice would make the walk exponential.
            is_open = any(caller.name == name for caller, _ in callers) or len(callers) > _DEEPEST
            if not is_open and self._walked < _MOST_NODES:
                yield from self.scripts(component.body, component, branches, (*callers, (element, document)))
        elif name == "Content" and callers:
            caller, home = callers[-1]
            slotted = in_slot(caller.children, element.attributes.get("slot"))
            yield from self.scripts(slotted, home, branches, callers[:-1])
        elif declared.chooses_branch:
            for number, child in enumerate(children or ()):
                is_branch = structure.is_part(child, element)
                inner = branches | {id(element): number if is_branch else -1}
                yield from self.scripts([child], document, inner, callers)
        elif declared.directory == "sets" and children:
            # The element says where its commands run, whatever a `cd` before it was meant to do.
            yield from (
                replace(script, has_own_directory=True)
                for script in self.scripts(children, document, branches, callers)
            )
        else:
            yield from self.scripts(children, document, branches, callers)
            if declared.directory == "uses":
                yield self._script("", lambda _: element.position, False, branches)
            elif declared.script and (text := declared.script(element, self._catalog.sandbox)) is not None:
                yield self._script(text, lambda _: element.position, True, branches)

    def _script(
        self, text: str, locate: Callable[[int], Position], is_shell: bool, branches: Branches
    ) -> ShellStep:
        return ShellStep(text, locate, is_shell, self._declared, branches)
