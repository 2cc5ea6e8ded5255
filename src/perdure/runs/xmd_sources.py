"""Fetches the source of a version-1 run through the reader that the host supplies, and checks all of it."""

import msgspec

from perdure.definition.canonical_json import Json
from perdure.definition.descriptor import GitDefinition
from perdure.definition.git_sources import LegacyReader, RetainedSources
from perdure.errors import (
    Diagnostic,
    LegacyWorkflowSourceMismatchError,
    LegacyWorkflowSourceReaderUnavailableError,
    LegacyWorkflowSourceUnavailableError,
)
from perdure.store.sqlite.database import RunDatabase

NO_INTENTS = Diagnostic(
    "warning",
    "legacy.no-intents",
    "xmd recorded no intents, so the step after its last record runs, even if it had begun",
)


def fetch_sources(definition: GitDefinition, retrieval: Json, reader: LegacyReader | None) -> RetainedSources:
    if reader is None:
        raise LegacyWorkflowSourceReaderUnavailableError(
            "this version-1 run keeps its source in Git; use a Git-capable XMD host, such as `perdure`"
        )
    try:
        response = reader(definition, retrieval)
    except LegacyWorkflowSourceUnavailableError:
        raise
    except Exception as error:
        raise LegacyWorkflowSourceUnavailableError("the reader could not get the run's source") from error
    try:
        sources = msgspec.convert(msgspec.to_builtins(response), RetainedSources)
    except (msgspec.ValidationError, TypeError):
        raise LegacyWorkflowSourceMismatchError("the reader's response is malformed") from None
    if not sources.describes(definition):
        raise LegacyWorkflowSourceMismatchError(
            "the reader's response does not describe the run's definition"
        )
    return sources


def sources_of(
    database: RunDatabase, reader: LegacyReader | None, checkout: str | None = None
) -> RetainedSources | None:
    """Returns None for a run that holds its own source. `checkout` replaces the repository that the run
    names."""
    if not isinstance(definition := database.record.descriptor, GitDefinition):
        return None
    stored = database.retrieval()
    sources = fetch_sources(
        definition, local_checkout(checkout) if checkout else stored and stored.metadata, reader
    )
    # The definition has no hash of the root document, but the journal has its text.
    for event in database.events(count=2):
        if (
            event.name == "__root__"
            and isinstance(event.value, dict)
            and event.value.get("content") != sources.content
        ):
            raise LegacyWorkflowSourceMismatchError(
                "the reader's document is not the one that the run began with"
            )
    return sources


def local_checkout(path: str) -> Json:
    return {"version": 1, "kind": "local-checkout", "checkout": path}
