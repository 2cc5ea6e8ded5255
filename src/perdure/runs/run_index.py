"""Keeps the store's index of runs up to date, and answers queries from it.

The index is only a cache. A process that changes a run leaves a notification, and each row has a signature
of the run's files, which shows a change whose notification was lost.
"""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from perdure.errors import PerdureError, WorkflowRunNotFoundError
from perdure.journal.models import Row, Status
from perdure.journal.timestamps import timestamp
from perdure.runs.workflow_files import Selection, labels
from perdure.store.local.disk import storage_errors
from perdure.store.models import State
from perdure.store.sqlite import index, notify
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import RunFiles, Store, stems

T = TypeVar("T")

BATCH = 25
"""How many runs are read in one transaction, during which no other process can update the index."""

_STATE = "CASE WHEN state = 'waiting' AND NOT executing AND due <= :now THEN 'ready' ELSE state END"
_ENDED = "status IN ('completed', 'failed', 'cancelled')"
_NEEDS_PERSON = f"""(
    fault IS NOT NULL OR state IN ('held', 'stopped') OR (state = 'waiting' AND has_waits)
    OR (NOT served AND {_STATE} IN ('ready', 'abandoned'))
)"""


class Query(Struct, frozen=True, kw_only=True):
    states: tuple[State, ...] = ()
    workflow: str | None = None
    """A file's name, or its path to leave out the files of that name in other folders."""
    name: str | None = None
    text: str | None = None
    """Part of an ID, a file or a name."""
    since: str | None = None
    """The earliest start."""
    prefix: str | None = None
    """How the ID begins."""
    is_open: bool = False
    """Only the runs that have not ended."""
    needs_person: bool = False
    """Only the runs that wait for a reply or a decision, or that nothing carries on."""
    limit: int | None = None
    offset: int = 0


class Entry(Row, frozen=True):
    run_id: str
    workflow: str
    name: str | None
    status: Status
    state: State
    code: str | None
    dry_run: bool
    started_at: str
    updated_at: str
    ended_at: str | None
    due: str | None
    """When its first timer runs out."""
    served: bool
    fault: str | None
    folder: str | None
    """Where its file was, if that is known."""


class Listing(Struct, frozen=True):
    entries: list[Entry]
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


