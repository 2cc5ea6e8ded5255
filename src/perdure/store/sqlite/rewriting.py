"""The changes that take something out of a run's database. They wait for the writer's next commit."""

from perdure.errors import WorkflowRunBusyError
from perdure.journal.records import Question, Record
from perdure.store.local import disk
from perdure.store.sqlite.writer import RunWriter, question_fingerprint
from perdure.store.workspace import trees


def replace_record(writer: RunWriter, event: Record) -> None:
    writer.batch.add("UPDATE journal_events SET record = ? WHERE event_id = ?", event.text, event.id)
    if isinstance(event, Question):
        statement = (
            "UPDATE workflow_suspension_answers SET request_fingerprint = ? WHERE request_event_id = ?"
        )
        writer.batch.add(statement, question_fingerprint(event), event.id)


def drop_props(writer: RunWriter) -> None:
    writer.batch.add("UPDATE workflow_run SET props = '{}'")


def drop_answers(writer: RunWriter, wait: str | None = None) -> None:
    """Drops the answer to one wait, or else all answers."""
    statement = "DELETE FROM workflow_suspension_answers WHERE ? IS NULL OR suspension_id = ?"
    writer.batch.add(statement, wait, wait)


def drop_files(writer: RunWriter) -> None:
    """A root's ID is a digest of its files, so every event moves to the empty root."""
    writer.workspace.publish(trees.empty_tree())
    add, root = writer.batch.add, writer.workspace.root
    add("UPDATE journal_events SET workspace_root_id = ? WHERE workspace_root_id != ?", root, root)
    add("UPDATE workflow_fork_lineage SET checkpoint_workspace_root_id = ?", root)
    add("DELETE FROM workspace_roots WHERE root_id != ?", root)
    for table in ("vfs_manifests", "vfs_blob_bytes", "vfs_blobs"):
        add(f"DELETE FROM {table}")


def scrub(writer: RunWriter) -> None:
    """Leaves nothing in the file or its log but the rows that there are now."""
    connection = writer.batch.connection
    with disk.storage_errors():
        connection.execute("VACUUM")
        ((is_blocked, _, _),) = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    if is_blocked:
        raise WorkflowRunBusyError(
            "the run is reduced, but another process is still reading it as it was, so the removed bytes"
            " are still in its file; reduce it again once that process has ended"
        )
