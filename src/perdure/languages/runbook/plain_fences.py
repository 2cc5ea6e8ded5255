"""`--all-fences`: turns the shell blocks of a README or a Runme notebook into fences that run."""

import json
import re
import shlex
from itertools import takewhile

from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.bash import scanner
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.identifiers import id_fault
from perdure.languages.runbook.nodes import SHELLS, Fence

_SCRIPTS = (*SHELLS, "zsh", "shellscript", "shell-script")
_TRANSCRIPTS = "console", "shell-session", "shellsession", "sh-session", "bash-session", "terminal"
_UNLABELLED = "", "text", "txt"
_INFO = re.compile(r"([^\s{]*)\s*(.*)", re.DOTALL)
# A bare `$`, or one after a virtual environment's name or user@host:folder.
_PROMPT = re.compile(r" *(?:\([\w.-]+\) ?)?(?:\[?[\w.-]+@[\w.-]+[: ]?[^\s$]* ?)?\$(?: +|\Z)")
# Run as a script, `> ./deploy.sh` would empty that file.
_ARROW_PROMPT = re.compile(r" *> +")
_OPENERS = "if", "case", "for", "select", "while", "until", "{"
_CLOSERS = "fi", "esac", "done", "}"
_KEYWORDS = *_OPENERS, *_CLOSERS, "then", "elif", "else", "do", "time", "!"


class PlainFences:
    """Reads the plain fences of one document."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._names: set[str] = set()

    def runnable(self, info: str, content: str, start: int, position: Position) -> Fence | None:
        """Returns None for a fence that holds no shell commands, or that a notebook leaves out."""
        found = _INFO.match(info.strip())
        assert found
        language, lines = found[1].lower(), content.splitlines()
        if language not in (*_SCRIPTS, *_TRANSCRIPTS, *_UNLABELLED):
            return None
        cell = _attributes(found[2], position)
        if "true" in (cell.get("excludeFromRunAll"), cell.get("ignore")):
            return None
        if (interpreter := cell.get("interpreter")) and not re.search(r"\b(?:ba|z)?sh\Z", interpreter):
            self._report.warn("fence.inert", f"this cell is for {interpreter}, and does not run", position)
            return None
        first = next((line for line in lines if line.strip()[:1] not in ("", "#")), "")
        if _PROMPT.match(first) or language in _TRANSCRIPTS:
            content = _typed(lines, _PROMPT)
        elif language in _SCRIPTS and _ARROW_PROMPT.match(first):
            content = _typed(lines, _ARROW_PROMPT)
        elif language in _UNLABELLED or not first:
            return None
        if not content.strip():
            return None
        words = ["bash"]
        if cell.get("background") == "true":
            words.append("daemon")
        elif cell.get("interactive") == "true":
            words.append("interactive")
        words.append("exec")
        if (name := cell.get("name")) and not id_fault(name) and name not in self._names:
            self._names.add(name)
            words.append(f"id={name}")
        return Fence(words, content, start, position, is_plain=True, directory=cell.get("cwd") or None)


def _attributes(text: str, position: Position) -> dict[str, str]:
    """Reads a Runme cell's settings, which are {"name":"x"} or, in older notebooks, { name=x }."""
    if not (found := re.search(r"\{.*\}", text)):
        return {}
    try:
        if re.match(r'\{\s*"', found[0]):
            members = json.loads(found[0]).items()
            return {key: value if isinstance(value, str) else json.dumps(value) for key, value in members}
        pairs = (word.partition("=") for word in shlex.split(found[0][1:-1]))
        return {key: value for key, _, value in pairs}
    except (ValueError, RecursionError):
        # They may have said that the cell must not run.
        message = 'the settings of this cell cannot be read; write them as JSON, such as {"name":"build"}'
        raise WorkflowCandidateError("fence.modifier", message, position) from None


def _typed(lines: list[str], prompts: re.Pattern[str]) -> str:
    """Returns what was typed in a transcript: each line after a prompt, and the lines that continue it."""
    commands: list[str] = []
    is_open = False
    for line in lines:
        if is_open:
            commands[-1] += "\n" + re.sub(r"\A>(?: |\Z)", "", line)
        elif prompt := prompts.match(line):
            commands.append(line[prompt.end() :])
        else:
            continue
        is_open = _is_unfinished(commands[-1])
    return "".join(f"{command}\n" for command in commands if command)


def _is_unfinished(command: str) -> bool:
    """Whether a shell would ask for another line. It would if that could not be a command of its own."""
    try:
        commands = scanner.read(f"{command}\n:").commands
    except RecursionError:
        return False
    if not commands or (last := commands[-1]).start <= len(command) or last.in_subshell or last.in_function:
        return True
    depth = 0
    for words in (each.words for each in commands if not each.in_subshell):
        for keyword in takewhile(_KEYWORDS.__contains__, (word.text for word in words)):
            depth = max(depth + (keyword in _OPENERS) - (keyword in _CLOSERS), 0)
    return depth > 0 or scanner.read(command).awaits_command
