"""What a run printed, record by record."""

from collections.abc import Iterator
from typing import TypeAlias

from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.journal.codec import FACTS
from perdure.journal.records import Event

Piece: TypeAlias = str | tuple[str, bytes]
"""A chunk of the document's own text, or a stream's name and some of a command's output."""

NOTE_STREAMS = {"aside": "stderr", "outputs": "stdout"}
"""The notes whose value is printed."""


class Transcript:
    def __init__(self) -> None:
        self.running: dict[StepId, dict[str, int]] = {}
        """For each shown stream of a step that has no outcome yet, how much a follower has had of it."""
        self._aside: set[StepId] = set()

    def shown_on(self, step: StepId, stream: str) -> str:
        return "stderr" if step in self._aside else stream

    def pieces(self, event: Event) -> Iterator[Piece]:
        value = event.value if isinstance(event.value, dict) else {}
        if event.is_root_close:
            # xmd keeps the document's text in the close alone.
            yield from value.get("printed", []) if FACTS in value else [str(value.get("output", ""))]
        if (facts := event.facts) is None:
            return
        yield from event.description.get("printed", [])
        if event.type in NOTE_STREAMS:
            yield NOTE_STREAMS[event.type], str(event.value or "").encode(errors="replace")
        elif facts.opens == "action":
            self._aside.update([facts.step_id] * facts.aside)
            self.running[facts.step_id] = dict.fromkeys(facts.shown, 0)
        elif facts.closes == "action":
            for stream, seen in self.running.pop(facts.step_id, {}).items():
                kept = _rest(printed.exact(value, stream), value.get("cut", {}).get(stream), seen)
                yield self.shown_on(facts.step_id, stream), kept
            if remarks := printed.remarks(value, facts.step_id.path):
                yield "stderr", remarks


def _rest(kept: bytes, cut: JsonObject | None, seen: int) -> bytes:
    if cut is None or seen <= cut["head"]:
        return kept[seen:]
    unseen = max(cut["bytes"] - seen, 0)
    return kept[len(kept) - unseen :] if unseen <= cut["tail"] else kept[cut["head"] :]
