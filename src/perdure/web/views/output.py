"""What a run has printed, whole or from a cursor on."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

from perdure.journal.models import Row
from perdure.limits import KIB
from perdure.runs.log_cursor import Follower, Stream, part_of
from perdure.store.sqlite.database import RunDatabase
from perdure.web.views.text import Wording

HEAD_BYTES = 64 * KIB
TAIL_BYTES = 192 * KIB

_MARKUP_BYTES = 32
"""What a piece counts for beyond its text, which bounds their number."""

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


def output(
    database: RunDatabase, cursor: str | None = None, wording: Wording | None = None, *, live: bool = True
) -> Output:
    """What is `live` has not been retained yet.

    Raises WorkflowRequestError for a cursor that it did not give for this run.
    """
    follower = Follower(database, cursor or "0", live=live)
    head, omitted, tail = _ends(part_of(piece) for piece in follower.pieces())
    wording = wording or Wording()
    chunks = [*_chunks(head, 0, wording), *_chunks(tail, omitted, wording)]
    return Output(chunks, follower.cursor(), follower.has_lost)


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
            # Not within a word, which may be a path.
            ends = (data.find(blank, excess - 1, excess + 4 * KIB) + 1 for blank in (b"\n", b" "))
            cut = min(next(filter(None, ends), excess), len(data))
            tail.extendleft([(stream, data[cut:])] * (cut < len(data)))
            kept, omitted = kept - cut - _MARKUP_BYTES * (cut == len(data)), omitted + cut
    return (head, omitted, list(tail)) if omitted else ([*head, *tail], 0, [])


def _chunks(parts: list[_Part], omitted: int, wording: Wording) -> Iterator[Chunk]:
    for stream, own in groupby(parts, key=lambda part: part[0]):
        text = wording.text(b"".join(data for _, data in own).decode(errors="replace"))
        # Tags and fences leave blank lines behind in a document's own text.
        yield Chunk(stream, re.sub(r"\n{3,}", "\n\n", text) if stream == "text" else text, omitted)
        omitted = 0
