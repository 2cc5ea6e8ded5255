"""Finds typing and pasting errors that make a new runbook do something other than it seems to say."""

from collections.abc import Iterable, Iterator

from perdure.definition import durations
from perdure.languages.common import typography
from perdure.languages.common.bash import typos
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import (
    PYTHONS,
    SHELLS,
    Command,
    Element,
    Expression,
    Fence,
    Node,
    TextNode,
)
from perdure.lazy_regex import lazily

_CONTROL = "approve|elicit|if|else|each|loop|try|catch|finally|retry|let|switch|case|all|spawn|dir|tempdir"
_LOWERCASE_TAG = lazily(
    rf"`[^`\n]*`|</({_CONTROL})>|<(approve|break|sleep|fail|let|call|action|fetch|file)(?:\s[^<>\n]*)?/>"
)
_TRANSCRIPTS = ("console", "shell-session", "sh-session", "terminal")
_SHELL_FENCE = lazily(r"(?:```|~~~)+ *(?:(?:bash|sh|shell|zsh|console|shell-session)[\s{]|\n\s*\$ )")
_TEMPLATE = lazily(r"\{(?:props|meta)\.")
_PLACEHOLDER = lazily(r"(?<=[ =])<[A-Za-z][\w -]*\w>(?=[\s/]|\Z)")
_SETTING = lazily(r"(?:(?:cd|export|source|\.) |\w+=(?=\S*$))[^;&|`(<>]*")
_NOT_BASH = lazily(r"(?m)^(?:from [\w.]+ import |import [\w.]+(?:$|,| as )|(?:const|let) \w+ = )")
_ODD_FENCE = lazily(
    rf"(?m)^[ \t]*{typography.UNUSUAL}[^\n`~\w]*(?:```|~~~).*\b(?:exec|eval)\b"
    rf"|^[ \t]*(?:```|~~~)(?=.*\b(?:exec|eval)\b).*{typography.INVISIBLE}"
)


class TypoChecker:
    def __init__(self, source: Source, sandbox: Sandbox, report: Report, *, has_session: bool) -> None:
        self._has_session = has_session
        self._source = source
        self._sandbox = sandbox
        self._report = report

    def check(self, body: list[Node], commands: Iterable[Command], *, is_root: bool) -> None:
        """A file with no command or element is only prose, and may mention any tag."""
        is_live = any(isinstance(node, Fence | Element) for node in body)
        for node in _outside_expected_errors(body):
            if isinstance(node, TextNode):
                self._text(node, is_live=is_live)
            elif isinstance(node, Element):
                self._durations(node)
        checked = {node.start for node in _outside_expected_errors(body) if isinstance(node, Fence)}
        for command in commands:
            if command.is_plain:
                self._plain_command(command)
            elif command.start in checked and not command.block:
                self._command(command)
        if (
            is_root
            and not is_live
            and not any(found.code == "fence.none" for found in self._report.diagnostics)
        ):
            self._nothing_runs([node for node in body if isinstance(node, TextNode)])

    def _nothing_runs(self, texts: list[TextNode]) -> None:
        """A document of prose alone, or one that fills in props, is not meant to run anything."""
        message = "nothing here runs; add `exec` to the fences that should, as in ```bash exec"
        if first := next((text for text in texts if text.inert and _SHELL_FENCE.match(text.text)), None):
            message += ", or run every shell block with --all-fences"
        elif not any(text.inert and text.text.startswith(("```", "~~~")) for text in texts) or any(
            not text.inert and _TEMPLATE.search(text.text) for text in texts
        ):
            return
        self._report.warn("fence.none", message, self._source.position(first.start if first else 0))

    def _plain_command(self, command: Command) -> None:
        """This only warns: a README is not the user's to correct, and each block can be skipped."""
        if found := _PLACEHOLDER.search(command.content):
            message = f"{found[0]} looks like a placeholder, which bash would take for redirections"
            self._report.warn("shell.slip", message, command.position)
        elif typo := typos.first_in(command.content):
            self._report.warn("shell.slip", typo[1], command.position)

    def _text(self, node: TextNode, *, is_live: bool) -> None:
        # In a plain fence, only its own first line counts.
        end = len(node.text.partition("\n")[0]) if node.inert else len(node.text)
        if found := _ODD_FENCE.search(node.text, 0, end):
            message = f"this fence does not run, because of {typography.first_unusual(found[0])}; remove it"
            self._report.mistake("fence.inert", message, self._source.position(node.start + found.start()))
        for found in () if node.inert else _LOWERCASE_TAG.finditer(node.text):
            if name := found[1] or found[2]:
                at = self._source.position(node.start + found.start())
                message = f"<{name}> is only text; an element starts with a capital"
                is_sample = self._source.text.startswith(("    ", "\t"), self._source.index(at.line - 1))
                if found[1] == "approve" or (is_live and not is_sample):
                    self._report.mistake("tag.lowercase", f"{message}, and text goes in backticks", at)
                elif not is_sample:
                    self._report.warn("tag.lowercase", message, at)

    def _durations(self, element: Element) -> None:
        props = registry.declaration(element.name).props
        for key in (key for key, prop in props.items() if prop.kind == "duration"):
            written = element.attributes.get(key)
            value = self._sandbox.constant(written) if isinstance(written, Expression) else written
            if doubt := durations.ambiguity(str(value)):
                self._report.mistake("duration.ambiguous", f"{key}: {doubt}", element.position)
            elif value is not None and not isinstance(written, str) and not durations.seconds(str(value)):
                message = f"<{element.name}>: {key} takes {durations.FORM}"
                self._report.mistake("component.invalid", message, element.position)

    def _command(self, command: Command) -> None:
        language, at = command.language.lower(), command.position
        lines = [
            line
            for raw_line in command.content.splitlines()
            if (line := raw_line.strip())[:1] not in ("", "#")
        ]
        if command.terminal != "exec" and language in (*PYTHONS, "js", "javascript", "node"):
            report = self._report.mistake if _NOT_BASH.search(command.content) else self._report.warn
            report("fence.modifier", f"a {command.terminal} is run by bash, whatever its language", at)
        if language in _TRANSCRIPTS and command.terminal == "exec":
            message = f"{language} is no program; write bash, and keep only the commands"
            self._report.mistake("fence.transcript", message, at)
        elif language not in (*SHELLS, "zsh") or not lines:
            return
        elif lines[0].startswith("$ "):
            self._report.mistake(
                "fence.transcript", "the $ of a prompt would be run as a command; drop it", at
            )
        elif not self._has_session and all(map(_SETTING.fullmatch, lines)):
            message = "what this sets ends with the fence, since each has a shell of its own"
            self._report.warn(
                "fence.forgotten",
                f"{message}; move it into the next, or use <Dir>, <Let> or `workflow.shell: session`",
                at,
            )
        if typo := typos.first_in(command.content):
            self._report.mistake("shell.slip", typo[1], command.locate(self._source, typo[0]))


def _outside_expected_errors(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if isinstance(node, Element) and not registry.declaration(node.name).expects_errors:
            yield from _outside_expected_errors(node.children or [])
