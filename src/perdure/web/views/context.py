"""What the views of one run share, worked out once."""

import functools
from collections.abc import Mapping

from perdure.definition.git_sources import RetainedSources
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.timestamps import seconds_of
from perdure.runs.inspect import Inspection, Record
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase
from perdure.web.views.steps import Step, Steps
from perdure.web.views.text import Wording


class Reading:
    """It is of use for as long as its database is open."""

    def __init__(
        self,
        database: RunDatabase,
        sources: RetainedSources | None = None,
        *,
        now: float | None = None,
    ) -> None:
        """`sources` are those of a version-1 run. What is still open lasts until `now`, or else until the
        run's last record."""
        self.database = database
        self.inspection = Inspection(database)
        self.run = self.inspection.run
        self.wording = Wording()
        self._sources = sources
        self.now = now

    @functools.cached_property
    def record(self) -> Record:
        return self.inspection.record()

    @functools.cached_property
    def notes(self) -> GraphNotes:
        return GraphNotes(self.inspection.events)

    @functools.cached_property
    def inherited(self) -> frozenset[str]:
        """The IDs of the events that came from another run."""
        return frozenset(self.database.inherited())

    @functools.cached_property
    def steps(self) -> list[Step]:
        """Each is followed by those inside it."""
        return Steps(self.inspection, self.notes, self.inherited, self.until).in_order()

    @functools.cached_property
    def until(self) -> float:
        if self.now is not None and self.run.record.status not in ENDED:
            return self.now
        last = self.run.progress.last
        at = max(self.run.record.updated_at, last.facts.at if last and last.facts else "")
        return seconds_of(self.inspection.summary.ended_at or at)

    @functools.cached_property
    def files(self) -> Mapping[str, bytes]:
        """By logical path. The journal of a version-1 run has the documents that it came to."""
        if bundle := self.database.bundle:
            return bundle.sources
        imports = (each.value for each in self.inspection.events if each.type == "import_component")
        texts = {
            str(each.get("path")): str(each["content"])
            for each in imports
            if isinstance(each, dict) and "content" in each
        }
        if sources := self._sources:
            texts[sources.root_document_path] = sources.content
            texts |= {each.path: each.content for each in sources.components}
        return {path: text.encode(errors="replace") for path, text in texts.items()}
