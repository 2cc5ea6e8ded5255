"""Answers run-records cases with the functions behind `list`, `status`, `reduce`, `evict` and `forget`."""

import contextlib
import uuid
from collections.abc import Collection, Iterator, Sequence

import msgspec

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import Step, Timer
from perdure.errors import (
    WorkflowRequestError,
    WorkflowRunNotFoundError,
    WorkflowRunNotRetainedError,
    WorkflowStepNotFoundError,
)
from perdure.journal import payload_classes
from perdure.runs import children, lifecycle, reduce
from perdure.runs.evict import evict
from perdure.runs.forget import forget
from perdure.runs.inspect import Inspection
from perdure.runs.replay.recorded_state import State
from perdure.runs.run_list import listing
from perdure.runs.summaries import Summary
from perdure.store.sqlite.database import open_run
from perdure.testing.adapter.deployment import Deployment, options_of, props_of
from perdure.testing.adapter.director import CaseDirector, TraceDirector
from perdure.testing.adapter.leftovers import Leftovers

_REFUSALS = {
    WorkflowRunNotRetainedError: "run-not-retained",
    WorkflowRunNotFoundError: "run-not-found",
    WorkflowStepNotFoundError: "step-not-found",
    WorkflowRequestError: "invalid-request",
}


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        observations = list(map(_Runs(deployment).observe, deployment.case["operations"]))
    return {"run_records": {"protocol": request["observation_protocol"], "observations": observations}}


class _StoppedClock(TraceDirector):
    """A timer that has any time left does not fire."""

    def make_move(self, pending: Sequence[Step]) -> bool:
        running = {step for step, timer in self.progress.timers.items() if timer.due > self.clock}
        return super().make_move(
            [request for request in pending if not (isinstance(request, Timer) and request.step in running)]
        )


class _Runs:
    """The runs of one case, which knows each by an alias."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._store = deployment, deployment.store
        self._runs: JsonObject = deployment.case["runs"]
        self._directors = {alias: _StoppedClock(self._store, run) for alias, run in self._runs.items()}
        self._seen: dict[str, Summary] = {}

    def observe(self, operation: JsonObject) -> JsonObject:
        observation = {key: operation[key] for key in ("id", "operation")}
        try:
            observation["result"] = workfile_json.encode(msgspec.to_builtins(self._perform(operation)))
        except tuple(_REFUSALS) as error:
            observation["refusal"] = next(name for kind, name in _REFUSALS.items() if isinstance(error, kind))
        effects = []
        for director in self._directors.values():
            effects += [{"kind": "action", "step": action.step.untried} for action in director.dispatched]
            director.dispatched.clear()
        return observation | {"effects": effects}

    def _perform(self, operation: JsonObject) -> object:
        alias = operation.get("run", "")
        run_id = self._seen[alias].run_id if alias in self._seen else str(uuid.uuid4())
        match operation["operation"]:
            case "start":
                self._start(alias, run_id)
                return self._advance(alias, run_id, operation)
            case "advance":
                return self._advance(alias, run_id, operation)
            case "list":
                return self._list(operation.get("workflow"))
            case "get-step":
                with self._inspection(run_id) as inspection:
                    return inspection.step(operation["path"])
            case "evict":
                evict(self._store, run_id)
                return None
            case "forget":
                forget(self._store, run_id)
                return None
            case "reduce":
                return self._reduce(run_id, payload_classes.parse(operation["classes"]))
        return self._record(run_id)

    def _reduce(self, run_id: str, wanted: frozenset[str]) -> Json:
        """A payload that is reported as removed, and is still in its records, is shown with its value."""
        before = self._record(run_id)
        children.refuse_child(self._store, run_id)
        leftovers = Leftovers(self._state(run_id))
        reduce.reduce(self._store, run_id, wanted, CaseDirector(self._store).operator())
        removed = {
            key for key, payload in self._state(run_id).payloads.items() if payload.slot.state == "removed"
        }
        return _with_leftovers(self._record(run_id), before, leftovers.found(self._store, removed).values())

    def _record(self, run_id: str) -> Json:
        with self._inspection(run_id) as inspection:
            return msgspec.to_builtins(inspection.record())

    def _state(self, run_id: str) -> State:
        with open_run(self._store.files(run_id), run_id) as database:
            return State(database)

    def _start(self, alias: str, run_id: str) -> None:
        """Deploys each workflow, in the revision that this run or a child of it has, and creates the run."""
        deployment, run = self._deployment, self._runs[alias]
        revisions = dict(deployment.case["workflows"])
        for member in (self._runs[name] for name in self._family(alias)):
            if "definition" in member:
                revisions[member["workflow"]] = deployment.case["files"][member["definition"]]
        for workflow, document in revisions.items():
            deployment.write(_file(workflow), document)
        candidate = deployment.candidate(path=_file(run["workflow"]))
        invocation = self._directors[alias].invocation(options_of(run))
        with lifecycle.opened_or_created(
            self._store, candidate, props_of(run, candidate), invocation, run_id
        ):
            pass

    def _advance(self, alias: str, run_id: str, operation: JsonObject) -> dict[str, Summary]:
        with self._inspection(run_id) as inspection:
            has_ended = inspection.summary.ended_at is not None
        if operation.get("at") != "started" and not has_ended:
            lifecycle.resume(self._store, run_id, self._directors[alias].invocation())
        self._seen |= (found := dict(self._summaries(alias, run_id)))
        return found

    def _summaries(self, alias: str, run_id: str) -> Iterator[tuple[str, Summary]]:
        with self._inspection(run_id) as inspection:
            record = inspection.record()
        yield alias, record.summary
        for name in self._children(alias):
            if child := record.children.get(self._runs[name]["parent"]["path"]):
                yield from self._summaries(name, child.run_id)

    def _list(self, workflow: str | None) -> list[Summary]:
        seen = (
            run.workflow for alias, run in self._seen.items() if self._runs[alias]["workflow"] == workflow
        )
        found, damaged = listing(self._store, workflow and next(seen, _file(workflow)), with_children=True)
        for error in damaged.values():
            raise error
        return [run.summary for run in found]

    @contextlib.contextmanager
    def _inspection(self, run_id: str) -> Iterator[Inspection]:
        found = children.find(self._store, run_id)
        root_id = found.root.record.run_id if found else run_id
        with open_run(self._store.files(root_id), root_id) as database:
            yield Inspection(database, found.child.step if found else None)

    def _children(self, alias: str) -> list[str]:
        return [name for name, run in self._runs.items() if run.get("parent", {}).get("run") == alias]

    def _family(self, alias: str) -> list[str]:
        return [alias, *(member for child in self._children(alias) for member in self._family(child))]


def _with_leftovers(now: Json, then: Json, values: Collection[str]) -> Json:
    """Puts back into the reduced record `now` each slot of `then` whose value is among `values`."""
    if now == {"state": "removed"}:
        return then if then and then.get("value") in values else now
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: _with_leftovers(part, then.get(name), values) for name, part in now.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [_with_leftovers(*pair, values) for pair in zip(now, then, strict=True)]
    return now


def _file(workflow: str) -> str:
    return f"{workflow}.yaml"
