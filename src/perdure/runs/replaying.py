"""The two ways of replaying a run that change nothing: from its history alone, and by evaluating it again."""

from collections.abc import Mapping

import msgspec

from perdure.definition.canonical import Json, JsonObject, plain
from perdure.engine import withheld
from perdure.engine.requests import Action, Step, StepError, StepId, Wait
from perdure.engine.scheduler import Noted
from perdure.errors import WorkflowRequestError
from perdure.evidence.classes import CLASSES
from perdure.evidence.progress import Progress
from perdure.evidence.run_record import RunRecord, Slot
from perdure.languages.workfile import STEP_NOTE
from perdure.runs import surroundings
from perdure.runs.candidate import workflow_of
from perdure.runs.lifecycle import options_of
from perdure.runs.playback import Divergence, Playback, Withheld
from perdure.runs.preflight import Counter
from perdure.runs.status import RunStatus
from perdure.secrets.masking import Secrets
from perdure.store.database import RunDatabase
from perdure.store.records import FACTS, Event, Settings


def reconstruct(database: RunDatabase, run: RunStatus) -> JsonObject:
    """It reads no source, and evaluates nothing."""
    _settings(run.progress)
    run.progress.require(*(name for name in CLASSES if name != "arguments"))
    record, ending = RunRecord(database.events()), run.progress.closing_value()
    steps = [each for each in record.steps.values() if "$" not in each.path]
    attempts = [each for step in record.steps.values() for each in step.attempts]
    facts = {
        "runs": {"root": _outcome(run)} | {each.step: each.status for each in run.children},
        "steps": {each.path: each.outcome for each in steps},
        "codes": {each.path: each.code for each in steps if each.code}
        | {a.boundary: a.code for a in attempts if a.code},
        "decisions": {each.path: each.branch for each in steps if each.branch is not None},
        "generation": max((each["to"] for each in record.recoveries), default=0),
        "dispatch": {each.boundary: each.dispatch for each in attempts},
        "superseded": record.superseded,
        "recoveries": record.recoveries,
        "stop": run.stop,
        "timers": run.timers,
        "waits": [each.step for each in run.waits],
    }
    is_exact = ending.get(FACTS, {}).get("exact")
    payloads = {"input:root": Slot("present", plain(run.record.props))}
    payloads |= {f"binding:{each.path}": each.binding for each in steps if each.binding}
    payloads |= {f"arguments:{each.boundary}": each.arguments for each in attempts}
    payloads |= {f"result:{each.boundary}": each.result for each in attempts if each.result}
    if "value" in ending:
        payloads["output:root"] = Slot("present", ending["value"] if is_exact else plain(ending["value"]))
    state: JsonObject = msgspec.to_builtins({"facts": facts, "payloads": payloads})
    return {"status": "reconstructed", "runId": run.record.run_id} | state


def reevaluate(database: RunDatabase, progress: Progress, environment: Mapping[str, str]) -> JsonObject:
    """Runs the run's own source on its recorded results, and compares every request, binding and ending."""
    settings, events = _settings(progress), list(database.events())
    progress.require(*CLASSES)
    if database.bundle is None:
        raise WorkflowRequestError("this run does not retain its source; fork it to get one that does")
    needed = (
        name
        for event in events
        if event.facts
        for seal in event.facts.seals.values()
        for _, name in seal.references
    )
    names = {*filter(None, needed), *(name for name in settings.secrets if name in environment)}
    secrets = surroundings.read_secrets(sorted(names), environment, guessing=settings.secret_detection)
    listener = _Comparing(settings, progress, events, secrets)
    program = workflow_of(database.bundle, legacy=options_of(settings).legacy).program(
        database.record.props, options_of(settings), listener.places
    )
    playback = Playback(program, "root", listener, Withheld(), lambda: None)
    told: JsonObject = {"runId": database.record.run_id}
    try:
        playback.replay(events, secrets, inherited_until=progress.inherited_until)
        if progress.ending() in ("completed", "failed"):
            playback.advance()
            _compare_endings(playback, progress, secrets)
    except withheld.Needed as needed_step:
        message = f"the result of step {needed_step.path} is needed, and was withheld"
        found = {
            "reason": "missing-payload",
            "class": "results",
            "boundary": needed_step.path,
            "message": message,
        }
        return told | {"status": "refused", "diagnostic": found}
    except Divergence as error:
        facts, asked = error.event.facts, _asked(error.request)
        recorded = {key: error.event.description.get(key) for key in asked}
        boundary = _boundary(facts.step_id) if facts and facts.step else error.event.name
        difference = _Difference(
            "divergence", boundary, str(error), plain(recorded), plain(secrets.mask_json(asked))
        )
        return told | {"status": "diverged", "diagnostic": difference.told}
    except _Difference as difference:
        return told | {"status": "diverged", "diagnostic": difference.told}
    return told | {
        "status": "matched",
        "boundaries": sum(bool(each.facts and each.facts.closes) for each in events),
    }


