"""Finds the messages that quote a payload which is being removed. In doubt, a message is removed too."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator

from perdure.definition.canonical_json import Json
from perdure.journal.codec import FACTS, as_json
from perdure.journal.records import Record
from perdure.journal.redaction import without_messages
from perdure.lazy_regex import lazily

_PIECE = 12
"""A message may have only the end of a long text, so that is looked for in pieces of this length."""

_WORD = lazily(r"\w+")


class Quotations:
    """Collects the text of removed payloads, and recognises it in the messages of later records."""

    def __init__(self) -> None:
        self._pieces: set[str] = set()
        self._phrases: set[tuple[str, ...]] = set()
        """The words of each line that is shorter than a piece."""

    def add(self, whole: Json, left: Json) -> None:
        """Collects the text that `whole` has and `left` lacks, which is being removed."""
        for line in (raw.strip() for text in _lost(whole, left) for raw in text.splitlines()):
            if len(line) >= _PIECE:
                starts = range(0, len(line) - _PIECE + 1, _PIECE)
                self._pieces.update((line[at : at + _PIECE] for at in starts), [line[-_PIECE:]])
            elif words := _WORD.findall(line):
                self._phrases.add(tuple(words))

    def removed_from(self, event: Record) -> Record:
        """Returns the event itself, unless one of its messages quotes what has been added."""
        if not (self._pieces or self._phrases) or (left := without_messages(event)) is event:
            return event
        return left if any(map(self._is_in, _lost(as_json(event), as_json(left)))) else event

    def _is_in(self, message: str) -> bool:
        words = tuple(_WORD.findall(message))
        phrases = (words[at : at + n] for at in range(len(words)) for n in range(1, _PIECE // 2 + 1))
        pieces = (message[at : at + _PIECE] for at in range(len(message)))
        return not (self._phrases.isdisjoint(phrases) and self._pieces.isdisjoint(pieces))


def _lost(whole: Json, left: Json) -> Counter[str]:
    return Counter(_texts(whole)) - Counter(_texts(left))


def _texts(value: Json) -> Iterator[str]:
    """Yields the strings and numbers in a value, and those in JSON text, as a Workfile's values are."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            stack += (member for name, member in item.items() if name != FACTS)
        elif isinstance(item, list):
            stack += item
        elif item not in (None, "null") and not isinstance(item, bool):
            yield str(item)
            if isinstance(item, str) and item.startswith(("{", "[", '"')):
                with contextlib.suppress(ValueError, RecursionError):
                    stack.append(json.loads(item))
