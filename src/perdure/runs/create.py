"""Stores a new run in one commit, once its source has been read and its settings have been checked."""

import contextlib
import functools
import os
import time
from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject, sha256
from perdure.definition.descriptor import workflow_run
from perdure.engine import semantics
from perdure.errors import PerdureError, WorkflowRunBusyError, WorkflowRunNotFoundError
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import Imported, Payload, RunBound, RunSettings
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.languages.options import Options
from perdure.next_commands import command
from perdure.runs.load import Candidate
from perdure.runs.open_run import OpenRun
from perdure.store.local.disk import storage_errors
from perdure.store.models import ENDED, QUEUED
from perdure.store.sealed import SealedItems
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.locks import claim_key, refuse_before_turn
from perdure.store.sqlite.paths import RunFiles, Store
from perdure.store.sqlite.served_marker import Served
from perdure.store.sqlite.writer import RunWriter, creating

Serving = Literal["afterwards", "queued", "in turn"]
"""What a server does for a new run. "afterwards": it carries the run on once this execution has stopped.
"queued": it also has the first execution. "in turn": the run may also queue for its `workflow.lock` key."""


def new_settings(
    candidate: Candidate,
    props: JsonObject,
    pinned: dict[str, str | None],
    options: Options,
    *,
    generated_id: bool,
    guessing: bool,
) -> Settings:
    declared, key = candidate.workflow.requirements, candidate.workflow.lock_key(props)
    pins = candidate.workflow.pins()
    inputs = candidate.workflow.checked_props(props) if pins else {}
    return Settings(
        semantics=semantics.CURRENT,
        nonce=os.urandom(16).hex(),
        generated_id=generated_id,
        secret_detection=guessing,
        name=declared.name,
        secrets=declared.secrets,
        env=pinned,
        isolated=declared.isolated,
        options=msgspec.to_builtins(options),
        lock=None if key is None else sha256(key.encode()),
        keeps_lock=key is not None and declared.keeps_lock,
        pins=pins,
        defaults={name: workfile_json.encode(value) for name, value in inputs.items() if name not in props},
    )


def create(
    store: Store,
    run_id: str,
    candidate: Candidate,
    props: JsonObject,
    settings: Settings,
    retrieval: Json,
    actor: str,
    inherit: Callable[[RunWriter], None] | None = None,
    serving: Serving | None = None,
    sealed_from: RunFiles | None = None,
    keeper: str | None = None,
) -> None:
    """The caller holds the executor lock. A fork gets a copy of the sealed items of `sealed_from`, and the
    `workflow.lock` key that the failed run `keeper` has kept."""
    at = timestamp(time.time())
    mark = Served(Decider(actor, at)) if serving else None
    with contextlib.ExitStack() as stack:
        if key := settings.lock:
            refuse = functools.partial(refuse_if_held, store, key=key)
            may_wait = serving == "in turn"
            stack.enter_context(
                claim_key(store.key_file(key), run_id, refuse, may_wait=may_wait, keeper=keeper)
            )
        files = store.files(run_id)
        writer = stack.enter_context(
            creating(files, run_id, candidate.definition, candidate.retained, props, at, mark)
        )
        if serving in ("queued", "in turn"):
            writer.set_status("suspended", QUEUED, at)
        else:
            writer.begin_execution(at)
        if retrieval is not None:
            writer.set_retrieval(retrieval, at)
        for record in (*opening_records(run_id, candidate, at), settings_record(settings, actor, at)):
            writer.append(record)
        if inherit:
            inherit(writer)
        # Before the run is published, so that no crash leaves a fork without them.
        (sealed := SealedItems(files)).erase_all()
        if sealed_from:
            with storage_errors():
                sealed.copy_from(SealedItems(sealed_from))


def opening_records(run_id: str, candidate: Candidate, at: str) -> tuple[str, str]:
    """Returns the two records that bind a journal to its run and to its root document."""
    definition, base = (
        candidate.definition,
        candidate.retained if isinstance(candidate.retained, str) else None,
    )
    run = workflow_run(run_id, definition, base).to_json()
    binding: JsonObject = {key: run[key] for key in ("base", "definitionVersion", "bundleHash") if key in run}
    root = {
        "kind": "repository",
        "path": candidate.root,
        "content": candidate.sources[candidate.root].decode(),
    }
    if definition.target_path is not UNSET:
        root["target"] = definition.target_path
    return (
        codec.encode(RunBound(coroutine="root"), Payload(run, arguments=binding)),
        codec.encode(Imported(at=at, coroutine="root", name="__root__"), Payload(root)),
    )


def settings_record(settings: Settings, actor: str, at: str) -> str:
    return codec.encode(RunSettings(at=at, by=Decider(actor, at), settings=settings))


def await_turn(run: OpenRun) -> None:
    """Refuses to begin a run before those that are ahead of it for its key have ended."""
    settings, store = run.progress.settings, Store(run.files.database.parent)
    if (
        settings
        and (key := settings.lock)
        and run.record.stop_reason == QUEUED
        and not run.database.executions()
    ):
        refuse_before_turn(
            store.key_file(key), run.record.run_id, functools.partial(refuse_if_held, store, key=key)
        )


def refuse_if_held(store: Store, holder: str, key: str) -> None:
    """Raises if the run `holder`, which last took the `workflow.lock` key, still has it."""
    files = store.files(holder)
    try:
        with open_run(files, holder) as database:
            status, settings = database.record.status, Progress(database.events()).settings
    except WorkflowRunNotFoundError:
        return
    except PerdureError as error:
        raise WorkflowRunBusyError(
            f"run {holder} last took the same workflow.lock key, and cannot be read ({error});"
            f" to free the key, move {files.database.name} out of the store"
        ) from None
    if status == "failed" and settings and settings.lock == key and settings.keeps_lock:
        raise WorkflowRunBusyError(
            f"run {holder} has failed, and keeps the same workflow.lock key; see how to go on from it with:"
            f" {command('status', holder)}\nOr release the key with: {command('unlock', holder)}"
        )
    if status not in ENDED and settings and settings.lock == key:
        raise WorkflowRunBusyError(
            f"run {holder} has the same workflow.lock key, and has not ended; finish it, or end it with:"
            f" {command('cancel', holder)}"
        )
