"""Finds the paths that a recovery takes back, without looking at the others."""

from collections.abc import Iterable

from perdure.lazy_regex import lazily

_PART = lazily(r"[.\[]|\Z")


class Paths:
    def __init__(self) -> None:
        self._fresh: set[str] = set()
        """They are indexed only when a recovery asks, and most runs have none."""
        self._within: dict[str, set[str]] = {}

    def add(self, path: str) -> None:
        self._fresh.add(path)

    def take(self, redo: Iterable[str]) -> set[str]:
        """Those within these steps, but for their undos. One that was taken before may be left out, unless it
        has been added again."""
        for path in (each for each in self._fresh if not each.endswith(".(undo)")):
            for end in _PART.finditer(path):
                self._within.setdefault(path[: end.start()], set()).add(path)
        self._fresh = set()
        return {path for step in redo for path in self._within.pop(step, ())}
