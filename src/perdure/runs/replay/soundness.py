"""Why a run's history cannot serve an operation, with the earliest boundary at which that shows."""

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
    code = WorkflowRequestError.__name__

    def __init__(self, reason: str, boundary: str, message: str, **more: Json) -> None:
        super().__init__(f"{reason} at {boundary}: {message}")
        self.diagnostic: JsonObject = {"reason": reason, "boundary": boundary, "message": message} | more


def sound_state(database: RunDatabase, *, needs_source: bool) -> State:
    state = State(database)
    if state.settings.semantics > semantics.CURRENT:
        message = "a newer perdure began this run; upgrade to replay it"
        raise Refusal("unsupported-standard", "root", message, code="deployment.version")
    if needs_source and (fault := database.source_fault):
        is_missing = isinstance(fault, WorkflowDefinitionSourceMissingError)
        raise Refusal(
            "content-unavailable" if is_missing else "digest-mismatch", "root", str(fault), code=DEPENDENCY
        )
    for each in state.boundaries.all:
        if each.kind == "action" and sum(map(_closes_action, each.events)) > 1:
            raise Refusal("inconsistent-history", each.name, f"the journal has two outcomes for {each.name}")
    return state


def _closes_action(record: Record) -> bool:
    return isinstance(record, Closing) and record.kind == "action"


def first_removed(state: State, is_needed: Callable[[KeyedPayload], bool]) -> KeyedPayload | None:
    return next((p for p in state.payloads.values() if p.slot.state == "removed" and is_needed(p)), None)


def missing(payload: KeyedPayload) -> Refusal:
    why = "a reduction has removed" if payload.slot.state == "removed" else "was withheld"
    return lacking("missing-payload", payload, f"this needs {payload.key}, which {why}")


def lacking(reason: str, payload: KeyedPayload, message: str) -> Refusal:
    return Refusal(reason, payload.boundary, message, **{"class": payload.of_class})
