"""Collects statements in memory, and executes them in one transaction."""

import sqlite3
from collections.abc import Sequence

from perdure.store.local.disk import storage_errors


class Batch:
    """Nothing is locked while it fills, and dropping it leaves the run exactly as it was."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._statements: list[tuple[str, Sequence[object]]] = []
        self._content: list[tuple[str, Sequence[object]]] = []
        self.is_empty = True
        """Whether there is nothing to commit, unless it is content."""

    def __bool__(self) -> bool:
        return not self.is_empty

    def add(self, statement: str, *parameters: object) -> None:
        self._statements.append((statement, parameters))
        self.is_empty = False

    def add_content(self, statement: str, *parameters: object) -> None:
        """Content that nothing refers to yet means nothing, so it may be committed early, to free memory."""
        self._content.append((statement, parameters))

    def commit_content(self) -> None:
        statements, self._content = self._content, []
        self._execute(statements)

    def commit(self) -> None:
        statements, self._content, self._statements = self._content + self._statements, [], []
        self.is_empty = True
        self._execute(statements)

    def _execute(self, statements: list[tuple[str, Sequence[object]]]) -> None:
        try:
            if not self.connection.in_transaction:
                self.connection.execute("BEGIN IMMEDIATE")
            for statement, parameters in statements:
                self.connection.execute(statement, parameters)
            self.connection.commit()
        except BaseException:
            with storage_errors():
                self.connection.rollback()
                raise
