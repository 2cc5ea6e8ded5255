"""Answers the questions about a run's steps, for a root and a child alike. Looking changes nothing."""

import contextlib
import functools
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.definition.json_stream import StreamedObject
from perdure.engine import step_path
from perdure.errors import WorkflowRequestError, WorkflowStepNotFoundError, suggestion
from perdure.journal import payload_slots, payloads, step_records
from perdure.journal.fold import DetailedFold, Fold
from perdure.journal.models import Row
from perdure.journal.payload_classes import in_order
from perdure.journal.payload_slots import Slot
from perdure.journal.records import RunClosed
from perdure.journal.step_records import StepEntry, StepReader, StepRecord
from perdure.journal.step_states import RunCondition, StepStates
from perdure.journal.steps import StepNode
from perdure.runs import children
from perdure.runs.fold_cache import FoldCache, KeptFold
from perdure.runs.open_run import OpenSource, open_source
from perdure.runs.status import look_at
from perdure.runs.summaries import Summary, summary
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import Store

_SUGGESTED_AMONG = 1_000


class RecordedStop(Row, frozen=True):
    step: str
    reason: Slot | None = None


class RunOverview(Row, frozen=True, kw_only=True):
    """The members of a run's record whose size does not grow with its steps."""

    summary: Summary
    pins: dict[str, str] | None = None
    inputs: Slot
    outputs: Slot | None = None
    suppressed: list[str] | None = None
    stop: RecordedStop | None = None
    message: Slot | None = None
    removed: list[str] | None = None


class WholeRecord(RunOverview, frozen=True, kw_only=True):
    generation: int
    children: dict[str, Summary]
    steps: dict[str, StepRecord]
    entries: list[StepEntry]


