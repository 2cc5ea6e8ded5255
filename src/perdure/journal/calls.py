"""Tells which child run a note belongs to, where the note itself names no step."""

from perdure.journal.records import ChildStarted, Record


class Calls:
    """A call has a branch of its own. One branch inside that records the child's start, and another runs the
    child, so every record of the child is made under the call's branch."""

    def __init__(self) -> None:
        self._by_branch: dict[str, str] = {}

    def add(self, record: Record) -> None:
        if isinstance(record, ChildStarted):
            self._by_branch[_outer(record.coroutine)] = record.name

    def of(self, record: Record) -> str | None:
        """Return the path of the call whose child run made a record, or None for a record of the root's."""
        branch = record.coroutine if self._by_branch else ""
        while branch and branch not in self._by_branch:
            branch = _outer(branch)
        return self._by_branch.get(branch)


def _outer(branch: str) -> str:
    return branch.rpartition(".")[0]
