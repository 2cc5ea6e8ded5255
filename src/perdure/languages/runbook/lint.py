"""Walks a new source, and checks each reference, expression and eval block in it."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from perdure.errors import Position
from perdure.languages.common.source import Source
from perdure.languages.runbook import command_lint, known_members, member_reads
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.elements.declaration import OPTIONAL
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Block, Command, Element, Expression, Fence, Node, TextNode
from perdure.languages.runbook.references import IDENTIFIER
from perdure.languages.runbook.uses import LET, Uses, unspaced
from perdure.lazy_regex import lazily

_IN_TEXT = lazily(rf"(?<!\\)\{{({IDENTIFIER})([.\[][^{{}}\s]*)?\}}")
_SPACED = lazily(rf"(?<!\\)\{{ +({IDENTIFIER})(?:\.{IDENTIFIER})+ *\}}")
_CODE_SPAN = lazily(r"`[^`\n]*`")
_PATH = lazily(rf"(?:\.{IDENTIFIER})*")
_BINDS_UNSEEN = lazily(r"globalThis|ReferenceError|NameError|\b(?:globals|locals|vars|exec)\(|\bglobal \w")
_IN_STRING = lazily(rf"(?<![$\\])(?<!=> )\{{({IDENTIFIER})(?:\.{IDENTIFIER})+\}}")
_MEMBER_ASSIGNED = lazily(rf"(?<![\w$])({IDENTIFIER})(?:\.\w+|\[[^\]\n]*\])\s*=(?!=)")
_COMPARED = lazily(
    rf"(?:^|&&|\|\||\()\s*({IDENTIFIER}(?:\.{IDENTIFIER})*)\s*[!=]==\s*"
    r"""("[^"]*"|'[^']*'|-?\d+|true|false)(?=\s*(?:$|&&|\|\||[)?]))"""
)
_OR_TEXT = lazily(r"""===?\s*(["'])[\w.-]*\1\s*\|\|\s*(["'])[\w.-]+\2\s*$""")
_NO_CONDITIONS = {
    "object": "an object is always true; write one pair of braces",
    "string": "this is text, which is true whatever it says; drop the quotes",
    "template_string": "this is text, which is true whatever it says; drop the quotes",
    "assignment_expression": "= assigns; to compare, write ===",
}


