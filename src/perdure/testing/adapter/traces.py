"""Answers a trace case: plays it as a stored run, and reads from the journal what became of that run."""

from collections.abc import Iterable, Sequence

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path
from perdure.engine.notes import StateEntered, StepEnded
from perdure.engine.requests import Action
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.journal.records import HoldOpened, Noted, Record, is_note, with_endings
from perdure.journal.state import Progress
from perdure.runs import lifecycle
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing import stubs
from perdure.testing.adapter.deployment import RUN_ID, Deployment, options_of, props_of
from perdure.testing.adapter.director import TraceDirector
from perdure.testing.expectations import hold_summary


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        return play(deployment)


def play(deployment: Deployment) -> JsonObject:
    """Leaves the run in the deployment's store, as RUN_ID."""
    case, store = deployment.case, deployment.store
    candidate, director = deployment.candidate(case["workfile"]), TraceDirector(store, case)
    lifecycle.start(
        store, candidate, props_of(case, candidate), director.invocation(options_of(case)), RUN_ID
    )
    return response_for(store, director.dispatched)


def response_for(store: Store, dispatched: Iterable[Action]) -> JsonObject:
    with open_run(store.files(RUN_ID), RUN_ID) as database:
        journal = list(database.events())
    progress = Progress(journal)
    endings = {record.name: record for record in with_endings(journal) if is_note(record, StepEnded)}
    doubts = [] if progress.close else list(progress.doubts.values())
    response = {
        "outcome": _outcome(progress, is_held=bool(doubts)),
        "steps": {path: ending.note.outcome for path, ending in endings.items()},
        "codes": {path: ending.note.code for path, ending in endings.items() if ending.note.code},
        "bindings": _bindings(journal, endings),
        "held_at": [
            hold_summary(doubt.step, doubt.code if isinstance(doubt, HoldOpened) else AMBIGUOUS)
            for doubt in doubts
        ],
        "dispatched": stubs.dispatches(dispatched),
    }
    if failure := progress.failure():
        return response | {"code": failure.code}
    if progress.close and progress.close.outcome == "completed":
        return response | {"outputs": workfile_json.decode(progress.close.payload.value)}
    return response


def _outcome(progress: Progress, *, is_held: bool) -> str:
    if progress.close is None:
        return "held" if is_held else "waiting"
    return "stopped" if progress.close.conclusion.stop else progress.close.outcome


def _bindings(journal: Sequence[Record], endings: dict[str, Noted[StepEnded]]) -> JsonObject:
    """The bindings of the root's steps, or in a state machine those of the last state that had steps."""
    scopes = {step_path.parent(path) for path in endings}
    states = [record.name for record in journal if is_note(record, StateEntered) and record.name in scopes]
    scope = states[-1] if states else ""
    return {
        step_path.last(path).text: workfile_json.decode(ending.value or "null")
        for path, ending in endings.items()
        if step_path.parent(path) == scope and _has_binding(ending)
    }


def _has_binding(ending: Noted[StepEnded]) -> bool:
    """The journal lacks a binding that is large or withheld. A step that did not succeed binds null."""
    return ending.value is not None or ending.note.outcome != "succeeded"
