"""Checks the references and expressions of a new source against the names that it binds.

What is sure to give a wrong result is a mistake. What may be meant, as braces in a README's prose or in an
awk program are, is at most a warning.
"""

import contextlib
import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical import JsonObject
from perdure.errors import Position
from perdure.languages.markdown import known_members, member_reads
from perdure.languages.markdown.front_matter import FrontMatter
from perdure.languages.markdown.javascript import Sandbox
from perdure.languages.markdown.names import Names, Use
from perdure.languages.markdown.nodes import SHELLS, Block, Command, Element, Expression, Fence, Node, Text
from perdure.languages.markdown.references import IDENTIFIER
from perdure.languages.report import Report
from perdure.languages.script_braces import Braces, braces_in
from perdure.languages.shell_effects import effects_of
from perdure.languages.source import Source
from perdure.patterns import lazily

_IN_TEXT = lazily(rf"(?<!\\)\{{({IDENTIFIER})([.\[][^{{}}\s]*)?\}}")
_SPACED = lazily(rf"(?<!\\)\{{ +({IDENTIFIER})(?:\.{IDENTIFIER})+ *\}}")
_CODE_SPAN = lazily(r"`[^`\n]*`")
_PATH = lazily(rf"(?:\.{IDENTIFIER})*")
_BINDS_UNSEEN = lazily(r"globalThis|ReferenceError|NameError|\b(?:globals|locals|vars|exec)\(|\bglobal \w")
_SCOPES = ("Each", "Spawn", "Test", "Catch")
# These keep their children in the scope that they stand in.
_TRANSPARENT = ("If", "Else", "Let", "Loop", "Switch", "Case", "Try", "Finally", "Retry", "PrintErrors")
_CONDITIONS = {"If": "condition", "Assert": "expr", "AssertFalse": "expr"}
_FOR_PROPS = ("input", "inputs", "param", "params", "args", "vars", "properties", "env")
_LET = 'bind it first, with <Let as="…" value={…} />'


class _Place(Struct, frozen=True):
    is_in_element: bool = False
    is_in_loop: bool = False
    expects_errors: bool = False
    components: tuple[str, ...] = ()
    """Those among whose children it is."""
    projected: set[str] | None = None
    """Directly in a component's children, the names that were bound there."""