class ReferenceChecker:
    def __init__(
        self, source: Source, sandbox: Sandbox, uses: Uses, is_component: Callable[[str], bool]
    ) -> None:
        self._source = source
        self._sandbox = sandbox
        self._uses = uses
        self._is_component = is_component

    def check(self, body: list[Node], commands: Mapping[int, Command]) -> None:
        """`commands` has the fences that could be read, by their starts."""
        self._uses.binds_unseen = any(
            command.block and _BINDS_UNSEEN.search(command.content) for command in commands.values()
        )
        self._nodes(body, commands)
        self._uses.names.finish()

    def _nodes(self, nodes: list[Node], commands: Mapping[int, Command]) -> None:
        for node in nodes:
            if isinstance(node, TextNode) and not node.inert:
                self._text(node)
            elif isinstance(node, Fence) and node.start in commands:
                self._command(commands[node.start])
            elif isinstance(node, Fence):
                # One mistake should not be reported again at each use of what the fence would have bound.
                code = node.content if "eval" in node.words else ""
                self._uses.bind(re.findall(IDENTIFIER, " ".join([*node.words, code])))
            elif isinstance(node, Element):
                self._attributes(node)
                with self._inside(node):
                    self._nodes(node.children or [], commands)

    @contextlib.contextmanager
    def _inside(self, element: Element) -> Iterator[None]:
        name, outer, is_component = element.name, self._uses.place, self._is_component(element.name)
        declared = registry.declaration(name)
        if declared.inner_binding != "as":
            self._uses.bind([element.attributes.get("as")])
        projected = outer.projected if declared.scope == "shared" else None
        self._uses.place = replace(
            outer,
            is_in_element=True,
            is_in_question=outer.is_in_question or declared.text == "question",
            is_in_loop=outer.is_in_loop or declared.repeats,
            expects_errors=outer.expects_errors or declared.expects_errors,
            components=(*outer.components, name) if is_component else outer.components,
            projected=set() if is_component else projected,
        )
        with (
            self._uses.names.scope() if is_component or declared.scope == "own" else contextlib.nullcontext()
        ):
            if declared.inner_binding and not is_component:
                self._uses.bind([element.attributes.get(declared.inner_binding)])
            yield
        self._uses.place = outer

    # Text

    def _text(self, node: TextNode) -> None:
        if "{" not in node.text:
            return
        uses = self._uses
        in_code = {at for span in _CODE_SPAN.finditer(node.text) for at in range(*span.span())}
        for found in _IN_TEXT.finditer(node.text):
            is_code = found.start() in in_code or node.text.endswith("$", 0, found.start())
            self._braces(found[1], found[2] or "", self._source.position(node.start + found.start()), is_code)
        for found in _SPACED.finditer(node.text):
            if found[1] in uses.names and found.start() not in in_code and self._is_declared(found[1]):
                at = self._source.position(node.start + found.start())
                uses.complain(uses.place.is_in_element, "reference.form", unspaced(found[0]), at)

    def _braces(self, name: str, rest: str, at: Position, is_code: bool) -> None:
        uses = self._uses
        is_meant = uses.place.is_in_element or self._is_declared(name)
        if name in ("props", "meta") and rest.startswith(".") and "[" not in rest:
            if is_meant or not is_code:
                uses.members(name, rest.split(".")[1:], at, is_mistake=is_meant)
        elif name in uses.names and _PATH.fullmatch(rest):
            uses.reference(name, rest, at)
        elif is_code or name == "meta":
            return
        elif name in uses.names:
            uses.complain(is_meant, "reference.index", f"{{{name}{rest}}} stays as it is; {LET}", at)
        else:
            is_used = uses.place.is_in_element and uses.is_out_of_components(name)
            # A lone {name} may be the code or the template that a <File> is there to write.
            may_be_typo = bool(rest) or uses.place.is_in_question
            uses.unbound(name, rest, at, is_used and may_be_typo and uses.is_likely(name, rest), is_used)

    def _is_declared(self, name: str) -> bool:
        """A README may mention React's {props.children}. It declares no props, and only prints its text."""
        return bool({"props": self._uses.props, "meta": self._uses.meta["properties"]}.get(name, True))

    # Commands

    def _command(self, command: Command) -> None:
        if command.block:
            self._block(command.block, command)
        else:
            command_lint.check(command, self._source, self._uses)

    def _block(self, block: Block, command: Command) -> None:
        uses, at, is_python = self._uses, command.position, block.language == "python"
        # A Python function is defined anew in each block that calls it, and sees that block's names.
        may_be_later = is_python and bool(re.search(r"\b(?:def|lambda)\b", block.code))
        for name in block.uses:
            if name not in uses.names and (is_python or name not in self._sandbox.globals):
                uses.unbound_in_code(name, at, may_be_later=may_be_later)
        if bound := [name for name in block.uses if name in uses.names]:
            uses.reads(member_reads.in_block(block), bound, at)
        for name in {found[1] for found in _MEMBER_ASSIGNED.finditer(block.code)}.intersection(bound) - {
            "props"
        }:
            uses.names.bind(name)  # It may have more members now.
        uses.bind(block.declares)

    # Attributes

    def _attributes(self, element: Element) -> None:
        is_built_in = not self._is_component(element.name)
        props = registry.declaration(element.name).props if is_built_in else {}
        for key, value in element.attributes.items():
            kind = props.get(key, OPTIONAL).kind
            is_condition = kind == "condition"
            if isinstance(value, Expression):
                self._expression(value, is_condition=is_condition)
                if key == "with" and is_built_in:
                    self._strings(value)
            elif is_condition:
                self._literal(f"{key} is always true as it stands; write {key}={{…}}", element.position)
            elif kind == "subject" and str(value).partition(".")[0] in self._uses.names:
                self._literal(f"a quoted {key} is literal text; write {key}={{{value}}}", element.position)
            elif isinstance(value, str) and key not in ("template", "source", "schema"):
                self._quoted(key, value, element.position)

    def _quoted(self, key: str, value: str, at: Position) -> None:
        for found in _IN_TEXT.finditer(value):
            if found[1] in self._uses.names or (found[1] == "meta" and found[2]):
                meant = found[0] if found[0] == value else f"{{`…${found[0]}…`}}"
                advice = f'write {key}={meant}, or {key}={{"…"}} to keep them'
                self._literal(f"a quoted {key} is literal, braces and all; {advice}", at)
                return

    def _strings(self, expression: Expression) -> None:
        for found in _IN_STRING.finditer(expression.source):
            if found[1] in self._uses.names:
                message = f"{found[0]} stays as it is in a JavaScript string; write `…${found[0]}…`"
                self._literal(message, expression.position)

    def _expression(self, expression: Expression, *, is_condition: bool) -> None:
        uses, source, at = self._uses, expression.source, expression.position
        if (self._sandbox.is_data(expression) and not is_condition) or self._sandbox.syntax_error(expression):
            return
        from perdure.languages.runbook.js_syntax import free_names, kind_of

        names = free_names(source)
        for name in names:
            if name not in uses.names and name not in self._sandbox.globals:
                uses.unbound_in_code(name, at)
        uses.reads(member_reads.in_expression(source), names, at)
        for found in _COMPARED.finditer(source):
            name, *keys = found[1].split(".")
            if name in names and (
                fault := known_members.never_equal(keys, uses.names.schema(name), found[2])
            ):
                uses.complain(
                    True, "expression.comparison", f"{found[1]} is {fault}, and so never {found[2]}", at
                )
        is_plain_text = self._sandbox.is_data(expression) and "{" not in source
        if is_condition and not is_plain_text and (why := _NO_CONDITIONS.get(kind_of(source))):
            self._literal(why, at)
        elif is_condition and _OR_TEXT.search(source):
            self._literal("the text after || is always true; repeat the comparison for it", at)
        elif (
            is_condition
            and uses.names.schema(name := source.strip().lstrip("!")) is known_members.COMMAND_RESULT
        ):
            self._literal(f"a command's result is always true; write {{{name}.exitCode === 0}}", at)

    def _literal(self, message: str, at: Position) -> None:
        self._uses.complain(True, "attribute.literal", message, at)
