"""Finds a secret that a program has wrapped over several lines, as `base64`, `xxd -p` and `fold` do."""

import bisect
import functools

from perdure.lazy_regex import lazily

SHORTEST = 8
"""No shorter spelling is looked for across lines, since it would be found there by chance."""

GROWTH = 8
"""No wrapping makes a text more than this many times as long."""

# A line break may be escaped, as in a JSON string, and be followed by indentation, as in a YAML block.
# The pattern begins with a set of characters, since that is found many times faster than alternatives are.
_BREAK = lazily(r"[\n\r\\](?:(?<=\n)|(?<=\r)\n|(?<=\\)\\{0,7}+(?:r\\{1,8}+)?n)[ \t]*+")


class Unwrapped:
    """A text without its line breaks."""

    def __init__(self, original: str) -> None:
        self._original = original
        self.text = _BREAK.sub("", original) if "\n" in original or "\\" in original else original
        self.has_breaks = len(self.text) < len(original)

    def position(self, index: int) -> int:
        """Returns the offset in the original of the character at `index` in `text`."""
        places, removed = self._breaks
        return index + removed[bisect.bisect_right(places, index)]

    @functools.cached_property
    def _breaks(self) -> tuple[list[int], list[int]]:
        """The offset in `text` of each break, and the running total of removed characters, from 0 on."""
        places, removed = [], [0]
        for found in _BREAK.finditer(self._original):
            places.append(found.start() - removed[-1])
            removed.append(removed[-1] + len(found[0]))
        return places, removed
