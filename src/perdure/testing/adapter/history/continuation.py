"""Carries out the `continue` operation. Its effects are seen at the driver and in commits."""

import posixpath
from collections.abc import Sequence

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path
from perdure.engine.requests import Action, Hold, Outcome, Step, StepId, Timer, Wait
from perdure.engine.scheduler import Key, key_of
from perdure.engine.step_path import Role
from perdure.journal.attempts import request_text
from perdure.journal.boundaries import Boundaries, Boundary, is_instant
from perdure.journal.gates import is_confirmation
from perdure.journal.records import Answered, ChildStarted, OfStep, Record, TimerFired, WaitOpened
from perdure.runs.answer import answer
from perdure.runs.client_types import JsonText
from perdure.runs.fork.origin import Origin
from perdure.runs.open_run import OpenRun
from perdure.runs.operator_results import HoldDecision
from perdure.runs.replay import reconstruct
from perdure.runs.replay.continuation import Changes, Continuation
from perdure.runs.replay.soundness import Refusal
from perdure.runs.resolve import resolve
from perdure.store.sqlite.database import RunDatabase
from perdure.testing import stubs
from perdure.testing.adapter.deployment import Deployment, member_of
from perdure.testing.adapter.director import CaseDirector
from perdure.testing.adapter.history.overlays import listing


def continue_run(deployment: Deployment, database: RunDatabase, operation: JsonObject) -> JsonObject:
    director = _ContinuationDirector(deployment, operation)
    changes = _changes(deployment, operation) if "definition" in operation else None
    try:
        # The deployment has authorized a successor, and so the writes that it makes again.
        continuation = Continuation(
            deployment.store, Origin(database), director.invocation(), changes, again=True
        )
    except Refusal as refusal:
        return reconstruct.refused(database, refusal)
    if continuation.refusals:
        return reconstruct.refused(database, continuation.refusals[0])
    director.decisions = continuation.reuse.decisions
    continuation.run()
    return continuation.to_json() | {"effects": director.effects}


def _changes(deployment: Deployment, operation: JsonObject) -> Changes:
    """An artifact is selected by putting it where the successor's author would."""
    path, environment, overlays = operation["definition"], operation.get("environment", {}), []
    for artifact in environment.get("artifacts", ()):
        kind, _, name = artifact["identity"].partition(":")
        _install(deployment, artifact["path"], target := f"{kind}s/{name}.yaml")
        if kind == "overlay":
            overlays.append(target)
    for name, content in listing(deployment.case, overlays).items() if overlays else ():
        deployment.write(name, content)
    return Changes(
        candidate=deployment.candidate(path=path),
        run_id="successor",
        dry_run=operation.get("context", {}).get("dry_run"),
        required=[(wanted["identity"], wanted["version"]) for wanted in environment.get("constraints", ())],
    )


def _install(deployment: Deployment, path: str, target: str) -> None:
    """Copies a file of the case to `target`, with the files that it names, such as its samples."""
    files, (source_folder, folder) = deployment.case["files"], map(posixpath.dirname, (path, target))
    for other, content in files.items():
        if other != path and (named := posixpath.relpath(other, source_folder or ".")) in files[path]:
            deployment.write(posixpath.normpath(f"{folder}/{named}"), content)
    deployment.write(target, files[path])


class _ContinuationDirector(CaseDirector):
    def __init__(self, deployment: Deployment, operation: JsonObject) -> None:
        super().__init__(deployment.store)
        self.effects: list[JsonObject] = []
        self.decisions: Sequence[JsonObject] = ()
        self._answers = {entry["boundary"]: entry for entry in operation.get("actions", ())}
        self._resolutions = {entry["boundary"]: entry for entry in operation.get("resolve", ())}
        self._timers = set(operation.get("timers", ()))
        self._unanswered: set[StepId] = set()
        self._early_effects: list[JsonObject] = []
        """Those of reads that were dispatched before the records that led to them were committed."""

    def open(self, run: OpenRun) -> "_ContinuationDirector":
        super().open(run)
        self._writer = run.writer
        self._boundaries = Boundaries(self.journal)
        self._begun = {boundary.name for boundary in self._boundaries.all if boundary.kind == "agent"}
        return self

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if (outcome := super().start(action, idempotency_key)) is None:
            self._unanswered.add(action.step)
            if (boundary := self._boundary_of(key_of(action))) and boundary.name not in self._begun:
                self._begun.add(boundary.name)
                text = request_text(boundary.kind, action.arguments)
                text = text or workfile_json.encode(stubs.arguments_of(action.arguments))
                self._early_effects.append(self._effect(_kind(action, boundary), boundary, text))
            if not self._writer.batch:
                self._flush_effects()
        return outcome

    def _flush_effects(self) -> None:
        self.effects += self._early_effects
        self._early_effects = []

    def committed(self, record: Record) -> None:
        if not isinstance(record, OfStep) or record.kind == "action" or is_confirmation(record):
            return
        if is_instant(record):
            self.fire(record.step)
            return
        request = record.payload.arguments
        for boundary in self._boundaries.of(record.key, request.get("request", {}).get("events", ())):
            if isinstance(record, ChildStarted):
                self.effects.append(self._effect("child", boundary, request.get("with")))
            elif isinstance(record, TimerFired):
                self.effects.append(
                    self._effect("retry" if boundary.purpose == "retry" else "timer", boundary)
                )
            elif isinstance(record, WaitOpened | Answered):
                self.effects.append(self._effect("event", boundary))

    def make_move(self, pending: Sequence[Step]) -> bool:
        self._flush_effects()
        for step in pending:
            name = boundary.name if (boundary := self._boundary_of(key_of(step))) else ""
            if isinstance(step, Action) and step.step in self._unanswered and name in self._answers:
                self._unanswered.remove(step.step)
                self.deliver(step, _outcome(self._answers.pop(name), step))
            elif isinstance(step, Wait) and "confirms" in step.request:
                # The deployment has authorized a successor, and so its changes.
                answer(self.store, self.run_id, step.step.path, {"approved": True}, self.operator())
            elif isinstance(step, Hold) and name in self._resolutions:
                self._resolve(step, self._resolutions.pop(name))
            elif isinstance(step, Timer) and (name in self._timers or step.step.role == Role.NOTICE):
                self.fire(step.step)
            else:
                continue
            return True
        return False

    def _resolve(self, hold: Hold, control: JsonObject) -> None:
        result = JsonText(control["result"]) if "result" in control else None
        verdict = HoldDecision(
            "done" if control["outcome"] == "success" else "fail", result, control.get("code")
        )
        resolve(self.store, self.run_id, [hold.step.path], verdict, self.operator(control["actor"]))

    def _boundary_of(self, key: Key) -> Boundary | None:
        return next(iter(self._boundaries.of(key)), None)

    def _effect(self, kind: str, boundary: Boundary, arguments: str | None = None) -> JsonObject:
        effect = {"kind": kind, "boundary": boundary.name, "after": len(self.decisions)}
        return effect if arguments is None else effect | {"arguments": arguments}


def _kind(action: Action, boundary: Boundary) -> str:
    if action.type in ("agent", "clock"):
        return action.type
    if step_path.role(boundary.path) == Role.UNDO:
        return "compensation"
    return "reconciliation" if step_path.has_role(boundary.path, Role.RECONCILE) else "action"


def _outcome(entry: JsonObject, action: Action) -> Outcome:
    if "result" not in entry:
        return stubs.outcome(member_of(entry), action)
    stub = member_of(entry | {"result": workfile_json.decode(entry["result"])})
    return stubs.proposal(stub) if action.type == "agent" else stubs.outcome(stub, action)
