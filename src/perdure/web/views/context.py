"""What the views of one run share, worked out once for each page."""

import functools
from collections.abc import Mapping

from perdure.journal.graph_reports import NodeReport
from perdure.journal.records import Record
from perdure.journal.step_states import StepState
from perdure.journal.steps import StepNode, drawn_inside
from perdure.journal.timestamps import seconds_of
from perdure.runs.inspect import Inspection, RunOverview
from perdure.store.models import ENDED


class Reading:
    """It is of use for as long as its inspection is."""

    def __init__(self, inspection: Inspection, *, now: float | None = None) -> None:
        """What is still open lasts until `now`, or else until the run's last record."""
        self.inspection = inspection
        self.database, self.run, self.fold = inspection.database, inspection.run, inspection.details
        self.tree, self.states = inspection.tree, inspection.states
        self.now = now

    @functools.cached_property
    def overview(self) -> RunOverview:
        return self.inspection.overview()

    @functools.cached_property
    def steps(self) -> list[StepNode]:
        """The steps that are drawn, each followed by those inside it."""
        return self.tree.in_order()

    @functools.cached_property
    def step_states(self) -> list[StepState]:
        """The state of each of `steps`."""
        return list(map(self.states.state, self.steps))

    @functools.cached_property
    def until(self) -> float:
        if self.now is not None and self.run.record.status not in ENDED:
            return self.now
        updated = max(self.run.record.updated_at, self.fold.last_activity or "")
        return seconds_of(self.inspection.summary.ended_at or updated)

    @functools.cached_property
    def inherited_until(self) -> int:
        """The records up to this sequence number came from another run."""
        return self.inspection.kept.remember("inherited", None, self.database.inherited_until)

    @functools.cached_property
    def files(self) -> Mapping[str, bytes]:
        """The source files by logical path. The journal of a version-1 run has those that it came to."""
        if bundle := self.database.bundle:
            return bundle.sources
        imported = (self.inspection.read(sequence).value for sequence in self.fold.imports)
        texts = {
            str(document.get("path")): str(document["content"])
            for document in imported
            if isinstance(document, dict) and "content" in document
        }
        if sources := self.inspection.source.sources:
            texts[sources.root_document_path] = sources.content
            texts |= {component.path: component.content for component in sources.components}
        return {path: text.encode(errors="replace") for path, text in texts.items()}

    def record(self, sequence: int) -> Record | None:
        return self.inspection.read(sequence) if sequence else None

    def node(self, step: StepNode) -> NodeReport | None:
        return self.fold.graph.nodes[step.path][0] if step.path in self.fold.graph.nodes else None

    def is_inherited(self, step: StepNode) -> bool:
        """Whether a step's work was done in the run that this one was forked from."""
        if step.sequence > self.inherited_until:
            return False
        if step.latest:
            return step.latest <= self.inherited_until
        # A fork makes its last notes again, so they do not tell where the work was done.
        if inside := drawn_inside(step):
            return self.states.times(step)[1] is not None and all(map(self.is_inherited, inside))
        return True