class Index:
    """A connection to the index, for one thread. Its answers are as new as its last `catch_up` or
    `refresh`."""

    def __init__(self, store: Store, *, in_memory: bool = False) -> None:
        self._store = store
        self._connection = index.in_memory() if in_memory else index.connect(store)

    def close(self) -> None:
        self._connection.close()

    def refresh(self) -> None:
        """Reads again every run whose files have changed."""
        notify.answer(self._store)
        self.read(self.stale())

    def catch_up(self) -> None:
        """Reads again only the runs that have left a notification."""
        self.read(notify.answer(self._store))

    def stale(self) -> list[str]:
        """Returns the file stems of the runs that must be read again, served runs first."""
        names = set(self._store.names())
        known = dict(self._connection.execute("SELECT stem, signature FROM runs"))
        found = set(self.changed_unseen())
        for stem in stems(names):
            seen = known.pop(stem, None)
            if seen is None or seen != index.signature(self._store, stem, names):
                found.add(stem)
        return sorted([*found, *known], key=lambda stem: f"{stem}.served" not in names)

    def changed_unseen(self) -> list[str]:
        """Returns the stems of the runs whose executor or command may have died, which no file shows."""
        live = self._connection.execute("SELECT stem, executing FROM runs WHERE executing OR has_survivors")
        return [
            stem
            for stem, executing in live.fetchall()
            if not (executing and has_executor(RunFiles(self._store.root, stem)))
        ]

    def read(self, chosen: Sequence[str]) -> None:
        for first in range(0, len(chosen), BATCH):
            with index.changing(self._connection):
                for stem in chosen[first : first + BATCH]:
                    self._connection.execute("DELETE FROM runs WHERE stem = ?", (stem,))
                    if row := self._row(stem):
                        marks = ", ".join("?" * len(row))
                        statement = f"INSERT INTO runs ({', '.join(row)}) VALUES ({marks})"
                        self._connection.execute(statement, tuple(row.values()))

    def is_behind(self, stem: str) -> bool:
        known = self._connection.execute("SELECT signature FROM runs WHERE stem = ?", (stem,)).fetchall()
        return known in ([], [(None,)]) or known != [(index.signature(self._store, stem),)]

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
        counts = dict(self._select(f"{_STATE}, count(*)", query, "GROUP BY 1", by_state=False))
        files = "SELECT DISTINCT workflow, folder FROM runs WHERE workflow IS NOT NULL"
        named = labels(self._store, self._connection.execute(files).fetchall())
        total = sum(count for state, count in counts.items() if state in (query.states or counts))
        return Listing(self.entries(query), total, counts, sorted(set(named.values())), self.damaged(), named)

    def entries(self, query: Query) -> list[Entry]:
        return [
            Entry(*row[:6], bool(row[6]), *row[7:11], bool(row[11]), *row[12:])  # type: ignore[call-arg]
            for row in self.columns(Entry.__struct_fields__, query)
        ]

    def columns(self, names: Iterable[str], query: Query) -> list[Any]:
        """Returns these columns of the matching runs, newest first."""
        listed = ", ".join(_STATE if name == "state" else name for name in names)
        return self._select(listed, query, "ORDER BY updated_at DESC, run_id LIMIT :limit OFFSET :offset")

    def damaged(self) -> dict[str, str]:
        found = self._connection.execute(
            "SELECT stem, error_code, error FROM runs WHERE run_id IS NULL ORDER BY stem"
        )
        return {f"{stem}.sqlite": f"{code}: {error}" for stem, code, error in found}

    def due(self, now: str, limit: int, is_ours: Callable[[str, str | None, str], bool]) -> list[str]:
        """Returns the IDs of the served runs that can go on, the longest overdue first.

        `is_ours` is called with a run's workflow, its folder, and who handed it over.
        """
        self._connection.create_function("is_ours", 3, functools.cache(is_ours))
        query = """SELECT run_id FROM runs WHERE wakes_at <= ? AND is_ours(workflow, folder, served_by)
            ORDER BY wakes_at LIMIT ?"""
        return [run_id for (run_id,) in self._connection.execute(query, (now, limit))]

    def next_due(self, now: str) -> str | None:
        query = "SELECT min(wakes_at) FROM runs WHERE wakes_at > ?"
        return next((at for (at,) in self._connection.execute(query, (now,)).fetchall()), None)

    def executing(self) -> set[str]:
        """Returns the IDs of the served runs that have an executor."""
        query = "SELECT run_id FROM runs WHERE (executing OR has_survivors) AND executing AND served"
        return {run_id for (run_id,) in self._connection.execute(query)}

    def _select(self, columns: str, query: Query, rest: str, *, by_state: bool = True) -> list[Any]:
        if query.workflow is not None:
            self._connection.create_function(
                "is_selected", 2, Selection(self._store, query.workflow).includes
            )
        given = {
            "now": timestamp(time.time()),
            "states": " ".join(["", *query.states, ""]) if query.states and by_state else None,
            "workflow": query.workflow and True,
            "name": query.name,
            "text": query.text and query.text.casefold(),
            "since": query.since,
            "prefix": query.prefix,
            "open": query.is_open or None,
            "person": query.needs_person or None,
            "limit": -1 if query.limit is None else min(query.limit, 2**62),
            "offset": min(query.offset, 2**62),
        }
        conditions = {
            "states": f"instr(:states, ' ' || {_STATE} || ' ')",
            "workflow": "workflow IS NOT NULL AND is_selected(workflow, folder)",
            "name": "name = :name",
            "text": "instr(casefold(printf('%s\n%s\n%s', run_id, workflow, name)), :text)",
            "since": "started_at >= :since",
            "prefix": "run_id >= :prefix AND run_id < :prefix || char(1114111)",
            "open": f"NOT {_ENDED}",
            "person": _NEEDS_PERSON,
        }
        chosen = "".join(
            f" AND {condition}" for key, condition in conditions.items() if given[key] is not None
        )
        # Text that SQLite cannot encode matches no run.
        with contextlib.suppress(UnicodeEncodeError):
            statement = f"SELECT {columns} FROM runs WHERE error IS NULL{chosen} {rest}"
            return self._connection.execute(statement, given).fetchall()
        return []


def ask(store: Store, question: Callable[[Index], T], *, is_watched: bool = False) -> T:
    """Brings the index up to date, makes it anew if it is damaged, and calls `question` with it.

    `is_watched` says that a server checks the runs' files, so that only the notifications need be read.
    """

    def answer(*, is_new: bool, in_memory: bool = False) -> T:
        with contextlib.closing(Index(store, in_memory=in_memory)) as opened:
            if is_watched and not is_new:
                opened.catch_up()
            else:
                opened.refresh()
            return question(opened)

    with storage_errors():
        try:
            return answer(is_new=not index.path(store).exists())
        except sqlite3.DatabaseError:
            index.discard(store)
        try:
            return answer(is_new=True)
        except sqlite3.OperationalError:
            # The disk has no room for the index.
            index.discard(store)
            return answer(is_new=True, in_memory=True)
