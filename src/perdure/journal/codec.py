"""Turns records into their stored text and back. docs/storage.md describes that text.

It is xmd's envelope, `{type, coroutineId, description, result}`, with our facts in one further member of the
description. A fact has the same name in `Facts` as in its record, so a new one needs only those two fields.
"""

import functools
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine import notes
from perdure.engine.driver import Placement
from perdure.engine.requests import Cause, Effect, StepId
from perdure.engine.scheduler import Kind
from perdure.errors import Position, WorkflowRecordMalformedError
from perdure.journal import records
from perdure.journal.file_changes import Change, ItemName
from perdure.journal.models import Decider, Decision, checked, load_json
from perdure.journal.records import (
    EMPTY,
    NO_PAYLOAD,
    Absence,
    ActionEnded,
    ActionOpening,
    BindingSource,
    ChildStarted,
    Conclusion,
    Noted,
    OfStep,
    Opening,
    Payload,
    Record,
    RunClosed,
    Storage,
    XmdRecord,
)
from perdure.journal.settings import Settings
from perdure.journal.timestamps import Timestamp
from perdure.secrets.sealing import Seal

FACTS = "perdure"
POSITION = "executablemd.source-position"
BINDING = "stepBinding"
DIGESTS = "digest", "portableDigest", "maskedDigest"
NOT_ASKED = frozenset({"type", "name", "action", "terms", "printed", BINDING, FACTS, POSITION})
"""The members of a description that say nothing of what its step asked for."""

_RECORD = "a journal record"
_UNKNOWN = "outcome_unknown"


class Facts(Struct, omit_defaults=True, kw_only=True):
    at: Timestamp
    semantics: int = 1
    opens: Kind | None = None
    closes: Kind | None = None
    path: str | None = field(default=None, name="step")
    generation: int = 0
    attempt: int = 1
    is_note: bool = field(default=False, name="note")

    began: Timestamp | None = None
    effect: Effect | None = None
    idempotency_key: str | None = field(default=None, name="key")
    reconciled: bool = False
    captured: tuple[str, ...] = ()
    secret: bool = False
    shown: tuple[str, ...] = ()
    aside: bool = False
    logged: tuple[str, ...] = ()
    handled: bool = False
    abandoned: bool = False
    due: float | None = None
    code: str | None = None
    cause: Cause | None = None
    decision: Decision | None = None
    by: Decider | None = None
    emitted: int = 0
    missing: Mapping[str, Absence] = field(default=EMPTY, name="payloads")
    seals: Mapping[str, Seal] = EMPTY
    sealed: ItemName | None = None
    check: str | None = None
    remote: Placement | None = None
    clipped: tuple[str, ...] = ()
    background: bool = False
    changes: tuple[Change, ...] = ()
    ends: BindingSource | None = None
    skipped: bool = False


class _ClosingFacts(Conclusion, frozen=True):
    at: str = ""
    semantics: int = 1
    sealed: str | None = None
    position: Position | None = None
    step: str | None = None
    error: str | None = None
    redo: tuple[str, ...] | None = None
    payloads: Mapping[str, Absence] = EMPTY


_CLASSES: dict[str, type[Record]] = {
    "step_intent": records.Intent,
    "step_hold": records.HoldOpened,
    "step_resolution": records.Resolved,
    "timer_start": records.TimerStarted,
    "timer": records.TimerFired,
    "suspension_request": records.WaitOpened,
    "suspension_answer": records.Answered,
    "child_start": records.ChildStarted,
    "child_cancel": records.ChildCancelled,
    "step_dropped": records.StepDropped,
    "workflow_run": records.RunBound,
    "import_component": records.Imported,
    "run_settings": records.RunSettings,
    "forked": records.Forked,
    "run_changed": records.RunChanged,
    "drift_accepted": records.DriftAccepted,
    "cancel_request": records.CancelRequested,
    "cleanup_skipped": records.CleanupSkipped,
    "printed": records.Printed,
    "items_named": records.ItemsNamed,
    "reduced": records.Reduced,
}
"""By stored type. The end of an action has its action's type, and a note has its own."""

