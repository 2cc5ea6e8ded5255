"""The lines with which `status` and `history` say which run they are about."""

import json
import textwrap

from perdure.cli.output.step_words import columns
from perdure.errors import shortened
from perdure.journal.payload_slots import Slot
from perdure.lazy_regex import lazily
from perdure.runs.summaries import Summary

_VALUE_LENGTH = 60
_HASH = lazily(r"\b[0-9a-f]{40,}")


def workflow_title(summary: Summary) -> str:
    return f"{summary.name} ({summary.workflow})" if summary.name else summary.workflow


def props_lines(inputs: Slot) -> list[str]:
    """Returns `props: NAME=VALUE …`, wrapped between props, or no line for a run that has none."""
    if inputs.value is None:
        return [] if inputs.state == "not-recorded" else [f"props: ({inputs.state})"]
    try:
        props = dict(json.loads(inputs.value))
    except (ValueError, TypeError, RecursionError):
        return [f"props: {shortened(inputs.value, _VALUE_LENGTH)}"]
    lines: list[str] = []
    for name, value in props.items():
        pair = f"{name}={_spelled(value)}"
        if lines and len(lines[-1]) + len(pair) + 2 < (columns() or 80):
            lines[-1] += f"  {pair}"
        else:
            lines.append(("       " if lines else "props: ") + pair)
    return lines


def definition_line(definition: object) -> str:
    """Names the entrypoint and the bundle's hash. A narrow terminal gets the beginning of the hash."""
    line = f"definition: {definition}"
    excess = len(line) - (columns() or len(line) + 1) + 1
    if excess > 0 and (found := _HASH.search(line)):
        return f"{line[: max(found.end() - excess - 1, found.start() + 12)]}…{line[found.end() :]}"
    return line


def _spelled(value: object) -> str:
    is_word = isinstance(value, str) and value.split() == [value]
    text = str(value) if is_word else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return shortened(text, _VALUE_LENGTH)


def folded(line: str) -> str:
    """On a terminal, breaks a long sentence between words. A command stays whole, to be copied."""
    width = columns()
    if width is None or line.startswith(" "):
        return line
    first, newline, rest = line.partition("\n")
    pieces = textwrap.wrap(first, width - 1, break_long_words=False, break_on_hyphens=False)
    return "\n".join(pieces) + newline + rest
