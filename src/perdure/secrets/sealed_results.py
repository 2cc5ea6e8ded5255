"""Tracks which of a run's sealed results an execution has opened, and which it cannot open."""

from collections.abc import Callable

from perdure.definition.canonical_json import JsonObject

Verifier = Callable[[str | None, JsonObject], bool]
"""Takes the keyed digest in a record and some members of a result, and says whether the two match."""


class SealedResults:
    """Holds the real values of the results that the journal has only with masks."""

    def __init__(self) -> None:
        self.unopened: set[str] = set()
        """The paths of the steps whose secrets are erased, or sealed under another key. While there is one,
        any text may hold a secret that cannot be masked. Others only read this set."""
        self._members: dict[str, JsonObject] = {}
        self._verifier: Verifier | None = None

    def add(self, item: str, members: JsonObject) -> None:
        """Keeps the members of a result that the sealed item of this name holds."""
        self._members[item] = members

    def members(self, item: str | None) -> JsonObject | None:
        return self._members.get(item) if item else None

    def is_open(self, item: str) -> bool:
        return item in self._members

    def mark_unopened(self, *paths: str) -> None:
        self.unopened.update(paths)

    def mark_recovered(self, path: str) -> None:
        """Notes that the step's secrets are known again, because its result was got afresh."""
        self.unopened.discard(path)

    def verify_with(self, verifier: Verifier) -> None:
        self._verifier = verifier

    def matches_digest(self, digest: str | None, members: JsonObject) -> bool:
        """Says whether a record's keyed digest is that of these members. Without a verifier, none is."""
        return self._verifier is not None and self._verifier(digest, members)