_TYPES = {record_class: name for name, record_class in _CLASSES.items()} | {RunClosed: "close"}

_VALUE_FIELDS: dict[type[Record], tuple[str, Any]] = {
    records.RunSettings: ("settings", Settings),
    records.Forked: ("carried", records.CarriedOver),
    records.DriftAccepted: ("pinned", dict[str, str | None]),
    records.Reduced: ("removal", records.Removal),
}
"""The records whose stored value is one of their fields, with that field's name and type."""

_XMD_CLASSES = {"suspension_request": records.XmdWait, "suspension_answer": records.XmdAnswer}


class _Layout(Struct, frozen=True):
    """What the codec works out once for a class of records."""

    shared: tuple[str, ...]
    """The names of the fields that it shares with `Facts`."""
    read: Callable[[object], tuple[Any, ...]]
    """Reads those from either."""
    stored_type: str | None
    """It is None where it depends on the record."""
    opens: bool
    closes: bool


@functools.cache
def _layout(record_class: type[Record]) -> _Layout:
    shared = tuple(name for name in record_class.__struct_fields__ if name in Facts.__struct_fields__)
    opens, closes = issubclass(record_class, Opening), issubclass(record_class, records.Closing)
    return _Layout(shared, operator.attrgetter(*shared), _TYPES.get(record_class), opens, closes)


def stored_type(record: Record) -> str:
    """The name by which `history` and the manual know the type of a record."""
    match record:
        case ActionEnded():
            return record.action if record.action and not record.cause else _UNKNOWN
        case Noted():
            return str(record.note.type)
        case XmdRecord():
            return record.effect
    return _TYPES[type(record)]


# Encoding


def encode(record: Record, payload: Payload = NO_PAYLOAD) -> str:
    if type(record) is RunClosed:
        return _text({"type": "close", "coroutineId": "root", "result": _closing_result(record, payload)})
    layout = _layout(type(record))
    facts = Facts(**dict(zip(layout.shared, layout.read(record), strict=True)))
    kind = layout.stored_type or stored_type(record)
    description = {"type": kind, "name": record.name or kind, **payload.arguments, **payload.digests}
    result: JsonObject = (
        {"status": "ok"} if payload.value is None else {"status": "ok", "value": payload.value}
    )
    if isinstance(record, OfStep):
        step = record.step
        facts.path, facts.generation, facts.attempt = step.path, step.generation, step.attempt
        if layout.opens:
            facts.opens = record.kind
        else:
            facts.closes = record.kind
    match record:
        case ActionEnded():
            if record.did_no_work:
                result = {"status": "err", "error": {"message": payload.error, "name": record.code}}
            if payload.binding is not None:
                description[BINDING] = payload.binding
        case ActionOpening():
            description["action"] = record.action
        case Noted():
            facts.is_note = True
            description |= {"name": record.name} | _note_facts(record.note)
        case records.StepDropped():
            result = {"status": "cancelled"}
        case records.TimerStarted():
            description |= {"until": True} if record.delay_ms is None else {"delayMs": record.delay_ms}
        case records.WaitOpened():
            description["suspensionId"] = result["value"] = record.name
        case records.Answered():
            description["suspensionId"], result["value"] = record.name, payload.value
        case ChildStarted():
            description["workflow"] = record.workflow
        case records.CancelRequested(pause=int(pause)):
            result["value"] = {"pause": pause}
        case _ if type(record) in _VALUE_FIELDS:
            result["value"] = getattr(record, _VALUE_FIELDS[type(record)][0])
    if payload.terms:
        description["terms"] = payload.terms
    if payload.printed:
        description["printed"] = payload.printed
    if record.at:
        description[FACTS] = facts
    if record.position:
        description[POSITION] = record.position
    return _text(
        {"type": "yield", "coroutineId": record.coroutine, "description": description, "result": result}
    )


