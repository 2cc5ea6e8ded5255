"""Makes a run's dependencies unavailable for a while, by taking them out of its project and its file."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator

from perdure.definition.canonical_json import JsonObject
from perdure.errors import PerdureError, WorkflowDefinitionCorruptError, WorkflowDefinitionSourceMissingError
from perdure.store.sqlite.paths import RunFiles
from perdure.testing.adapter.deployment import RUN_ID, Deployment

_REASONS = {
    WorkflowDefinitionSourceMissingError: "content-unavailable",
    WorkflowDefinitionCorruptError: "digest-mismatch",
}
_OF_PATH = "source_hash = (SELECT source_hash FROM workflow_definition_source WHERE path = ?)"


@contextlib.contextmanager
def altered(deployment: Deployment, changes: Iterable[JsonObject]) -> Iterator[None]:
    """Each change is an entry of a case's `dependencies`."""
    files = deployment.store.files(RUN_ID)
    with contextlib.ExitStack() as stack:
        for change in changes:
            file = deployment.project / change["path"]
            stack.callback(deployment.write, change["path"], file.read_text("utf-8"))
            file.unlink()
            if change["source"] == "mismatch":
                deployment.write(change["path"], change["content"])
            if change["source"] != "retained":
                stack.enter_context(_stored_copy_replaced(files, change["path"], change.get("content")))
        yield


def diagnostic_for(error: PerdureError) -> JsonObject | None:
    """Returns the protocol's diagnostic, if the error is about a dependency."""
    reason = _REASONS.get(type(error))
    return {"code": "deployment.dependency", "reason": reason} if reason else None


@contextlib.contextmanager
def _stored_copy_replaced(files: RunFiles, path: str, content: str | None) -> Iterator[None]:
    def execute(statement: str, *parameters: object) -> list[tuple[object, ...]]:
        with contextlib.closing(sqlite3.connect(files.database)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    put = (
        "INSERT OR REPLACE INTO workflow_definition_blob (source_hash, byte_length, content) VALUES (?, ?, ?)"
    )
    (row,) = execute(
        f"DELETE FROM workflow_definition_blob WHERE {_OF_PATH} RETURNING source_hash, byte_length, content",
        path,
    )
    if content is not None:
        execute(put, row[0], len(content.encode()), content.encode())
    try:
        yield
    finally:
        execute(put, *row)
