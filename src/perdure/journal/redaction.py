"""Removes payloads from a record. It works on the stored form, so that nothing escapes it.

What stays is named here and all else goes, so a new member of a request or a result is payload by default.
Each `_remove_` function edits the stored form in place, and the tables at the end choose among them.
"""

from collections.abc import Callable, Collection

from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine import notes, step_path
from perdure.journal import codec, records
from perdure.journal.boundaries import delivered
from perdure.journal.codec import BINDING, DIGESTS, FACTS, NOT_ASKED
from perdure.journal.payload_classes import CLASS_OF, in_order
from perdure.journal.records import Noted, OfStep, Record, RunClosed, is_note

REMOVED = "[removed]"
"""Stands where a reader expects some text."""

NO_DIGEST = "0" * 64
"""Stands where a reader expects a digest."""

_TARGETS = "call", "connection", "suspensionId"
"""These members say where a request goes. They are facts, and stay."""

_NOTES_THAT_STAY = (
    notes.ComponentImported,
    notes.LoopEnded,
    notes.LoopPass,
    notes.ErrorRaised,
    notes.AnsweredBySource,
    notes.OutputsPrinted,
    notes.GraphNoted,
    notes.TryFailed,
    notes.TestEnded,
)
"""The values of these notes hold no result, other than a message."""


_Removal = Callable[[Record, JsonObject], None]


def reduced(event: Record, classes: Collection[str], *, has_props: bool) -> Record:
    """Returns the record without these classes of payload, or the same object if it has none.

    The props are in no record, so the record of the settings notes their removal.
    """
    table = _BY_CLASS_AT_CLOSE if isinstance(event, RunClosed) else _BY_CLASS
    return _changed(event, {name: table[name] for name in in_order(classes) if name in table}, has_props)


def without(event: Record, kind: str, *, has_props: bool) -> Record:
    """Removes the record's copy of one payload, whose key begins with `kind`."""
    removal = _remove_closing_outputs if isinstance(event, RunClosed) else _BY_KIND[kind]
    if kind in ("binding", "ending") and isinstance(event, records.ActionEnded):
        # The result in the same record stays, so the record does not say that it has lost results.
        _remove_binding(event, stored := codec.as_json(event))
        return _decoded(event, stored)
    return _changed(event, {CLASS_OF[kind]: removal}, has_props and kind == "input")


def without_messages(event: Record) -> Record:
    """Removes the record's error messages, which count as results but have no keys of their own."""
    return _changed(
        event,
        {"results": _remove_closing_message if isinstance(event, RunClosed) else _remove_messages},
        has_props=False,
    )


def _changed(event: Record, removals: dict[str, _Removal], has_props: bool) -> Record:
    """Applies the removals, and notes in the record's facts each class that it has lost."""
    # The first record and the end of a cancelled run have neither facts nor payloads.
    if not event.at:
        return event
    stored = codec.as_json(event)
    original = text = plain(stored)
    facts = stored["result"]["value"][FACTS] if isinstance(event, RunClosed) else stored["description"][FACTS]
    for name, removal in removals.items():
        removal(event, stored)
        if plain(stored) != text or (
            name == "inputs" and has_props and isinstance(event, records.RunSettings)
        ):
            facts.setdefault("payloads", {}).setdefault(name, "removed")
            text = plain(stored)
    return event if text == original else _decoded(event, stored)


def _decoded(event: Record, stored: JsonObject) -> Record:
    return codec.decode(event.sequence, event.id, plain(stored) + "\n", event.root)


def _remove_inputs(event: Record, stored: JsonObject) -> None:
    if isinstance(event, records.RunSettings):
        _remove_defaults(event, stored)
        _remove_trigger(event, stored)
    elif isinstance(event, records.RunChanged | records.ItemsNamed):
        stored["result"].pop("value", None)


def _remove_defaults(event: Record, stored: JsonObject) -> None:
    stored["result"]["value"].pop("defaults", None)


def _remove_trigger(event: Record, stored: JsonObject) -> None:
    if trigger := stored["result"]["value"].get("options", {}).get("trigger"):
        trigger[1] = "null"


