"""What a run has printed: from its journal, and for the commands still without an outcome, from the spool."""

import time
from collections.abc import Iterator

from perdure.connectors.shell.output import cut_notice
from perdure.journal.output import Piece, Transcript
from perdure.journal.timestamps import timestamp
from perdure.runs.status import look_at
from perdure.runs.wakeups import wakes_at
from perdure.store.local.spool import Spool
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.locks import has_executor


def logs(database: RunDatabase, *, follow: bool) -> Iterator[Piece | None]:
    """With `follow`, goes on for as long as the run has an executor or is due for a server's, and yields
    None before each pause."""
    transcript, seen = Transcript(), 0
    if not database.is_stored:
        yield from (piece for event in database.events() for piece in transcript.pieces(event))
        return
    while True:
        # Asked first, so that the last look comes after the executor's last commit.
        more = follow and (has_executor(database.files) or _is_due(database))
        database.refresh()
        for event in database.events(after=seen):
            seen = event.sequence
            yield from transcript.pieces(event)
        database.release()
        yield from spooled(database, transcript)
        if not more:
            return
        yield None
        time.sleep(0.05)


def _is_due(database: RunDatabase) -> bool:
    if not database.files.served.exists():
        return False
    database.refresh()
    run = look_at(database)
    at = None if run.served and run.served.fault else wakes_at(run, database.files)
    return run.executing or (at is not None and at <= timestamp(time.time()))


def spooled(database: RunDatabase, transcript: Transcript) -> Iterator[Piece]:
    """What the commands without an outcome have printed beyond what `transcript` has had of them."""
    for step, offsets in transcript.running.items():
        for stream, offset in offsets.items():
            start, data = Spool(database.files, step).read(stream, offset)
            offsets[stream] = start + len(data)
            notice = cut_notice(start - offset).encode() if start > offset else b""
            yield transcript.shown_on(step, stream), notice + data