class _Difference(Exception):
    def __init__(self, reason: str, boundary: str, message: str, recorded: Json, evaluated: Json) -> None:
        self.told = {"reason": reason, "boundary": boundary, "message": message}
        self.told |= {"recorded": recorded, "evaluated": evaluated}


class _Comparing(Counter):
    """Of a fork's notes only its own are compared, since another source may have made the others."""

    def __init__(self, settings: Settings, progress: Progress, events: list[Event], secrets: Secrets) -> None:
        super().__init__(settings)
        self._own = [e for e in events if e.facts and e.facts.note and e.sequence > progress.inherited_until]
        self._first = progress.notes - len(self._own)
        self._secrets = secrets

    def note(self, noted: Noted, number: int) -> None:
        note = noted.note
        if note.type != STEP_NOTE or not 0 <= number - self._first < len(self._own):
            return
        event = self._own[number - self._first]
        then, now = (
            f"{event.name} {event.description.get('outcome')}",
            f"{note.name} {note.members['outcome']}",
        )
        if then != now:
            raise _Difference("divergence", note.name, f"step {note.name} ends otherwise", then, now)
        if event.value is not None and event.value != note.value:
            shown = note.value and self._secrets.mask(note.value)
            raise _Difference(
                "divergence", note.name, f"step {note.name} binds another value", event.value, shown
            )


def _compare_endings(playback: Playback, progress: Progress, secrets: Secrets) -> None:
    root, failure = playback.engine.root, progress.failure()
    if not root.ended:
        request = next(iter(playback.fresh.values() or playback.engine.pending.values())).request
        message = f"step {request.step.path} at {request.position} is asked for, and has no record"
        asked = plain(secrets.mask_json(_asked(request)))
        raise _Difference("unrecorded-boundary", _boundary(request.step), message, None, asked)
    then, now = failure and failure.code, root.error.code if isinstance(root.error, StepError) else None
    if then != now:
        raise _Difference(
            "divergence", "root", "the run ends otherwise", then or "completed", now or "completed"
        )
    if now is None and "value" in root.value:
        recorded, evaluated = progress.closing_value().get("value"), secrets.mask_json(root.value["value"])
        if recorded != evaluated:
            raise _Difference("divergence", "root.outputs", "the outputs differ", recorded, evaluated)


def _settings(progress: Progress) -> Settings:
    if progress.settings is None:
        raise WorkflowRequestError(
            "only xmd has executed this run, and its journal does not say enough; see `history`"
        )
    return progress.settings


def _outcome(run: RunStatus) -> str:
    if run.stop:
        return "stopped"
    return run.state if run.state in ("held", "completed", "failed", "cancelled") else "active"


def _boundary(step: StepId) -> str:
    return f"{step.untried}@{step.generation}#{step.attempt}"


def _asked(request: Step | None) -> JsonObject:
    if isinstance(request, Action):
        return request.arguments
    return {"request": request.request} if isinstance(request, Wait) else {}
