"""Reads the words after a fence's language."""

import re

from perdure.errors import Diagnostic, WorkflowCandidateError, suggestion
from perdure.languages import durations
from perdure.languages.markdown.identifiers import binding_fault, id_fault
from perdure.languages.markdown.nodes import Command, Fence

_FLAGS = ("silent", "idempotent", "raw", "lax", "interactive", "secret")
_VALUED = ("timeout", "id", "as")
_UNSUPPORTED = ("eval", "daemon", "service", "persist", "ephemeral")
# These two wrap `exec`, so they only count in front of it.
_WRAPPERS = ("silent", "timeout")
_MODIFIER = re.compile(r"([^=\[]*)(?:=(.*)|\[(.*)\])?")


def read_command(fence: Fence, warnings: list[Diagnostic]) -> Command:
    def error(message: str) -> WorkflowCandidateError:
        return WorkflowCandidateError("fence.modifier", message, fence.position)

    given: dict[str, str | None] = {}
    for word in fence.words[1:]:
        found = _MODIFIER.fullmatch(word)
        name, value = (found[1], found[2] if found[2] is not None else found[3]) if found else (word, None)
        if name in _UNSUPPORTED:
            raise error(f"`{name}` blocks are not supported")
        if name not in (known := ("exec", *_FLAGS, *_VALUED)):
            raise error(f"Unknown modifier: {name}{suggestion(name, known)}")
        if name in given:
            raise error(f"`{name}` is given twice")
        if (value is not None) != (name in _VALUED):
            raise error(
                f"`{name}` needs a value, as in {name}=…" if value is None else f"`{name}` takes no value"
            )
        if name in _WRAPPERS and "as" in given:
            raise error(f'as="…" must come last; move `{word}` in front of `exec`')
        if name in _WRAPPERS and "exec" in given:
            message = f"`{word}` has no effect after `exec`; move it in front"
            warnings.append(Diagnostic("warning", "fence.modifier", message, fence.position))
        else:
            given[name] = value

    binding = given.get("as")
    if binding is not None:
        if not re.fullmatch(r'"[^"]*"', binding) or list(given).index("as") < list(given).index("exec"):
            raise error('write as="name", in double quotes, after `exec`')
        if "silent" in given:
            raise error("`silent` cannot go with `as`, which hides the output already")
        if fault := binding_fault(binding := binding[1:-1]):
            raise error(fault)
    step_id = given.get("id")
    if step_id is not None and (fault := id_fault(step_id := step_id.strip('"'))):
        raise error(fault)
    timeout = durations.seconds(given.get("timeout") or "")
    if "timeout" in given and timeout is None:
        raise error(f"timeout takes {durations.FORM}")
    flags = frozenset(given).intersection(_FLAGS)
    return Command(
        fence.words[0], fence.content, fence.start, fence.position, flags, timeout, binding, step_id
    )
