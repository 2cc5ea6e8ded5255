"""Keeps the folds of the runs that a server has last read, so that a request reads only the new records."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar, cast

from perdure.journal.fold import DetailedFold, Fold
from perdure.journal.records import Reduced
from perdure.journal.state import Progress
from perdure.store.sqlite.database import RunDatabase

T = TypeVar("T")

KEPT_RUNS = 8


class KeptFold:
    """The fold of one run ID, which follows the journal that the ID has at each reading."""

    def __init__(self, kind: type[Fold] = Fold) -> None:
        self.fold = kind()
        self.lock = threading.RLock()
        self._created_at: str | None = None
        self._remembered: dict[str, tuple[Hashable, Any]] = {}

    @property
    def is_empty(self) -> bool:
        return self._created_at is None

    def update(self, database: RunDatabase) -> Progress:
        if not self._is_of(database):
            self.clear()
        was_empty = self.is_empty
        try:
            for record in database.events(after=self.fold.sequence):
                if isinstance(record, Reduced) and not was_empty:
                    # A reduction has rewritten records that are folded already.
                    self.clear()
                    return self.update(database)
                self.fold.add(record)
        except BaseException:
            self.clear()
            raise
        self._created_at = database.record.created_at
        return self.fold.progress

    def remember(self, name: str, version: Hashable, make: Callable[[], T]) -> T:
        """Return what `make` gave before under this name, unless the `version` or the run is another."""
        if name not in self._remembered or self._remembered[name][0] != version:
            self._remembered[name] = version, make()
        return cast(T, self._remembered[name][1])

    def clear(self) -> None:
        self.fold, self._created_at, self._remembered = type(self.fold)(), None, {}

    def _is_of(self, database: RunDatabase) -> bool:
        """Whether the journal begins with the folded records. An ID may be deleted and used again."""
        if (last := self.fold.progress.last) is None:
            return database.record.created_at == self._created_at
        stored = next(database.events(after=last.sequence - 1, count=1), None)
        return stored is not None and stored.id == last.id and database.record.created_at == self._created_at


class FoldCache:
    """Any thread may use it. The readers of one run take turns, without keeping those of others waiting."""

    def __init__(self) -> None:
        self._runs: OrderedDict[str, KeptFold] = OrderedDict()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def turn(self, run_id: str) -> Iterator[KeptFold]:
        """The run must be opened within the turn, so that no snapshot is older than the fold."""
        with self._lock:
            kept = self._runs.setdefault(run_id, KeptFold(DetailedFold))
            self._runs.move_to_end(run_id)
        try:
            with kept.lock:
                yield kept
        finally:
            with self._lock:
                # An ID that names no run must not push a real one out.
                if kept.is_empty and self._runs.get(run_id) is kept:
                    del self._runs[run_id]
                while len(self._runs) > KEPT_RUNS:
                    self._runs.popitem(last=False)
