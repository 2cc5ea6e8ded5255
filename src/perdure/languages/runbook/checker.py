"""Checks a scanned body before anything runs, and turns its fences into commands.

Any fault refuses a new run. Inside an <AssertThrows>, or inside any element of a stored source, it becomes an
`Invalid` node instead, which fails the run if it gets there. The checks that only a new source gets never
change the tree, so a resume has the very program that the start had.
"""

from collections.abc import Iterator
from typing import Protocol

import msgspec
from msgspec.structs import replace

from perdure.engine.catalog import Actions
from perdure.engine.requests import StepError
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common import json_schema_issues
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.source import Source
from perdure.languages.loader import Called
from perdure.languages.runbook import structure
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.elements.declaration import ElementSite
from perdure.languages.runbook.front_matter import FrontMatter
from perdure.languages.runbook.identifiers import binding_fault, id_fault
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.modifiers import read_command
from perdure.languages.runbook.nodes import Command, Element, Expression, Fence, Invalid, Node, parts

Error = WorkflowCandidateError


class Components(Protocol):
    searches: bool
    has_session: bool
    actions: Actions

    def has(self, name: str) -> bool: ...

    def matter(self, name: str) -> FrontMatter | None: ...

    def names(self) -> list[str]: ...

    def may_bind(self, component: str, name: str) -> bool: ...

    def callee(self, written: str, position: Position) -> Called: ...


def step_id(element: Element, props: Schema | None = None) -> object:
    """Returns the element's `id`, unless that is one of its component's `props`."""
    return None if props and "id" in props.json.get("properties", {}) else element.attributes.get("id")


def unresolved(name: str, components: Components, report: Report) -> str:
    advice = "" if components.searches else "; declare it under workflow.components"
    if name.lower() in ("details", "summary", "img", "br", "table", "div", "center", "kbd", "a", "p"):
        advice = f"; for HTML, write <{name.lower()}>"
    near = report.suggestion(name, [*registry.MODULES, *components.names()])
    return registry.unsupported(name) or f"Cannot resolve component: {name}{near or advice}"


