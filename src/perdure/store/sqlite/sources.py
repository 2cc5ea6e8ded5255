"""The retained source of a version-2 run: written once, and verified whole on every read."""

import sqlite3

from perdure.definition.bundle import Bundle
from perdure.definition.descriptor import SourceBundleDefinition
from perdure.errors import (
    WorkflowDefinitionCorruptError,
    WorkflowDefinitionError,
    WorkflowDefinitionSourceMissingError,
)
from perdure.store.sqlite.batch import Batch


def retain(batch: Batch, bundle: Bundle) -> None:
    for source in bundle.definition.sources:
        blob = source.source_hash, source.byte_length, bundle.sources[source.path]
        batch.add("INSERT OR IGNORE INTO workflow_definition_blob VALUES (?, ?, ?)", *blob)
        batch.add("INSERT INTO workflow_definition_source VALUES (?, ?)", source.path, source.source_hash)


def read(connection: sqlite3.Connection, definition: SourceBundleDefinition) -> Bundle:
    manifest = dict(connection.execute("SELECT path, source_hash FROM workflow_definition_source"))
    rows = connection.execute("SELECT source_hash, byte_length, content FROM workflow_definition_blob")
    blobs = {key: (length, content) for key, length, content in rows}
    expected = {source.path: source.source_hash for source in definition.sources}

    # What is there and wrong is corruption, even if something is missing as a result.
    if manifest.items() - expected.items() or blobs.keys() - expected.values():
        raise _corrupt("it holds an entry that its definition does not name")
    if expected.keys() - manifest.keys() or set(expected.values()) - blobs.keys():
        raise WorkflowDefinitionSourceMissingError("part of the run's retained source is missing")
    if any(length != len(content) for length, content in blobs.values()):
        raise _corrupt("a source does not have its recorded length")
    try:
        return Bundle(definition, [(path, blobs[key][1]) for path, key in expected.items()])
    except WorkflowDefinitionError as error:
        raise _corrupt(str(error)) from None


def _corrupt(fault: str) -> WorkflowDefinitionCorruptError:
    return WorkflowDefinitionCorruptError(f"the run's retained source is corrupt: {fault}")
