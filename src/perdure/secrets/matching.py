"""Finds any of a growing set of texts, at a cost that does not grow with their number for a short text."""

from collections.abc import Iterator

# Looking up every position of a text costs about as much as searching the text for this many patterns.
_LOOKUP_COST = 100
# A pattern is indexed by its *head*, which is this many of its first characters.
_HEAD = 6


class Patterns:
    """A set of literal texts to search for. One thread may add to it while others search."""

    def __init__(self) -> None:
        self.longest = 0
        self._all: list[str] = []
        self._short: list[str] = []
        self._by_head: dict[str, dict[int, set[str]]] = {}
        """The patterns that are not short, by their head and then by their length."""
        self._beginnings: set[str] = set()
        """Every proper prefix of a pattern that is shorter than a head."""

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def add(self, pattern: str) -> None:
        if len(pattern) < _HEAD:
            self._short.append(pattern)
        else:
            self._by_head.setdefault(pattern[:_HEAD], {}).setdefault(len(pattern), set()).add(pattern)
        self._beginnings.update(pattern[:length] for length in range(1, min(len(pattern), _HEAD)))
        self.longest = max(self.longest, len(pattern))
        self._all.append(pattern)

    def occurrences(self, text: str) -> Iterator[tuple[int, int]]:
        """Yields the start and end of every occurrence, including overlapping ones, in no order."""
        are_many = len(self._all) > _LOOKUP_COST
        for pattern in self._short if are_many else self._all:
            at = -1
            while (at := text.find(pattern, at + 1)) >= 0:
                yield at, at + len(pattern)
        if not are_many:
            return
        for at in range(len(text) - _HEAD + 1):
            if lengths := self._by_head.get(text[at : at + _HEAD]):
                for length in list(lengths):
                    if text[at : at + length] in lengths[length]:
                        yield at, at + length

    def start_of_unfinished(self, text: str) -> int:
        """Returns the first offset from which the rest of `text` could grow into a pattern.

        That is the text's length if there is none.
        """
        for at in range(max(len(text) - self.longest + 1, 0), len(text)):
            head = text[at : at + _HEAD]
            if head in self._beginnings:
                return at
            if lengths := self._by_head.get(head):
                rest = text[at:]
                longer = (
                    pattern
                    for length in list(lengths)
                    if length > len(rest)
                    for pattern in [*lengths[length]]
                )
                if any(pattern.startswith(rest) for pattern in longer):
                    return at
        return len(text)
