"""Ways to read a file, or parts of it, without holding it."""

import errno
import io
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO, Any

from perdure import limits
from perdure.builds.validators.faults import CannotValidate

BLOCK = 256 * limits.KIB

File = IO[bytes]
Span = tuple[int, int]


def size_of(file: File) -> int:
    return file.seek(0, io.SEEK_END)


def read_at(file: File, start: int, count: int) -> bytes:
    file.seek(start)
    return file.read(count)


def blocks(stream: File | io.BufferedIOBase) -> Iterator[bytes]:
    while block := stream.read(BLOCK):
        yield block


def between(file: File, start: int, end: int) -> Iterator[bytes]:
    """Seeks for each block, so that others may read the file in between."""
    for at in range(start, end, BLOCK):
        yield read_at(file, at, min(BLOCK, end - at))


def search(file: File, pattern: re.Pattern[bytes], start: int) -> int | None:
    """Where a pattern of at most 64 bytes next matches."""
    step = 4 * limits.KIB
    while window := read_at(file, start, step + 64):
        if found := pattern.search(window):
            return start + found.start()
        start, step = start + step, min(step * 2, BLOCK)
    return None


def inflated(packed: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    for block in packed:
        while not inflater.eof and (plain := inflater.decompress(block, BLOCK)):
            yield plain
            block = inflater.unconsumed_tail
    if not inflater.eof:
        raise EOFError


class FileSpans(io.RawIOBase):
    """Presents some spans of a file as one file."""

    def __init__(self, file: File, spans: list[Span]) -> None:
        self._file = file
        self._spans = spans
        self._starts = [0, *accumulate(end - start for start, end in spans)]
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := (0, self._at, self._starts[-1])[whence] + offset) < 0:
            raise OSError(errno.EINVAL, "seek before the start")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if (index := bisect_right(self._starts, self._at) - 1) == len(self._spans):
            return 0
        start, end = self._spans[index]
        start += self._at - self._starts[index]
        data = read_at(self._file, start, min(len(buffer), end - start, BLOCK))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


class BoundedReader(io.BufferedReader):
    """Refuses any single read above a size, for a library that reads as much as the content tells it to."""

    def __init__(self, file: File, most: int, what: str) -> None:
        self._size = size_of(file)
        super().__init__(FileSpans(file, [(0, self._size)]))
        self._most = most
        self._refusal = f"{what} is larger than {limits.size(most)}"
        self._refused = False
        self.served = 0

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= self._most:
            left = max(self._size - self.tell(), 0)
            size = left if size is None or size < 0 else min(size, left)
            if size > self._most:
                self._refused = True
                self.raise_if_refused()
        self.served += size
        return super().read(size)

    def raise_if_refused(self) -> None:
        """Call it afterwards too, since the library may have swallowed the refusal."""
        if self._refused:
            raise CannotValidate(self._refusal)