def _note_facts(note: notes.Note) -> JsonObject:
    members: JsonObject = msgspec.to_builtins(replace(note, value=None, position=None))
    del members["name"]
    return members


def _closing_result(record: RunClosed, payload: Payload) -> JsonObject:
    """A document's failure is an `ok` result too, whose value says that it failed."""
    if record.outcome == "cancelled":
        return {"status": "cancelled"}
    facts = _ClosingFacts(
        **msgspec.structs.asdict(record.conclusion),
        at=record.at,
        semantics=record.semantics,
        sealed=record.sealed,
        position=record.failed_at,
        step=record.failed_step,
        error=record.error_note,
        redo=record.redo,
    )
    value: JsonObject = {"status": "ok", "output": payload.output, "value": payload.value}
    if record.outcome == "failed":
        error = {"name": record.code, "message": payload.error, "segment": {"message": payload.error}}
        value = {"status": "err", "output": payload.output, "error": error}
    return {"status": "ok", "value": value | {"printed": list(payload.printed), FACTS: facts}}


def _text(envelope: JsonObject) -> str:
    try:
        return msgspec.json.encode(envelope).decode() + "\n"
    except UnicodeEncodeError:  # It has no escape for a lone surrogate.
        return plain(msgspec.to_builtins(envelope)) + "\n"


# Decoding


class _Error(Struct):
    message: str
    name: Json = "Error"


class _Result(Struct, forbid_unknown_fields=True):
    status: Literal["ok", "err", "cancelled"]
    value: Json = None
    error: _Error | None = None


class _Envelope(Struct, forbid_unknown_fields=True, rename="camel"):
    type: Literal["yield", "close"]
    coroutine_id: Annotated[str, Meta(min_length=1)]
    result: _Result
    description: JsonObject | None = None


class _Position(Struct, frozen=True, forbid_unknown_fields=True):
    offset: Annotated[int, Meta(ge=0)]
    line: Annotated[int, Meta(ge=1)]
    column: Annotated[int, Meta(ge=1)]
    path: str = ""


class _Heading(Struct, rename={"facts": FACTS, "position": POSITION}):
    type: str
    name: str
    facts: Facts | None = None
    position: _Position | None = None


class _Ending(Struct, rename={"facts": FACTS}):
    """The value of the record that closes a run."""

    status: Json = "ok"
    error: _Error | None = None
    facts: _ClosingFacts = _ClosingFacts()


_ENVELOPE = msgspec.json.Decoder(_Envelope)


def decode(sequence: int, event_id: str, text: str, root: str, storage: Storage | None = None) -> Record:
    """The record keeps its text, unless it is given a `storage` from which to read that again."""
    envelope = _envelope(text)
    description, result = envelope.description, envelope.result
    fields: dict[str, Any] = {
        "sequence": sequence,
        "id": event_id,
        "root": sys.intern(root),
        "coroutine": sys.intern(envelope.coroutine_id),
        "storage": storage or _Held(text, envelope),
    }
    if description is None:
        if envelope.coroutine_id == "root":
            return _run_closed(result, fields)
        return XmdRecord(effect="close", outcome=result.status, **fields)
    heading = checked(description, _Heading, _RECORD)
    fields["name"], fields["position"] = (
        sys.intern(heading.name),
        heading.position and _position(heading.position),
    )
    if heading.type == "suspension_request" and not {"request", "responseSchema"} <= description.keys():
        raise WorkflowRecordMalformedError("the record of a wait is malformed")
    if heading.facts is None:
        return _without_facts(heading.type, result, fields)
    try:
        return _with_facts(heading.type, heading.facts, description, result, fields)
    except (KeyError, TypeError, AttributeError):
        raise WorkflowRecordMalformedError(f"{_RECORD} is malformed") from None


