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
    """The state of the payload: present, cut, withheld, removed or not-recorded."""
    text: str | None = None
    omitted: int = 0
    """How many characters follow."""


class Named(Row, frozen=True):
    """An object by its members, or else any other payload `whole`."""

    members: dict[str, Shown]
    omitted: int = 0
    whole: Shown | None = None


def plain(text: str) -> str:
    """Return a text as a terminal would leave it: without escapes, and with lines as last redrawn."""
    text = _ESCAPES.sub("", text)
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return printable(text)


def brief(text: str, most: int = VALUE_CHARACTERS) -> str:
    return shortened(plain(text[: 2 * most]).strip(), most)


def line(text: str, most: int = 200) -> str:
    return " ".join(brief(text, most).split())


def value(given: Json, state: str = "present") -> Shown:
    text = given if isinstance(given, str) and given else json.dumps(given, ensure_ascii=False)
    kept = plain(text[: 2 * VALUE_CHARACTERS])
    omitted = max(len(kept) - VALUE_CHARACTERS, 0) + max(len(text) - 2 * VALUE_CHARACTERS, 0)
    return Shown(state, kept[:VALUE_CHARACTERS].rstrip("\n"), omitted)


def payload(slot: Slot) -> Shown:
    return Shown(slot.state) if slot.value is None else value(decoded(slot), slot.state)


def named(slot: Slot) -> Named | None:
    """Return a payload member by member, or None if it is an empty object."""
    if not isinstance(whole := decoded(slot), dict):
        return Named({}, whole=payload(slot))
    members = {line(key): value(member) for key, member in islice(whole.items(), MEMBERS)}
    return Named(members, len(whole) - len(members)) if whole else None


def decoded(slot: Slot) -> Json:
    """Return a payload's value, or None if it has none. One that was cut short stays text."""
    try:
        return None if slot.value is None else json.loads(slot.value)
    except (ValueError, RecursionError):
        return slot.value


def name(text: str) -> str:
    """Return the name of a step, a file or a person, cut to a length that fits a page."""
    return printable(shortened(text, 300))
