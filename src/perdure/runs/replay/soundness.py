"""Refuses an operation that a run's history cannot serve, and names the earliest boundary that shows why."""

from collections.abc import Callable

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import semantics
from perdure.errors import WorkflowDefinitionSourceMissingError, WorkflowRequestError
from perdure.journal.payloads import KeyedPayload
from perdure.journal.records import Closing, Record
from perdure.runs.replay.recorded_state import State
from perdure.store.sqlite.database import RunDatabase

DEPENDENCY = "deployment.dependency"


class Refusal(WorkflowRequestError):
    """Refuses a replay, fork or reduction, with a reason and a boundary for `--json`."""

    code = WorkflowRequestError.__name__

    def __init__(self, reason: str, boundary: str, message: str, **more: Json) -> None:
        super().__init__(f"{reason} at {boundary}: {message}")
        self.diagnostic: JsonObject = {"reason": reason, "boundary": boundary, "message": message} | more


def sound_state(database: RunDatabase, *, needs_source: bool) -> State:
    """Returns the run's recorded state, unless it is too new, lacks its source or contradicts itself."""
    state = State(database)
    if state.settings.semantics > semantics.CURRENT:
        message = "a newer perdure began this run; upgrade to replay it"
        raise Refusal("unsupported-standard", "root", message, code="deployment.version")
    if needs_source and (fault := database.source_fault):
        is_missing = isinstance(fault, WorkflowDefinitionSourceMissingError)
        raise Refusal(
            "content-unavailable" if is_missing else "digest-mismatch", "root", str(fault), code=DEPENDENCY
        )
    for boundary in state.boundaries.all:
        if boundary.kind == "action" and sum(map(_closes_action, boundary.events)) > 1:
            raise Refusal(
                "inconsistent-history", boundary.name, f"the journal has two outcomes for {boundary.name}"
            )
    return state


def _closes_action(record: Record) -> bool:
    return isinstance(record, Closing) and record.kind == "action"


def first_removed(state: State, is_needed: Callable[[KeyedPayload], bool]) -> KeyedPayload | None:
    """Finds the first needed payload that a reduction has removed."""
    removed = (payload for payload in state.payloads.values() if payload.slot.state == "removed")
    return next(filter(is_needed, removed), None)


def missing(payload: KeyedPayload) -> Refusal:
    """Returns the refusal of an operation that needs a payload which is gone."""
    why = "a reduction has removed" if payload.slot.state == "removed" else "was withheld"
    return lacking("missing-payload", payload, f"this needs {payload.key}, which {why}")


def lacking(reason: str, payload: KeyedPayload, message: str) -> Refusal:
    return Refusal(reason, payload.boundary, message, **{"class": payload.of_class})
