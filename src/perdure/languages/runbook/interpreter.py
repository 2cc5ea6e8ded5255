"""Starts a runbook's expansion, and chooses the function that runs each element and fence."""

from typing import TYPE_CHECKING

from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine import semantics, withheld
from perdure.engine.requests import Emit, Program, StepError, StepId
from perdure.engine.run_dirs import RunFolders
from perdure.engine.semantics import Rule
from perdure.engine.step_path import Role
from perdure.languages.common.diagnostics import Report
from perdure.languages.options import Options
from perdure.languages.runbook import commands
from perdure.languages.runbook.checker import unresolved
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.elements import components, registry
from perdure.languages.runbook.frames import Container, Frame, Handler, RunbookSession, Scope, TestCounts
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Command, Element
from perdure.languages.runbook.references import Binding
from perdure.languages.runbook.scopes import with_timeout
from perdure.languages.workflow import Caller

if TYPE_CHECKING:
    from perdure.languages.runbook.shell_session import ShellSession


def interpret(
    root: RunbookFile,
    catalog: ComponentCatalog,
    props: JsonObject,
    options: Options,
    folders: RunFolders,
    caller: Caller | None,
    shell: "ShellSession | None" = None,
    directory: str = ".",
) -> Program[JsonObject]:
    is_strict = not options.legacy and (yield from semantics.applies_throughout(Rule.STRICT_VALUES))
    frame = Frame(
        session=RunbookSession(
            options, folders, Sandbox(), _handler, _run_command, caller, is_strict=is_strict
        ),
        catalog=catalog,
        document=root,
        bindings={"props": Binding(props)},
        container=Container(),
        scope=Scope(0, None),
        directory=directory,
        shell=shell,
        aside=root.returns is not None,
        tallies=(TestCounts(),) if options.testing else (),
    )
    if options.timeout:
        step = StepId(Role.TIMEOUT.value)  # Outside the numbering, so that a timeout renames no step.
        value = yield from with_timeout(options.timeout, step, "The run", None, frame, components.body)
    else:
        value = yield from components.body(frame)
    if options.testing:
        from perdure.languages.runbook.elements.testing import judge

        judge(frame.tallies[0], None)
    if root.returns is None:
        return {}
    if not options.called:
        if not options.rehearsing and (yield from semantics.applies(Rule.SEALED_VALUES)):
            withheld.require(value)
        yield Emit(plain(value) + "\n")
    return {"value": value}


def _handler(element: Element, frame: Frame) -> Handler:
    if frame.catalog.has(element.name):
        return components.invoke
    if (run := registry.declaration(element.name).run) is None:
        raise StepError(
            "component.unknown", unresolved(element.name, frame.catalog, Report()), element.position
        )
    return run


def _run_command(command: Command, frame: Frame) -> Program[None]:
    if command.block is None:
        return commands.execute(command, frame)
    if command.block.language == "python":
        from perdure.languages.runbook import python_eval

        return python_eval.evaluate(command, frame)
    from perdure.languages.runbook import js_eval

    return js_eval.evaluate(command, frame)
