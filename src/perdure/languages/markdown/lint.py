"""Finds what is allowed, but can hardly be meant: above all, names that nothing binds.

A name counts as bound if anything in its scope, or in one around that, binds it, earlier or later.
"""

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator

from perdure.errors import Position, WorkflowCandidateError
from perdure.languages import typography
from perdure.languages.markdown.javascript import Sandbox
from perdure.languages.markdown.nodes import SHELLS, Command, Element, Expression, Fence, Node, Text
from perdure.languages.markdown.references import IDENTIFIER, IN_COMMAND
from perdure.languages.report import Report
from perdure.languages.schemas import Schema
from perdure.languages.source import Source
from perdure.patterns import lazily

_IN_TEXT = lazily(rf"`[^`\n]*`|(?<![\\$])\{{({IDENTIFIER})([.\[][^{{}}\s]*)?\}}")
_INDEXED = lazily(r"[\[-]|\.\d")
_SCOPES = ("Each", "Spawn", "Test", "Catch")
_PROP = lazily(rf"(?<![\w$.])props\.({IDENTIFIER})")
_MISCASED = lazily(r"(?<!`)</(approve|elicit|if|each|loop|try|retry|let)>")
_TRANSCRIPTS = ("console", "shell-session", "sh-session", "terminal")
_SHELL_FENCE = lazily(r"(?:```|~~~)+ *(?:bash|sh|shell|zsh|console)[ \t]*\n")
_SETTING = lazily(r"(?:(?:cd|export|source|\.) |\w+=(?=\S*$))[^;&|`(<>]*")
# These keep their children in the scope that they stand in.
_TRANSPARENT = ("If", "Else", "Let", "Loop", "Switch", "Case", "Try", "Finally", "Retry", "PrintErrors")


