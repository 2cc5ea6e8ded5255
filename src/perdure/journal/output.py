"""What a run printed, record by record."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject
from perdure.engine import notes, step_path
from perdure.engine.requests import StepId
from perdure.journal.calls import Calls
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import ActionEnded, Closing, Intent, Noted, Record, RunClosed

Stream: TypeAlias = Literal["text", "stdout", "stderr"]
"""`text` is the document's own."""

Piece: TypeAlias = str | tuple[str, bytes]
"""What a host prints: a chunk of the document's own text, or a stream's name and some of its bytes."""

NOTE_STREAMS: dict[str, Stream] = {"aside": "stderr", "outputs": "stdout"}
"""The types of the notes whose value is printed, each with its stream."""

_COMMAND_STREAMS: tuple[Stream, ...] = "stdout", "stderr"


class LogEntry(Struct, frozen=True):
    """Some of a run's output."""

    at: str | None
    """When it was recorded, or when it was read if its command was still running. xmd records no times."""
    step: str | None
    """The path of the step that printed it, or None for the workflow's own text and outputs."""
    stream: Stream
    data: bytes
    item: str | None = None
    """The label of the item of a loop that its step is in."""

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def piece(self) -> Piece:
        return self.text if self.stream == "text" else (self.stream, self.data)


class RunningCommand(Struct):
    """A command that has no outcome yet, and whose output is in the spool."""

    intent: int
    """The sequence number of its intent."""
    shown_on: dict[str, Stream]
    """The stream on which each of its own streams is given."""
    offsets: dict[str, int]
    """For each stream that is spooled, how many bytes the reader has had."""


class Transcript:
    """Turns records into output.

    The output of a whole run has the streams on which an execution printed it. What an execution only logs is
    on standard error, so that standard output stays the workflow's own. The output of one step has all that
    its commands wrote, on their own streams.
    """

    def __init__(self, within: str | None = None, calls: Calls | None = None) -> None:
        """`within` is the path of the step whose output is wanted, with that of the steps inside it."""
        self.running: dict[StepId, RunningCommand] = {}
        self.has_lost = False
        """Whether a reduction has removed some of the output."""
        self._within, self._calls = within, calls or Calls()

    def entries(self, record: Record, *, with_logged: bool = True) -> Iterator[LogEntry]:
        if record.missing:
            self.has_lost |= not {"results", "outputs"}.isdisjoint(removed_from(record))
        self._calls.add(record)
        at = record.at or None
        if self._within is None and (record.emitted or isinstance(record, RunClosed)):
            for chunk in record.payload.printed:
                yield LogEntry(at, None, "text", chunk.encode(errors="replace"))
        if isinstance(record, Intent):
            if command := self._command(record, with_logged):
                self.running[record.step] = command
        elif isinstance(record, Closing) and record.kind == "action":
            command = self.running.pop(record.step, None)
            if isinstance(record, ActionEnded) and self._includes(record.step.owner):
                yield from _of_result(record, command or self._command(record, with_logged))
        elif isinstance(record, Noted) and (stream := NOTE_STREAMS.get(record.note.type)):
            step = step_of_note(record, self._calls)
            if self._includes(step):
                yield LogEntry(at, step, stream, str(record.value or "").encode(errors="replace"))

    def pieces(self, record: Record) -> Iterator[Piece]:
        """Yield only what the execution that made a record has printed."""
        return (entry.piece for entry in self.entries(record, with_logged=False))

    def _includes(self, path: str | None) -> bool:
        return self._within is None or (path is not None and step_path.is_within(path, self._within))

    def _command(self, record: Intent | ActionEnded, with_logged: bool) -> RunningCommand | None:
        spooled = record.shown + record.logged if with_logged else record.shown
        shown_on: dict[str, Stream]
        if self._within is None:
            is_on_stdout = "stdout" in record.shown and not record.aside
            shown_on = {name: "stdout" if is_on_stdout and name == "stdout" else "stderr" for name in spooled}
        else:
            shown_on = {name: name for name in _COMMAND_STREAMS if self._includes(record.step.owner)}
        return RunningCommand(record.sequence, shown_on, dict.fromkeys(spooled, 0)) if shown_on else None


def step_of_note(record: Noted[notes.Note], calls: Calls) -> str | None:
    """Return the path of the step that a printed note is about, or else that of the call that printed it."""
    return (record.note.step if isinstance(record.note, notes.Aside) else None) or calls.of(record)


def _of_result(record: ActionEnded, command: RunningCommand | None) -> Iterator[LogEntry]:
    if not isinstance(result := record.value, dict):
        return
    step = record.step.owner
    if command:
        for name, stream in command.shown_on.items():
            if data := _unread(*printed.log_of(result, name), command.offsets.get(name, 0)):
                yield LogEntry(record.at, step, stream, data)
    if "unusable" in result and (remarks := printed.remarks(result, record.step.path)):
        yield LogEntry(record.at, step, "stderr", remarks)


def _unread(kept: bytes, cut: JsonObject | None, offset: int) -> bytes:
    """Return what a record has of a stream beyond `offset`. `cut` has the sizes of a cut stream's parts."""
    if cut is None or offset <= cut["head"]:
        return kept[offset:]
    unread = max(cut["bytes"] - offset, 0)
    return kept[len(kept) - unread :] if unread <= cut["tail"] else kept[cut["head"] :]
