"""The record of a run or of one of its steps, for a root and a child alike. Looking changes nothing."""

import functools

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, WorkflowStepNotFoundError, suggestion
from perdure.journal import payload_slots, payloads
from perdure.journal.boundaries import Boundaries
from perdure.journal.codec import FACTS
from perdure.journal.models import Row
from perdure.journal.payload_classes import in_order
from perdure.journal.payload_slots import Slot
from perdure.journal.records import Event
from perdure.journal.state import inside
from perdure.journal.steps import Entry, StepRecord, StepRecords
from perdure.runs.status import look_at
from perdure.runs.summaries import Summary, summary
from perdure.store.sqlite.database import RunDatabase


class Stop(Row, frozen=True):
    step: str
    reason: Slot | None = None


class Record(Row, frozen=True, kw_only=True):
    summary: Summary
    pins: dict[str, str] | None = None
    generation: int
    children: dict[str, Summary]
    inputs: Slot
    outputs: Slot | None = None
    suppressed: list[str] | None = None
    stop: Stop | None = None
    message: Slot | None = None
    removed: list[str] | None = None
    steps: dict[str, StepRecord]
    entries: list[Entry]


class Inspection:
    def __init__(self, database: RunDatabase, call: str | None = None) -> None:
        """Of the root, or else of the child run at `call`."""
        self._database, self._call = database, call
        self.run = look_at(database)
        self.summary = summary(self.run, call)

    @functools.cached_property
    def steps(self) -> dict[str, StepRecord]:
        """With those of the runs that it called."""
        named = ((self._own(path), each) for path, each in self._journal.steps.items())
        return {path: self._shown(each, path) for path, each in named if path}

    def step(self, path: str) -> StepRecord:
        if step := self.steps.get(StepId(path).untried):
            return step
        if not all(path.split(".")):
            raise WorkflowRequestError(f"{path!r} is no path of a step (invalid-request)")
        near = suggestion(path, list(self.steps)[:1000])
        raise WorkflowStepNotFoundError(f"the run has no record of a step {path}{near} (step-not-found)")

    def record(self) -> Record:
        progress = self.run.progress
        entries = [replace(e, step=path) for e in self._journal.entries if (path := self._own(e.step))]
        calls = [each for each in progress.children if progress.caller_of(each) == self._call]
        return Record(
            summary=self.summary,
            pins=self._pins(),
            generation=max((each.generation or 0 for each in entries), default=0),
            children={inside(self._call, each) or each: summary(self.run, each) for each in calls},
            removed=in_order(progress.removed) or None,
            steps=self.steps,
            entries=entries,
            **(self._of_root() if self._call is None else self._of_child(self._call)),
        )

    @functools.cached_property
    def events(self) -> list[Event]:
        """As far as `run` has seen them, though an executor may have gone on since."""
        last = self.run.progress.last
        return [each for each in self._database.events() if last and each.sequence <= last.sequence]

    @functools.cached_property
    def _journal(self) -> StepRecords:
        return StepRecords(self.events, Boundaries(self.events), self.run.progress.sealed_at)

    def _own(self, path: str) -> str | None:
        return None if "$" in path else inside(self._call, path)

    def _shown(self, step: StepRecord, path: str) -> StepRecord:
        """Under the path that this run has for it. It has ended if the run that it is a step of has."""
        attempts = [replace(each, boundary=path + each.boundary[len(step.path) :]) for each in step.attempts]
        call, step = self.run.progress.caller_of(step.path), replace(step, path=path, attempts=attempts)
        if step.outcome in ("active", "held") and (owner := summary(self.run, call)).ended_at:
            has_failed = step.outcome == "active" and step.code and owner.outcome != "cancelled"
            step.outcome = "failed" if has_failed else "cancelled"
        return step

    def _of_root(self) -> JsonObject:
        run, facts = self.run, self.run.progress.closing_value().get(FACTS, {})

        outputs = payloads.root_outputs(run.progress)

        def text(value: str) -> Slot:
            if facts.get("literalReason"):
                return (
                    payload_slots.REMOVED
                    if "results" in run.progress.removed
                    else payload_slots.present(value)
                )
            assert run.progress.close is not None
            slot = (
                payload_slots.REMOVED
                if "results" in facts.get("payloads", ())
                else payload_slots.present(value)
            )
            return payload_slots.computed(slot, run.progress.close, run.progress.sealed_at)

        return {
            "inputs": payloads.root_inputs(run.record.props, run.progress),
            "outputs": outputs and outputs[1],
            "suppressed": facts.get("suppressed"),
            "stop": run.stop
            and Stop(run.stop["step"], text(run.stop["reason"]) if run.stop["reason"] else None),
            "message": run.failure and text(run.failure.message),
        }

    def _of_child(self, call: str) -> JsonObject:
        """Its inputs are its call's arguments, and its outputs that call's result."""
        outcome, own = self.summary.outcome, self.run.progress.children[call]
        start, end = own[0], own[-1]
        assert start.facts and end.facts
        return {
            "inputs": payload_slots.computed(
                payload_slots.inputs_of_child(start, start.facts), start, self.run.progress.sealed_at
            ),
            "outputs": payload_slots.binding(end, end.facts) if outcome in ("completed", "stopped") else None,
            "stop": Stop(self.run.progress.stops[call], payload_slots.NOT_RECORDED)
            if outcome == "stopped"
            else None,
            "message": payload_slots.NOT_RECORDED if outcome == "failed" else None,
        }

    @functools.cached_property
    def _is_workfile(self) -> bool:
        from perdure.languages.loader import is_runbook, is_workfile

        bundle, path = self._database.bundle, self.summary.workflow
        return bool(bundle and not is_runbook(path) and is_workfile(path, bundle.sources[path]))

    def _pins(self) -> dict[str, str] | None:
        """Those of a root cover all that its children resolve to."""
        from perdure.languages.common.diagnostics import Report
        from perdure.languages.common.yaml import members
        from perdure.languages.common.yaml.nodes import as_json

        bundle, settings, path = self._database.bundle, self.run.progress.settings, self.summary.workflow
        if self._call is None:
            return (settings and settings.pins) or None
        if not (bundle and self._is_workfile):
            return None
        document = members.load(path, bundle.sources[path], Report())
        return {"definition": workfile_json.document_digest(as_json(document.value))}
