"""Masks text that arrives in pieces."""

from perdure import limits
from perdure.lazy_regex import lazily
from perdure.secrets import credentials, wrapping
from perdure.secrets.masking import Secrets, masked
from perdure.secrets.wrapping import Unwrapped

_LONGEST_HOLD = 1 * limits.MIB
_LONGEST_LINE = 16 * limits.KIB
_CONTEXT = 320
# Appended to the beginning of any credential that `credentials` knows, this text makes a whole one.
_COMPLETION = "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1oZq8Kd02LmVx7@h"
_BROKEN_OFF = lazily(r"(?:\\{1,8}r)?\\{0,8}\Z(?<=[\\r])|\r\Z")


class StreamMask:
    """Masks a stream, and holds back any text that may turn out to begin a secret.

    `feed`, `pause` and `end` each return the masked text that can be shown now.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self.held = ""
        self._line = ""
        """The end of the part of the current line that is released. It may mark the rest as a secret."""

    def feed(self, text: str) -> str:
        self.held += text
        return self._release(min(self._known_start(1), self._line_start()))

    def pause(self) -> str:
        """Releases an unfinished line, since the writer has gone quiet and may be showing a prompt."""
        if not self.held:
            return ""
        return self._release(min(self._known_start(wrapping.SHORTEST), self._credential_start()))

    def end(self) -> str:
        return self._release(len(self.held)) if self.held else ""

    def _release(self, stop: int) -> str:
        """Releases the held text before `stop`, but never a part of a secret, and never holds too much."""
        if not stop and len(self.held) <= _LONGEST_HOLD:
            return ""
        spans = self._in_held(self._secrets.spans(self._line + self.held))
        stop = next((start for start, end in spans if start < stop < end), stop)
        if len(self.held) - stop > _LONGEST_HOLD:
            stop = len(self.held)
        text, self.held = self.held[:stop], self.held[stop:]
        self._line = (self._line + text[-_CONTEXT:]).rpartition("\n")[2][-_CONTEXT:]
        return masked(text, (span for span in spans if span[1] <= stop))

    def _in_held(self, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Converts positions in the current line and what is held to positions in what is held."""
        shift = len(self._line)
        return [(max(start - shift, 0), end - shift) for start, end in spans if end > shift]

    def _known_start(self, shortest_wrapped: int) -> int:
        """Returns where in the held text an unfinished known secret may begin.

        One that a line break interrupts counts only once it has `shortest_wrapped` characters.
        """
        spellings, wrappable = self._secrets.spellings, self._secrets.wrappable
        if not spellings:
            return len(self.held)
        earliest = spellings.start_of_unfinished(self.held)
        floor = max(len(self.held) - wrapping.GROWTH * wrappable.longest, 0)
        # The text may end in the middle of a line break, such as after the backslash of an escaped one.
        broken_off = _BROKEN_OFF.search(self.held, max(len(self.held) - 17, 0))
        unwrapped = Unwrapped(self.held[floor : broken_off.start() if broken_off else None])
        if unwrapped.has_breaks or broken_off:
            at = wrappable.start_of_unfinished(unwrapped.text)
            if len(unwrapped.text) - at >= shortest_wrapped:
                earliest = min(earliest, floor + unwrapped.position(at))
        return earliest

    def _line_start(self) -> int:
        """Returns where the unfinished line begins, since a credential is recognised only when whole."""
        text = self.held
        if not self._secrets.guessing:
            return len(text)
        floor = max(len(text) - _LONGEST_LINE, 0)
        return min(self._key_start(), max(text.rfind("\n", floor) + 1, text.rfind("\r", floor) + 1, floor))

    def _key_start(self) -> int:
        """Returns where a private key begins that has not ended yet."""
        text = self.held
        key = text.rfind(credentials.PRIVATE_KEY_START, max(len(text) - _LONGEST_LINE, 0))
        return key if key >= 0 and text.find("-----END ", key) < 0 else len(text)

    def _credential_start(self) -> int:
        """Returns where a credential begins that the next piece may complete."""
        if not self._secrets.guessing:
            return len(self.held)
        guesses = self._secrets.guesses(self._line + self.held + _COMPLETION)
        spans = self._in_held([(guess.start, guess.end) for guess in guesses])
        return min([self._key_start(), *(start for start, end in spans if end > len(self.held))])