def _envelope(text: str) -> _Envelope:
    try:
        envelope = _ENVELOPE.decode(text)
    except (ValueError, RecursionError):  # Also for the escape of a lone surrogate, which is sound.
        envelope = checked(load_json(text, _RECORD), _Envelope, _RECORD)
    if (envelope.description is None) != (envelope.type == "close"):
        raise WorkflowRecordMalformedError(f"{_RECORD} is malformed")
    return envelope


@functools.lru_cache(maxsize=256)
def _position(stored: _Position) -> Position:
    """The passes of a loop share one object."""
    return Position(stored.path, stored.offset, stored.line, stored.column)


@functools.lru_cache(maxsize=64)
def _shared(*names: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    """Most intents name the same streams and members, and a fork keeps them all in memory."""
    return names


def _with_facts(
    kind: str, facts: Facts, description: JsonObject, result: _Result, fields: dict[str, Any]
) -> Record:
    record_class: type[Record]
    if facts.is_note:
        record_class, fields["note"] = Noted, _note(kind, description)
    elif facts.closes == "action" and kind != "step_dropped":
        record_class = ActionEnded
    else:
        record_class = _CLASSES[kind]
    layout = _layout(record_class)
    fields.update(zip(layout.shared, layout.read(facts), strict=True))
    if layout.opens or layout.closes:
        if facts.path is None:
            raise KeyError("step")
        fields["step"] = StepId(sys.intern(facts.path), facts.generation, facts.attempt)
        fields["kind"] = facts.opens or facts.closes
        fields |= _step_fields(record_class, kind, description, result.value)
        if record_class is ActionEnded:
            fields["did_no_work"] = result.status == "err"
        elif record_class is records.Intent:
            fields["captured"], fields["shown"], fields["logged"] = _shared(
                facts.captured, facts.shown, facts.logged
            )
        elif record_class is records.Resolved and facts.decision is None:
            raise KeyError("decision")
    elif record_class is records.CancelRequested:
        fields["pause"] = result.value["pause"] if result.value else None
    elif record_class in _VALUE_FIELDS:
        name, shape = _VALUE_FIELDS[record_class]
        fields[name] = checked(result.value, shape, f"the record {kind}")
    return record_class(**fields)


def _step_fields(record_class: type[Record], kind: str, description: JsonObject, value: Json) -> JsonObject:
    """The facts that are stored outside `Facts`."""
    if record_class is records.TimerStarted:
        return {"delay_ms": description.get("delayMs")}
    if record_class is records.Answered:
        return {"subscription": description.get("subscription")}
    if not issubclass(record_class, ActionOpening | ActionEnded | ChildStarted):
        return {}
    terms = description.get("terms", EMPTY)
    named = (
        terms.get("context", EMPTY).get("operation") or description.get("call") or description.get("workflow")
    )
    action = sys.intern(description.get("action", kind))
    fields: JsonObject = {"operation": sys.intern(str(named or action)), "has_terms": "terms" in description}
    if record_class is ChildStarted:
        return fields | {"workflow": description["workflow"]}
    fields["action"] = None if kind == _UNKNOWN else action
    if record_class is ActionEnded and isinstance(value, dict):
        fields["exit_code"], fields["died"] = (
            value.get("exitCode"),
            "signal" in value or bool(value.get("cutOff")),
        )
    return fields


def _note(kind: str, description: JsonObject) -> notes.Note:
    if (note_class := _note_classes().get(kind)) is None:
        return notes.Note(description["name"])
    return checked(description, note_class, _RECORD)


@functools.cache
def _note_classes() -> dict[str, type[notes.Note]]:
    return {str(each.__struct_config__.tag): each for each in notes.Note.__subclasses__()}


def _without_facts(kind: str, result: _Result, fields: dict[str, Any]) -> Record:
    if kind in ("workflow_run", "import_component"):
        return _CLASSES[kind](**fields)
    code = str(result.error.name) if result.error else None
    return _XMD_CLASSES.get(kind, XmdRecord)(effect=kind, outcome=result.status, code=code, **fields)


def _run_closed(result: _Result, fields: dict[str, Any]) -> RunClosed:
    ending = _ending(result)
    facts, error = ending.facts, ending.error or result.error
    outcome: Literal["completed", "failed", "cancelled"] = "completed"
    if result.status == "cancelled":
        outcome = "cancelled"
    elif "err" in (result.status, ending.status):
        outcome = "failed"
        if error is None:
            raise WorkflowRecordMalformedError("the run's failure is malformed")
    return RunClosed(
        outcome=outcome,
        conclusion=Conclusion(facts.exact, facts.stop, facts.literal_reason, facts.suppressed),
        code=str(error.name) if error else None,
        at=facts.at,
        semantics=facts.semantics,
        sealed=facts.sealed,
        failed_at=facts.position,
        failed_step=facts.step,
        error_note=facts.error,
        redo=facts.redo,
        missing=facts.payloads,
        **fields,
    )


def _ending(result: _Result) -> _Ending:
    return checked(result.value, _Ending, "the run's end") if isinstance(result.value, dict) else _Ending()


def _payload(envelope: _Envelope, record: Record) -> Payload:
    description, result = envelope.description or {}, envelope.result
    if isinstance(record, RunClosed):
        return _closing_payload(result)
    if isinstance(record, Noted):
        value = result.value
        facts = description[FACTS]
        if "ends" not in facts:
            return Payload(value, printed=description.get("printed", ()))
        if facts["ends"] != "result" or BINDING in description or record.missing:
            return Payload(description.get(BINDING))
        if not (isinstance(value, dict) and "value" in value):
            raise WorkflowRecordMalformedError("the record of a result is malformed")
        return Payload(value["value"])
    arguments = {name: each for name, each in description.items() if name not in NOT_ASKED}
    digests = {name: arguments.pop(name) for name in DIGESTS if name in arguments}
    return Payload(
        value=result.value,
        error=result.error.message if result.error else None,
        arguments=arguments,
        digests=digests,
        terms=description.get("terms", EMPTY),
        printed=description.get("printed", ()),
        binding=description.get(BINDING),
    )


def _closing_payload(result: _Result) -> Payload:
    value = result.value if isinstance(result.value, dict) else {}
    error = _ending(result).error or result.error
    # xmd keeps the document's text in the close alone.
    printed = value.get("printed", ()) if FACTS in value else [str(value.get("output", ""))]
    return Payload(
        value.get("value"), error.message if error else None, printed=printed, output=value.get("output")
    )


class _Held:
    """The storage of a record that keeps its own text."""

    __slots__ = "_envelope", "_payload", "_text"

    def __init__(self, text: str, envelope: _Envelope) -> None:
        self._text = text
        self._envelope = envelope
        self._payload: Payload | None = None

    def text(self, record: Record) -> str:
        return self._text

    def payload(self, record: Record) -> Payload:
        if isinstance(record, Noted):  # It may share this storage with the record of an action.
            return _payload(self._envelope, record)
        self._payload = self._payload or _payload(self._envelope, record)
        return self._payload


class Rereading:
    """The storage of records that are kept in great numbers. It reads one again for each use."""

    def __init__(self, read: Callable[[int], str]) -> None:
        """`read` gives the text of the record with a sequence number."""
        self._read = read

    def text(self, record: Record) -> str:
        return self._read(record.sequence)

    def payload(self, record: Record) -> Payload:
        return _payload(_envelope(self.text(record)), record)


def as_json(record: Record) -> JsonObject:
    """The stored envelope, for `history --json` and for a reduction."""
    envelope: JsonObject = load_json(record.text, _RECORD)
    return envelope
