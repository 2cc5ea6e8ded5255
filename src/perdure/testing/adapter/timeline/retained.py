"""What a run's file holds, in the protocol's terms. It is read afresh each time."""

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal.records import Event
from perdure.journal.timestamps import seconds_of
from perdure.runs.load import workflow_of
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import Store
from perdure.testing import stubs
from perdure.testing.adapter.deployment import RUN_ID
from perdure.testing.adapter.timeline.milestones import MilestoneFinder
from perdure.testing.adapter.timeline.observer import Observer
from perdure.testing.adapter.timeline.works import ROOT, Work

_DISPATCH = {"success": "succeeded", "failure": "failed", "unknown": "ambiguous", None: "pending"}


def retained(store: Store, timeline: JsonObject) -> tuple[Observer, JsonObject]:
    with open_run(store.files(RUN_ID), RUN_ID) as database:
        return retained_in(database, timeline)


def retained_in(database: RunDatabase, timeline: JsonObject) -> tuple[Observer, JsonObject]:
    observer = Observer.after(timeline, list(MilestoneFinder(database).among(list(database.events()))))
    actions = [w for w in observer.works.all if w.kind == "action" and (w.opening or w.selected)]
    if timeline["version"] == 1:
        return observer, _version_1(observer, actions, timeline["handles"])
    return observer, _about(database) | _version_2(observer, actions)


def _version_1(observer: Observer, actions: list[Work], handles: JsonObject) -> JsonObject:
    told: JsonObject = {each.key: _attempt(each) for each in actions}
    if ending := observer.terminal.get(ROOT):
        last = {each.path: each.selected or {} for each in actions if each.opening}
        unknown = (path for path, each in last.items() if each.get("outcome") == "unknown")
        is_open = any(observer.snapshot["steps"].get(path) != "succeeded" for path in unknown)
        told["terminal"] = {key: ending[key] for key in ("outcome", "code") if key in ending}
        told["terminal"]["ambiguity"] = "unresolved" if is_open else "none"
    works = {name: observer.works.find(identity) for name, identity in handles.items()}
    return told | {"releases": {name: True for name, work in works.items() if work and work.is_released}}


def _attempt(work: Work) -> JsonObject:
    selected = {key: each for key, each in (work.selected or {}).items() if key in ("outcome", "code")}
    outcome, facts = selected.get("outcome"), work.closing and work.closing.facts
    effect = (
        "none" if not work.opening or outcome == "failure" else "done" if outcome == "success" else "possible"
    )
    return {
        "dispatched": True,
        "timeout": bool(facts and facts.cause == "timeout"),
        "effect": effect,
    } | selected


def _about(database: RunDatabase) -> JsonObject:
    record, bundle = database.record, database.bundle
    assert bundle is not None
    identity = workflow_of(bundle).identity()
    files = {path: workfile_json.file_digest(content) for path, content in bundle.sources.items()}
    return {
        "metadata": {ROOT: {"id": record.run_id, "created_at": record.created_at, "inputs": record.props}},
        "resolution": {ROOT: files | identity["pins"] | {"definition": identity["digest"]}},
    }


def _version_2(observer: Observer, actions: list[Work]) -> JsonObject:
    told: JsonObject = {
        "operations": {each.key: _operation(each) for each in actions if not each.is_superseded},
        "superseded": {each.key: _operation(each) for each in actions if each.is_superseded},
        "timers": {},
        "subscriptions": {},
        "events": observer.deliveries,
        "children": {},
        "terminal": observer.terminal,
        "recovery": observer.recovery,
    }
    for work in observer.works.all:
        if work.opening and work.kind != "action":
            _enter(told, work, work.opening, observer)
    return told | ({"operator": observer.operator} if observer.operator else {})


def _operation(work: Work) -> JsonObject:
    asked, selected = work.opening or work.closing, dict(work.selected or {})
    assert asked is not None and asked.facts is not None
    return {
        "action": asked.description.get("call", asked.name),
        "arguments": stubs.arguments_of(asked.description),
        "connection": asked.description.get("connection"),
        "attempt": work.identity["attempt"],
        "key": asked.facts.key,
        "dispatch": _DISPATCH[selected.pop("outcome", None)],
    } | selected


def _enter(told: JsonObject, work: Work, opening: Event, observer: Observer) -> None:
    entry, path, facts = {"identity": work.identity, "active": not work.is_released}, work.path, opening.facts
    if work.kind == "timer" and facts and facts.due is not None:
        times = {
            "deadline": round(facts.due * 1000),
            "delay_ms": round((facts.due - seconds_of(facts.at)) * 1000),
        }
        told["timers"].setdefault(path, {})[work.identity["purpose"]] = entry | times
    elif work.kind == "subscription":
        earlier = told["subscriptions"].get(path, entry)
        if (generation := earlier["identity"]["generation"]) != work.identity["generation"]:
            told["subscriptions"][f"{path}@{generation}"] = earlier
        asked = work.subscribed
        told["subscriptions"][path] = entry | {
            "event": asked["event"],
            "match": workfile_json.decode(asked["match"]),
        }
    elif work.kind == "child":
        ending = {"outcome": observer.terminal[path]["outcome"]} if path in observer.terminal else {}
        told["children"][path] = entry | {"run": f"{RUN_ID}/{path}"} | ending
