"""Reads a run's output on from a cursor, for a follower that keeps no connection."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal

from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError
from perdure.journal.output import Piece, Transcript
from perdure.journal.payload_classes import removed_from
from perdure.lazy_regex import lazily
from perdure.runs.logs import spooled
from perdure.store.sqlite.database import RunDatabase

Stream = Literal["text", "stdout", "stderr"]
"""`text` is the document's own."""

_CURSOR = lazily(r"\d{1,18}(?:-\d{1,18}(?:\.\d{1,18}){1,2})*", re.ASCII)


class Follower:
    """A cursor is the last record read, and for each running command its intent and how much of each of its
    streams has been read, as in 41-39.1200.0."""

    def __init__(self, database: RunDatabase, cursor: str, *, live: bool = True) -> None:
        """Unless it is `live`, it leaves out what has not been retained yet."""
        self._database, self._transcript, self._is_live = database, Transcript(), live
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
        return (piece for batch in self.batches() for piece in batch)

    def batches(self) -> Iterator[list[Piece]]:
        """`cursor` is good after each, so a reader may stop there."""
        for event in self._database.events(after=self._seen):
            self._seen = event.sequence
            self.has_lost = self.has_lost or bool({"results", "outputs"}.intersection(removed_from(event)))
            if event.facts and event.facts.opens == "action":
                self._intents[event.facts.step_id] = event.sequence
            yield list(self._transcript.pieces(event))
        if self._is_live and self._database.is_stored:
            yield from ([piece] for piece in spooled(self._database, self._transcript))

    def cursor(self) -> str:
        running = self._transcript.running.items()
        told = (".".join(map(str, (self._intents[step], *seen.values()))) for step, seen in running if seen)
        return "-".join([str(self._seen), *told])


def part_of(piece: Piece) -> tuple[Stream, bytes]:
    if isinstance(piece, str):
        return "text", piece.encode(errors="replace")
    return "stderr" if piece[0] == "stderr" else "stdout", piece[1]


def _refusal() -> WorkflowRequestError:
    return WorkflowRequestError("that is no cursor into this run's output (invalid-request)")
