"""The lifecycle rows of a run database, as the values that `status --json` shows."""

import functools
import time
from datetime import datetime
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.descriptor import Definition
from perdure.errors import WorkflowRecordMalformedError

T = TypeVar("T")

Status: TypeAlias = Literal["running", "suspended", "interrupted", "completed", "failed", "cancelled"]
State: TypeAlias = Literal[
    "running", "waiting", "held", "ready", "stopped", "abandoned", "completed", "failed", "cancelled"
]
Decision: TypeAlias = Literal["done", "fail", "again"]
ENDED = ("completed", "failed", "cancelled")

Timestamp = Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z\Z")]
Name = Annotated[str, Meta(min_length=1)]


def seconds_of(at: str) -> float:
    return datetime.fromisoformat(at).timestamp()


def timestamp(seconds: float) -> str:
    whole, milliseconds = divmod(int(seconds * 1000), 1000)
    return f"{_to_the_second(whole)}.{milliseconds:03d}Z"


@functools.lru_cache(maxsize=1)
def _to_the_second(whole: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(whole))


class Row(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class HostReason(Row, frozen=True, tag_field="kind", tag="host", forbid_unknown_fields=True):
    code: Name


class JournalReason(Row, frozen=True, tag_field="kind", tag="journal", forbid_unknown_fields=True):
    event_id: Name


StopReason: TypeAlias = HostReason | JournalReason

STEP_ALIVE = HostReason("step-still-running")
INTERRUPTED = HostReason("executor-interrupted")
CANCELLED = HostReason("cancelled")
QUEUED = HostReason("queued")
"""A server has made the run, or has stopped between two of its steps."""


class RunRecord(Row, frozen=True, kw_only=True):
    run_id: Name
    definition: Any
    base: Name | None = None
    props: JsonObject
    status: Status
    created_at: Timestamp
    updated_at: Timestamp
    stop_reason: StopReason | None = None

    @property
    def descriptor(self) -> Definition:
        definition: Definition = self.definition
        return definition


class Execution(Row, frozen=True):
    execution_id: Name
    started_at: Timestamp
    stopped_at: Timestamp | None = None
    stop_status: Status | None = None
    stop_reason: StopReason | None = None


class Retrieval(Row, frozen=True):
    metadata: Json
    revision: Annotated[int, Meta(ge=1)]
    updated_at: Timestamp


class Lineage(Row, frozen=True):
    source_run_id: Name
    checkpoint_event_id: Name
    checkpoint_workspace_root_id: Name


class Inherited(Row, frozen=True):
    source_run_id: Name
    source_event_id: Name


class Decider(Row, frozen=True):
    """Who made a decision, when, and why."""

    actor: str
    at: Timestamp
    reason: str | None = None


def reason_from_columns(kind: str | None, code: str | None, event_id: str | None) -> JsonObject | None:
    members = {"kind": kind, "code": code, "eventId": event_id}
    return {key: value for key, value in members.items() if value is not None} or None


def reason_columns(reason: StopReason | None) -> tuple[str | None, str | None, str | None]:
    if isinstance(reason, HostReason):
        return "host", reason.code, None
    return ("journal", None, reason.event_id) if reason else (None, None, None)


def checked(value: Json, shape: type[T], what: str) -> T:
    """`value` as `shape`. The error says only `what` was malformed, since the content may be private."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError):
        raise WorkflowRecordMalformedError(f"{what} is malformed") from None