def _remove_arguments(event: Record, stored: JsonObject) -> None:
    description, kind = stored["description"], _kind(event)
    if kind in ("action", "hold"):
        _drop_request(description, kept="history" if description["type"] == "agent" else None)
        # Such a name goes on with the beginning of a command, or with a path.
        what, colon, rest = event.name.partition(":")
        if colon and rest not in (description[FACTS]["step"], description.get("call")):
            description["name"] = f"{what}:{REMOVED}"
        if description["type"] == "lookup" and isinstance(found := stored["result"].get("value"), dict):
            stored["result"]["value"] = _without(found, "configuration", "key")
    elif kind == "wait" and "workflow" in description:
        description.pop("with", None)
    elif kind == "wait" and "request" in description:
        request = _only(description["request"], "kind")
        if request.get("kind") == "event":
            request["events"] = [
                _only(listened, "name", "event") for listened in description["request"].get("events", ())
            ]
        _drop_request(description)
        description |= {"request": request, "responseSchema": {}}
    elif isinstance(event, records.ItemsNamed):
        stored["result"].pop("value", None)
    elif is_note(event, notes.GraphNoted):
        description["report"]["plan"] = NO_DIGEST
    elif is_note(event, notes.NodesEnded):
        for report in description["reports"]:
            report["configuration"] = NO_DIGEST


def _remove_results(event: Record, stored: JsonObject) -> None:
    description, result = stored["description"], stored["result"]
    description.pop("printed", None)
    if changes := description[FACTS].get("changes"):
        description[FACTS]["changes"] = list(map(_without_content, changes))
    if "error" in result:
        result["error"]["message"] = REMOVED
    _remove_messages(event, stored)
    if _kind(event) in ("action", "hold"):
        _remove_binding(event, stored)
        _remove_result(event, stored)
        _remove_tool_results(event, stored)
    elif is_note(event, notes.NodesEnded):
        result["value"] = list(map(_node_outcome, result["value"]))
    elif isinstance(event, Noted) and not isinstance(event.note, _NOTES_THAT_STAY):
        result.pop("value", None)


def _remove_messages(event: Record, stored: JsonObject) -> None:
    description, result = stored["description"], stored["result"]
    if description.get("action") == "recover":  # Its question quotes the failure.
        _drop_request(description)
    elif is_note(event, notes.GraphNoted):
        _drop_messages(description["report"])
    elif is_note(event, notes.NodesEnded):
        _drop_messages([description["reports"], [node.get("diagnostics") for node in result["value"]]])
    elif is_note(event, notes.TryFailed):
        result["value"]["error"] = REMOVED
    elif is_note(event, notes.TestEnded):
        result["value"]["failure"] = result["value"]["failure"] and REMOVED
    elif is_note(event, notes.Aside) or isinstance(event, records.ItemsNamed):
        result.pop("value", None)


def _remove_result(event: Record, stored: JsonObject) -> None:
    description, result = stored["description"], stored["result"]
    if _has_binding(description) and BINDING not in description:
        # The step's binding is a payload of its own, and stays.
        description[BINDING] = result["value"]["value"]
    if _kind(event):
        _set_value(result, _outcome(description["type"], result.get("value")))
    else:
        result.pop("value", None)


def _remove_binding(event: Record, stored: JsonObject) -> None:
    """Removes the binding of a step that ended with its action."""
    description = stored["description"]
    if _has_binding(description):
        description[FACTS].setdefault("payloads", {})["binding"] = "removed"
        description.pop(BINDING, None)


def _has_binding(description: JsonObject) -> bool:
    facts = description[FACTS]
    is_result = facts.get("ends") == "result" and "binding" not in facts.get("payloads", ())
    return is_result or BINDING in description


def _remove_tool_results(event: Record, stored: JsonObject) -> None:
    """An agent's turn is told what its tools gave, so that part of its request is a result."""
    description = stored["description"]
    if description["type"] == "agent" and description.get("history"):
        description["history"] = REMOVED
        for name in DIGESTS:
            description.pop(name, None)


