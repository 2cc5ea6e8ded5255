"""For programs that keep runs on others' behalf: storage, trusted creation, and the current run.

Most programs need only the functions of `perdure` itself.
"""

import contextlib
import copy
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import canonical_json
from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.descriptor import (
    Definition,
    GitDefinition,
    GitWorkflowRun,
    SourceBundleDefinition,
    SourceBundleWorkflowRun,
    WorkflowRun,
    parse_definition,
    parse_workflow_run,
    workflow_run,
)
from perdure.definition.git_sources import LegacyReader, RetainedComponent, RetainedSources
from perdure.errors import WorkflowDefinitionError, WorkflowRequestError, WorkflowRunNotFoundError
from perdure.execution.current_run import CURRENT, installed
from perdure.execution.host import Host
from perdure.journal.timestamps import timestamp
from perdure.legacy.git import read_git_sources, resolve_commit
from perdure.runs import lifecycle, xmd_sources
from perdure.runs.actors import default_actor
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.store.models import RunRecord
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import creating

__all__ = [
    "GitDefinition",
    "GitRunCreation",
    "GitWorkflowRun",
    "RetainedComponent",
    "RetainedSources",
    "RunRecord",
    "SourceBundleDefinition",
    "SourceBundleRunCreation",
    "SourceBundleWorkflowRun",
    "WorkflowLifecycle",
    "WorkflowRunStorage",
    "describe_bundle",
    "get_workflow_run",
    "parse_definition",
    "read_git_sources",
    "retained_workflow_installation",
    "workflow_installation",
]


class GitRunCreation(Struct, frozen=True):
    definition: GitDefinition
    base: str
    props: JsonObject
    retrieval: Json = None


class SourceBundleRunCreation(Struct, frozen=True):
    definition: SourceBundleDefinition
    source_snapshot: Sequence[tuple[str, bytes | bytearray]]
    """A path and its bytes for each of the definition's sources, in the same order."""
    props: JsonObject
    retrieval: Json = None


def describe_bundle(
    entrypoint: str,
    sources: dict[str, bytes],
    components: dict[str, str] | None = None,
    target: str | None = None,
) -> SourceBundleDefinition:
    """Returns the definition of these files. `components` maps each declared name to a logical path."""
    return Bundle.of(entrypoint, sources, components, target).definition


class WorkflowRunStorage:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        """Without a `root`, it uses the same store as the command line."""
        self._store = Store.at(root, os.environ)

    def create(self, run_id: str, definition: GitDefinition, base: str, props: JsonObject) -> RunRecord:
        """Makes a version-1 run with an empty journal, or finds the same one. A version-2 definition is
        refused, since it would come without its bytes."""
        checked = _checked(definition)
        if not isinstance(checked, GitDefinition):
            raise WorkflowDefinitionError(
                "create() takes only a version-1 definition; use WorkflowLifecycle.begin()"
            )
        base, props = _base(base), canonical_json.owned_object(props, "props")
        with executor_lock(files := self._store.files(run_id)):
            with contextlib.suppress(WorkflowRunNotFoundError):
                lifecycle.check_reuse(record := self.lookup(run_id), checked, base, props)
                return record
            with creating(files, run_id, checked, base, props, timestamp(time.time())):
                pass
        return self.lookup(run_id)

    def lookup(self, run_id: str) -> RunRecord:
        """Verifies a whole run of either version, and returns its record."""
        with open_run(self._store.files(run_id), run_id) as database:
            return database.record


class WorkflowLifecycle:
    """Makes runs and executes nothing. `perdure.resume` executes them."""

    def __init__(self, storage: WorkflowRunStorage, legacy_reader: LegacyReader | None = None) -> None:
        self._store = storage._store
        self._invocation = Invocation(Host(), os.environ, default_actor(), legacy_reader=legacy_reader)

    def begin(self, run_id: str, creation: GitRunCreation | SourceBundleRunCreation) -> WorkflowRun:
        """Commits the run, its source and its first execution at once, or finds the same run."""
        with lifecycle.opened_or_created(self._store, *self._owned(creation), self._invocation, run_id) as (
            run,
            _,
        ):
            return workflow_run(run_id, run.record.descriptor, run.record.base)

    def fork(
        self, run_id: str, source_run_id: str, at: str, creation: GitRunCreation | SourceBundleRunCreation
    ) -> WorkflowRun:
        with self._planned(run_id, source_run_id, at, creation) as (fork, value), fork.admitted():
            return value

    def stage_fork(
        self, run_id: str, source_run_id: str, at: str, creation: GitRunCreation | SourceBundleRunCreation
    ) -> WorkflowRun:
        """Makes every check of `fork`, and leaves nothing in the store."""
        with self._planned(run_id, source_run_id, at, creation) as (fork, value):
            fork.check()
            return value

    @contextlib.contextmanager
    def _planned(
        self, run_id: str, source_run_id: str, at: str, creation: GitRunCreation | SourceBundleRunCreation
    ) -> Iterator[tuple[Fork, WorkflowRun]]:
        candidate, props = self._owned(creation)
        base = candidate.retained if isinstance(candidate.retained, str) else None
        with open_run(self._store.files(source_run_id), source_run_id) as source:
            fork = Fork(self._store, Origin(source), candidate, props, self._invocation, run_id, at=at)
            yield fork, workflow_run(run_id, candidate.definition, base)

    def _owned(self, creation: GitRunCreation | SourceBundleRunCreation) -> tuple[Candidate, JsonObject]:
        """Copies first, so that nothing which the caller does afterwards can change what was checked."""
        definition, props = (
            _checked(creation.definition),
            canonical_json.owned_object(creation.props, "props"),
        )
        retrieval = canonical_json.owned(creation.retrieval, "retrieval")
        if isinstance(creation, GitRunCreation) and isinstance(definition, GitDefinition):
            sources = xmd_sources.fetch_sources(
                definition, copy.deepcopy(retrieval), self._invocation.legacy_reader
            )
            candidate = Candidate.of_git(definition, _base(creation.base), sources)
        elif isinstance(creation, SourceBundleRunCreation) and isinstance(definition, SourceBundleDefinition):
            candidate = Candidate.of(Bundle(definition, creation.source_snapshot))
        else:
            raise WorkflowDefinitionError("the definition is not of its creation's version")
        return replace(candidate, retrieval=retrieval), props


def get_workflow_run() -> WorkflowRun:
    """Returns the run that an execution has installed for its callbacks, or that a `with` block has."""
    if (run := CURRENT.get()) is None:
        raise WorkflowRequestError("no workflow run is installed here")
    return run


def retained_workflow_installation(
    run: WorkflowRun | JsonObject,
) -> contextlib.AbstractContextManager[WorkflowRun]:
    """Installs a run that exists, given as a value or as the JSON with which its journal begins."""
    return installed(parse_workflow_run(run if isinstance(run, dict) else run.to_json()))


def workflow_installation(
    base: str, directory: str | os.PathLike[str] = "."
) -> contextlib.AbstractContextManager[WorkflowRun]:
    """Installs a new version-1 identity, pinned to the commit that `base` names in a Git repository."""
    return installed(GitWorkflowRun(str(uuid.uuid4()), _base(base), resolve_commit(base, Path(directory))))


def _checked(definition: Definition) -> Definition:
    """Passes the definition through the parser, which checks more than its constructor does."""
    return parse_definition(msgspec.json.decode(msgspec.json.encode(definition)))


def _base(base: str) -> str:
    if not isinstance(base, str) or not base or "\0" in base or not canonical_json.is_unicode(base):
        raise WorkflowRequestError("a base is text that is not empty")
    return base
