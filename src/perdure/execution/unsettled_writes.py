"""LEGACY: for runs/fork/fork.py."""

from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.journal.records import Record
from perdure.journal.sends import Sends


def carried_over(events: Iterable[Record], inherited: Iterable[Record]) -> JsonObject:
    return {"unsettled": Sends(events).unsettled_beyond(Sends(inherited))}
