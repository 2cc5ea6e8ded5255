"""A journal record: xmd's envelope, with our facts in one further member of its description.

Facts say what happened, when and on whose word. Everything else in a record is payload, which may be
withheld or removed while the facts stay. docs/storage.md lists the record types.
"""

import contextlib
import functools
import json
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from perdure.definition.canonical_json import Json, JsonObject, fingerprint, plain
from perdure.engine import semantics
from perdure.engine.driver import Placement
from perdure.engine.requests import Cause, Effect, StepId
from perdure.engine.scheduler import Kind
from perdure.errors import Position, WorkflowRecordMalformedError
from perdure.journal.file_changes import Change, ItemName
from perdure.journal.models import Decider, Decision, Name, Row, checked
from perdure.journal.timestamps import Timestamp
from perdure.secrets.sealing import Seal

FACTS = "perdure"
POSITION = "executablemd.source-position"

HOST = "host"
"""The coroutine of the records that belong to no branch of the workflow."""

SEMANTICS = semantics.CURRENT


class Facts(Struct, omit_defaults=True, kw_only=True):
    at: Timestamp
    semantics: int = 1
    """Of the execution that recorded a step or took a cancellation."""
    opens: Kind | None = None
    closes: Kind | None = None
    step: str | None = None
    generation: int = 0
    attempt: int = 1
    effect: Effect | None = None
    key: str | None = None
    captured: tuple[str, ...] = ()
    secret: bool = False
    shown: tuple[str, ...] = ()
    aside: bool = False
    """Its standard output was shown on standard error."""
    handled: bool = False
    """If it is cut off, its program decides what follows, and may not hold the run."""
    abandoned: bool = False
    """Its branch had been cancelled, and did not get this outcome."""
    due: float | None = None
    code: str | None = None
    cause: Cause | None = None
    decision: Decision | None = None
    by: Decider | None = None
    note: bool = False
    emitted: int = 0
    payloads: dict[str, Literal["withheld", "removed"]] = {}
    seals: dict[str, Seal] = {}
    sealed: ItemName | None = None
    """The sealed item that has what `seals` took out."""
    check: str | None = None
    """A keyed digest of that, where all that was taken out are declared secrets. Once the item is erased,
    it tells whether today's secrets give the very same value."""
    remote: Placement | None = None
    clipped: tuple[str, ...] = ()
    background: bool = False
    changes: tuple[Change, ...] = ()

    @property
    def step_id(self) -> StepId:
        return StepId(self.step or "", self.generation, self.attempt)


class Settings(Row, frozen=True):
    """What is fixed when a run starts, outside its identity."""

    semantics: int
    nonce: Name
    generated_id: bool
    secret_detection: bool
    name: str | None = None
    secrets: tuple[str, ...] = ()
    env: dict[str, str | None] = msgspec.field(default_factory=dict)
    options: JsonObject = msgspec.field(default_factory=dict)
    keys: dict[str, str] = msgspec.field(default_factory=dict)
    """By path, the idempotency keys that steps have kept from the run that this one was forked from."""
    renewed_keys: dict[str, str] = msgspec.field(default_factory=dict)
    """By the key of a write that a service refused in an earlier run, the key that takes its place."""
    unsettled: tuple[str, ...] = ()
    """The events that opened steps which were inherited without an outcome, and may have been corrected."""
    isolated: bool = False
    lock: str | None = None
    """The hash of the `workflow.lock` key."""
    pins: dict[str, str] = msgspec.field(default_factory=dict)
    """The digests of a Workfile and of all that it resolved to, so that they can be read without it."""
    defaults: dict[str, str] = msgspec.field(default_factory=dict)
    """What a Workfile's inputs are where no prop gives them, in the form of props."""


class Event(Struct, dict=True):
    """A record as read back. A close has the type "close" and an empty description."""

    sequence: int
    id: str
    root: str
    type: str
    coroutine: str
    name: str
    status: str
    facts: Facts | None
    position: Position | None
    text: str

    @functools.cached_property
    def record(self) -> JsonObject:
        """Most readers of a journal need only the facts."""
        record: JsonObject = load(self.text, "a journal record")
        return record

    @property
    def description(self) -> JsonObject:
        return self.record.get("description") or {}

    @property
    def value(self) -> Json:
        return self.record["result"].get("value")

    @property
    def is_root_close(self) -> bool:
        return self.type == "close" and self.coroutine == "root"


def wait_id(run_id: str, coroutine: str, index: int) -> str:
    """`index` counts the coroutine's earlier records."""
    return fingerprint({"runId": run_id, "coroutineId": coroutine, "index": index})[:32]


def ok(value: Json) -> JsonObject:
    return {"status": "ok"} if value is None else {"status": "ok", "value": value}


def yielded(
    coroutine: str,
    description: JsonObject,
    facts: Facts | None,
    result: JsonObject,
    position: Position | None = None,
) -> str:
    description = description | ({FACTS: facts} if facts else {}) | ({POSITION: position} if position else {})
    record = {"type": "yield", "coroutineId": coroutine, "description": description, "result": result}
    try:
        return msgspec.json.encode(record).decode() + "\n"
    except UnicodeEncodeError:  # It has no escape for a lone surrogate.
        return plain(msgspec.to_builtins(record)) + "\n"


def closed(result: JsonObject) -> str:
    return plain({"type": "close", "coroutineId": "root", "result": result}) + "\n"


class _Error(Struct):
    message: str


class _Result(Struct, forbid_unknown_fields=True):
    status: Literal["ok", "err", "cancelled"]
    value: Json = None
    error: _Error | None = None


class _Position(Struct, forbid_unknown_fields=True):
    offset: Annotated[int, Meta(ge=0)]
    line: Annotated[int, Meta(ge=1)]
    column: Annotated[int, Meta(ge=1)]
    path: str = ""


class _Description(Struct, rename={"facts": FACTS, "position": POSITION}):
    type: str
    name: str
    facts: Facts | None = None
    position: _Position | None = None


class _Envelope(Struct, forbid_unknown_fields=True, rename="camel"):
    type: Literal["yield", "close"]
    coroutine_id: Name
    result: _Result
    description: _Description | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)


def decode(sequence: int, event_id: str, text: str, root: str) -> Event:
    try:
        envelope = _ENVELOPE.decode(text)
    except (ValueError, RecursionError):  # Also for the escape of a lone surrogate, which is sound.
        envelope = checked(load(text, "a journal record"), _Envelope, "a journal record")
    coroutine, status = envelope.coroutine_id, envelope.result.status
    if (told := envelope.description) is None and envelope.type == "close":
        return Event(sequence, event_id, root, "close", coroutine, "", status, None, None, text)
    if told is None or envelope.type == "close":
        raise WorkflowRecordMalformedError("a journal record is malformed")
    position = Position(at.path, at.offset, at.line, at.column) if (at := told.position) else None
    return Event(
        sequence, event_id, root, told.type, coroutine, told.name, status, told.facts, position, text
    )


def load(text: str, what: str) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise WorkflowRecordMalformedError(f"{what} is not JSON") from None
