"""A run's output, a response at a time. Unlike the page, it leaves out nothing that is retained."""

from itertools import groupby

from perdure import limits
from perdure.journal.models import Row
from perdure.runs.log_cursor import Follower, Stream, part_of
from perdure.store.models import ENDED
from perdure.web.api import request_schemas
from perdure.web.api.operations import ApiCall
from perdure.web.api.queries import opened


class Chunk(Row, frozen=True):
    """The stream `text` is a runbook's own prose."""

    stream: Stream
    text: str


class Output(Row, frozen=True):
    """Ask again with `cursor`: at once if there is `more`, and never once it has `ended`."""

    chunks: list[Chunk]
    cursor: str
    more: bool
    ended: bool
    removed: bool = False


def output(call: ApiCall, given: request_schemas.OutputQuery) -> Output:
    with opened(call) as database:
        follower, size = Follower(database, given.cursor or "0"), 0
        parts: list[tuple[Stream, bytes]] = []
        for batch in follower.batches():
            parts += (new := [part for part in map(part_of, batch) if part[1]])
            if (size := size + sum(len(data) for _, data in new)) >= limits.PAGE_BYTES:
                break
        more = size >= limits.PAGE_BYTES
        ended = not more and database.record.status in ENDED
    chunks = [
        Chunk(stream, b"".join(data for _, data in own).decode(errors="replace"))
        for stream, own in groupby(parts, lambda part: part[0])
    ]
    return Output(chunks, follower.cursor(), more, ended, follower.has_lost)
