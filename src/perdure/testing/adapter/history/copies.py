"""Copies of a stored run, and the changes that a case asks for in one. They are made in its file."""

import contextlib
import copy as copying
import shutil
import sqlite3
from collections.abc import Iterator

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject, canonical, fingerprint, plain
from perdure.journal import attempts
from perdure.journal.boundaries import delivered
from perdure.journal.codec import FACTS
from perdure.journal.payload_slots import DIGESTS, NOT_ASKED
from perdure.journal.payloads import Payload
from perdure.journal.records import Event
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import Unsupported
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.history.projection import state_in


def copy(source: Store, target: Store) -> None:
    """What is committed, and the inbox, also under a live executor."""
    old, new = source.files(RUN_ID), target.files(RUN_ID)
    new.database.parent.mkdir(parents=True, exist_ok=True)
    reader = sqlite3.connect(f"{old.database.as_uri()}?mode=ro", uri=True)
    with contextlib.closing(reader), _changing(target) as connection:
        reader.backup(connection)
    if old.inbox.is_dir():
        shutil.copytree(old.inbox, new.inbox)


def override(store: Store, texts: dict[str, str]) -> None:
    for key, text in texts.items():
        payload = state_in(store).payloads[key]
        with _changing(store) as connection:
            if key == "input:root":
                props = {
                    name: workfile_json.encode(each) for name, each in workfile_json.decode(text).items()
                }
                connection.execute("UPDATE workflow_run SET props = ?", (canonical(props),))
            for event in payload.records:
                _put(connection, event, _with(payload, event, text))


def damage(store: Store, how: str) -> None:
    state = state_in(store)
    with _changing(store) as connection:
        if how == "unsupported-standard":
            event = next(each for each in state.events if each.type == "run_settings")
            _put(
                connection,
                event,
                event.record | {"result": {"status": "ok", "value": event.value | {"semantics": 999}}},
            )
            return
        definite = (each for each in state.boundaries.all if each.kind == "action" and each.closed)
        first = next(each for each in definite if attempts.dispatch(each)[0] in ("succeeded", "failed"))
        assert first.closed is not None
        _add_after(connection, first.closed, _contradiction(first.closed))


def _with(payload: Payload, event: Event, text: str) -> JsonObject:
    record = copying.deepcopy(event.record)
    told, result = record.get("description", {}), record["result"]
    value = result.get("value")
    match payload.kind:
        case "input":
            value.pop("defaults", None)
        case "trigger":
            value["options"]["trigger"][1] = text
        case "arguments" if event.type == "agent":
            told |= {"instructions": None, "model": None} | workfile_json.decode(text)
        case "arguments" if "with" in payload.records[0].description:
            told |= {"with": text} if "with" in told else {}
        case "result" if event.type == "agent":
            value["value"] = workfile_json.encode({"result": workfile_json.decode(text)})
        case "result" | "output" if isinstance(value, dict) and "value" in value:
            value["value"] = text
        case "result" | "output" | "binding" if not isinstance(value, dict):
            result["value"] = text + "\n" * (event.type == "outputs")
        case "details" if "exitCode" not in value:
            value.get("error", value)["details"] = text
        case "event":
            result["value"] = workfile_json.encode(delivered(value) | {"payload": workfile_json.decode(text)})
        case _:
            raise Unsupported(f"{payload.key} is not stored as a value that could be replaced")
    if payload.kind == "arguments" and "digest" in told:
        asked = {name: each for name, each in told.items() if name not in {*NOT_ASKED, *DIGESTS}}
        told["digest"] = fingerprint([told.get("action", event.type), asked])
    return record


def _contradiction(closing: Event) -> JsonObject:
    record = copying.deepcopy(closing.record)
    if record["description"][FACTS].pop("code", None):
        return record | {"result": {"status": "ok", "value": {"value": "null"}}}
    record["description"][FACTS]["code"] = "action.failed"
    return record | {"result": {"status": "err", "error": {"name": "action.failed", "message": "It failed"}}}


def _put(connection: sqlite3.Connection, event: Event, record: JsonObject) -> None:
    connection.execute(
        "UPDATE journal_events SET record = ? WHERE event_id = ?", (plain(record) + "\n", event.id)
    )


def _add_after(connection: sqlite3.Connection, event: Event, record: JsonObject) -> None:
    later = connection.execute(
        "SELECT sequence FROM journal_events WHERE sequence > ? ORDER BY 1 DESC", (event.sequence,)
    )
    connection.executemany(
        "UPDATE journal_events SET sequence = sequence + 1 WHERE sequence = ?", later.fetchall()
    )
    connection.execute(
        "INSERT INTO journal_events (sequence, event_id, record, workspace_root_id) VALUES (?, ?, ?, ?)",
        (event.sequence + 1, f"{event.id}-again", plain(record) + "\n", event.root),
    )


@contextlib.contextmanager
def _changing(store: Store) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(store.files(RUN_ID).database)) as connection, connection:
        yield connection
