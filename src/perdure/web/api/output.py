"""A run's output, a response at a time. Unlike the page, it leaves out nothing that is retained."""

from itertools import chain, groupby
from operator import attrgetter

from msgspec import UNSET

from perdure import limits
from perdure.journal.models import Row
from perdure.journal.output import LogEntry, Stream
from perdure.runs.logs import LogReader, require_step
from perdure.store.models import ENDED
from perdure.web.api import request_schemas
from perdure.web.api.operations import ApiCall

_PAGE_RECORDS = 2_000
"""A response also ends after so many records, since a long stretch of a journal may print little."""


class OutputChunk(Row, frozen=True):
    """The stream `text` is a runbook's own prose. `at` is when the text was recorded, or read live."""

    stream: Stream
    text: str
    step: str | None = None
    at: str | None = None


class Output(Row, frozen=True):
    """Ask again with `cursor`: at once if there is `more`, and never once it has `ended`."""

    chunks: list[OutputChunk]
    cursor: str
    more: bool
    ended: bool
    removed: bool = False


def output(call: ApiCall, given: request_schemas.OutputQuery) -> Output:
    with call.service.client.inspect(call.run_id) as inspection:
        selection = require_step(inspection, None if given.step is UNSET else given.step)
        reader = LogReader(inspection.database, selection, given.cursor or "0")
        entries, more = _page(reader)
        ended = not more and inspection.database.record.status in ENDED
    chunks = []
    for (stream, step), group in groupby(
        (entry for entry in entries if entry.data), attrgetter("stream", "step")
    ):
        own = list(group)
        text = b"".join(entry.data for entry in own).decode(errors="replace")
        chunks.append(OutputChunk(stream, text, step, own[-1].at))
    return Output(chunks, reader.cursor, more, ended, reader.transcript.has_lost)


def _page(reader: LogReader) -> tuple[list[LogEntry], bool]:
    """Return the entries of one response, and whether more can be read at once."""
    entries: list[LogEntry] = []
    size = 0
    batches = chain(reader.recorded(), ([entry] for entry in reader.spooled()))
    for count, batch in enumerate(batches, 1):
        entries += batch
        size += sum(len(entry.data) for entry in batch)
        if size >= limits.PAGE_BYTES or count >= _PAGE_RECORDS:
            return entries, True
    return entries, False
