"""The manifest of a stored run."""

from perdure.definition.canonical_json import JsonObject
from perdure.evidence import manifest
from perdure.runs.status import look_at
from perdure.store.sqlite.database import RunDatabase


def manifest_of(database: RunDatabase) -> JsonObject:
    """Only the executor's lock tells a run that is under way from one that was killed."""
    return manifest.of_run(database, is_abandoned=look_at(database).state == "abandoned")
