"""The document's own text, on its way to the journal and then to the host."""

from perdure.runs.host import Host
from perdure.secrets.masking import Secrets


class Prose:
    """Every replay emits the same chunks again, so each is known by its number and recorded once."""

    def __init__(self, host: Host, secrets: Secrets, recorded: int) -> None:
        self._host = host
        self._secrets = secrets
        self._chunks: list[str] = []
        self._shown = 0
        self.recorded = recorded

    def rewind(self) -> None:
        self._chunks = []

    def emit(self, text: str) -> None:
        self._chunks.append(self._secrets.mask(text).encode(errors="replace").decode())

    def has_unrecorded(self) -> bool:
        return len(self._chunks) > self.recorded

    def take_unrecorded(self) -> list[str]:
        chunks = self._chunks[self.recorded :]
        self.recorded += len(chunks)
        return chunks

    def show(self) -> None:
        """Only after a commit: nothing is reported that was not retained."""
        for chunk in self._chunks[self._shown :]:
            self._host.print(chunk)
            self._shown += 1

    def text(self) -> str:
        return "".join(self._chunks)
