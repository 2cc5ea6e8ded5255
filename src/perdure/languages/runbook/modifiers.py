"""Reads the modifiers, which are the words after a fence's language.

Modifiers wrap from left to right, and the first terminal, such as `exec`, does the work. Those that only
describe the step, such as `idempotent` and `id`, may stand anywhere.
"""

import re

from perdure.definition import durations
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.identifiers import binding_fault, id_fault
from perdure.languages.runbook.nodes import PYTHONS, Command, Fence
from perdure.lazy_regex import lazily

_TERMINALS = ("exec", "eval", "daemon", "service")
_WRAPPERS = ("silent", "timeout", "persist", "ephemeral")
_FLAGS = ("idempotent", "raw", "lax", "interactive", "secret", "refresh")
_VALUED = ("id", "as", "service", "runs_on")
_KNOWN = (*_TERMINALS, *_WRAPPERS, *_FLAGS, "id", "as", "runs_on")
_NEED_THE_RUNNER = ("daemon", "service", "ephemeral", "interactive")
_ONLY_WITH = {"as": "exec", "interactive": "exec", "ephemeral": "eval"}
_MODIFIER = lazily(r"([^=\[]*)(?:=(.*)|\[(.*)\])?")


def read_command(fence: Fence, report: Report) -> Command:
    def error(message: str) -> WorkflowCandidateError:
        return WorkflowCandidateError("fence.modifier", message, fence.position)

    given: dict[str, str | None] = {}
    terminal = ""
    for word in fence.words[1:]:
        found = _MODIFIER.fullmatch(word)
        name, value = (found[1], found[2] if found[2] is not None else found[3]) if found else (word, None)
        if name not in _KNOWN:
            raise error(f"Unknown modifier: {name}{report.suggestion(name, _KNOWN)}")
        if name in given:
            raise error(f"`{name}` is given twice")
        if name != "timeout" and (value is not None) != (name in _VALUED):
            raise error(
                f"`{name}` needs a value, as in {name}=…" if value is None else f"`{name}` takes no value"
            )
        if name in _WRAPPERS and "as" in given:
            raise error(f'as="…" must come last; move `{word}` in front of `exec`')
        if name == "service" and (terminal or given.keys() & {*_WRAPPERS}):
            raise error("`service` must be the first modifier")
        if not terminal or name not in (*_TERMINALS, *_WRAPPERS):
            given[name] = value
            terminal = terminal or (name if name in _TERMINALS else "")
        elif name != "exec":
            message = f"`{word}` has no effect after `{terminal}`; move it in front"
            (report.warn if name == "persist" else report.mistake)("fence.modifier", message, fence.position)

    for name, needed in _ONLY_WITH.items():
        if name in given and terminal != needed:
            raise error(f"`{name}` goes only with `{needed}`")
    is_python_block = terminal == "eval" and fence.words[0].lower() in PYTHONS
    if "refresh" in given and "as" not in given and not is_python_block:
        raise error('`refresh` goes only with `exec as="…"` or a Python `eval`')
    if (binding := given.get("as")) is not None:
        if not re.fullmatch(r'"[^"]*"', binding) or list(given).index("as") < list(given).index("exec"):
            raise error('write as="name", in double quotes, after `exec`')
        if "silent" in given:
            raise error("`silent` cannot go with `as`, which hides the output already")
    binding = given.get("service") if binding is None else binding[1:-1]
    if binding is not None and (fault := binding_fault(binding)):
        raise error(fault)
    step_id = given.get("id")
    if step_id is not None and (fault := id_fault(step_id := step_id.strip('"'))):
        raise error(fault)
    queue = given["runs_on"] and given["runs_on"].strip('"') if "runs_on" in given else None
    if queue == "":
        raise error("`runs_on` needs the name of a queue")
    if queue not in (None, "local") and (
        stays := next((name for name in _NEED_THE_RUNNER if name in given), None)
    ):
        raise error(f"`runs_on` cannot go with `{stays}`, which needs the runner's own machine")
    timeout = durations.seconds(given.get("timeout") or "")
    if given.get("timeout") is not None and timeout is None:
        raise error(f"timeout takes {durations.FORM}")
    if doubt := durations.ambiguity(given.get("timeout") or ""):
        report.mistake("duration.ambiguous", f"timeout: {doubt}", fence.position)
    return Command(
        terminal=terminal,
        language=fence.words[0],
        content=fence.content,
        start=fence.start,
        position=fence.position,
        flags=frozenset(name for name, value in given.items() if value is None and name not in _TERMINALS),
        timeout=timeout,
        binding=binding,
        id=step_id,
        runs_on=queue,
        is_plain=fence.is_plain,
        directory=fence.directory,
    )
