"""The `continue` operation. Its effects are seen at the driver and in commits, not taken from its report."""

import posixpath
from collections.abc import Sequence

from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Hold, Outcome, Step, StepId, Timer, Wait
from perdure.engine.scheduler import Key, key_of
from perdure.engine.step_path import Role
from perdure.journal.attempts import request_text
from perdure.journal.boundaries import Boundaries, Boundary, is_instant
from perdure.journal.gates import is_confirmation
from perdure.journal.records import Event
from perdure.runs import decisions
from perdure.runs.fork.origin import Origin
from perdure.runs.open_run import OpenRun
from perdure.runs.operator_results import Typed
from perdure.runs.replay import reconstruct
from perdure.runs.replay.continuation import Changes, Continuation
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite.database import RunDatabase
from perdure.testing import stubs
from perdure.testing.adapter.deployment import Deployment, member_of
from perdure.testing.adapter.history.overlays import listing
from perdure.testing.adapter.stage import Stage


def go_on(deployment: Deployment, database: RunDatabase, operation: JsonObject) -> JsonObject:
    stage = _Stage(deployment, operation)
    changes = _changes(deployment, operation) if "definition" in operation else None
    try:
        # The deployment has authorized a successor, and so the writes that it makes again.
        continuation = Continuation(
            deployment.store, Origin(database), stage.invocation(), changes, again=True
        )
    except Refusal as refusal:
        return reconstruct.refused(database, refusal)
    if continuation.refusals:
        return reconstruct.refused(database, continuation.refusals[0])
    stage.decisions = continuation.trail.decisions
    continuation.run()
    return continuation.to_json() | {"effects": stage.effects}


def _changes(deployment: Deployment, operation: JsonObject) -> Changes:
    """An artifact is selected by putting it where the successor's author would."""
    path, environment, overlays = operation["definition"], operation.get("environment", {}), []
    for each in environment.get("artifacts", ()):
        kind, _, name = each["identity"].partition(":")
        _move(deployment, each["path"], target := f"{kind}s/{name}.yaml")
        overlays += [target] * (kind == "overlay")
    for name, content in listing(deployment.case, overlays).items() if overlays else ():
        deployment.write(name, content)
    return Changes(
        candidate=deployment.candidate(path=path),
        run_id="successor",
        dry_run=operation.get("context", {}).get("dry_run"),
        required=[(each["identity"], each["version"]) for each in environment.get("constraints", ())],
    )


def _move(deployment: Deployment, path: str, target: str) -> None:
    """With the files that it names, such as its samples."""
    files, (home, folder) = deployment.case["files"], map(posixpath.dirname, (path, target))
    for other, content in files.items():
        if other != path and (named := posixpath.relpath(other, home or ".")) in files[path]:
            deployment.write(posixpath.normpath(f"{folder}/{named}"), content)
    deployment.write(target, files[path])


class _Stage(Stage):
    def __init__(self, deployment: Deployment, operation: JsonObject) -> None:
        super().__init__(deployment.store)
        self.effects: list[JsonObject] = []
        self.decisions: Sequence[JsonObject] = ()
        self._answers = {each["boundary"]: each for each in operation.get("actions", ())}
        self._resolutions = {each["boundary"]: each for each in operation.get("resolve", ())}
        self._timers = set(operation.get("timers", ()))
        self._unanswered: set[StepId] = set()
        self._early: list[JsonObject] = []
        """Reads that were dispatched before the commit of the records that led to them."""

    def open(self, run: OpenRun) -> "_Stage":
        super().open(run)
        self._batch = run.writer.batch
        self._names = Boundaries(run.database.events())
        self._begun = {each.name for each in self._names.all if each.kind == "agent"}
        return self

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if (outcome := super().start(action, idempotency_key)) is None:
            self._unanswered.add(action.step)
            if (boundary := self._named(key_of(action))) and boundary.name not in self._begun:
                self._begun.add(boundary.name)
                text = request_text(boundary.kind, action.arguments)
                text = text or workfile_json.encode(stubs.arguments_of(action.arguments))
                self._early.append(self._effect(_kind(action, boundary), boundary, text))
            if not self._batch:
                self._catch_up()
        return outcome

    def _catch_up(self) -> None:
        self.effects += self._early
        self._early = []

    def committed(self, event: Event) -> None:
        if not (facts := event.facts) or not (kind := facts.opens or facts.closes) or kind == "action":
            return
        if is_confirmation(event):
            return
        told = event.description
        if is_instant(event):
            self.fire(facts.step_id)
            return
        for each in self._names.of((kind, facts.step_id), told.get("request", {}).get("events", ())):
            if each.kind == "child" and "workflow" in told:
                self.effects.append(self._effect("child", each, told.get("with")))
            elif event.type == "timer":
                self.effects.append(self._effect("retry" if each.purpose == "retry" else "timer", each))
            elif event.type in ("suspension_request", "suspension_answer"):
                self.effects.append(self._effect("event", each))

    def cue(self, pending: Sequence[Step]) -> bool:
        self._catch_up()
        for step in pending:
            name = boundary.name if (boundary := self._named(key_of(step))) else ""
            if isinstance(step, Action) and step.step in self._unanswered and name in self._answers:
                self._unanswered.remove(step.step)
                self.deliver(step, _outcome(self._answers.pop(name), step))
            elif isinstance(step, Wait) and "confirms" in step.request:
                # The deployment has authorized a successor, and so its changes.
                decisions.answer(self.store, self.run_id, step.step.path, {"approved": True}, self.operator())
            elif isinstance(step, Hold) and name in self._resolutions:
                self._resolve(step, self._resolutions.pop(name))
            elif isinstance(step, Timer) and (name in self._timers or step.step.role == Role.NOTICE):
                self.fire(step.step)
            else:
                continue
            return True
        return False

    def _resolve(self, hold: Hold, control: JsonObject) -> None:
        decisions.resolve(
            self.store,
            self.run_id,
            hold.step.path,
            "done" if control["outcome"] == "success" else "fail",
            Typed(control["result"]) if "result" in control else UNSET,
            self.operator(control["actor"]),
            kill=False,
            code=control.get("code"),
        )

    def _named(self, key: Key) -> Boundary | None:
        return next(iter(self._names.of(key)), None)

    def _effect(self, kind: str, boundary: Boundary, arguments: str | None = None) -> JsonObject:
        told = {"kind": kind, "boundary": boundary.name, "after": len(self.decisions)}
        return told if arguments is None else told | {"arguments": arguments}


def _kind(action: Action, boundary: Boundary) -> str:
    if action.type in ("agent", "clock"):
        return action.type
    if boundary.path.endswith(".(undo)"):
        return "compensation"
    return "reconciliation" if ".(reconcile)" in boundary.path else "action"


def _outcome(entry: JsonObject, action: Action) -> Outcome:
    given = member_of(
        entry | ({"result": workfile_json.decode(entry["result"])} if "result" in entry else {})
    )
    return (
        stubs.proposal(given)
        if action.type == "agent" and "result" in entry
        else stubs.outcome(given, action)
    )
