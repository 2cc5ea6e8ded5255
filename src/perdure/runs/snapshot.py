"""A run as one value, which is what the functions of the Python API return."""

import json
from collections.abc import Mapping
from typing import Any, Literal, cast

from msgspec import Struct

from perdure.definition import canonical_json, workfile_json
from perdure.errors import Diagnostic
from perdure.execution.sealed_values import Outputs, Sealer
from perdure.journal.history import entries
from perdure.journal.models import Decider, Status
from perdure.journal.records import RunClosed
from perdure.runs.children import FoundRun
from perdure.runs.client_types import RunSource
from perdure.runs.logs import read_log
from perdure.runs.open_run import open_source
from perdure.runs.status import RunStatus, look_at
from perdure.store.models import State
from perdure.store.sqlite.paths import Store


class Wait(Struct, frozen=True):
    """A question that the run has asked."""

    id: str
    step: str | None
    request: Any
    schema: Any
    answered: bool
    approvals: tuple[Decider, ...] = ()
    """Those that a gate has collected so far, each with `actor`, `at` and `reason`."""
    expires_at: str | None = None
    expired: bool = False
    following: tuple[str, ...] = ()
    """The lines of the commands that come after the gate."""


class Hold(Struct, frozen=True):
    """A step that needs a decision."""

    step: str
    code: str
    decision: Literal["done", "fail", "again"] | None


class Run(Struct, frozen=True):
    """A run as it was at one moment."""

    id: str
    status: Status
    state: State
    waits: tuple[Wait, ...]
    holds: tuple[Hold, ...]
    failure: Diagnostic | None
    value: Any
    """What a document that has `returns` returned."""
    output: str
    """Its standard output, as retained."""
    details: dict[str, Any]
    """What `status --json` prints."""
    history: tuple[dict[str, Any], ...]
    """What `history --json` prints."""

    def __repr__(self) -> str:
        return f"<perdure.Run {self.id!r}: {self.state}>"


def of_run(store: Store, source: RunSource, environment: Mapping[str, str], outputs: Outputs | None) -> Run:
    with open_source(store, source) as opened:
        database = opened.database
        run = look_at(database)
        if database.is_stored:
            outputs = outputs or Sealer(database.files, environment).outputs(run.progress)
        history = tuple(entry for _, entry in entries(database.events(), database.inherited()))
        printed = (entry.data for entry in read_log(database) if entry and entry.stream != "stderr")
        output = b"".join(printed).decode(errors="replace")
        value = _returned_value(run.progress.close, outputs)
    details = run.to_json() | ({"artifact": opened.artifact} if opened.artifact else {})
    return Run(
        id=run.record.run_id,
        status=run.record.status,
        state=run.state,
        waits=_waits(run),
        holds=_holds(run),
        failure=run.failure,
        value=value,
        output=output,
        details=json.loads(canonical_json.plain(details)),
        history=history,
    )


def of_child(found: FoundRun) -> Run:
    """A child run has no journal of its own, so its value, output and history are left empty."""
    run = found.narrowed()
    return Run(
        id=found.child.id,
        status=cast(Status, found.child.status),
        state=cast(State, found.state),
        waits=_waits(run),
        holds=_holds(run),
        failure=None,
        value=None,
        output="",
        details=json.loads(canonical_json.plain(found.to_json())),
        history=(),
    )


def _returned_value(close: RunClosed | None, outputs: Outputs | None) -> Any:
    if close is None:
        return None
    payload = close.payload
    # A document without `returns` has its own text as its value.
    value = outputs.value if outputs else None if payload.value == payload.output else payload.value
    return workfile_json.decode(str(value)) if value and close.conclusion.exact else value


def _waits(run: RunStatus) -> tuple[Wait, ...]:
    return tuple(
        Wait(
            w.id,
            w.step,
            w.request,
            w.response_schema,
            w.answered,
            w.approvals,
            w.expires_at,
            w.expired,
            w.following,
        )
        for w in run.waits
    )


def _holds(run: RunStatus) -> tuple[Hold, ...]:
    return tuple(Hold(hold.step, hold.code, hold.decision) for hold in run.holds)
