"""Copies a stored run, and changes the copy's file in the ways that a history case asks for."""

import contextlib
import copy
import shutil
import sqlite3
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import canonical, fingerprint
from perdure.engine.notes import OutputsPrinted
from perdure.journal import attempts, codec
from perdure.journal.boundaries import delivered
from perdure.journal.records import ActionEnded, Intent, Noted, Payload, Record, RunSettings, is_note
from perdure.store.sqlite.paths import Store
from perdure.testing.adapter import UnsupportedCase
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.history.projection import state_in

_UNKNOWN_SEMANTICS = 999


def copy_run(source: Store, target: Store) -> None:
    """Copies what is committed, and the inbox. The run may be executing meanwhile."""
    old, new = source.files(RUN_ID), target.files(RUN_ID)
    new.database.parent.mkdir(parents=True, exist_ok=True)
    reader = sqlite3.connect(f"{old.database.as_uri()}?mode=ro", uri=True)
    with contextlib.closing(reader), _transaction(target) as connection:
        reader.backup(connection)
    if old.inbox.is_dir():
        shutil.copytree(old.inbox, new.inbox)


def override(store: Store, texts: dict[str, str]) -> None:
    """Replaces the payload of each key with its text."""
    for key, text in texts.items():
        state = state_in(store)
        kind, holders = state.payloads[key].kind, state.payloads[key].records
        with _transaction(store) as connection:
            if key == "input:root":
                props = {
                    name: workfile_json.encode(value) for name, value in workfile_json.decode(text).items()
                }
                connection.execute("UPDATE workflow_run SET props = ?", (canonical(props),))
            for holder in holders:
                stored = next(record for record in state.events if record.id == holder.id)
                if isinstance(stored, RunSettings):
                    changed = _with_setting(stored, kind, text)
                elif isinstance(stored, ActionEnded) and isinstance(holder, Noted):
                    changed = codec.encode(replace(stored, ends="own"), replace(stored.payload, binding=text))
                elif kind == "arguments":
                    changed = _with_arguments(stored, text, has_with="with" in holders[0].payload.arguments)
                else:
                    changed = _with_value(stored, kind, text)
                _rewrite(connection, stored, changed)


def damage(store: Store, how: str) -> None:
    """Gives the run unknown semantics, or else a second outcome that contradicts an action's first."""
    state = state_in(store)
    with _transaction(store) as connection:
        if how == "unsupported-standard":
            record = next(record for record in state.events if isinstance(record, RunSettings))
            settings = replace(record.settings, semantics=_UNKNOWN_SEMANTICS)
            _rewrite(connection, record, codec.encode(replace(record, settings=settings)))
            return
        ended = (
            boundary for boundary in state.boundaries.all if boundary.kind == "action" and boundary.closed
        )
        first = next(action for action in ended if attempts.dispatch(action)[0] in ("succeeded", "failed"))
        assert isinstance(first.closed, ActionEnded)
        _insert_after(connection, first.closed, _contradiction(first.closed))


def _with_setting(record: RunSettings, kind: str, text: str) -> str:
    settings = record.settings
    if kind == "trigger":
        name, _ = settings.options["trigger"]
        settings = replace(settings, options=settings.options | {"trigger": [name, text]})
    else:
        settings = replace(settings, defaults={})
    return codec.encode(replace(record, settings=settings))


def _with_arguments(record: Record, text: str, *, has_with: bool) -> str:
    """The digest is changed to match, so that only an evaluation can tell."""
    arguments, digests = dict(record.payload.arguments), dict(record.payload.digests)
    action = record.action if isinstance(record, Intent) else codec.stored_type(record)
    if action == "agent":
        arguments |= {"instructions": None, "model": None} | workfile_json.decode(text)
    elif not has_with:
        raise UnsupportedCase(
            f"the arguments of {record.name} are not stored as a value that could be replaced"
        )
    elif "with" in arguments:
        arguments["with"] = text
    if "digest" in digests:
        digests["digest"] = fingerprint([action, arguments])
    return codec.encode(record, replace(record.payload, arguments=arguments, digests=digests))


def _with_value(record: Record, kind: str, text: str) -> str:
    payload = record.payload
    value = copy.deepcopy(payload.value)
    if isinstance(record, ActionEnded) and record.ends == "result":
        # The step's binding is a payload of its own, and stays as it was.
        record, payload = replace(record, ends="own"), replace(payload, binding=value["value"])
    match kind:
        case "result" if isinstance(record, ActionEnded) and record.action == "agent":
            value["value"] = workfile_json.encode({"result": workfile_json.decode(text)})
        case "result" | "output" if isinstance(value, dict) and "value" in value:
            value["value"] = text
        case "result" | "output" | "binding" if not isinstance(value, dict):
            value = f"{text}\n" if is_note(record, OutputsPrinted) else text
        case "details" if "exitCode" not in value:
            value.get("error", value)["details"] = text
        case "event":
            value = workfile_json.encode(delivered(value) | {"payload": workfile_json.decode(text)})
        case _:
            raise UnsupportedCase(
                f"the {kind} of {record.name} is not stored as a value that could be replaced"
            )
    return codec.encode(record, replace(payload, value=value))


def _contradiction(ended: ActionEnded) -> str:
    request = Payload(
        arguments=ended.payload.arguments, digests=ended.payload.digests, terms=ended.payload.terms
    )
    if ended.code:
        success = replace(ended, code=None, did_no_work=False, ends=None)
        return codec.encode(success, replace(request, value={"value": "null"}))
    failure = replace(ended, code="action.failed", did_no_work=True, ends=None)
    return codec.encode(failure, replace(request, error="It failed"))


def _rewrite(connection: sqlite3.Connection, record: Record, text: str) -> None:
    connection.execute("UPDATE journal_events SET record = ? WHERE event_id = ?", (text, record.id))


def _insert_after(connection: sqlite3.Connection, record: Record, text: str) -> None:
    later = connection.execute(
        "SELECT sequence FROM journal_events WHERE sequence > ? ORDER BY 1 DESC", (record.sequence,)
    )
    connection.executemany(
        "UPDATE journal_events SET sequence = sequence + 1 WHERE sequence = ?", later.fetchall()
    )
    connection.execute(
        "INSERT INTO journal_events (sequence, event_id, record, workspace_root_id) VALUES (?, ?, ?, ?)",
        (record.sequence + 1, f"{record.id}-again", text, record.root),
    )


@contextlib.contextmanager
def _transaction(store: Store) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(store.files(RUN_ID).database)) as connection, connection:
        yield connection
