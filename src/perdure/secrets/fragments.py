"""Finds a piece of a random-looking secret, such as what an error message quotes of a long line."""

import re
from collections.abc import Iterator

from perdure.lazy_regex import lazily
from perdure.secrets.matching import Patterns

_SHORTEST = 12
# Any piece of _SHORTEST characters contains a whole anchor of this length.
_ANCHOR = 6
_WORD = lazily(r"[A-Za-z0-9+/_-]{16,512}")
_LONGEST_SECRET = 1024


class Fragments:
    """Cuts the random-looking words of secrets into short anchors, and extends a match around each."""

    def __init__(self) -> None:
        self._anchors = Patterns()
        self._folders: dict[str, list[tuple[str, int]]] = {}
        """For each anchor, the words that contain it, and its offset in each."""

    def add(self, secret: str) -> None:
        for word in filter(_looks_random, _WORD.findall(secret[:_LONGEST_SECRET])):
            for at in range(0, len(word) - _ANCHOR + 1, _ANCHOR):
                is_new = (anchor := word[at : at + _ANCHOR]) not in self._folders
                self._folders.setdefault(anchor, []).append((word, at))
                if is_new:
                    self._anchors.add(anchor)

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        for start, end in self._anchors.occurrences(text):
            for word, at in self._folders[text[start:end]]:
                before = _common_length(word[:at][::-1], text[max(start - at, 0) : start][::-1])
                after = _common_length(word[at:], text[start : start + len(word) - at])
                if before + after >= _SHORTEST:
                    yield start - before, start + after


def _looks_random(word: str) -> bool:
    """Tells a token from a name such as postgres-staging-7, whose pieces other names have too."""
    return len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]", word)) * 8 >= len(word)


def _common_length(first: str, second: str) -> int:
    differences = (at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(first), len(second)))
