"""The half of the client that only reads runs. `runs.client` adds the operations that change them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from perdure.runs.client_types import RunSource
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.definition.canonical_json import JsonObject
    from perdure.execution.sealed_values import Outputs
    from perdure.journal.output import LogEntry
    from perdure.runs.children import FoundRun
    from perdure.runs.files import RetainedFiles
    from perdure.runs.fold_cache import FoldCache
    from perdure.runs.inspect import Inspection
    from perdure.runs.open_run import OpenSource
    from perdure.runs.run_index import IndexEntry, Listing, Query
    from perdure.runs.run_list import RunTable
    from perdure.runs.snapshot import Run
    from perdure.runs.status import RunStatus


class RunQueries:
    """Each method imports what it needs when it is called, so that a command pays for no other."""

    def __init__(self, store: Store, environment: Mapping[str, str]) -> None:
        self._folds: FoldCache | None = None
        self.store = store
        self._environment = environment

    def keep_folds(self) -> None:
        """From now on, `inspect` reads only the new records of the runs that it has last read."""
        from perdure.runs.fold_cache import FoldCache

        self._folds = FoldCache()

    # Naming a run

    def full_id(self, prefix: str, *, changing: bool) -> str:
        """Expands the beginning of an ID that a person has typed. All other methods take whole IDs."""
        from perdure.runs.open_run import full_id

        return prefix if self.child(prefix) else full_id(self.store, prefix, changing=changing)

    def root_id(self, run_id: str) -> str:
        """Returns the ID unchanged, and refuses that of a child run."""
        if isinstance(run_id, str) and "/" in run_id:
            from perdure.runs.children import refuse_child

            refuse_child(self.store, run_id)
        return run_id

    def _root_source(self, source: RunSource) -> RunSource:
        return source if isinstance(source, Path) else self.root_id(source)

    # One run

    def status(self, run_id: str) -> RunStatus:
        from perdure.runs.status import status

        return status(self.store, self.root_id(run_id))

    def child(self, run_id: str) -> FoundRun | None:
        """Returns None if the ID is not that of a child run."""
        if not (isinstance(run_id, str) and "/" in run_id):
            return None
        from perdure.runs import children

        return children.find(self.store, run_id)

    def needs_resume(self, run_id: str) -> bool:
        """Whether a decision on the run waits for a `resume`, because no executor or server has the run."""
        from perdure.store.sqlite.locks import has_executor

        files = self.store.files(run_id)
        return not (files.served.exists() or has_executor(files))

    def retried_as(self, run: RunStatus) -> str | None:
        """The ID of the run that went on from this one's failure, if that run is still stored."""
        from perdure.runs.fork.safety_checks import retried_as
        from perdure.store.sqlite.database import run_exists

        successor = retried_as(self.store, run.record)
        return successor if successor and run_exists(self.store.files(successor)) else None

    def snapshot(self, source: RunSource, outputs: Outputs | None = None) -> Run:
        """The whole run as one value. `outputs` are those that an execution has just handed to its host."""
        from perdure.runs import snapshot

        if isinstance(source, str) and (child := self.child(source)):
            return snapshot.of_child(child)
        return snapshot.of_run(self.store, source, self._environment, outputs)

    def open(self, source: RunSource) -> contextlib.AbstractContextManager[OpenSource]:
        """Opens a root run for a reader that goes through its journal once."""
        from perdure.runs.open_run import open_source

        return open_source(self.store, self._root_source(source))

    def inspect(self, source: RunSource) -> contextlib.AbstractContextManager[Inspection]:
        """Opens a run or a child run for questions about its steps."""
        from perdure.runs.inspect import inspected

        return inspected(self.store, source, self._folds)

    def inspect_in_detail(self, source: RunSource) -> contextlib.AbstractContextManager[Inspection]:
        """Opens a root run for its page, its report or its manifest."""
        from perdure.runs.inspect import inspected

        return inspected(self.store, self._root_source(source), self._folds, detailed=True)

    def logs(
        self, source: RunSource, *, step: str | None = None, follow: bool = False
    ) -> Iterator[LogEntry | None]:
        """The output of a run, a child run or one step. With `follow`, None comes before each pause."""
        from perdure.runs.children import split_id
        from perdure.runs.logs import read_log
        from perdure.runs.open_run import open_source

        root, call = split_id(self.store, source) if isinstance(source, str) else (source, None)
        with open_source(self.store, root) as opened:
            yield from read_log(opened.database, call, step, follow=follow)

    def manifest(self, source: RunSource) -> JsonObject:
        from perdure.evidence.manifest import completed

        with self.inspect_in_detail(source) as inspection:
            return completed(inspection.manifest())

    def files(self, source: RunSource, *, at: str | None = None, to: Path | None = None) -> RetainedFiles:
        """Lists the retained files as they were `at` an event or step, and extracts them `to` a folder."""
        from perdure.runs.files import retained_files

        return retained_files(self.store, self._root_source(source), at, to, self._environment)

    def reconstruct(self, source: RunSource) -> JsonObject:
        """What `replay --reconstruct --json` prints."""
        from perdure.runs.open_run import open_source
        from perdure.runs.replay.reconstruct import reconstruct

        with open_source(self.store, self._root_source(source), lenient=True) as opened:
            return reconstruct(opened.database)

    def reevaluate(self, source: RunSource) -> JsonObject:
        """What `replay --reevaluate --json` prints."""
        from perdure.runs.open_run import open_source
        from perdure.runs.replay.reconstruct import reevaluate

        with open_source(self.store, self._root_source(source), lenient=True) as opened:
            return reevaluate(opened.database, self._environment)

    # Many runs

    def entries(self, query: Query) -> list[IndexEntry]:
        """The index's entries for the matching runs, newest first."""
        from perdure.runs import run_index

        return run_index.ask(self.store, lambda index: index.entries(query))

    def search(self, query: Query, *, is_watched: bool = False) -> Listing:
        """One page of matching runs, with totals. `is_watched` says that a server keeps the index current."""
        from perdure.runs import run_index

        return run_index.ask(self.store, lambda index: index.listing(query), is_watched=is_watched)

    def list_runs(
        self,
        *,
        status: str | None = None,
        workflow: str | None = None,
        name: str | None = None,
        with_children: bool = False,
        verify: bool = False,
        with_details: bool = False,
    ) -> RunTable:
        """All matching runs, newest first. `status` may also be a state. `verify` opens every run."""
        from perdure.runs import run_list

        if verify or with_children:
            return run_list.from_files(
                self.store, status, workflow, name, with_children=with_children, with_details=with_details
            )
        return run_list.from_index(self.store, status, workflow, name, with_details=with_details)
