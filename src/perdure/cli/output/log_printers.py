"""The three ways in which `logs` prints a run's output."""

from typing import Protocol

from perdure.cli.output.console import console
from perdure.cli.output.run_output import Printer
from perdure.definition.canonical_json import plain
from perdure.journal.output import LogEntry

_NO_TIME = "-".ljust(len("2000-01-01T00:00:00.000Z"))


class LogPrinter(Protocol):
    def print(self, entry: LogEntry) -> None: ...

    def flush(self) -> None: ...


class PlainLog:
    """Prints the output as an execution does."""

    def __init__(self, *, raw: bool) -> None:
        self._printer = Printer(raw=raw)

    def print(self, entry: LogEntry) -> None:
        self._printer.print(entry.piece)

    def flush(self) -> None:
        self._printer.flush()


class TimedLog:
    """Begins each line with the time of the entry in which the line begins, and its item if it has one."""

    def __init__(self, *, raw: bool) -> None:
        """Unless it is `raw`, the blank lines of the document's own text are left out."""
        self._raw = raw
        self._unfinished: dict[str, str | None] = {}
        """By stream, the step whose last line there has no end yet."""

    def print(self, entry: LogEntry) -> None:
        stream = "stdout" if entry.stream == "text" else entry.stream
        time, timed = f"{entry.at or _NO_TIME} ".encode(), bytearray()
        if entry.item:
            time += f"[{entry.item}] ".encode()
        if self._unfinished.get(stream, entry.step) != entry.step:
            del self._unfinished[stream]
            timed += b"\n"
        *whole, rest = entry.data.split(b"\n")
        for line in [line + b"\n" for line in whole] + ([rest] if rest else []):
            if stream not in self._unfinished:
                if entry.stream == "text" and not (self._raw or line.strip()):
                    continue
                timed += time
            timed += line
            if line.endswith(b"\n"):
                self._unfinished.pop(stream, None)
            else:
                self._unfinished[stream] = entry.step
        console.write(stream, bytes(timed))

    def flush(self) -> None:
        pass


class JsonLog:
    """Prints each entry as a line of JSON, so that a reader can act on it while the run goes on."""

    def print(self, entry: LogEntry) -> None:
        line = {"at": entry.at, "step": entry.step, "stream": entry.stream, "text": entry.text}
        console.json(plain(line | {"item": entry.item} if entry.item else line))

    def flush(self) -> None:
        pass
