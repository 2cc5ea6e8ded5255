"""Finds a secret that a program has wrapped over several lines, as `base64`, `xxd -p` and `fold` do."""

import bisect
import functools

from perdure.lazy_regex import lazily

SHORTEST = 8
"""Of the spellings that are looked for across lines. A shorter one would be found there by chance."""

GROWTH = 8
"""No wrapping makes a text more than this many times as long."""

# Also as it is written in a JSON string, and with the indentation of a YAML block. A pattern that begins
# with a set of characters is found many times faster than one that begins with alternatives.
_BREAK = lazily(r"[\n\r\\](?:(?<=\n)|(?<=\r)\n|(?<=\\)\\{0,7}+(?:r\\{1,8}+)?n)[ \t]*+")


class Unwrapped:
    """A text without its line breaks."""

    def __init__(self, original: str) -> None:
        self._original = original
        self.text = _BREAK.sub("", original) if "\n" in original or "\\" in original else original
        self.has_breaks = len(self.text) < len(original)

    def position(self, index: int) -> int:
        """Where the character at `index` stands in the original."""
        places, removed = self._breaks
        return index + removed[bisect.bisect_right(places, index)]

    @functools.cached_property
    def _breaks(self) -> tuple[list[int], list[int]]:
        """Where in `text` each break was, and how many characters are gone before and after each."""
        places, removed = [], [0]
        for found in _BREAK.finditer(self._original):
            places.append(found.start() - removed[-1])
            removed.append(removed[-1] + len(found[0]))
        return places, removed
