"""Defines the lifecycle rows of a run's database, as the values that `status --json` shows."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta

from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.descriptor import Definition
from perdure.journal.models import Name, Row, Status
from perdure.journal.timestamps import Timestamp

State: TypeAlias = Literal[
    "running", "waiting", "held", "ready", "stopped", "abandoned", "completed", "failed", "cancelled"
]
ENDED = ("completed", "failed", "cancelled")


class HostReason(Row, frozen=True, tag_field="kind", tag="host", forbid_unknown_fields=True):
    """A run stopped for a reason that its journal does not have, such as a signal."""

    code: Name


class JournalReason(Row, frozen=True, tag_field="kind", tag="journal", forbid_unknown_fields=True):
    """A run stopped because of this record, such as that of a wait or a failure."""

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
    """The run's mutable metadata, which says where its directory and its source are."""

    metadata: Json
    revision: Annotated[int, Meta(ge=1)]
    updated_at: Timestamp


class Lineage(Row, frozen=True):
    """The run and the event from which a fork was made."""

    source_run_id: Name
    checkpoint_event_id: Name
    checkpoint_workspace_root_id: Name


class Inherited(Row, frozen=True):
    """The run and the event of which a fork's record is a copy."""

    source_run_id: Name
    source_event_id: Name


def reason_from_columns(kind: str | None, code: str | None, event_id: str | None) -> JsonObject | None:
    members = {"kind": kind, "code": code, "eventId": event_id}
    return {key: value for key, value in members.items() if value is not None} or None


def reason_columns(reason: StopReason | None) -> tuple[str | None, str | None, str | None]:
    if isinstance(reason, HostReason):
        return "host", reason.code, None
    return ("journal", None, reason.event_id) if reason else (None, None, None)
