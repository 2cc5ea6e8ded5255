"""Replaces secrets with a mask in text that is only shown or logged."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus

import msgspec

from perdure import limits
from perdure.definition.canonical import Json
from perdure.engine import withheld
from perdure.secrets import credentials
from perdure.secrets.credentials import Finding

# A shorter secret is still masked, but may stand in a source or an answer by chance.
_DISTINCTIVE = 6
_LONGEST_HOLD = 1 * limits.MIB
_LONGEST_LINE = 16 * limits.KIB

Span = tuple[int, int]


class Secrets:
    """The secrets that one execution knows: those declared, and those that its steps have captured."""

    def __init__(self, declared: Mapping[str, str], *, guessing: bool) -> None:
        self.declared = declared
        self.guessing = guessing
        self.spellings: set[str] = set()
        for value in declared.values():
            self.learn(value)

    def learn(self, value: str) -> None:
        if not (more := _spellings(value)) <= self.spellings:
            self.spellings = self.spellings | more  # Another thread may be reading the old one.

    def distinctive(self) -> list[str]:
        return [spelling for spelling in self.spellings if len(spelling) >= _DISTINCTIVE]

    def guesses(self, text: str) -> Iterator[Finding]:
        return credentials.find(text) if self.guessing and credentials.may_be_in(text) else iter(())

    def are_surely_absent(self, value: Json) -> bool:
        """One look at the whole, which costs far less than one at each string. Stand-ins count as secrets."""
        if self.spellings:
            return False
        try:
            text = (
                value if isinstance(value, str) and value.isascii() else msgspec.json.encode(value).decode()
            )
        except (TypeError, ValueError):
            return False
        return not (self.guessing and credentials.may_be_in(text))

    def find(self, text: str) -> Finding | None:
        """A secret that makes `text` unfit to store as it is."""
        for name, value in self.declared.items():
            if len(value := value.strip()) >= _DISTINCTIVE and (at := text.find(value)) >= 0:
                return Finding(at, at + len(value), f"the value of the secret {name}")
        return next(self.guesses(text), None)

    def find_in(self, value: Json) -> Finding | None:
        """Also looks at the JSON text, where a key such as "password" says what its value is."""
        texts = [*withheld.strings(value), json.dumps(value)]
        return next(filter(None, map(self.find, texts)), None)

    def spans(self, text: str) -> list[Span]:
        """Where the secrets in `text` are, in order, with overlapping ones joined."""
        found = [(each.start, each.end) for each in self.guesses(text)]
        for spelling in self.spellings:
            at = -1
            while (at := text.find(spelling, at + 1)) >= 0:
                found.append((at, at + len(spelling)))
        joined: list[Span] = []
        for start, end in sorted(found):
            if joined and start < joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1])
            else:
                joined.append((start, end))
        return joined

    def mask(self, text: str) -> str:
        if self.are_surely_absent(text):
            return text
        text = withheld.masked(text)
        return _masked(text, self.spans(text))

    def mask_json(self, value: Json, *, structural: bool = False) -> Json:
        """In keys, and all through a `structural` value such as a schema, a short secret is left alone."""
        if self.are_surely_absent(value):
            return value
        if (
            isinstance(value, dict | list)
            and len(value) > 16
            and self.mask(text := "\n".join(withheld.strings(value))) == text
        ):
            return value
        if isinstance(value, str):
            return withheld.masked(value) if structural and not self.find(value) else self.mask(value)
        if isinstance(value, list):
            return [self.mask_json(item, structural=structural) for item in value]
        if isinstance(value, dict):
            return {
                self.mask_json(key, structural=True): self.mask_json(item, structural=structural)
                for key, item in value.items()
            }
        return value


class StreamMask:
    """Masks text that arrives in pieces, by holding back whatever may turn out to begin a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self.held = ""

    def feed(self, text: str) -> str:
        self.held += text
        return self._release(min(self._known_start(), self._guessed_start()))

    def pause(self) -> str:
        """The writer has gone quiet, perhaps at a prompt. Only the start of a known secret stays held."""
        return self._release(self._known_start())

    def end(self) -> str:
        return self.held and self._release(len(self.held))

    def _release(self, stop: int) -> str:
        spans = self._secrets.spans(self.held) if stop else []
        stop = next((start for start, end in spans if start < stop < end), stop)
        if len(self.held) - stop > _LONGEST_HOLD:
            stop = len(self.held)
        text, self.held = self.held[:stop], self.held[stop:]
        return _masked(text, (span for span in spans if span[1] <= stop))

    def _known_start(self) -> int:
        text, earliest = self.held, len(self.held)
        for spelling in self._secrets.spellings:
            at = max(len(text) - len(spelling), -1)
            while (at := text.find(spelling[0], at + 1, earliest)) >= 0:
                if spelling.startswith(text[at:]):
                    earliest = at
        return earliest

    def _guessed_start(self) -> int:
        text = self.held
        if not self._secrets.guessing:
            return len(text)
        floor = max(len(text) - _LONGEST_LINE, 0)
        key = text.rfind(credentials.PRIVATE_KEY_START, floor)
        if key >= 0 and text.find("-----END ", key) < 0:
            return key
        return max(text.rfind("\n", floor) + 1, text.rfind("\r", floor) + 1, floor)


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces, at = [], 0
    for start, end in spans:
        pieces.append(text[at:start])
        at = end
    return withheld.MASK.join([*pieces, text[at:]])


def _spellings(value: str) -> set[str]:
    """A secret as programs print it: whole, a line at a time, quoted by `set -x`, or encoded."""
    whole = value.strip()
    spellings = {whole}
    if _DISTINCTIVE <= len(whole) <= 64 * limits.KIB:
        encoded = whole.encode(errors="replace")
        spellings |= {
            *_in_json(whole),
            whole.replace("'", "'\\''"),
            whole.replace("\n", "\\n").replace("'", "\\'"),
            re.sub(r"""([ !"$&'()*,;<>?\[\\\]^`{|}])""", r"\\\1", whole),
            *(quote(encoded, safe=safe) for safe in ("", "/", "!*'()")),
            quote_plus(encoded),
            "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in encoded),
            *_in_base64(encoded),
        }
        spellings.update(line for each in whole.splitlines() if len(line := each.strip()) >= 4)
        spellings.update(part for each in re.split(r"""['"\\\n]""", whole) if len(part := each.strip()) >= 8)
    return spellings - {""}


def _in_base64(secret: bytes) -> Iterator[str]:
    """The digits that depend on the secret alone, after any prefix, and as `base64` wraps them."""
    for prefix in range(3):
        digits = base64.b64encode(bytes(prefix) + secret).decode()[: (prefix + len(secret)) * 4 // 3]
        yield digits[prefix + bool(prefix) :]
        for width in () if prefix else (64, 76):
            yield from (
                line for at in range(0, len(digits), width) if len(line := digits[at : at + width]) > 7
            )


def _in_json(text: str) -> set[str]:
    """In a JSON string, also where that is inside others, as a Workfile's values are in a record."""
    found = level = {text}
    for _ in range(3):
        level = {
            json.dumps(each, ensure_ascii=is_ascii)[1:-1] for each in level for is_ascii in (True, False)
        }
        found = found | level
    return found
