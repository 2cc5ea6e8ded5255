"""Says what a run's file holds, as the protocol's `retained`. The file is read afresh each time."""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal.records import ActionEnded, Intent, TimerStarted
from perdure.journal.timestamps import seconds_of
from perdure.runs.load import workflow_of
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import Store
from perdure.testing import stubs
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.timeline.milestones import MilestoneFinder
from perdure.testing.adapter.timeline.observer import TimelineObserver
from perdure.testing.adapter.timeline.work import ROOT, WorkItem

_DISPATCH_STATES = {"success": "succeeded", "failure": "failed", "unknown": "ambiguous", None: "pending"}


def read_store(store: Store, timeline: JsonObject) -> tuple[TimelineObserver, JsonObject]:
    with open_run(store.files(RUN_ID), RUN_ID) as database:
        return read_database(database, timeline)


def read_database(database: RunDatabase, timeline: JsonObject) -> tuple[TimelineObserver, JsonObject]:
    """Returns an observer that has seen the whole journal, and `retained`."""
    observer = TimelineObserver.after(timeline, MilestoneFinder(database).among(list(database.events())))
    attempts = [
        work for work in observer.work.items if work.kind == "action" and (work.opening or work.attempt_entry)
    ]
    if timeline["version"] == 1:
        return observer, _version_1(observer, attempts, timeline["handles"])
    return observer, _definition(database) | _version_2(observer, attempts)


def _version_1(observer: TimelineObserver, attempts: list[WorkItem], handles: JsonObject) -> JsonObject:
    retained: JsonObject = {attempt.key: _attempt(attempt) for attempt in attempts}
    if end := observer.terminal.get(ROOT):
        last_writes = {attempt.path: attempt.attempt_entry or {} for attempt in attempts if attempt.opening}
        unknown = (path for path, entry in last_writes.items() if entry.get("outcome") == "unknown")
        is_unresolved = any(observer.snapshot["steps"].get(path) != "succeeded" for path in unknown)
        retained["terminal"] = _outcome_and_code(end) | {
            "ambiguity": "unresolved" if is_unresolved else "none"
        }
    named = {name: observer.work.find(identity) for name, identity in handles.items()}
    return retained | {"releases": {name: True for name, work in named.items() if work and work.is_released}}


def _attempt(work: WorkItem) -> JsonObject:
    entry = _outcome_and_code(work.attempt_entry or {})
    if not work.opening or entry.get("outcome") == "failure":
        effect = "none"
    else:
        effect = "done" if entry.get("outcome") == "success" else "possible"
    has_timed_out = isinstance(work.closing, ActionEnded) and work.closing.cause == "timeout"
    return {"dispatched": True, "timeout": has_timed_out, "effect": effect} | entry


def _outcome_and_code(entry: JsonObject) -> JsonObject:
    return {key: entry[key] for key in ("outcome", "code") if key in entry}


def _definition(database: RunDatabase) -> JsonObject:
    record, bundle = database.record, database.bundle
    assert bundle is not None
    identity = workflow_of(bundle).identity()
    files = {path: workfile_json.file_digest(content) for path, content in bundle.sources.items()}
    return {
        "metadata": {ROOT: {"id": record.run_id, "created_at": record.created_at, "inputs": record.props}},
        "resolution": {ROOT: files | identity["pins"] | {"definition": identity["digest"]}},
    }


def _version_2(observer: TimelineObserver, attempts: list[WorkItem]) -> JsonObject:
    retained: JsonObject = {
        "operations": {attempt.key: _operation(attempt) for attempt in attempts if not attempt.is_superseded},
        "superseded": {attempt.key: _operation(attempt) for attempt in attempts if attempt.is_superseded},
        "timers": _timers(observer),
        "subscriptions": _subscriptions(observer),
        "events": observer.deliveries,
        "children": _children(observer),
        "terminal": observer.terminal,
        "recovery": observer.last_recovery,
    }
    return retained | {"operator": observer.last_resolution} if observer.last_resolution else retained


def _operation(work: WorkItem) -> JsonObject:
    record, entry = work.opening or work.closing, dict(work.attempt_entry or {})
    assert record is not None
    request = record.payload.arguments
    return {
        "action": request.get("call", record.name),
        "arguments": stubs.arguments_of(request),
        "connection": request.get("connection"),
        "attempt": work.identity["attempt"],
        "key": record.idempotency_key if isinstance(record, Intent) else None,
        "dispatch": _DISPATCH_STATES[entry.pop("outcome", None)],
    } | entry


def _timers(observer: TimelineObserver) -> JsonObject:
    timers: JsonObject = {}
    for work in observer.work.items:
        if isinstance(timer := work.opening, TimerStarted):
            timers.setdefault(work.path, {})[work.identity["purpose"]] = _entry(work) | {
                "deadline": round(timer.due * 1000),
                "delay_ms": round((timer.due - seconds_of(timer.at)) * 1000),
            }
    return timers


def _subscriptions(observer: TimelineObserver) -> JsonObject:
    subscriptions: JsonObject = {}
    for work in observer.work.items:
        if work.kind != "subscription":
            continue
        earlier = subscriptions.get(work.path)
        if earlier and (generation := earlier["identity"]["generation"]) != work.identity["generation"]:
            subscriptions[f"{work.path}@{generation}"] = earlier
        subscriptions[work.path] = _entry(work) | {
            "event": work.subscription["event"],
            "match": workfile_json.decode(work.subscription["match"]),
        }
    return subscriptions


def _children(observer: TimelineObserver) -> JsonObject:
    children: JsonObject = {}
    for work in observer.work.items:
        if work.kind == "child":
            children[work.path] = _entry(work) | {"run": f"{RUN_ID}/{work.path}"}
            if end := observer.terminal.get(work.path):
                children[work.path]["outcome"] = end["outcome"]
    return children


def _entry(work: WorkItem) -> JsonObject:
    return {"identity": work.identity, "active": not work.is_released}
