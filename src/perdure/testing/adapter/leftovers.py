"""Searches the stored rows of a reduced run for payloads that it reports as removed."""

import contextlib
import json
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, fingerprint, sha256
from perdure.journal.payloads import KeyedPayload
from perdure.journal.records import Record
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite.paths import Store

_ROWS = """
SELECT record FROM journal_events WHERE event_id = :event
UNION ALL SELECT answer FROM workflow_suspension_answers WHERE :kind = 'event' AND suspension_id = :wait
UNION ALL SELECT props FROM workflow_run WHERE :kind = 'input'
"""


class Leftovers:
    def __init__(self, whole: State) -> None:
        """`whole` is the run's state before any reduction."""
        self._run_id = whole.run.run_id
        self._payloads = {key: found for key, found in whole.payloads.items() if found.slot.value is not None}

    def found(self, store: Store, removed: Collection[str]) -> dict[str, str]:
        """Returns those of the `removed` payloads whose records still have their value, or a digest of it."""
        sought = [payload for key, payload in self._payloads.items() if key in removed]
        if not sought:
            return {}
        kept = [payload for key, payload in self._payloads.items() if key not in removed]
        with contextlib.closing(_read_only(store.files(self._run_id).database)) as connection:
            left = [payload for payload in sought if _is_left(connection, payload, kept)]
        return {payload.key: payload.slot.value or "" for payload in left}


def _is_left(connection: sqlite3.Connection, payload: KeyedPayload, kept: list[KeyedPayload]) -> bool:
    for record in payload.records:
        # A result that repeats its arguments is in the same record, and is no copy of them.
        neighbours = (other for other in kept if any(holder.id == record.id for holder in other.records))
        accounted_for = {text for other in neighbours for text in _texts(other.slot.value)}
        rows = connection.execute(_ROWS, {"event": record.id, "wait": record.name, "kind": payload.kind})
        stored = {text for (row,) in rows for text in _texts(json.loads(row))}
        if stored & (set(_revealing_texts(payload, record)) - accounted_for - {"null"}):
            return True
    return False


def _revealing_texts(payload: KeyedPayload, record: Record) -> Iterator[str]:
    """The texts that would give the payload's value away. `record` held it before the reduction."""
    text, request = payload.slot.value or "", record.payload.arguments
    value = workfile_json.decode(text)
    yield from (text, sha256(text.encode()), fingerprint(text))
    if payload.kind == "input":
        yield from map(workfile_json.encode, value.values())
    if payload.kind == "arguments" and "prompt" in request:
        yield value["prompt"]
    if payload.kind in ("arguments", "request") or (payload.kind == "agent-tools" and request.get("history")):
        yield from record.payload.digests.values()


def _texts(value: Json, *, is_payload: bool = False) -> Iterator[str]:
    """Yields the strings in a value, and the canonical text of its parts, also from JSON within strings.

    A number or an empty map counts only within such a string. Outside one, it belongs to the record.
    """
    if is_payload or (value and isinstance(value, dict | list)):
        with contextlib.suppress(ValueError):
            yield workfile_json.encode(value)
    if isinstance(value, str):
        yield value.removeprefix("sha256:")
        with contextlib.suppress(ValueError):
            yield from _texts(workfile_json.decode(value), is_payload=True)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(part, is_payload=is_payload)


def _read_only(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)
