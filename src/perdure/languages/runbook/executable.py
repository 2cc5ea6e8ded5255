"""A runbook without its prose: all of it that can bear on what a run does.

Text is prose where it is only printed. Inside a <File>, a <Let> or the like it is a value, and so is all the
text of a component that is used there.
"""

import re
from collections.abc import Iterator

from perdure.definition.canonical_json import Json, plain
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.nodes import Command, Element, Expression, Fence, Invalid, Node, parts


class Executable:
    def __init__(
        self, root: RunbookFile, catalog: ComponentCatalog, declared: Requirements, directory: str = "."
    ) -> None:
        self._catalog = catalog
        self._texts: dict[tuple[str, bool], str] = {}
        """Each text, by its component's name and by whether that component's own text is a value."""
        self._reads_children: set[tuple[str, bool]] = set()
        self._renders = False
        settings = {
            "components": {name: component.path for name, component in declared.components.items()},
            "secrets": declared.secrets,
            "env": declared.env,
            "lock": declared.lock,
            "shell": declared.has_session and "session",
            "cwd": directory != "." and directory,
            "workspace": declared.isolated and "isolated",
        }
        head = "".join(f"workflow.{key}: {plain(value)}\n" for key, value in settings.items() if value)
        self.root = head + self._document(root, ("", False))
        """The entrypoint's text."""
        for name in declared.components if self._renders else ():
            # An eval block may render any component into a value.
            self._component(name, is_value=True)
        self.components = {
            component.path: self._texts.get((name, True)) or self._texts.get((name, False), "")
            for name, component in declared.components.items()
        }
        """Each component's text, by path. A component that is never used has no text."""

    def _component(self, name: str, *, is_value: bool) -> bool:
        """Returns whether the text of its children becomes a value."""
        key = name, is_value
        if key not in self._texts and (document := self._catalog.document(name, Report())):
            self._texts[key] = ""  # It may use itself.
            self._texts[key] = self._document(document, key)
        return key in self._reads_children

    def _document(self, document: RunbookFile, key: tuple[str, bool]) -> str:
        is_value, has_regions = key[1] and not document.returns, bool(parts(document.body, "Output"))
        lines: list[str] = []
        for node in document.body:
            is_rendered = not has_regions or (isinstance(node, Element) and node.name == "Output")
            lines += self._lines([node], key, is_value=is_value and is_rendered)
        body = "\n".join(lines)
        named = set(re.findall(r"\bmeta\.([^.{}]+)", body))
        head = [f"meta.{name}: {plain(value)}" for name, value in document.meta.items() if name in named]
        for kind, schema in ("props", document.props), ("returns", document.returns):
            head += [f"{kind}.{name}: {plain(value)}" for name, value in _defaults(schema and schema.json)]
        return "\n".join([*head, body])

    def _lines(self, nodes: list[Node] | None, key: tuple[str, bool], *, is_value: bool) -> Iterator[str]:
        for node in nodes or ():
            if isinstance(node, Element):
                yield from self._element(node, key, is_value=is_value)
            elif isinstance(node, Command):
                if node.block and node.block.renders:
                    self._renders = True
                    self._reads_children.add(key)
                yield f"```{' '.join(_words(node))}\n{node.content}```"
            elif isinstance(node, Fence):
                yield f"```{' '.join(node.words)}\n{node.content}```"
            elif isinstance(node, Invalid):
                yield f"(a mistake: {node.diagnostic.code})"
            elif is_value:
                yield node.text

    def _element(self, element: Element, key: tuple[str, bool], *, is_value: bool) -> Iterator[str]:
        name, declared = element.name, registry.declaration(element.name)
        is_bound = "as" in element.attributes
        if self._catalog.has(name):
            is_value = self._component(name, is_value=is_value or is_bound)
        elif declared.text == "printed":
            is_value = is_value or (is_bound and declared.inner_binding != "as")
        elif name != "Content":
            # A question that has been asked already must stay the same in any case.
            is_value = declared.text != "question"
        elif is_value:
            self._reads_children.add(key)
        tag = " ".join([name, *(_attribute(*item) for item in element.attributes.items())])
        if element.children is None:
            yield f"<{tag} />"
        else:
            yield f"<{tag}>"
            yield from self._lines(element.children, key, is_value=is_value)
            yield f"</{name}>"


def _words(command: Command) -> list[str]:
    timeout = command.timeout and f"{command.timeout:.12g}s"
    named = {"as": command.binding, "id": command.id, "timeout": timeout, "runs_on": command.runs_on}
    named["cwd"] = command.directory
    given = [f"{name}={value}" for name, value in named.items() if value]
    return [command.language, *sorted(command.flags), command.terminal, *given]


def _attribute(name: str, value: str | bool | Expression) -> str:
    if isinstance(value, Expression):
        return f"{name}={{{value.source}}}"
    return name if value is True else f"{name}={plain(value)}"


def _defaults(schema: Json, way: str = "") -> Iterator[tuple[str, Json]]:
    """Yields a schema's defaults. The rest of a schema only describes values, or refuses them."""
    members = (
        schema.items() if isinstance(schema, dict) else enumerate(schema) if isinstance(schema, list) else ()
    )
    for name, part in members:
        if name == "default":
            yield f"{way}default", part
        else:
            yield from _defaults(part, way if name == "properties" else f"{way}{name}.")