class Inspection:
    """It is of use for as long as its database is open."""

    def __init__(
        self, source: RunDatabase | OpenSource, call: str | None = None, kept: KeptFold | None = None
    ) -> None:
        """Inspect the root, or the child run at `call`."""
        self.source = source if isinstance(source, OpenSource) else OpenSource(source)
        self.database, self.call, self.kept = self.source.database, call, kept or KeptFold()
        self.run = look_at(self.database, self.kept.update)
        """The status of the root."""
        self.child = None if call is None else children.child_of(self.run, call)
        self.summary = summary(self.run, call)
        self.tree = self.kept.fold.steps
        self.read = functools.lru_cache(maxsize=4)(self.database.event)
        """Gives the journal record with a sequence number."""

    @property
    def details(self) -> DetailedFold:
        assert isinstance(self.kept.fold, DetailedFold)
        return self.kept.fold

    @functools.cached_property
    def states(self) -> StepStates:
        run, status = self.run, self.run.record.status
        held = {hold.path for hold in run.holds}
        return StepStates(
            self.tree, run.progress, RunCondition(run.executing, held, status if status in ENDED else None)
        )

    def release_steps(self) -> None:
        """Frees the memory of the steps, for a reader that asks nothing more about them."""
        self.kept.clear()
        self.tree = self.kept.fold.steps
        for cached in ("states", "steps", "_reader"):
            vars(self).pop(cached, None)

    def status_json(self) -> JsonObject:
        """Return what `status --json` prints."""
        status = (self.child or self.run).to_json()
        return status | {"artifact": self.source.artifact} if self.source.artifact else status

    def manifest(self) -> JsonObject:
        """Return the run's manifest, with iterators for its long lists."""
        from perdure.evidence.manifest import of_fold

        return of_fold(self.database, self.details, is_abandoned=self.run.state == "abandoned")

    @functools.cached_property
    def steps(self) -> dict[str, StepNode]:
        """The steps by the paths that this run has for them, with those of the runs that it called."""
        if self.call is None:
            return self.tree.listed
        return {own: step for path, step in self.tree.listed.items() if (own := self.own_path(path))}

    def own_path(self, path: str) -> str | None:
        """Return a path from the root as this run names it, or None if the step is not this run's."""
        return path if self.call is None else step_path.relative(path, self.call)

    def step_records(self, offset: int = 0, limit: int | None = None) -> Iterator[StepRecord]:
        chosen = islice(self.steps.items(), offset, None if limit is None else offset + limit)
        return (self._reader.record(step, path) for path, step in chosen)

    def step(self, path: str) -> StepRecord:
        untried = step_path.untried(path)
        if step := self.steps.get(untried):
            return self._reader.record(step, untried)
        raise self.no_such_step(path)

    def no_such_step(self, path: str) -> Exception:
        if not all(path.split(".")):
            return WorkflowRequestError(f"{path!r} is no path of a step (invalid-request)")
        near = suggestion(path, islice(self.steps, _SUGGESTED_AMONG))
        return WorkflowStepNotFoundError(f"the run has no record of a step {path}{near} (step-not-found)")

    def entries(self) -> Iterator[StepEntry]:
        for entry in step_records.entries(self.database.events(), self.tree):
            if self.call is None:
                yield entry
            elif path := self.own_path(entry.step):
                yield replace(entry, step=path)

    def child_summaries(self) -> Iterator[tuple[str, Summary]]:
        """Yield the runs that this run has called itself, each with the path of its call."""
        progress = self.run.progress
        for call in progress.child_runs:
            if progress.caller_of(call) == self.call:
                yield self.own_path(call) or call, summary(self.run, call)

    def overview(self) -> RunOverview:
        return RunOverview(
            summary=self.summary,
            pins=self._pins(),
            removed=in_order(self.run.progress.removed) or None,
            **(self._payloads_of_root() if self.call is None else self._payloads_of_child(self.call)),
        )

    def record(self) -> WholeRecord:
        entries = list(self.entries())
        return WholeRecord(
            **msgspec.structs.asdict(self.overview()),
            generation=max((entry.generation or 0 for entry in entries), default=0),
            children=dict(self.child_summaries()),
            steps={step.path: step for step in self.step_records()},
            entries=entries,
        )

    def streamed_record(self) -> StreamedObject:
        """Return the same as `record`, to be made while it is written."""
        generations = {0}

        def entries() -> Iterator[StepEntry]:
            for entry in self.entries():
                generations.add(entry.generation or 0)
                yield entry

        def members() -> Iterator[tuple[str, object]]:
            yield from msgspec.to_builtins(self.overview()).items()
            yield "children", StreamedObject(self.child_summaries())
            yield "steps", StreamedObject((step.path, step) for step in self.step_records())
            yield "entries", entries()
            yield "generation", max(generations)

        return StreamedObject(members())

    @functools.cached_property
    def _reader(self) -> StepReader:
        return StepReader(self.states, self.read, self.run.progress.sealed_at, self.kept.fold.labels)

    def _payloads_of_root(self) -> JsonObject:
        run, close = self.run, self.run.progress.close
        outputs = payloads.root_outputs(run.progress)
        members: JsonObject = {
            "inputs": payloads.root_inputs(run.record.props, run.progress),
            "outputs": outputs[1] if outputs else None,
        }
        if close is None:
            return members
        if stop := close.conclusion.stop:
            members["stop"] = RecordedStop(
                stop.step, self._closing_text(close, stop.reason) if stop.reason else None
            )
        if run.failure:
            members["message"] = self._closing_text(close, run.failure.message)
        return members | {"suppressed": list(close.conclusion.suppressed) or None}

    def _closing_text(self, close: RunClosed, text: str) -> Slot:
        """Return the message of the run's failure, or the reason for its stop, as a payload."""
        progress = self.run.progress
        if close.conclusion.literal_reason:
            return payload_slots.REMOVED if "results" in progress.removed else payload_slots.present(text)
        slot = payload_slots.REMOVED if "results" in close.missing else payload_slots.present(text)
        return payload_slots.computed(slot, close, progress.sealed_at)

    def _payloads_of_child(self, call: str) -> JsonObject:
        """A child's inputs are its call's arguments, and its outputs are that call's result."""
        outcome, child = self.summary.outcome, self.run.progress.child_runs[call]
        inputs = payload_slots.inputs_of_child(child.start)
        members: JsonObject = {
            "inputs": payload_slots.computed(inputs, child.start, self.run.progress.sealed_at)
        }
        if child.end and outcome in ("completed", "stopped"):
            members["outputs"] = payload_slots.binding(child.end)
        if child.stopped_at and outcome == "stopped":
            members["stop"] = RecordedStop(child.stopped_at, payload_slots.NOT_RECORDED)
        return members | {"message": payload_slots.NOT_RECORDED} if outcome == "failed" else members

    def _pins(self) -> dict[str, str] | None:
        """The pins of a root cover all that its children resolve to."""
        bundle, settings, path = self.database.bundle, self.run.progress.settings, self.summary.workflow
        if self.call is None or bundle is None:
            return (settings and settings.pins) or None
        from perdure.languages.loader import loader_for

        return loader_for(path, bundle.sources[path]).own_pins(path, bundle.sources[path])


@contextlib.contextmanager
def inspected(
    store: Store, source: str | Path, folds: FoldCache | None = None, *, detailed: bool = False
) -> Iterator[Inspection]:
    """Open a run, a child run or an artifact. The page, the report and the manifest need it `detailed`."""
    root, call = (source, None) if isinstance(source, Path) else children.split_id(store, source)
    if folds is None or isinstance(root, Path):
        with open_source(store, root) as opened:
            yield Inspection(opened, call, KeptFold(DetailedFold if detailed else Fold))
        return
    with folds.turn(root) as kept, contextlib.ExitStack() as stack:
        try:
            database = stack.enter_context(open_run(store.files(root), root, verified=not kept.is_empty))
        except BaseException:
            kept.clear()
            raise
        yield Inspection(database, call, kept)
