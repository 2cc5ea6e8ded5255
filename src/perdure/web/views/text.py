"""A workflow's text and payloads, made fit to show."""

import json
import re
from itertools import islice

from perdure.definition.canonical_json import Json
from perdure.errors import printable, shortened
from perdure.journal.models import Row
from perdure.journal.payload_slots import Slot
from perdure.lazy_regex import lazily

VALUE_CHARACTERS = 2_000
MEMBERS = 100

_ESCAPES = lazily(
    r"""\x1b(?:
        \[[0-?]*[ -/]*(?:[@-~]|\Z)                     # a colour, or a move of the cursor
      | [\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?         # a title or a link
      | [ -/]*[0-~]
    )""",
    re.VERBOSE,
)


class Shown(Row, frozen=True):
    state: str
    """That of a payload: present, cut, withheld, removed or not-recorded."""
    text: str | None = None
    omitted: int = 0
    """How many characters follow."""


class Named(Row, frozen=True):
    """An object by its members, or else any other payload `whole`."""

    members: dict[str, Shown]
    omitted: int = 0
    whole: Shown | None = None


class Wording:
    def text(self, text: str) -> str:
        """As a terminal would leave it: without escapes, and with only the last state of a redrawn line."""
        text = _ESCAPES.sub("", text)
        if "\r" in text:
            text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        return printable(text)

    def brief(self, text: str, most: int = VALUE_CHARACTERS) -> str:
        return shortened(self.text(text[: 2 * most]).strip(), most)

    def line(self, text: str, most: int = 200) -> str:
        return " ".join(self.brief(text, most).split())

    def value(self, value: Json, state: str = "present") -> Shown:
        text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
        kept = self.text(text[: 2 * VALUE_CHARACTERS])
        omitted = max(len(kept) - VALUE_CHARACTERS, 0) + max(len(text) - 2 * VALUE_CHARACTERS, 0)
        return Shown(state, kept[:VALUE_CHARACTERS].rstrip("\n"), omitted)

    def slot(self, slot: Slot) -> Shown:
        return Shown(slot.state) if slot.value is None else self.value(decoded(slot), slot.state)

    def named(self, slot: Slot) -> Named | None:
        """None for an empty object."""
        if not isinstance(value := decoded(slot), dict):
            return Named({}, whole=self.slot(slot))
        members = {self.line(key): self.value(each) for key, each in islice(value.items(), MEMBERS)}
        return Named(members, len(value) - len(members)) if value else None


def decoded(slot: Slot) -> Json:
    """None where it is not there. One that was cut short stays text."""
    try:
        return None if slot.value is None else json.loads(slot.value)
    except (ValueError, RecursionError):
        return slot.value


def name(text: str) -> str:
    """Of a step, a file or a person."""
    return printable(shortened(text, 300))
