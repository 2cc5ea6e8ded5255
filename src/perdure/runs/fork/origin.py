"""The run that a fork, a retry or a successor inherits from."""

from functools import cached_property

from msgspec import Struct

from perdure.definition.git_sources import RetainedSources
from perdure.errors import LegacyWorkflowSourceUnavailableError
from perdure.execution.locations import RunLocations
from perdure.journal import writes
from perdure.journal.records import Record, Reduced
from perdure.journal.state import Progress
from perdure.runs import xmd_sources
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.store.sqlite.database import RunDatabase


class Origin(Struct, frozen=True, dict=True):
    """A stored run, or an artifact's with its sources. All that is read of it is from one snapshot."""

    database: RunDatabase
    sources: RetainedSources | None = None

    @cached_property
    def progress(self) -> Progress:
        return Progress(self._journal)

    @cached_property
    def events(self) -> list[Record]:
        """Their payloads can be read only while the database is open."""
        return [record for record in self._journal if not isinstance(record, Reduced)]

    @cached_property
    def _journal(self) -> list[Record]:
        return list(self.database.events(light=True))

    @cached_property
    def writes(self) -> list[writes.Write]:
        return writes.writes(self.events)

    @cached_property
    def locations(self) -> RunLocations:
        stored = self.database.retrieval()
        return RunLocations.stored(stored and stored.metadata)

    def retained(self, invocation: Invocation) -> Candidate:
        """Returns its own source, as a definition for a new run."""
        if self.database.bundle:
            return Candidate.of(self.database.bundle)
        try:
            sources = self.sources or xmd_sources.sources_of(self.database, invocation.legacy_reader)
        except LegacyWorkflowSourceUnavailableError:
            if not invocation.directory:
                raise
            sources = xmd_sources.sources_of(
                self.database, invocation.legacy_reader, str(invocation.directory)
            )
        assert sources is not None
        return Candidate.converted(sources)
