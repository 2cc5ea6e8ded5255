"""Writes to standard output and standard error.

Writes are unbuffered, so that the two streams stay in order. A reader that has gone away does not stop a
run.
"""

import errno
import itertools
import json
import os
import select
from collections.abc import Callable, Iterable, Sequence

from perdure.errors import Diagnostic, PerdureError, WorkflowCandidateError, printable

_DESCRIPTORS = {"stdout": 1, "stderr": 2}
_BATCH_BYTES = 64 * 1024


class Console:
    def __init__(self) -> None:
        self.broken: dict[str, OSError] = {}
        self.gives_up: Callable[[], bool] = lambda: False
        """Called repeatedly while a reader is not reading. If it returns True, the stream is given up."""
        self._open_line: str | None = None
        self._status = ""

    def write(self, stream: str, data: bytes) -> None:
        if data:
            self.status("")
            self._open_line = None if data.endswith(b"\n") else stream
            self._send(stream, data)

    def write_all(self, chunks: Iterable[bytes]) -> None:
        """Writes to standard output as the chunks are made, and stops when the reader has gone."""
        pending = bytearray()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= _BATCH_BYTES:
                self.write("stdout", bytes(pending))
                pending.clear()
                if "stdout" in self.broken:
                    return
        self.write("stdout", bytes(pending))

    def status(self, text: str) -> None:
        """Shows a line on the terminal that the next output replaces. It needs no escape sequence."""
        if text != self._status and self._open_line is None:
            blanked, self._status = " " * len(self._status), text
            self._send("stderr", f"\r{blanked}\r{text}".encode())

    def _send(self, stream: str, data: bytes) -> None:
        rest = memoryview(data)
        while rest and stream not in self.broken:
            try:
                # A pipe that has room takes PIPE_BUF bytes without blocking.
                if select.select([], [_DESCRIPTORS[stream]], [], 0.05)[1]:
                    rest = rest[os.write(_DESCRIPTORS[stream], rest[: select.PIPE_BUF]) :]
                elif self.gives_up():
                    raise BrokenPipeError(errno.EPIPE, "nobody is reading")
            except BlockingIOError:
                pass
            except OSError as error:
                self.broken[stream] = error

    def out(self, text: str) -> None:
        self.write("stdout", (printable(text) + "\n").encode())

    def json(self, text: str) -> None:
        self.write("stdout", (text + "\n").encode())

    def report(self, value: object) -> None:
        """Prints indented JSON, laid out as FreshForge does."""
        self.write("stdout", laid_out(value))

    def say(self, text: str, end: str = "\n") -> None:
        """Prints one of perdure's own messages on standard error, beginning on a line of its own."""
        shares_line = self._open_line == "stderr" or (self._open_line and _is_one_file())
        self.write("stderr", (("\n" if shares_line else "") + printable(text) + end).encode())

    def ended_line(self) -> None:
        """Notes that the terminal has echoed a newline."""
        self._open_line = None

    def error(self, error: PerdureError) -> None:
        if isinstance(error, WorkflowCandidateError):
            self.say(f"error: {error}" if "\n" in str(error) else f"error: {error} [{error.code}]")
        else:
            self.say(f"error: {error.code}: {error}")


def laid_out(value: object) -> bytes:
    return (json.dumps(value, indent=2, sort_keys=True) + "\n").encode()


def diagnostic_line(diagnostic: Diagnostic) -> str:
    place = f"{diagnostic.location}: " if diagnostic.location else ""
    headline, newline, rest = diagnostic.message.partition("\n")
    return f"{place}{diagnostic.severity}: {headline} [{diagnostic.code}]{newline}{rest}"


def verdict(diagnostics: Sequence[Diagnostic]) -> str:
    """Lists the diagnostics, and then says how many there are."""
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    summary = f"{counted(errors, 'error')}, {counted(len(diagnostics) - errors, 'warning')}"
    return "\n".join([*map(diagnostic_line, diagnostics), summary if errors else f"ok: {summary}"])


def is_in_front(descriptor: int) -> bool:
    """Whether this process is in the foreground of the terminal."""
    try:
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    except OSError:
        # The terminal is not this process's controlling one, so job control does not apply.
        return True


def counted(count: int, word: str) -> str:
    return f"{count:,} {word}{'' if count == 1 else 's'}"


def _is_one_file() -> bool:
    try:
        return os.path.sameopenfile(1, 2)
    except OSError:
        return False


console = Console()


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints aligned columns. There may be many rows, so each is kept as one string until then."""
    widths, kept = [0] * len(header), []
    for row in itertools.chain([header], rows):
        cells = [printable(cell.replace("\n", " ")) or "-" for cell in row[: len(header)]]
        widths = list(map(max, widths, map(len, cells)))
        kept.append("\n".join(cells))
    lines = ("  ".join(map(str.ljust, row.split("\n"), widths)).rstrip() for row in kept)
    console.write_all(f"{line}\n".encode() for line in lines)
