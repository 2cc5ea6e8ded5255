"""Lays a run's checklist out in columns."""

from collections.abc import Iterator, Sequence

from perdure.cli.output.step_words import DONE, columns, duration, fitted_title
from perdure.errors import printable
from perdure.journal.step_states import StepState
from perdure.runs.checklist import Gap, Item, Line

_SIGNS: dict[StepState, str] = {
    "succeeded": DONE, "reused": DONE, "failed": "✗", "running": "▶", "waiting": "▶", "stopped": "▶",
    "held": "!", "unknown": "?", "pending": "·",
}  # fmt: skip
_WORDS: dict[StepState, str] = {"succeeded": "done", "pending": "to come", "unknown": "cut off"}
_ALIGNED = 38
"""A longer name is printed whole, since it is typed into commands, but does not widen the other rows."""


def checklist_lines(lines: Sequence[Line], *, has_ended: bool) -> Iterator[str]:
    words: dict[StepState, str] = {**_WORDS, "pending": "not run"} if has_ended else _WORDS
    items = [line for line in lines if isinstance(line, Item)]
    names = max((len(item.name) for item in items if len(item.name) <= _ALIGNED), default=0)
    standings = max((len(_standing(item, words)) for item in items), default=0)
    width = (columns() or 80) - 1
    for line in lines:
        if isinstance(line, Gap):
            counts = (f"{count:,} more {words.get(state, state)}" for state, count in line.counts.items())
            yield f"  … {', '.join(counts)}"
            continue
        sign, name = _SIGNS.get(line.state, "-"), printable(line.name)
        left = f"  {sign} {name:<{names}}  {_standing(line, words):<{standings}}  "
        room = width - len(left)
        yield (left + fitted_title(line.title, room) if room > 8 else left).rstrip()


def _standing(item: Item, words: dict[StepState, str]) -> str:
    word = item.remark or words.get(item.state, item.state)
    time = "" if item.seconds is None else f" {duration(item.seconds)}"
    return word + time + (f", try {item.attempts}" if item.attempts > 1 else "")
