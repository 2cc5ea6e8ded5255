"""What a run has printed, whole or from a cursor on."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError
from perdure.evidence.classes import removed_from
from perdure.evidence.transcript import Piece, Transcript
from perdure.limits import KIB
from perdure.runs.logs import spooled
from perdure.store.database import RunDatabase
from perdure.store.rows import Row
from perdure.web.views.wording import Wording

HEAD_BYTES = 64 * KIB
TAIL_BYTES = 192 * KIB

_MARKUP_BYTES = 32
"""What a piece counts for beyond its text, which bounds their number."""
_CURSOR = re.compile(r"\d{1,18}(?:-\d{1,18}(?:\.\d{1,18}){1,2})*", re.ASCII)

Stream = Literal["text", "stdout", "stderr"]
_Part = tuple[Stream, bytes]


class Chunk(Row, frozen=True):
    stream: Stream
    """`text` is the document's own."""
    text: str
    omitted_before: int = 0
    """In bytes."""


class Output(Row, frozen=True):
    chunks: list[Chunk]
    cursor: str
    """Gives what is printed after this."""
    removed: bool = False
    """A reduction has taken some of it."""


def output(database: RunDatabase, cursor: str | None = None, wording: Wording | None = None) -> Output:
    """Raises WorkflowRequestError for a cursor that it did not give for this run."""
    follower = _Follower(database, cursor or "0")
    head, omitted, tail = _ends(_part(piece) for piece in follower.pieces())
    wording = wording or Wording()
    chunks = [*_chunks(head, 0, wording), *_chunks(tail, omitted, wording)]
    return Output(chunks, follower.cursor(), follower.has_lost)


class _Follower:
    """A cursor is the last record read, and for each running command its intent and how much of each of its
    streams has been read, as in 41-39.1200.0."""

    def __init__(self, database: RunDatabase, cursor: str) -> None:
        self._database, self._transcript = database, Transcript()
        self._intents: dict[StepId, int] = {}
        self.has_lost = False
        if not _CURSOR.fullmatch(cursor):
            raise _refusal()
        seen, *running = cursor.split("-")
        self._seen = int(seen)
        for sequence, *offsets in (map(int, each.split(".")) for each in running):
            intent = next(database.events(after=sequence - 1, count=1), None)
            if not (intent and intent.facts and len(intent.facts.shown) == len(offsets)):
                raise _refusal()
            deque(self._transcript.pieces(intent), 0)
            self._intents[intent.facts.step_id] = sequence
            self._transcript.running[intent.facts.step_id] = dict(
                zip(intent.facts.shown, offsets, strict=True)
            )

    def pieces(self) -> Iterator[Piece]:
        for event in self._database.events(after=self._seen):
            self._seen = event.sequence
            self.has_lost = self.has_lost or bool({"results", "outputs"}.intersection(removed_from(event)))
            if event.facts and event.facts.opens == "action":
                self._intents[event.facts.step_id] = event.sequence
            yield from self._transcript.pieces(event)
        if self._database.is_stored:
            yield from spooled(self._database, self._transcript)

    def cursor(self) -> str:
        running = self._transcript.running.items()
        told = (".".join(map(str, (self._intents[step], *seen.values()))) for step, seen in running if seen)
        return "-".join([str(self._seen), *told])


def _refusal() -> WorkflowRequestError:
    return WorkflowRequestError("that is no cursor into this run's output (invalid-request)")


def _part(piece: Piece) -> _Part:
    if isinstance(piece, str):
        return "text", piece.encode(errors="replace")
    return "stderr" if piece[0] == "stderr" else "stdout", piece[1]


def _ends(parts: Iterable[_Part]) -> tuple[list[_Part], int, list[_Part]]:
    """The beginning, how many bytes are left out after it, and the end."""
    head: list[_Part] = []
    tail: deque[_Part] = deque()
    room, kept, omitted = HEAD_BYTES, 0, 0
    for stream, data in parts:
        if data and room > 0:
            cut = len(data) if len(data) <= room else data.rfind(b"\n", 0, room) + 1 or room
            head.append((stream, data[:cut]))
            room, data = room - len(data) - _MARKUP_BYTES, data[cut:]
        if data:
            tail.append((stream, data))
            kept += len(data) + _MARKUP_BYTES
        while (excess := kept - TAIL_BYTES) > 0:
            stream, data = tail.popleft()
            cut = min(data.find(b"\n", excess - 1, excess + 4 * KIB) + 1 or excess, len(data))
            tail.extendleft([(stream, data[cut:])] * (cut < len(data)))
            kept, omitted = kept - cut - _MARKUP_BYTES * (cut == len(data)), omitted + cut
    return (head, omitted, list(tail)) if omitted else ([*head, *tail], 0, [])


def _chunks(parts: list[_Part], omitted: int, wording: Wording) -> Iterator[Chunk]:
    for stream, own in groupby(parts, key=lambda part: part[0]):
        text = wording.text(b"".join(data for _, data in own).decode(errors="ignore"))
        # Tags and fences leave blank lines behind in a document's own text.
        yield Chunk(stream, re.sub(r"\n{3,}", "\n\n", text) if stream == "text" else text, omitted)
        omitted = 0