class Checker:
    def __init__(
        self, source: Source, matter: FrontMatter, components: Components, sandbox: Sandbox, report: Report
    ) -> None:
        self._source = source
        self._matter = matter
        self._components = components
        self._sandbox = sandbox
        self._report = report
        self._commands: dict[int, Command] = {}
        self._is_root = False
        self.uses: set[str] = set()
        self.names: set[str] = set()
        """The names that anything in the file binds."""
        self.has_background = False
        """Whether the file has a daemon, a service or an ephemeral block."""

    def check(self, body: list[Node], *, is_root: bool) -> list[Node]:
        self._is_root = is_root
        if self._matter.requirements.has_session and not self._components.has_session:
            message = "a component shares its caller's shell; put `shell: session` in the run's first file"
            self._report.refuse(self._source.error("component.invalid", message, 0))
        returned, outputs = parts(body, "Return"), parts(body, "Output")
        if self._matter.returns is None:
            self._refuse_all(returned, "it needs `returns` in the front matter")
        else:
            self._refuse_all(returned[1:], "a file has only one")
            self._refuse_all(outputs, "a file that has `returns` renders nothing")
            if not returned:
                message = "a file that has `returns` needs one <Return value={…} /> at its top level"
                self._report.refuse(self._source.error("component.invalid", message, 0))
        checked = self._nodes(body, ())
        if not self._report.stored:
            self._find_mistakes(body)
        return checked

    def _find_mistakes(self, body: list[Node]) -> None:
        from perdure.languages.runbook.lint import ReferenceChecker
        from perdure.languages.runbook.typos import TypoChecker
        from perdure.languages.runbook.uses import Uses

        source, components, sandbox, report = self._source, self._components, self._sandbox, self._report
        typos = TypoChecker(source, sandbox, report, has_session=components.has_session)
        typos.check(body, self._commands.values(), is_root=self._is_root)
        uses = Uses(self._matter, report, components.may_bind)
        with_references = {
            start: command for start, command in self._commands.items() if not command.is_plain
        }
        ReferenceChecker(source, sandbox, uses, components.has).check(body, with_references)

    def _refuse_all(self, elements: list[Element], fault: str) -> None:
        for element in elements:
            self._report.refuse(Error("component.invalid", f"<{element.name}>: {fault}", element.position))

    def _nodes(self, nodes: list[Node], parents: tuple[str, ...]) -> list[Node]:
        if parents:
            self._refuse_all(parts(nodes, "Output", "Return"), "it must be at the top level of its file")
        checked: list[Node] = []
        ids: set[object] = set()
        is_expected = any(registry.declaration(name).expects_errors for name in parents)
        for node in nodes:
            errors: list[Error] = []
            if isinstance(node, Fence):
                try:
                    node = self._command(node, ids, Report(stored=True) if is_expected else self._report)
                except Error as error:
                    errors = [error]
            elif isinstance(node, Element):
                errors = list(self._element(node, parents, ids))
                self.names.update(
                    name for key in ("as", "let") if isinstance(name := node.attributes.get(key), str)
                )
                if not errors and not is_expected and not self._report.stored:
                    for fault in self._certain_failures(node, parents):
                        self._report.mistake(fault.code, fault.diagnostic.message, node.position)
                if node.children and (self._report.thorough or not errors):
                    node = _whole(node, self._nodes(node.children, (*parents, node.name)))
            for problem in () if is_expected else errors:
                if parents:
                    self._report.mistake(
                        problem.code, problem.diagnostic.message, problem.diagnostic.location
                    )
                else:
                    self._report.refuse(problem)
            checked.append(Invalid(errors[0].diagnostic, errors[0].cause) if errors else node)
        return checked

    def _command(self, fence: Fence, ids: set[object], report: Report) -> Command:
        command = read_command(fence, report)
        if (
            self._components.has_session
            and command.terminal == "exec"
            and command.runs_on not in (None, "local")
        ):
            message = "`runs_on` cannot go with a shell session, whose fences run on the runner's own machine"
            raise Error("fence.modifier", message, command.position)
        if command.terminal == "eval":
            from perdure.languages.runbook.blocks import read_block

            command.block = read_block(command, self._sandbox)
        self.has_background |= command.terminal in ("daemon", "service") or "ephemeral" in command.flags
        self.names.update(filter(None, [command.binding, *(command.block.declares if command.block else ())]))
        self._commands[fence.start] = command
        if command.id in ids:
            raise Error("step.duplicate-id", f"the id {command.id} is used twice", command.position)
        ids.update(filter(None, [command.id]))
        return command

    def _element(self, element: Element, parents: tuple[str, ...], ids: set[object]) -> Iterator[Error]:
        name, attributes, at = element.name, element.attributes, element.position
        matter, faults, site = None, list[str](), self._site(element, parents)
        is_built_in = name in registry.MODULES and not self._components.has(name)
        if self._components.has(name):
            self.uses.add(name)
            if matter := self._components.matter(name):
                yield from _props_errors(element, matter, counts_computed=False)
        elif is_built_in:
            faults += structure.faults(site)
        # A search is made when the element is reached, since an earlier step may yet write the file.
        elif self._report.thorough or not self._components.searches:
            yield Error("component.unknown", unresolved(name, self._components, self._report), at)
        chosen = (
            step_id(element, matter.props if matter else None) if matter or name in registry.MODULES else None
        )
        checks = [
            (attributes.get("as"), binding_fault),
            (attributes.get("slot"), id_fault),
            (chosen, id_fault),
        ]
        faults += [fault for value, check in checks if value is not None and (fault := check(value))]
        yield from map(site.invalid, faults)
        if chosen in ids:
            yield Error("step.duplicate-id", f"the id {chosen} is used twice", at)
        ids.update(filter(None, [chosen]))
        for value in attributes.values():
            if isinstance(value, Expression) and (fault := self._sandbox.syntax_error(value)):
                yield Error("expression.syntax", fault, value.position)
        if is_built_in:
            yield from registry.declaration(name).errors(replace(site, is_well_formed=not faults))

    def _certain_failures(self, element: Element, parents: tuple[str, ...]) -> Iterator[Error]:
        """Yields the errors that the element would raise itself, but only once the run had reached it."""
        name, site = element.name, self._site(element, parents)
        if self._components.has(name):
            if matter := self._components.matter(name):
                yield from _props_errors(element, matter, counts_computed=True)
        elif name in registry.MODULES:
            faults = [
                fault
                for key in element.attributes
                if (value := site.constant(key)) is not None
                and (fault := registry.value_fault(name, key, value))
            ]
            yield from map(site.invalid, faults)
            yield from registry.declaration(name).mistakes(replace(site, is_well_formed=not faults))

    def _site(self, element: Element, parents: tuple[str, ...]) -> ElementSite:
        components = self._components
        return ElementSite(
            element,
            parents,
            self._is_root,
            self._sandbox,
            self._report,
            components.actions,
            components.callee,
        )


def _whole(element: Element, checked: list[Node]) -> Element | Invalid:
    """Returns the element with its checked children. It is invalid if a part such as a <Case> is, since it
    would mean something else without that.
    """
    for written, node in zip(element.children or (), checked, strict=True):
        if isinstance(node, Invalid) and structure.is_part(written, element):
            return node
    return replace(element, children=checked)


def props_error(element: Element, issues: list[json_schema_issues.Issue]) -> StepError:
    message = json_schema_issues.report(f"Invalid props for <{element.name}>:", issues)
    cause = {"componentName": element.name, "errors": msgspec.to_builtins(issues)}
    return StepError("props.invalid", message, element.position, cause)


def _props_errors(element: Element, matter: FrontMatter, *, counts_computed: bool) -> Iterator[Error]:
    """Yields what is wrong with a component's props, whatever values the expressions among them have."""
    if matter.returns and "as" not in element.attributes:
        yield Error(
            "component.invalid", f'<{element.name}> returns a value, so it needs as="…"', element.position
        )
    ours = ("as", "slot", *(["id"] if step_id(element, matter.props) else []))
    given = {key: value for key, value in element.attributes.items() if key not in ours}
    computed = [key for key, value in given.items() if isinstance(value, Expression)]
    issues = matter.props.issues(matter.props.with_defaults(given | dict.fromkeys(computed)))
    if computed:
        literal = [f"/{key}" for key in given if key not in computed]
        certain = (
            "#/required",
            "#/additionalProperties",
            *(f"#/properties{pointer}/" for pointer in literal),
        )
        issues = [i for i in issues if i.pointer in ("", *literal) and i.schema_path.startswith(certain)]
        # An expression may give undefined, which is the same as no prop.
        issues = [i for i in issues if counts_computed or i.params.get("additionalProperty") not in computed]
    if issues:
        error = props_error(element, issues)
        yield Error(error.code, error.message, error.position, error.cause)
