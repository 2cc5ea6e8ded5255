"""Buffers the text that a document prints, so that it reaches the journal first and the host afterwards."""

from typing import TYPE_CHECKING

from perdure.execution.host import Host
from perdure.journal.records import Closing, OpeningRecord
from perdure.secrets.masking import Secrets

if TYPE_CHECKING:
    from perdure.execution.done_steps import DoneStep, DoneSteps


class Prose:
    """Numbers the chunks of text. Every replay emits the same chunks again, and each is recorded once."""

    def __init__(self, host: Host, secrets: Secrets, recorded: int) -> None:
        self._host = host
        self._secrets = secrets
        self._chunks: list[str] = []
        self._shown = 0
        self._asides: list[tuple[int, str, str]] = []
        """Each has the number of chunks that come before it, its stream and its text."""
        self._done: DoneSteps | None = None
        self._marks: list[tuple[int, DoneStep]] = []
        """The marks of replayed steps that are yet to be shown, the next one last."""
        self.recorded = recorded
        """How many chunks the journal has."""
        self.has_unrecorded = False
        self.has_unshown = False
        self.last: tuple[str, str] | None = None
        """The latest text for standard output: as it really is, and as it is shown."""

    def rewind(self) -> None:
        """Starts again at the first chunk, for a new replay. What has been shown is not shown again."""
        self._chunks = []
        self.has_unrecorded = False

    def emit(self, text: str) -> None:
        self._chunks.append(self._secrets.mask(text).encode(errors="replace").decode())
        self.last = text, self._chunks[-1]
        self.has_unrecorded, self.has_unshown = len(self._chunks) > self.recorded, True

    def aside(self, stream: str, text: str, unmasked: str) -> None:
        """Takes text that has a record of its own, and is printed as it is."""
        if stream == "stdout":
            self.last = unmasked, text
        self._asides.append((len(self._chunks), stream, text))
        self.has_unshown = True

    def passed(self, opening: OpeningRecord | None, closing: Closing) -> None:
        """Takes a step whose outcome a replay has read from the journal, to mark it as done at this place."""
        if self._done is None:
            from perdure.execution.done_steps import DoneSteps

            self._done = DoneSteps()
        self._done.add(opening, closing, len(self._chunks))
        self.has_unshown = True

    def take_unrecorded(self) -> list[str]:
        chunks = self._chunks[self.recorded :]
        self.recorded += len(chunks)
        self.has_unrecorded = False
        return chunks

    def show(self) -> None:
        """Prints what is new. Call it only after a commit, so that nothing is shown that was not retained."""
        asides, self._asides, self.has_unshown = self._asides, [], False
        if self._done:
            self._marks = self._done.take()[::-1]
        for before, stream, text in asides:
            self._show_until(before)
            self._host.print((stream, text.encode(errors="replace")))
        self._show_until(len(self._chunks))

    def _show_until(self, end: int) -> None:
        while self._marks and self._marks[-1][0] <= end:
            before, step = self._marks.pop()
            self._print_until(before)
            self._host.already_done(step)
        self._print_until(end)

    def _print_until(self, end: int) -> None:
        for chunk in self._chunks[self._shown : end]:
            self._host.print(chunk)
            self._shown += 1

    def text(self) -> str:
        return "".join(self._chunks)
