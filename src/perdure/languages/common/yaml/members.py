"""The values of a YAML or JSON workflow, each with its position, so that a diagnostic can point at it."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from msgspec import UNSET

from perdure.errors import Diagnostic, Position
from perdure.languages.common import typography
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.common.yaml import json_loader, loader
from perdure.languages.common.yaml.nodes import Mapping, Scalar, Sequence, as_typed

SUFFIXES = ".yaml", ".yml", ".json"


class Member:
    """One value of a file, with its dotted name and its position.

    `value` is UNSET for a member that is not there. Its position is then that of the nearest parent that is.
    """

    __slots__ = "name", "position", "report", "value"

    def __init__(self, value: Any, name: str, position: Position, report: Report) -> None:
        self.value = value
        self.name = name
        self.position = position
        self.report = report

    def __getitem__(self, key: str) -> "Member":
        name = f"{self.name}.{key}" if self.name else key
        if isinstance(self.value, Mapping) and key in self.value:
            return Member(self.value[key], name, self.value.positions[key], self.report)
        return Member(UNSET, name, self.position, self.report)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, Mapping) and key in self.value

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Mapping)

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, Sequence)

    @property
    def is_absent(self) -> bool:
        """Whether the member is missing or null, as after a key with nothing behind it."""
        return self.value is UNSET or (isinstance(self.value, Scalar) and self.value.value is None)

    def entries(self) -> Iterator[tuple[str, "Member"]]:
        return ((key, self[key]) for key in (self.value if self.is_mapping else ()))

    def items(self) -> Iterator["Member"]:
        for index, item in enumerate(self.value if self.is_list else ()):
            yield Member(item, f"{self.name}[{index}]", self.value.positions[index], self.report)

    def string(self) -> str | None:
        """Returns the string without the blanks around it, or None if the value is blank or not a string."""
        value = self.value.value if isinstance(self.value, Scalar) else self.value
        return (value.strip() or None) if isinstance(value, str) else None

    def spelling(self) -> str | None:
        """Returns a string, number or boolean as it was written, or None for any other value."""
        return as_typed(self.value) if isinstance(self.value, str | Scalar) else None

    def reached(self, way: str) -> "Member":
        """Follows a path such as .inputs.rows[2] as far as it leads."""
        member = self
        for key, index in re.findall(r"\.([^.\[]+)|\[(\d{1,9})\]", way):
            if key:
                member = member[key]
            elif member.is_list and int(index) < len(member.value):
                member = Member(member.value[int(index)], "", member.value.positions[int(index)], self.report)
        return member

    def error(self, code: str, message: str, name: str | None = None) -> None:
        self.report.diagnostics.append(Diagnostic("error", code, message, self.position, name or self.name))

    def mistake(self, code: str, message: str) -> None:
        self.report.mistake(code, message, self.position, self.name)

    def warn(self, code: str, message: str) -> None:
        self.report.diagnostics.append(Diagnostic("warning", code, message, self.position, self.name))

    def refuse_others(self, code: str, known: Collection[str]) -> None:
        for key, member in self.entries():
            if key not in known and not key.startswith("x-"):
                near = self.report.suggestion(key, known) or f"; it takes {', '.join(known)}"
                member.error(code, f"{self.name} has no key {key}{near}")

    def flag(self, code: str, default: bool) -> bool:
        if isinstance(self.value, Scalar) and isinstance(self.value.value, bool):
            return self.value.value
        if self.value is not UNSET:
            self.error(code, f"{self.name} is true or false")
        return default

    def choice(self, code: str, choices: tuple[Any, ...], default: Any) -> Any:
        if (word := self.spelling()) in choices:
            return word
        if self.value is not UNSET:
            near = self.report.suggestion(word or "", choices)
            self.error(code, f"{self.name} is one of {', '.join(choices)}{near}")
        return default

    def listed(self, code: str, what: str) -> list["Member"]:
        """Returns the items of a list of words or phrases, and reports anything else."""
        if not self.is_list and not self.is_absent:
            self.error(code, f"{self.name} is a list of {what}")
        for item in self.items():
            if not (item.spelling() or "").strip():
                item.error(code, f"{item.name} is text that is not empty")
        return [item for item in self.items() if (item.spelling() or "").strip()]


def load(path: str, content: bytes, report: Report) -> Member:
    """Parses a file as JSON or as YAML, according to the suffix of `path`."""
    source = Source(path, content)
    if path.lower().endswith(".json"):
        value = json_loader.load(source)
    else:
        value = loader.load(source, 0, len(source.text), report, wide=True)
    typography.check_quotes(source, len(source.text), value, report)
    return Member(value, "", source.position(0), report)
