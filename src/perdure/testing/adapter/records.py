"""workfile.run-records/1: the functions behind `list`, `status`, `reduce`, `evict` and `forget`, by alias."""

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
from perdure.runs import children, delete, lifecycle, reduce
from perdure.runs.inspect import Inspection
from perdure.runs.replay.recorded_state import State
from perdure.runs.run_list import listing
from perdure.runs.summaries import Summary
from perdure.store.sqlite.database import open_run
from perdure.testing.adapter.deployment import Deployment, options_of, props_of
from perdure.testing.adapter.remains import Remains
from perdure.testing.adapter.stage import CannedStage, Stage

_REFUSALS = {
    WorkflowRunNotRetainedError: "run-not-retained",
    WorkflowRunNotFoundError: "run-not-found",
    WorkflowStepNotFoundError: "step-not-found",
    WorkflowRequestError: "invalid-request",
}


def respond(request: JsonObject) -> JsonObject:
    with Deployment.scratch(request) as deployment:
        observations = list(map(_Scope(deployment).observe, deployment.case["operations"]))
    return {"run_records": {"protocol": request["observation_protocol"], "observations": observations}}


class _Timeless(CannedStage):
    """A timer that has any time left does not fire."""

    def cue(self, pending: Sequence[Step]) -> bool:
        timers = self.progress.timers
        return super().cue(
            [s for s in pending if not isinstance(s, Timer) or (timers[s.step].due or 0) <= self.clock]
        )


class _Scope:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._store = deployment, deployment.store
        self._runs: JsonObject = deployment.case["runs"]
        self._stages = {alias: _Timeless(self._store, run) for alias, run in self._runs.items()}
        self._seen: dict[str, Summary] = {}

    def observe(self, operation: JsonObject) -> JsonObject:
        told = {key: operation[key] for key in ("id", "operation")}
        try:
            told["result"] = workfile_json.encode(msgspec.to_builtins(self._perform(operation)))
        except tuple(_REFUSALS) as error:
            told["refusal"] = next(name for kind, name in _REFUSALS.items() if isinstance(error, kind))
        effects = []
        for stage in self._stages.values():
            effects += [{"kind": "action", "step": each.step.untried} for each in stage.dispatched]
            stage.dispatched.clear()
        return told | {"effects": effects}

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
            case "evict" | "forget" as name:
                return (delete.evict if name == "evict" else delete.forget)(self._store, run_id)
            case "reduce":
                return self._reduce(run_id, payload_classes.parse(operation["classes"]))
        return self._record(run_id)

    def _reduce(self, run_id: str, wanted: frozenset[str]) -> Json:
        """A payload that is said to be removed, and is still in its records, is given as it was."""
        before = self._record(run_id)
        children.refuse_child(self._store, run_id)
        remains = Remains(self._state(run_id))
        reduce.reduce(self._store, run_id, wanted, Stage(self._store).operator())
        removed = {key for key, each in self._state(run_id).payloads.items() if each.slot.state == "removed"}
        return _restored(self._record(run_id), before, remains.found(self._store, removed).values())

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
        for each in (self._runs[member] for member in self._family(alias)):
            if "definition" in each:
                revisions[each["workflow"]] = deployment.case["files"][each["definition"]]
        for workflow, document in revisions.items():
            deployment.write(_file(workflow), document)
        candidate = deployment.candidate(path=_file(run["workflow"]))
        invocation = self._stages[alias].invocation(options_of(run))
        with lifecycle.begun(self._store, candidate, props_of(run, candidate), invocation, run_id):
            pass

    def _advance(self, alias: str, run_id: str, operation: JsonObject) -> dict[str, Summary]:
        with self._inspection(run_id) as inspection:
            has_ended = inspection.summary.ended_at is not None
        if operation.get("at") != "started" and not has_ended:
            lifecycle.resume(self._store, run_id, self._stages[alias].invocation())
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
            each.workflow for alias, each in self._seen.items() if self._runs[alias]["workflow"] == workflow
        )
        found, damaged = listing(self._store, workflow and next(seen, _file(workflow)), with_children=True)
        for error in damaged.values():
            raise error
        return [each.summary for each in found]

    @contextlib.contextmanager
    def _inspection(self, run_id: str) -> Iterator[Inspection]:
        found = children.find(self._store, run_id)
        root_id = found.root.record.run_id if found else run_id
        with open_run(self._store.files(root_id), root_id) as database:
            yield Inspection(database, found.child.step if found else None)

    def _children(self, alias: str) -> list[str]:
        return [name for name, run in self._runs.items() if run.get("parent", {}).get("run") == alias]

    def _family(self, alias: str) -> list[str]:
        return [alias, *(each for child in self._children(alias) for each in self._family(child))]


def _restored(now: Json, then: Json, values: Collection[str]) -> Json:
    if now == {"state": "removed"}:
        return then if then and then.get("value") in values else now
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: _restored(each, then.get(name), values) for name, each in now.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [_restored(*pair, values) for pair in zip(now, then, strict=True)]
    return now


def _file(workflow: str) -> str:
    return f"{workflow}.yaml"
