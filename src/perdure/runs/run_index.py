"""Keeps the store's index of runs up to date, and answers queries from it.

The index is only a cache. A process that changes a run leaves a notification, and each row has a signature
of the run's files, which shows a change whose notification was lost.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from perdure.errors import PerdureError, WorkflowRunNotFoundError
from perdure.runs.workflow_files import Selection, labels
from perdure.store.models import State
from perdure.store.sqlite import index, notify
from perdure.store.sqlite.index_table import IndexEntry, IndexTable, Query
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import RunFiles, Store, stems

__all__ = ["BATCH", "Index", "IndexEntry", "Listing", "Query", "ask"]

T = TypeVar("T")

BATCH = 25
"""How many runs are read in one transaction, during which no other process can update the index."""


class Listing(Struct, frozen=True):
    entries: list[IndexEntry]
    """Newest first."""
    total: int
    counts: dict[State, int]
    """How many runs match the query in each state, whatever its `states` are."""
    workflows: list[str]
    """Each file's name, or its path where several folders have one of that name."""
    damaged: dict[str, str]
    """For each file of the store that cannot be read, the reason."""
    labels: dict[tuple[str, str | None], str]
    """For an entry's `workflow` and `folder`, the item of `workflows` that stands for its file."""


class Index(IndexTable):
    """A connection to the index, for one thread. Its answers are as new as its last `catch_up` or
    `refresh`."""

    def __init__(self, store: Store, *, in_memory: bool = False) -> None:
        connection = index.in_memory() if in_memory else index.connect(store)
        super().__init__(connection, lambda workflow: Selection(store, workflow).includes)
        self._store = store

    def refresh(self) -> None:
        """Reads again every run whose files have changed."""
        notify.take(self._store)
        self.read(self.stale())

    def catch_up(self) -> None:
        """Reads again only the runs that have left a notification."""
        self.read(notify.take(self._store))

    def stale(self) -> list[str]:
        """Returns the file stems of the runs that must be read again, served runs first."""
        names = set(self._store.names())
        known = self.signatures()
        found = set(self.changed_unseen())
        for stem in stems(names):
            seen = known.pop(stem, None)
            if seen is None or seen != index.signature(self._store, stem, names):
                found.add(stem)
        return sorted([*found, *known], key=lambda stem: f"{stem}.served" not in names)

    def changed_unseen(self) -> list[str]:
        """Returns the stems of the runs whose executor or command may have died, which no file shows."""
        return [
            stem
            for stem, executing in self.with_processes()
            if not (executing and has_executor(RunFiles(self._store.root, stem)))
        ]

    def read(self, chosen: Sequence[str]) -> None:
        for first in range(0, len(chosen), BATCH):
            self.replace_rows(chosen[first : first + BATCH], self._row)

    def is_behind(self, stem: str) -> bool:
        known = self.signature_of(stem)
        return known is None or known != index.signature(self._store, stem)

    def _row(self, stem: str) -> dict[str, object] | None:
        from perdure.runs.index_rows import read_row

        files, signature = RunFiles(self._store.root, stem), index.signature(self._store, stem)
        try:
            return {"stem": stem, "signature": signature} | read_row(files)
        except WorkflowRunNotFoundError:
            return None
        except PerdureError as error:
            # Without a signature the run is read again next time, since the cause may pass.
            fault: dict[str, object] = {"stem": stem, "error_code": error.code, "error": str(error)}
            return fault if files.database.exists() else None

    def listing(self, query: Query) -> Listing:
        counts, named = self.counts(query), labels(self._store, self.workflows())
        total = sum(count for state, count in counts.items() if state in (query.states or counts))
        return Listing(self.entries(query), total, counts, sorted(set(named.values())), self.damaged(), named)


def ask(store: Store, question: Callable[[Index], T], *, is_watched: bool = False) -> T:
    """Brings the index up to date, makes it anew if it is damaged, and calls `question` with it.

    `is_watched` says that a server checks the runs' files, so that only the notifications need be read.
    """

    def answer(is_new: bool, in_memory: bool) -> T:
        with contextlib.closing(Index(store, in_memory=in_memory)) as opened:
            if is_watched and not is_new:
                opened.catch_up()
            else:
                opened.refresh()
            return question(opened)

    return index.with_repair(store, answer)
