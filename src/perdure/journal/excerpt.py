"""The beginning and the end of a run's output, in bounded memory."""

import copy
from collections import deque
from collections.abc import Iterable
from typing import TypeAlias

from perdure.journal.output import LogEntry, Stream
from perdure.limits import KIB

HEAD_BYTES = 64 * KIB
TAIL_BYTES = 192 * KIB

_MARKUP_BYTES = 32
"""What a part counts for beyond its text, which bounds the number of parts."""

ExcerptPart: TypeAlias = tuple[Stream, bytes]


class OutputExcerpt:
    def __init__(self) -> None:
        self.head: list[ExcerptPart] = []
        self.omitted = 0
        """How many bytes are left out between the head and the tail."""
        self.tail: deque[ExcerptPart] = deque()
        self._head_room = HEAD_BYTES
        self._tail_size = 0

    def add(self, entry: LogEntry) -> None:
        data = entry.data
        if data and self._head_room > 0:
            room = self._head_room
            cut = len(data) if len(data) <= room else data.rfind(b"\n", 0, room) + 1 or room
            self.head.append((entry.stream, data[:cut]))
            self._head_room -= len(data) + _MARKUP_BYTES
            data = data[cut:]
        if data:
            self.tail.append((entry.stream, data))
            self._tail_size += len(data) + _MARKUP_BYTES
        while self._tail_size > TAIL_BYTES:
            self._shorten_tail(self._tail_size - TAIL_BYTES)

    def followed_by(self, entries: Iterable[LogEntry]) -> "OutputExcerpt":
        """Return a copy that also has these entries."""
        longer = copy.copy(self)
        longer.head, longer.tail = self.head.copy(), self.tail.copy()
        for entry in entries:
            longer.add(entry)
        return longer

    def _shorten_tail(self, excess: int) -> None:
        stream, data = self.tail.popleft()
        # The cut is not made within a word, which may be a path.
        ends = (data.find(blank, excess - 1, excess + 4 * KIB) + 1 for blank in (b"\n", b" "))
        cut = min(next(filter(None, ends), excess), len(data))
        self.omitted += cut
        self._tail_size -= cut
        if cut < len(data):
            self.tail.appendleft((stream, data[cut:]))
        else:
            self._tail_size -= _MARKUP_BYTES