class Lint:
    def __init__(self, source: Source, props: Schema, sandbox: Sandbox, report: Report) -> None:
        self._source = source
        self._sandbox = sandbox
        self._report = report
        closed = props.json.get("additionalProperties") is False and "patternProperties" not in props.json
        self._props = props.json.get("properties", {}) if closed else None
        self._bound = ChainMap({"props": True})
        self._ended: set[str] = set()
        """The names that were bound in a scope which has ended."""
        self._used: list[tuple[str, Position, bool]] = []
        self._projected: set[str] | None = None
        """Directly in a component's children, the names that were bound there."""
        self._in_component = self._expects_errors = False

    def text(self, node: Text) -> None:
        if node.inert:
            return
        for found in _MISCASED.finditer(node.text):
            message = f"<{found[1]}> is only text; an element starts with a capital"
            at = self._source.position(node.start + found.start())
            if found[1] == "approve":  # What it was to guard would run.
                self._report.refuse(WorkflowCandidateError("tag.lowercase", message, at))
            else:
                self._warn("tag.lowercase", message, at)
        for found in _IN_TEXT.finditer(node.text):
            if (name := found[1]) and name != "meta":
                self._reference(name, found[2] or "", self._source.position(node.start + found.start()))

    def command(self, command: Command) -> None:
        self._bind(command.binding, *(command.block.declares if command.block else ()))
        if block := command.block:
            for name in block.uses if self._report.thorough else ():
                if block.language == "python" or name not in self._sandbox.globals:
                    self._use(name, command.position, is_certain=False)
            for name in block.reassigns:
                word = re.compile(rf"(?<![\w$.]){re.escape(name)}(?![\w$])")
                if word.search(
                    self._source.text, self._source.index(command.position.line + command.content.count("\n"))
                ):
                    message = f"{name} is bound to its first value; for its last, declare another name"
                    self._warn("eval.reassigned", message, command.position)
            return
        if command.terminal != "exec" and command.language.lower() in ("python", "py", "js", "node"):
            self._warn(
                "fence.modifier",
                f"a {command.terminal} is run by bash, whatever its language",
                command.position,
            )
        self._as_from_a_readme(command)
        # In awk, jq and other languages, {word} is most often theirs.
        is_shell = command.language.lower() in SHELLS and not re.search(r"awk|jq", command.content)
        for found in IN_COMMAND.finditer(command.content):
            name, dot, rest = found[2].partition(".")
            if not found[1] and (is_shell or name in self._bound):
                self._reference(name, dot + rest, command.position)

    def _as_from_a_readme(self, command: Command) -> None:
        language, at = command.language.lower(), command.position
        lines = [line for each in command.content.splitlines() if (line := each.strip())[:1] not in ("", "#")]
        if language in _TRANSCRIPTS:
            self._warn(
                "fence.transcript", f"{language} is no program; write bash, and keep only the commands", at
            )
        elif language not in (*SHELLS, "zsh") or not lines:
            return
        elif lines[0].startswith("$ "):
            self._warn("fence.transcript", "the $ of a prompt would be run as a command; drop it", at)
        elif all(map(_SETTING.fullmatch, lines)):
            message = "what this sets ends with the fence, since each has a shell of its own"
            self._warn("fence.forgotten", f"{message}; move it into the next, or use <Dir> or <Let>", at)
        if typography.has_curly_quote(command.content):
            self._warn("source.curly_quote", typography.CURLY, at)

    def root(self, body: list[Node]) -> None:
        texts = [each for each in body if isinstance(each, Text)]
        for each in texts if len(texts) == len(body) else ():
            if each.inert and _SHELL_FENCE.match(each.text):
                message = "nothing here runs; add `exec` to the fences that should, as in ```bash exec"
                self._warn("fence.none", message, self._source.position(each.start))
                return

    def broken(self, fence: Fence) -> None:
        """One mistake should not be reported again at each use of what the fence would have bound."""
        self._bind(*re.findall(IDENTIFIER, " ".join(fence.words) + fence.content * ("eval" in fence.words)))

    @contextlib.contextmanager
    def element(self, element: Element, *, is_component: bool) -> Iterator[None]:
        for key, value in element.attributes.items():
            if isinstance(value, Expression):
                self._expression(value)
            elif isinstance(value, str) and key in ("condition", "expr"):
                self._warn(
                    "attribute.literal",
                    f"{key} is text, which is always true; write {key}={{…}}",
                    element.position,
                )
            elif isinstance(value, str) and key != "template" and key != "source":
                for found in _IN_TEXT.finditer(value):
                    if found[1] in self._bound:
                        message = (
                            f"a quoted {key} is literal, braces and all; write {key}={{`…${found[0]}…`}}"
                        )
                        self._warn("attribute.literal", message, element.position)
        if element.name != "Catch":
            self._bind(element.attributes.get("as"))
        outer, used = (self._projected, self._in_component, self._expects_errors), self._used
        if is_component or element.name not in _TRANSPARENT:
            self._projected = set() if is_component else None
        self._in_component |= is_component
        self._expects_errors |= element.name == "AssertThrows"
        if is_scope := is_component or element.name in _SCOPES:
            self._bound, self._used = self._bound.new_child(), []
            self._bind(
                not is_component and element.attributes.get("as" if element.name == "Catch" else "let")
            )
        yield
        if is_scope:
            used += [use for use in self._used if use[0] not in self._bound.maps[0]]
            self._ended.update(self._bound.maps[0])
            self._bound, self._used = self._bound.parents, used
        self._projected, self._in_component, self._expects_errors = outer

    def finish(self) -> None:
        # `from math import *` may bind anything.
        for name, position, is_certain in self._used if "*" not in self._bound else ():
            if name not in self._bound:
                near = " here; its binding ends with the element that it is in" * (name in self._ended)
                message = f"nothing binds {name}{near or self._report.suggestion(name, self._bound)}"
                if is_certain:
                    self._report.refuse(WorkflowCandidateError("name.unbound", message, position))
                else:
                    self._report.warn("name.unbound", message, position)

    def _bind(self, *names: object) -> None:
        for name in names:
            if isinstance(name, str):
                self._bound[name] = True
                if self._projected is not None:
                    self._projected.add(name)

    def _reference(self, name: str, rest: str, position: Position) -> None:
        if name == "props":
            self._prop(re.split(r"[.\[]", rest + ".")[1], position)
        elif name not in self._bound:
            self._use(name, position, is_certain=False)
        elif _INDEXED.search(rest):
            message = f'{{{name}{rest}}} stays as it is; bind the item first, with <Let as="…" value={{…}} />'
            self._warn("reference.index", message, position)
        elif self._projected is not None and name not in self._projected:
            message = f'{{{name}}} is the component\'s here; first write <Let as="{name}" value={{{name}}} />'
            self._warn("reference.projected", message, position)

    def _expression(self, expression: Expression) -> None:
        for found in _PROP.finditer(expression.source):
            self._prop(found[1], expression.position)
        if self._report.thorough and not self._sandbox.syntax_error(expression):
            from perdure.languages.markdown.js_syntax import free_names

            for name in free_names(expression.source):
                if name not in self._sandbox.globals:
                    # A component may bind names for its children.
                    self._use(name, expression.position, is_certain=not self._in_component)

    def _use(self, name: str, position: Position, *, is_certain: bool) -> None:
        if (self._report.thorough or name in self._ended) and not self._expects_errors:
            self._used.append((name, position, is_certain))

    def _prop(self, name: str, position: Position) -> None:
        if name and self._props is not None and name not in self._props:
            near = self._report.suggestion(name, self._props)
            self._warn("props.undeclared", f"no prop {name} is declared{near}", position)

    def _warn(self, code: str, message: str, position: Position) -> None:
        if not self._expects_errors:
            self._report.warn(code, message, position)
