"""A record without its payloads of some classes.

What stays is named here and all else goes, so a new member of a request or a result is payload by default.
"""

import json
from collections.abc import Callable, Collection

from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.journal import codec
from perdure.journal.boundaries import delivered
from perdure.journal.codec import FACTS
from perdure.journal.gates import CHANGED
from perdure.journal.payload_classes import CLASS_OF, in_order
from perdure.journal.payload_slots import DIGESTS, NOT_ASKED
from perdure.journal.records import Event
from perdure.languages.graph import GRAPH_NOTE, NODES_NOTE
from perdure.languages.workfile import SIGN_NOTE

REMOVED = "[removed]"
"""Stands where a reader expects some text."""

NO_DIGEST = "0" * 64
"""Stands where a reader expects a digest."""

_TARGETS = "call", "connection", "suspensionId"
"""Of a request, these say where it goes, and are facts."""

_NOTES_THAT_STAY = {"import_component", "loop", "loop_iteration", "error", "elicit", "outputs"}
_NOTES_THAT_STAY |= {GRAPH_NOTE, "retry", "test"}
"""Their values have no results, or none but a message."""


_Removal = Callable[[Event, JsonObject], None]


def reduced(event: Event, classes: Collection[str], *, has_props: bool) -> Event:
    """The event itself where it has no such payload. The record of the settings stands for the props."""
    table = _OF_A_YIELD if event.facts else _OF_THE_CLOSE
    return _changed(event, {name: table[name] for name in in_order(classes) if name in table}, has_props)


def without(event: Event, kind: str, *, has_props: bool) -> Event:
    """Less only its copy of one payload, whose key begins with `kind`."""
    removal = _OF_A_KIND[kind] if event.facts else _closing_outputs
    return _changed(event, {CLASS_OF[kind]: removal}, has_props and kind == "input")


def without_messages(event: Event) -> Event:
    """Less what it says of a failure, in words. These are results, and no payloads of their own."""
    return _changed(event, {"results": _messages if event.facts else _closing_message}, has_props=False)


def _changed(event: Event, removals: dict[str, _Removal], has_props: bool) -> Event:
    if not (event.facts or (event.is_root_close and event.value)):
        return event
    record, text = json.loads(event.text), plain(event.record)
    facts = record["description"][FACTS] if event.facts else record["result"]["value"][FACTS]
    for name, removal in removals.items():
        removal(event, record)
        if plain(record) != text or (name == "inputs" and has_props and event.type == "run_settings"):
            facts.setdefault("payloads", {}).setdefault(name, "removed")
            text = plain(record)
    return (
        event if record == event.record else codec.decode(event.sequence, event.id, text + "\n", event.root)
    )


def _inputs(event: Event, record: JsonObject) -> None:
    if event.type == "run_settings":
        _defaults(event, record)
        _trigger(event, record)
    elif event.type == CHANGED:
        record["result"].pop("value", None)


def _defaults(event: Event, record: JsonObject) -> None:
    record["result"]["value"].pop("defaults", None)


def _trigger(event: Event, record: JsonObject) -> None:
    if trigger := record["result"]["value"].get("options", {}).get("trigger"):
        trigger[1] = "null"


def _arguments(event: Event, record: JsonObject) -> None:
    told, kind = record["description"], _kind(event)
    if kind in ("action", "hold"):
        _drop_request(told, *["history"] * (event.type == "agent"))
        # Such a name goes on with the beginning of a command, or with a path.
        what, colon, rest = event.name.partition(":")
        if colon and rest not in (told[FACTS]["step"], told.get("call")):
            told["name"] = f"{what}:{REMOVED}"
        if event.type == "lookup" and isinstance(found := record["result"].get("value"), dict):
            record["result"]["value"] = _without(found, "configuration", "key")
    elif kind == "wait" and "workflow" in told:
        told.pop("with", None)
    elif kind == "wait" and "request" in told:
        request = _only(told["request"], "kind")
        if request.get("kind") == "event":
            request["events"] = [_only(each, "name", "event") for each in told["request"].get("events", ())]
        _drop_request(told)
        told |= {"request": request, "responseSchema": {}}
    elif event.type == GRAPH_NOTE:
        told["report"]["plan"] = NO_DIGEST
    elif event.type == NODES_NOTE:
        for report in told["reports"]:
            report["configuration"] = NO_DIGEST


def _results(event: Event, record: JsonObject) -> None:
    told, result = record["description"], record["result"]
    told.pop("printed", None)
    if changes := told[FACTS].get("changes"):
        told[FACTS]["changes"] = list(map(_without_content, changes))
    if "error" in result:
        result["error"]["message"] = REMOVED
    _messages(event, record)
    if _kind(event) in ("action", "hold"):
        _result(event, record)
        _tool_calls(event, record)
    elif event.type == NODES_NOTE:
        result["value"] = list(map(_node_outcome, result["value"]))
    elif told[FACTS].get("note") and event.type not in _NOTES_THAT_STAY and not _is_root_sign(event):
        result.pop("value", None)


