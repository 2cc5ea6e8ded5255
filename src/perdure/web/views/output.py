"""What a run has printed, whole or from a cursor on."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from perdure.journal.excerpt import ExcerptPart, OutputExcerpt
from perdure.journal.models import Row
from perdure.journal.output import Stream
from perdure.runs.logs import LogReader, cursor_at
from perdure.web.views import text
from perdure.web.views.context import Reading


class ShownChunk(Row, frozen=True):
    stream: Stream
    text: str
    omitted_before: int = 0
    """In bytes."""


class ShownOutput(Row, frozen=True):
    chunks: list[ShownChunk]
    cursor: str
    """Gives what is printed after this."""
    removed: bool = False
    """A reduction has taken some of it."""


def output(reading: Reading, *, live: bool = True) -> ShownOutput:
    """Return all of the output. Only if it is `live` does it have what has not been recorded yet."""
    fold = reading.fold
    reader = LogReader(reading.database, cursor=cursor_at(fold.sequence, fold.transcript))
    excerpt = fold.output.followed_by(reader.spooled() if live else ())
    return _shown(excerpt, reader.cursor, removed=fold.transcript.has_lost)


def output_after(reading: Reading, cursor: str) -> ShownOutput:
    """Raises WorkflowRequestError for a cursor that is not one of this run's."""
    reader = LogReader(reading.database, cursor=cursor)
    excerpt = OutputExcerpt().followed_by(reader.entries())
    return _shown(excerpt, reader.cursor, removed=reader.transcript.has_lost)


def _shown(excerpt: OutputExcerpt, cursor: str, *, removed: bool) -> ShownOutput:
    if excerpt.omitted:
        chunks = [*_chunks(excerpt.head, 0), *_chunks(excerpt.tail, excerpt.omitted)]
    else:
        chunks = list(_chunks([*excerpt.head, *excerpt.tail], 0))
    return ShownOutput(chunks, cursor, removed)


def _chunks(parts: Iterable[ExcerptPart], omitted: int) -> Iterator[ShownChunk]:
    for stream, own in groupby(parts, key=lambda part: part[0]):
        shown = text.plain(b"".join(data for _, data in own).decode(errors="replace"))
        # Tags and fences leave blank lines behind in a document's own text.
        yield ShownChunk(stream, re.sub(r"\n{3,}", "\n\n", shown) if stream == "text" else shown, omitted)
        omitted = 0
