"""A trace: a stored run under canned results, and what its journal says became of it."""

from collections.abc import Iterable

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.engine.unknown_outcome import AMBIGUOUS, EXHAUSTED
from perdure.journal.codec import FACTS
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.languages.workfile import STEP_NOTE
from perdure.runs import lifecycle
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store
from perdure.testing import stubs
from perdure.testing.adapter.deployment import RUN_ID, Deployment, options_of, props_of
from perdure.testing.adapter.stage import CannedStage


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        return play(deployment)


def play(deployment: Deployment) -> JsonObject:
    """Leaves the run in the deployment's store, as RUN_ID."""
    case, store = deployment.case, deployment.store
    candidate, stage = deployment.candidate(case["workfile"]), CannedStage(store, case)
    lifecycle.start(store, candidate, props_of(case, candidate), stage.invocation(options_of(case)), RUN_ID)
    return outcome_of(store, RUN_ID, stage.dispatched)


def outcome_of(store: Store, run_id: str, dispatched: Iterable[Action]) -> JsonObject:
    with open_run(store.files(run_id), run_id) as database:
        events = list(database.events())
    progress = Progress(events)
    endings = {each.name: each for each in events if each.type == STEP_NOTE}
    holds = [each.facts for each in progress.doubts.values() if each.facts] if not progress.close else []
    told = {
        "outcome": _outcome(progress, is_held=bool(holds)),
        "steps": {path: each.description["outcome"] for path, each in endings.items()},
        "codes": {path: code for path, each in endings.items() if (code := each.description.get("code"))},
        "bindings": _bindings(events, endings),
        "held_at": [
            {
                "step": each.step_id.owner if each.code == EXHAUSTED else each.step_id.untried,
                "code": each.code or AMBIGUOUS,
            }
            for each in holds
        ],
        "dispatched": stubs.dispatches(dispatched),
    }
    if failure := progress.failure():
        return told | {"code": failure.code}
    is_done = progress.ending() == "completed"
    return told | ({"outputs": workfile_json.decode(progress.closing_value()["value"])} if is_done else {})


def _outcome(progress: Progress, *, is_held: bool) -> str:
    if progress.closing_value().get(FACTS, {}).get("stop"):
        return "stopped"
    return progress.ending() or ("held" if is_held else "waiting")


def _bindings(events: list[Event], endings: dict[str, Event]) -> JsonObject:
    """Those of the root's steps, or of its last state's."""
    states = [each.name for each in events if each.type == "state"]
    prefix = next((f"{s}." for s in reversed(states) if any(p.startswith(f"{s}.") for p in endings)), "")
    own = {path.removeprefix(prefix): each for path, each in endings.items() if path.startswith(prefix)}
    return {
        name: workfile_json.decode(each.value or "null")
        for name, each in own.items()
        if _is_known(name, each)
    }


def _is_known(name: str, ending: Event) -> bool:
    """The journal lacks a binding that is large or withheld."""
    return "." not in name and (ending.value is not None or ending.description["outcome"] != "succeeded")