def _remove_tool_calls(event: Record, stored: JsonObject) -> None:
    _remove_tool_results(event, stored)
    if isinstance(event.value, dict) and event.value.get("value", "").startswith('{"calls":'):
        _remove_result(event, stored)


def _remove_events(event: Record, stored: JsonObject) -> None:
    if isinstance(event, records.Answered) or is_note(event, notes.AnsweredBySource):
        stored["result"].pop("value", None)
    # Which of a state's subscriptions took an event is a fact.
    if (
        isinstance(event, OfStep)
        and step_path.last(event.step.path).index is not None
        and (delivery := delivered(event.value))
    ):
        stored["description"]["subscription"] = delivery["name"]


def _remove_outputs(event: Record, stored: JsonObject) -> None:
    if is_note(event, notes.OutputsPrinted):
        stored["result"].pop("value", None)


def _remove_closing_results(event: Record, stored: JsonObject) -> None:
    value = stored["result"]["value"]
    if value.get("printed"):
        value["printed"] = []
    _remove_closing_message(event, stored)
    if (stop := value[FACTS].get("stop")) and stop["reason"] and not value[FACTS].get("literalReason"):
        stop["reason"] = REMOVED


def _remove_closing_message(event: Record, stored: JsonObject) -> None:
    value = stored["result"]["value"]
    if "error" in value:
        value["error"] = {"name": value["error"]["name"], "message": REMOVED, "segment": {"message": REMOVED}}


def _remove_closing_outputs(event: Record, stored: JsonObject) -> None:
    value = stored["result"]["value"]
    if value.get("value", "") != "" or value.get("output"):
        stored["result"]["value"] = _without(value, "value", "output")


_BY_KIND: dict[str, _Removal] = {
    "input": _remove_defaults,
    "trigger": _remove_trigger,
    "arguments": _remove_arguments,
    "request": _remove_arguments,
    "result": _remove_result,
    "details": _remove_result,
    "binding": _remove_result,
    "ending": _remove_result,
    "agent-tools": _remove_tool_calls,
    "event": _remove_events,
    "output": _remove_outputs,
}
_BY_CLASS: dict[str, _Removal] = {
    "inputs": _remove_inputs,
    "arguments": _remove_arguments,
    "results": _remove_results,
    "events": _remove_events,
    "outputs": _remove_outputs,
}
_BY_CLASS_AT_CLOSE: dict[str, _Removal] = {
    "results": _remove_closing_results,
    "outputs": _remove_closing_outputs,
}


def _kind(event: Record) -> str | None:
    return event.kind if isinstance(event, OfStep) else None


def _drop_request(description: JsonObject, kept: str | None = None) -> None:
    for name in description.keys() - NOT_ASKED - {*_TARGETS, kept}:
        del description[name]


def _outcome(kind: str, value: Json) -> JsonObject:
    """Returns the members of a result that say only how its step ended."""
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
    diagnostics = [
        _only(diagnostic, "severity", "code") | {"message": REMOVED}
        for diagnostic in payload.get("diagnostics", ())
    ]
    return {"diagnostics": diagnostics} if diagnostics else {}


def _without_content(change: JsonObject) -> JsonObject:
    has_content = change.get("entry", {}).get("kind") in ("file", "symlink")
    return {"path": change["path"], "removed": True} if has_content else change


def _drop_messages(report: Json) -> None:
    if isinstance(report, dict):
        if isinstance(report.get("message"), str):
            report["message"] = REMOVED
        if isinstance(report.get("warnings"), list):
            report["warnings"] = [REMOVED for _ in report["warnings"]]
        _drop_messages(list(report.values()))
    elif isinstance(report, list):
        for part in report:
            _drop_messages(part)


def _set_value(result: JsonObject, value: JsonObject) -> None:
    if value:
        result["value"] = value
    elif result.get("value") != value:
        result.pop("value", None)


def _only(value: Json, *names: str) -> JsonObject:
    return (
        {name: member for name, member in value.items() if name in names} if isinstance(value, dict) else {}
    )


def _without(value: JsonObject, *names: str) -> JsonObject:
    return {name: member for name, member in value.items() if name not in names}
