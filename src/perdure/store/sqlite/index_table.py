"""The queries of the index's one table, which has a row for each run."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from perdure.journal.models import Row, Status
from perdure.journal.timestamps import timestamp
from perdure.store.models import State

_STATE = "CASE WHEN state = 'waiting' AND NOT executing AND due <= :now THEN 'ready' ELSE state END"
_ENDED = "status IN ('completed', 'failed', 'cancelled')"
_NEEDS_PERSON = f"""(
    fault IS NOT NULL OR state IN ('held', 'stopped') OR (state = 'waiting' AND has_waits)
    OR (NOT served AND {_STATE} IN ('ready', 'abandoned'))
)"""


Selector: TypeAlias = Callable[[str], Callable[[str, str | None], bool]]
"""Makes of a query's `workflow` the test that a run's workflow and folder must pass."""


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


class IndexEntry(Row, frozen=True):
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


class IndexTable:
    """For one thread."""

    def __init__(self, connection: sqlite3.Connection, selector: Selector) -> None:
        self._connection = connection
        self._selector = selector

    def close(self) -> None:
        self._connection.close()

    def signatures(self) -> dict[str, str | None]:
        """Returns for each file stem how the run's files looked when they were read."""
        return dict(self._connection.execute("SELECT stem, signature FROM runs"))

    def signature_of(self, stem: str) -> str | None:
        found = self._connection.execute("SELECT signature FROM runs WHERE stem = ?", (stem,)).fetchall()
        return next((signature for (signature,) in found), None)

    def with_processes(self) -> list[tuple[str, bool]]:
        """Returns the stems of the runs that had an executor or a survivor, and whether it was the former."""
        query = "SELECT stem, executing FROM runs WHERE executing OR has_survivors"
        return self._connection.execute(query).fetchall()

    def replace_rows(self, stems: Iterable[str], read: Callable[[str], Mapping[str, object] | None]) -> None:
        """Calls `read` within the transaction, so that an older reading never replaces a newer one."""
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            for stem in stems:
                self._connection.execute("DELETE FROM runs WHERE stem = ?", (stem,))
                if row := read(stem):
                    statement = f"INSERT INTO runs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
                    self._connection.execute(statement, tuple(row.values()))

    def counts(self, query: Query) -> dict[State, int]:
        """Returns how many runs match the query in each state, whatever its `states` are."""
        return dict(self._select(f"{_STATE}, count(*)", query, "GROUP BY 1", by_state=False))

    def workflows(self) -> list[tuple[str, str | None]]:
        """Returns each workflow's name with each of its folders."""
        query = "SELECT DISTINCT workflow, folder FROM runs WHERE workflow IS NOT NULL"
        return self._connection.execute(query).fetchall()

    def entries(self, query: Query) -> list[IndexEntry]:
        return [
            IndexEntry(*row[:6], bool(row[6]), *row[7:11], bool(row[11]), *row[12:])  # type: ignore[call-arg]
            for row in self.columns(IndexEntry.__struct_fields__, query)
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
            self._connection.create_function("is_selected", 2, self._selector(query.workflow))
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
