"""Replaces secrets with a mask in text that is only shown or logged."""

import _thread
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import msgspec

from perdure import limits
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.secrets import credentials, wrapping
from perdure.secrets.credentials import SecretMatch
from perdure.secrets.fragments import Fragments
from perdure.secrets.matching import Patterns
from perdure.secrets.sealed_results import SealedResults
from perdure.secrets.spellings import DISTINCTIVE, spellings_of, unbroken_spellings_of
from perdure.secrets.wrapping import Unwrapped

if TYPE_CHECKING:
    from mmap import mmap

# A source is long, and made of ordinary words. A shorter secret counts there only as a word of its own.
_DISTINCTIVE_IN_SOURCE = 6
# A captured secret may be a structure, whose own keys are among its spellings. Few keys are this long.
_DISTINCTIVE_IN_STRUCTURE = 16
_WINDOW = 1 * limits.MIB
_MANY_MEMBERS = 16

Span = tuple[int, int]


class Secrets:
    """Finds and masks the secrets that one execution knows: those declared, and those captured by steps."""

    def __init__(self, declared: Mapping[str, str], *, guessing: bool) -> None:
        self.declared = declared
        """The values of the declared secrets, by name."""
        self.guessing = guessing
        """Whether text that has the shape of a credential counts as a secret too."""
        self.spellings = Patterns()
        """Every form in which a program may print one of the secrets."""
        self.wrappable = Patterns()
        """The spellings that are looked for across line breaks too."""
        self.learnt: list[str] = []
        """The secrets, in the order in which they became known."""
        self.sealed = SealedResults()
        self._fragments = Fragments()
        self._origins: dict[str, str] = {}
        """The secret that each spelling stands for."""
        self._learning = _thread.allocate_lock()
        self.learn(*declared.values())

    def learn(self, *values: str) -> None:
        """Has these values masked from now on. Any thread may call it."""
        with self._learning:
            for value in map(str.strip, values):
                if value and self._origins.get(value) != value:
                    self._learn(value)

    def _learn(self, value: str) -> None:
        self.learnt.append(value)
        self._fragments.add(value)
        unbroken = unbroken_spellings_of(value)
        for spelling in spellings_of(value) | unbroken:
            if spelling not in self._origins:
                self._origins[spelling] = value
                self.spellings.add(spelling)
                if spelling in unbroken and len(spelling) >= wrapping.SHORTEST:
                    self.wrappable.add(spelling)
        self._origins[value] = value

    def distinctive(self) -> list[str]:
        """Returns the spellings that are too long to occur by chance."""
        return [spelling for spelling in self.spellings if len(spelling) >= DISTINCTIVE]

    def guesses(self, text: str) -> Iterator[SecretMatch]:
        """Finds what looks like a credential, unless guessing is off."""
        return credentials.find(text) if self.guessing and credentials.may_be_in(text) else iter(())

    def learn_credentials(self, text: str) -> None:
        """A credential is often known only by the name before it. From now on it is also masked without."""
        self.learn(*[text[guess.start : guess.end] for guess in self.guesses(text)])

    def are_surely_absent(self, value: Json) -> bool:
        """Checks the whole value at once, which is far cheaper than checking each string.

        A stand-in counts as a secret.
        """
        if self.learnt:
            return False
        try:
            text = value if type(value) is str and value.isascii() else msgspec.json.encode(value).decode()
        except (TypeError, ValueError):
            return False
        return not (self.guessing and credentials.may_be_in(text))

    def find(self, text: str, *, is_source: bool = False) -> SecretMatch | None:
        """Finds a declared secret or a likely credential, which makes `text` unfit to store as it is."""
        for name, value in self.declared.items():
            value = value.strip()
            if not value or (is_source and len(value) < DISTINCTIVE):
                continue
            at = _index(value, text, _DISTINCTIVE_IN_SOURCE if is_source else DISTINCTIVE)
            if at >= 0:
                return SecretMatch(at, at + len(value), f"the value of the secret {name}", is_guess=False)
        return next(self.guesses(text), None)

    def is_in_structure(self, text: str) -> bool:
        """Says whether a key, or a text in a schema, holds a secret that is too long to be chance."""
        if self.find(text, is_source=True):
            return True
        found = self.spellings.occurrences(text) if len(text) >= _DISTINCTIVE_IN_STRUCTURE else ()
        return any(end - start >= _DISTINCTIVE_IN_STRUCTURE for start, end in found)

    def is_secret_number(self, value: Json) -> bool:
        """Says whether the value is a secret that has become an integer, such as a parsed PIN."""
        return type(value) is int and len(text := str(value)) >= DISTINCTIVE and text in self._origins

    def find_in(self, value: Json) -> SecretMatch | None:
        """Finds a secret in the value or in its JSON text, where a key such as "password" marks one."""
        text = json.dumps(value)
        found = next(filter(None, map(self.find, _leaves(value, str, int))), None)
        return found or self.find(text, is_source=True)

    def found_in(self, data: "bytes | mmap") -> set[str]:
        """Returns the secrets that a file holds, in any spelling. It guesses only in a small text file."""
        found: set[str] = set()
        is_text = data.find(b"\0", 0, _WINDOW) < 0
        if self.guessing and is_text and len(data) <= _WINDOW:
            text = data[:].decode(errors="replace")
            found.update(text[guess.start : guess.end] for guess in self.guesses(text))
        if not self.spellings:
            return found
        # Each window reaches into the next by more than any spelling takes, however it is wrapped.
        overlap = wrapping.GROWTH * self.spellings.longest
        for at in range(0, len(data), _WINDOW):
            text = data[at : at + _WINDOW + overlap].decode(errors="replace")
            hits = {text[start:end] for start, end in self.spellings.occurrences(text)}
            hits = {hit for hit in hits if _index(hit, text, DISTINCTIVE) >= 0}
            if is_text and (unwrapped := Unwrapped(text)).has_breaks:
                hits.update(
                    unwrapped.text[start:end] for start, end in self.wrappable.occurrences(unwrapped.text)
                )
            found.update(self._origins[hit] for hit in hits)
        return found

    def spans(self, text: str) -> list[Span]:
        """Returns where the secrets in `text` are, in order, with overlapping ones joined."""
        found = [(guess.start, guess.end) for guess in self.guesses(text)]
        found += self.spellings.occurrences(text)
        found += self._fragments.occurrences(text)
        if self.wrappable and (unwrapped := Unwrapped(text)).has_breaks:
            for start, end in self.wrappable.occurrences(unwrapped.text):
                found.append((unwrapped.position(start), unwrapped.position(end - 1) + 1))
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
        return masked(text, self.spans(text))

    def mask_json(self, value: Json, *, structural: bool = False) -> Json:
        """Masks every string and number in a value.

        A short secret is left alone in keys, and anywhere in a `structural` value such as a schema.
        """
        if self.are_surely_absent(value):
            return value
        if isinstance(value, dict | list) and len(value) > _MANY_MEMBERS:
            # One search through all its text is cheaper than one for each member, and mostly finds nothing.
            text = "\n".join([*withheld.strings(value), *_leaves(value, int)])
            if self.mask(text) == text:
                return value
        if isinstance(value, str):
            is_left_alone = structural and not self.is_in_structure(value)
            return withheld.masked(value) if is_left_alone else self.mask(value)
        if not structural and self.is_secret_number(value):
            return withheld.MASK
        if isinstance(value, list):
            return [self.mask_json(item, structural=structural) for item in value]
        if isinstance(value, dict):
            return {
                self.mask_json(key, structural=True): self.mask_json(item, structural=structural)
                for key, item in value.items()
            }
        return value


def masked(text: str, spans: Iterable[Span]) -> str:
    """Puts a mask in the place of each span. The spans are in order and do not overlap."""
    pieces, at = [], 0
    for start, end in spans:
        pieces.append(text[at:start])
        at = end
    return withheld.MASK.join([*pieces, text[at:]])


def _index(secret: str, text: str, distinctive: int) -> int:
    """Returns the secret's offset, or -1. One shorter than `distinctive` counts only as a whole word."""
    at = text.find(secret)
    if at < 0 or len(secret) >= distinctive:
        return at
    found = re.search(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", text)
    return found.start() if found else -1


def _leaves(value: Json, *types: type) -> Iterator[str]:
    """Yields the items of these types in `value` as text. Keys are left out."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict | list | tuple):
            stack += item.values() if isinstance(item, dict) else item
        elif type(item) in types:
            yield str(item)