def _messages(event: Event, record: JsonObject) -> None:
    told, result = record["description"], record["result"]
    if told.get("action") == "recover":  # Its question quotes the failure.
        _drop_request(told)
    elif event.type == GRAPH_NOTE:
        _drop_messages(told["report"])
    elif event.type == NODES_NOTE:
        _drop_messages([told["reports"], [each.get("diagnostics") for each in result["value"]]])
    elif event.type == "retry":
        result["value"]["error"] = REMOVED
    elif event.type == "test":
        result["value"]["failure"] = result["value"]["failure"] and REMOVED
    elif event.type == "aside":
        result.pop("value", None)


def _result(event: Event, record: JsonObject) -> None:
    if _kind(event):
        _set_value(record["result"], _outcome(event.type, record["result"].get("value")))
    else:
        record["result"].pop("value", None)


def _tool_calls(event: Event, record: JsonObject) -> None:
    """An agent's turn is told what its tools gave, so that part of its request is a result."""
    told = record["description"]
    if event.type == "agent" and told.get("history"):
        told["history"] = REMOVED
        for name in DIGESTS:
            told.pop(name, None)


def _proposed_calls(event: Event, record: JsonObject) -> None:
    _tool_calls(event, record)
    if isinstance(event.value, dict) and event.value.get("value", "").startswith('{"calls":'):
        _result(event, record)


def _events(event: Event, record: JsonObject) -> None:
    if event.type in ("suspension_answer", "elicit"):
        record["result"].pop("value", None)
    # Which of a state's subscriptions took an event is a fact.
    if event.facts and (event.facts.step or "").endswith("]") and (told := delivered(event.value)):
        record["description"]["subscription"] = told["name"]


def _outputs(event: Event, record: JsonObject) -> None:
    if event.type == "outputs" or _is_root_sign(event):
        record["result"].pop("value", None)


def _is_root_sign(event: Event) -> bool:
    return event.type == SIGN_NOTE and not event.name


def _closing_results(event: Event, record: JsonObject) -> None:
    value = record["result"]["value"]
    if value.get("printed"):
        value["printed"] = []
    _closing_message(event, record)
    if (stop := value[FACTS].get("stop")) and stop["reason"] and not value[FACTS].get("literalReason"):
        stop["reason"] = REMOVED


def _closing_message(event: Event, record: JsonObject) -> None:
    value = record["result"]["value"]
    if "error" in value:
        value["error"] = {"name": value["error"]["name"], "message": REMOVED, "segment": {"message": REMOVED}}


def _closing_outputs(event: Event, record: JsonObject) -> None:
    value = record["result"]["value"]
    if value.get("value", "") != "" or value.get("output"):
        record["result"]["value"] = _without(value, "value", "output")


_OF_A_KIND: dict[str, _Removal] = {
    "input": _defaults,
    "trigger": _trigger,
    "arguments": _arguments,
    "request": _arguments,
    "result": _result,
    "details": _result,
    "binding": _result,
    "ending": _result,
    "agent-tools": _proposed_calls,
    "event": _events,
    "output": _outputs,
}
_OF_A_YIELD: dict[str, _Removal] = {
    "inputs": _inputs,
    "arguments": _arguments,
    "results": _results,
    "events": _events,
    "outputs": _outputs,
}
_OF_THE_CLOSE: dict[str, _Removal] = {"results": _closing_results, "outputs": _closing_outputs}


def _kind(event: Event) -> str | None:
    return (event.facts.opens or event.facts.closes) if event.facts else None


def _drop_request(told: JsonObject, *kept: str) -> None:
    for name in told.keys() - NOT_ASKED - {*_TARGETS, *kept}:
        del told[name]


def _outcome(kind: str, value: Json) -> JsonObject:
    """The members of a result that say only how its step ended."""
    if not isinstance(value, dict):
        return {}
    own = {"workspace_file": ["kind"], "fetch": ["status"]}.get(kind, ())
    kept = _only(value, "exitCode", "signal", "cutOff", *own) | _mark_of_details(value)
    if "error" in value:
        kept["error"] = _only(value["error"], "code", "took_effect") | _mark_of_details(value["error"])
    return kept


def _mark_of_details(holder: Json) -> JsonObject:
    return {"details": REMOVED} if _only(holder, "details").get("details", "null") != "null" else {}


def _node_outcome(payload: JsonObject) -> JsonObject:
    told = [_only(each, "severity", "code") | {"message": REMOVED} for each in payload.get("diagnostics", ())]
    return {"diagnostics": told} if told else {}


def _without_content(change: JsonObject) -> JsonObject:
    has_content = change.get("entry", {}).get("kind") in ("file", "symlink")
    return {"path": change["path"], "removed": True} if has_content else change


def _drop_messages(report: Json) -> None:
    if isinstance(report, dict):
        if isinstance(report.get("message"), str):
            report["message"] = REMOVED
        if isinstance(report.get("warnings"), list):
            report["warnings"] = [REMOVED for _ in report["warnings"]]
    for part in report.values() if isinstance(report, dict) else report if isinstance(report, list) else ():
        _drop_messages(part)


def _set_value(result: JsonObject, value: JsonObject) -> None:
    if value:
        result["value"] = value
    elif result.get("value") != value:
        result.pop("value", None)


def _only(value: Json, *names: str) -> JsonObject:
    return {name: each for name, each in value.items() if name in names} if isinstance(value, dict) else {}


def _without(value: JsonObject, *names: str) -> JsonObject:
    return {name: each for name, each in value.items() if name not in names}
