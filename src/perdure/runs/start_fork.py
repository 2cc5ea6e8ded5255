"""Opens the run that `fork` or `retry` inherits from, and reads the new run's source and props."""

import contextlib
from collections.abc import Iterator

from perdure.definition.canonical_json import JsonObject
from perdure.errors import WorkflowCandidateError
from perdure.journal.state import Progress
from perdure.languages.loader import ALL_FENCES
from perdure.runs.client_types import Amendment, RetryChoices, RunSource
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, Document
from perdure.runs.open_run import open_source
from perdure.store.sqlite.paths import Store


@contextlib.contextmanager
def planned_fork(
    store: Store,
    source: RunSource,
    amendment: Amendment,
    invocation: Invocation,
    run_id: str | None,
    *,
    at: str | None = None,
    is_retry: bool = False,
    force: bool = False,
    choices: RetryChoices | None = None,
) -> Iterator[Fork]:
    with open_source(store, source) as opened:
        origin = Origin(opened.database, opened.sources)
        candidate, props = amended(origin, amendment, invocation)
        yield Fork(
            store,
            origin,
            candidate,
            props,
            invocation,
            run_id,
            at=at,
            is_retry=is_retry,
            force=force,
            choices=choices,
        )


def amended(origin: Origin, amendment: Amendment, invocation: Invocation) -> tuple[Candidate, JsonObject]:
    """Returns the new run's source, and the props that replace inherited ones."""
    if amendment.file is None:
        candidate = origin.retained(invocation)
    else:
        all_fences = bool((bundle := origin.database.bundle) and ALL_FENCES in bundle.sources)
        candidate = Candidate.read(Document(amendment.file, amendment.target, all_fences=all_fences))
    props = amendment.props
    try:
        if callable(props):
            props = props(candidate.workflow, origin.database.record.props)
        return candidate, candidate.workflow.stored_props({} if props is None else props)
    except WorkflowCandidateError:
        # A prop may seem to be missing because a reduction has removed it, which is the better message.
        Progress(origin.database.events()).require("inputs")
        raise
