"""Looks in the rows of a reduced run for what it says that it no longer has."""

import contextlib
import json
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, fingerprint, sha256
from perdure.journal.payloads import Payload
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite.paths import Store

_ROWS = """
SELECT record FROM journal_events WHERE event_id = :event
UNION ALL SELECT answer FROM workflow_suspension_answers WHERE :kind = 'event' AND suspension_id = :wait
UNION ALL SELECT props FROM workflow_run WHERE :kind = 'input'
"""


class Remains:
    def __init__(self, whole: State) -> None:
        """Of the run before any reduction."""
        self._run_id = whole.run.run_id
        self._payloads = {key: each for key, each in whole.payloads.items() if each.slot.value is not None}

    def found(self, store: Store, removed: Collection[str]) -> dict[str, str]:
        """Those of the `removed` payloads whose records still have their value, or a digest of it."""
        gone = [each for key, each in self._payloads.items() if key in removed]
        if not gone:
            return {}
        with contextlib.closing(_reading(store.files(self._run_id).database)) as connection:
            left = [each for each in gone if self._is_left(connection, each, removed)]
        return {each.key: each.slot.value or "" for each in left}

    def _is_left(self, connection: sqlite3.Connection, payload: Payload, removed: Collection[str]) -> bool:
        for event in payload.records:
            # A result that repeats its arguments is in the same record, and is no copy of them.
            others = (p for p in self._payloads.values() if p.key not in removed and event in p.records)
            explained = {text for each in others for text in _texts(each.slot.value)}
            rows = connection.execute(_ROWS, {"event": event.id, "wait": event.name, "kind": payload.kind})
            there = {text for (row,) in rows for text in _texts(json.loads(row))}
            if there & (set(_signs(payload, event.description)) - explained - {"null"}):
                return True
        return False


def _signs(payload: Payload, described: dict[str, Json]) -> Iterator[str]:
    """The texts that would tell its value. `described` is from one of its records, as that was."""
    text = payload.slot.value or ""
    value = workfile_json.decode(text)
    yield from (text, sha256(text.encode()), fingerprint(text))
    if payload.kind == "input":
        yield from map(workfile_json.encode, value.values())
    if payload.kind == "arguments" and "prompt" in described:
        yield value["prompt"]
    if payload.kind in ("arguments", "request") or (
        payload.kind == "agent-tools" and described.get("history")
    ):
        yield from (each for name, each in described.items() if name.lower().endswith("digest"))


def _texts(value: Json, *, is_payload: bool = False) -> Iterator[str]:
    """Its strings, and the canonical text of its parts, at any depth of JSON within strings. Outside such a
    string, a number or an empty map belongs to the record."""
    if is_payload or (value and isinstance(value, dict | list)):
        with contextlib.suppress(ValueError):
            yield workfile_json.encode(value)
    if isinstance(value, str):
        yield value.removeprefix("sha256:")
        with contextlib.suppress(ValueError):
            yield from _texts(workfile_json.decode(value), is_payload=True)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(part, is_payload=is_payload)


def _reading(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)
