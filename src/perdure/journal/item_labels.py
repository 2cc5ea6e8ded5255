"""Shows the steps of a loop by their item, such as web4. Their paths keep the item's index."""

import re
from collections.abc import Iterable

from perdure.engine import step_path
from perdure.journal.records import ItemsNamed, Record
from perdure.lazy_regex import lazily

_PATH_IN_A_LOOP = lazily(r"[\w$@~.-]+\[\d+\](?:[@~]\d+|\[\d+\]|\.(?:[\w$-]+|\(\w+\)))*")


class ItemLabels:
    def __init__(self, journal: Iterable[Record] = ()) -> None:
        self._by_loop: dict[str, list[str]] = {}
        """By the untried path of a loop. An item without a label has an empty one."""
        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        if isinstance(record, ItemsNamed):
            self.name(record.name, record.value or [])

    def name(self, loop: str, labels: list[str]) -> None:
        self._by_loop[loop] = labels

    def items(self, loop: str) -> list[str]:
        """The labels of all of a loop's items, including those that have not begun."""
        return self._by_loop.get(loop, [])

    def of(self, path: str) -> str | None:
        """The label of the item that a step is in. Those of nested loops are joined: "eu, web4"."""
        if not self._by_loop or "[" not in path:
            return None
        path, found = step_path.untried(path), []
        for place in (*step_path.above(path), path):
            labels, index = self.items(step_path.without_index(place)), step_path.last(place).index
            if index is not None and index < len(labels) and labels[index]:
                found.append(labels[index])
        return ", ".join(found) or None

    def shown(self, path: str) -> str:
        """The path, and then its label if it has one: restart[3].stop (web4)."""
        return f"{path} ({label})" if (label := self.of(path)) else path

    def in_failure(self, message: str, step: str | None) -> str:
        """The message of a run's failure, led by the item of the step that failed unless it has its path."""
        if step and (label := self.of(step)) and step_path.untried(step) not in message:
            return f"{label}: {self.in_text(message)}"
        return self.in_text(message)

    def in_text(self, text: str) -> str:
        """Puts its label after each path in a message."""

        def shown(found: re.Match[str]) -> str:
            return self.shown(found[0])

        return _PATH_IN_A_LOOP.sub(shown, text) if self._by_loop else text
