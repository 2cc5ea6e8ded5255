"""Makes a run's dependencies unavailable for a while, by really taking them from its project and its file."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator

from perdure.definition.canonical_json import JsonObject
from perdure.errors import PerdureError, WorkflowDefinitionCorruptError, WorkflowDefinitionSourceMissingError
from perdure.store.sqlite.paths import RunFiles
from perdure.testing.adapter.deployment import Deployment

_REASONS = {
    WorkflowDefinitionSourceMissingError: "content-unavailable",
    WorkflowDefinitionCorruptError: "digest-mismatch",
}
_OF_PATH = "source_hash = (SELECT source_hash FROM workflow_definition_source WHERE path = ?)"


@contextlib.contextmanager
def available(deployment: Deployment, files: RunFiles, dependencies: Iterable[JsonObject]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for each in dependencies:
            file = deployment.project / each["path"]
            stack.callback(deployment.write, each["path"], file.read_text("utf-8"))
            file.unlink()
            if each["source"] == "mismatch":
                deployment.write(each["path"], each["content"])
            if each["source"] != "retained":
                stack.enter_context(_replaced(files, each["path"], each.get("content")))
        yield


def refusal(error: PerdureError) -> JsonObject | None:
    """The protocol's diagnostic, if the error is about a dependency."""
    reason = _REASONS.get(type(error))
    return {"code": "deployment.dependency", "reason": reason} if reason else None


@contextlib.contextmanager
def _replaced(files: RunFiles, path: str, content: str | None) -> Iterator[None]:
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