class Lint:
    def __init__(
        self,
        source: Source,
        matter: FrontMatter,
        sandbox: Sandbox,
        report: Report,
        is_component: Callable[[str], bool],
        may_bind: Callable[[str, str], bool],
    ) -> None:
        """`may_bind` says whether a component may bind a name for its children."""
        self._source = source
        self._sandbox = sandbox
        self._report = report
        self._is_component = is_component
        self._may_bind = may_bind
        self._props = matter.props.json.get("properties", {})
        self._meta = known_members.schema_of(matter.meta)
        self._environment = {*matter.surroundings.env, *matter.surroundings.secrets}
        self._names = Names(matter.props.json, report)
        self._place = _Place()
        self._binds_unseen = False

    def check(self, body: list[Node], commands: Mapping[int, Command]) -> None:
        """`commands` has the fences that could be read, by their starts."""
        self._binds_unseen = any(
            each.block and _BINDS_UNSEEN.search(each.content) for each in commands.values()
        )
        self._nodes(body, commands)
        self._names.finish()

    def _nodes(self, nodes: list[Node], commands: Mapping[int, Command]) -> None:
        for node in nodes:
            if isinstance(node, Text) and not node.inert:
                self._text(node)
            elif isinstance(node, Fence) and node.start in commands:
                self._command(commands[node.start])
            elif isinstance(node, Fence):
                # One mistake should not be reported again at each use of what the fence would have bound.
                code = node.content if "eval" in node.words else ""
                self._bind(re.findall(IDENTIFIER, " ".join([*node.words, code])))
            elif isinstance(node, Element):
                self._attributes(node)
                with self._inside(node):
                    self._nodes(node.children or [], commands)

    @contextlib.contextmanager
    def _inside(self, element: Element) -> Iterator[None]:
        name, outer, is_component = element.name, self._place, self._is_component(element.name)
        if name != "Catch":
            self._bind([element.attributes.get("as")])
        self._place = replace(
            outer,
            is_in_element=True,
            is_in_loop=outer.is_in_loop or name in ("Loop", "Retry"),
            expects_errors=outer.expects_errors or name == "AssertThrows",
            components=(*outer.components, name) if is_component else outer.components,
            projected=set() if is_component else outer.projected if name in _TRANSPARENT else None,
        )
        with self._names.scope() if is_component or name in _SCOPES else contextlib.nullcontext():
            if name in _SCOPES and not is_component:
                self._bind([element.attributes.get("as" if name == "Catch" else "let")])
            yield
        self._place = outer

    # Text

    def _text(self, node: Text) -> None:
        quoted = (
            {at for span in _CODE_SPAN.finditer(node.text) for at in range(*span.span())}
            if "{" in node.text
            else set()
        )
        for found in _IN_TEXT.finditer(node.text):
            name, rest, at = found[1], found[2] or "", self._source.position(node.start + found.start())
            is_code = found.start() in quoted or node.text.endswith("$", 0, found.start())
            # A README may speak of React's {props.children}. It declares nothing, and only prints its text.
            is_declared = {"props": self._props, "meta": self._meta["properties"]}.get(name, True)
            is_meant = self._place.is_in_element or bool(is_declared)
            if name in ("props", "meta") and rest.startswith(".") and "[" not in rest:
                if is_meant or not is_code:
                    self._members(name, rest.split(".")[1:], at, is_mistake=is_meant)
            elif name in self._names and _PATH.fullmatch(rest):
                self._reference(name, rest, at)
            elif name in self._names and not is_code:
                self._tell(is_meant, "reference.index", f"{found[0]} stays as it is; {_LET}", at)
            elif name not in self._names and name != "meta" and not is_code:
                is_used = self._place.is_in_element and self._is_out_of_components(name)
                self._unbound(name, rest, at, is_used and self._is_likely(name, rest), is_used)
        for found in _SPACED.finditer(node.text):
            if (
                found[1] in self._names
                and found.start() not in quoted
                and (self._props or found[1] != "props")
            ):
                at = self._source.position(node.start + found.start())
                self._tell(self._place.is_in_element, "reference.form", _unspaced(found[0]), at)

    # Commands

    def _command(self, command: Command) -> None:
        if command.block:
            self._block(command.block, command)
            return
        is_shell = command.language.lower() in SHELLS or command.terminal != "exec"
        for braces in braces_in(command.content, is_shell=is_shell):
            self._braces(braces, command.locate(self._source, braces.index))
        if is_shell and "$" in command.content:
            self._variables(command)
        is_result = command.terminal == "exec"
        self._bind([command.binding], known_members.COMMAND_RESULT if is_result else None)

    def _braces(self, braces: Braces, at: Position) -> None:
        name, rest, text = braces.name, braces.rest, braces.text
        if name in self._names and braces.is_path:
            self._reference(name, rest, at, in_command=True)
            if braces.is_doubled and braces.hole and braces.hole.quoting == "bare" and rest:
                is_expansion = braces.script.endswith("$", 0, braces.index - 1)
                message = f"{{{text}}} leaves a pair of braces around the value; write {text}"
                if not is_expansion and not braces.may_be_foreign:
                    self._tell(True, "reference.form", message, at)
        elif braces.is_defined:
            return
        elif name in self._names or name == "meta":
            is_own = name in ("props", "meta") and rest.startswith(".")
            if braces.before == "$" and rest.startswith(".") and (is_own or braces.hole):
                is_literal = braces.hole and (
                    braces.hole.quoting == "single" or (braces.may_be_foreign and braces.hole.heredoc)
                )
                if is_own or not is_literal:
                    self._tell(True, "reference.form", f"${text} is left to the shell; drop the $", at)
            elif name == "meta" and is_own:
                message = f"a command cannot use {text}; declare a prop, or put the value in a <Let>"
                self._tell(True, "reference.form", message, at)
            elif (
                name != "meta" and braces.is_spaced and _PATH.fullmatch(rest) and (rest or braces.is_doubled)
            ):
                is_result = self._names.schema(name) is known_members.COMMAND_RESULT
                self._tell(
                    is_own or is_result or not braces.may_be_foreign, "reference.form", _unspaced(text), at
                )
            elif name != "meta" and rest and (is_own or not braces.may_be_foreign):
                self._tell(True, "reference.index", f"{text} reaches the command as it is; {_LET}", at)
        elif braces.before != "$" and (rest or not braces.is_spaced) and _PATH.fullmatch(rest):
            is_ours = self._is_out_of_components(name) and braces.may_be_reference
            is_likely = is_ours and self._is_likely(name, rest)
            if not rest and braces.hole and braces.hole.quoting == "single":
                is_likely &= name in self._props
            if is_likely or not braces.may_be_foreign:
                self._unbound(name, rest, at, is_likely, is_ours)
            elif is_ours:
                self._unbound(name, rest, at, False, True, is_quiet=True)

    def _variables(self, command: Command) -> None:
        """A binding is no variable of the shell's, where it would be empty."""
        named = set(re.findall(r"\$\{?(\w+)", command.content))
        known = {
            name for name in named if name in self._names or (name in self._props and not name.isupper())
        }
        for read in effects_of(command.content).needs if known - self._environment else ():
            if read.name in known and read.name not in self._environment and not read.has_default:
                is_result = self._names.schema(read.name) is known_members.COMMAND_RESULT
                path = read.name if read.name in self._names else f"props.{read.name}"
                meant = f"{{{path}.stdout}}" if is_result else f"{{{path}}}"
                message = f"the shell has no ${read.name}; write {meant}, or declare it under workflow.env"
                self._tell(True, "reference.form", message, command.locate(self._source, read.index))

    def _block(self, block: Block, command: Command) -> None:
        at = command.position
        for name in block.uses:
            if name not in self._names and (block.language == "python" or name not in self._sandbox.globals):
                # A Python function is defined anew in each block that calls it, and sees that block's names.
                may_be_later = block.language == "python" and bool(
                    re.search(r"\b(?:def|lambda)\b", block.code)
                )
                self._unbound_in_code(name, at, may_be_later=may_be_later)
        if any(name in self._names for name in block.uses):
            self._reads(member_reads.in_block(block), block.uses, at)
        for name in block.uses:
            if name != "props" and re.search(
                rf"\b{re.escape(name)}(?:\.\w+|\[[^\]]*\])\s*=(?!=)", block.code
            ):
                self._names.bind(name)  # It may have more members now.
        self._bind(block.declares)

    # Attributes

    def _attributes(self, element: Element) -> None:
        at, is_built_in = element.position, not self._is_component(element.name)
        for key, value in element.attributes.items():
            is_condition = is_built_in and _CONDITIONS.get(element.name) == key
            if isinstance(value, Expression):
                self._expression(value, is_condition=is_condition)
            elif is_condition:
                self._tell(
                    True, "attribute.literal", f"{key} is always true as it stands; write {key}={{…}}", at
                )
            elif isinstance(value, str) and key not in ("template", "source", "schema"):
                for found in _IN_TEXT.finditer(value):
                    if found[1] in self._names or (found[1] == "meta" and found[2]):
                        meant = found[0] if found[0] == value else f"{{`…${found[0]}…`}}"
                        message = f"a quoted {key} is literal, braces and all; write {key}={meant}"
                        self._tell(True, "attribute.literal", f'{message}, or {key}={{"…"}} to keep them', at)
                        break

    def _expression(self, expression: Expression, *, is_condition: bool) -> None:
        source, at = expression.source, expression.position
        if self._sandbox.is_data(expression) and not is_condition:
            return
        if self._sandbox.syntax_error(expression):
            return
        from perdure.languages.markdown.js_syntax import free_names, literal_keys

        names = free_names(source)
        for name in names:
            if name not in self._names and name not in self._sandbox.globals:
                self._unbound_in_code(name, at)
        self._reads(member_reads.in_expression(source), names, at)
        if is_condition and literal_keys(source) is not None:
            self._tell(True, "attribute.literal", "an object is always true; write one pair of braces", at)
        elif is_condition and self._names.schema(name := source.strip()) is known_members.COMMAND_RESULT:
            message = f"a command's result is always true; write {{{name}.exitCode === 0}}"
            self._tell(True, "attribute.literal", message, at)

    # Names

    def _bind(self, names: Iterable[object], schema: JsonObject | None = None) -> None:
        for name in names:
            if isinstance(name, str):
                self._names.bind(name, schema)
                if self._place.projected is not None:
                    self._place.projected.add(name)

    def _reference(self, name: str, rest: str, at: Position, *, in_command: bool = False) -> None:
        """One that is well formed, to a name that is bound."""
        keys, projected = rest.split(".")[1:], self._place.projected
        if name != "props" and projected is not None and name not in projected:
            message = f'{{{name}}} is the component\'s here; first write <Let as="{name}" value={{{name}}} />'
            self._tell(self._is_out_of_components(name), "reference.projected", message, at)
            return
        self._members(name, keys, at)
        if in_command and known_members.is_object(keys, self._names.schema(name)):
            example = ", such as stdout" if name != "props" else ""
            self._tell(True, "reference.member", f"{{{name}{rest}}} is an object; name a member{example}", at)

    def _reads(self, reads: Iterable[member_reads.Read], free: Iterable[str], at: Position) -> None:
        bound = {name for name in free if name in self._names}
        for name, keys in dict.fromkeys(reads) if bound else ():
            if name in bound:
                self._members(name, keys, at, is_code=True)

    def _members(
        self, name: str, keys: Iterable[str], at: Position, *, is_code: bool = False, is_mistake: bool = True
    ) -> None:
        schema = self._meta if name == "meta" else self._names.schema(name)
        if fault := known_members.fault(name, list(keys), schema, self._report, is_code=is_code):
            self._tell(is_mistake, "props.undeclared" if name == "props" else "reference.member", fault, at)

    def _unbound(
        self, name: str, rest: str, at: Position, is_mistake: bool, if_known: bool, *, is_quiet: bool = False
    ) -> None:
        if not self._place.expects_errors:
            prop = rest[1:] or name
            advice = f" (did you mean {{props.{prop}}}?)" if prop in self._props else ""
            self._names.use(Use(name, at, is_mistake, if_known, self._place.is_in_loop, advice, is_quiet))

    def _unbound_in_code(self, name: str, at: Position, *, may_be_later: bool = False) -> None:
        if not self._place.expects_errors:
            is_mistake = self._is_out_of_components(name) and not self._binds_unseen
            advice = f" (did you mean props.{name}?)" if name in self._props else ""
            self._names.use(
                Use(name, at, is_mistake, is_mistake, may_be_later or self._place.is_in_loop, advice)
            )

    def _is_out_of_components(self, name: str) -> bool:
        """Whether no component around this place can have bound the name."""
        return not any(self._may_bind(component, name) for component in self._place.components)

    def _is_likely(self, name: str, rest: str) -> bool:
        """Whether braces around an unbound name are a slip for a reference."""
        key = rest[1:].partition(".")[0]
        if not key:
            return name in self._props
        is_near = difflib.get_close_matches(name.lower(), ["props", *list(self._names)[-200:]], 1, 0.8)
        is_member = key in known_members.COMMAND_RESULT["properties"]
        return (
            bool(is_near) or is_member or name in self._props or (key in self._props and name in _FOR_PROPS)
        )

    def _tell(self, is_mistake: bool, code: str, message: str, at: Position) -> None:
        if not self._place.expects_errors:
            (self._report.mistake if is_mistake else self._report.warn)(code, message, at)


def _unspaced(text: str) -> str:
    return f"{text} stays as it is; write {text.replace(' ', '')}, in one pair of braces and without spaces"
