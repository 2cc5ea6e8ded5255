"""The IDs that a writer gives its events, and the rewriting of a record that is not committed yet."""

import uuid

from perdure.journal import codec
from perdure.journal.records import CleanupSkipped, Printed
from perdure.runs.open_run import locked_run

AT = "2026-01-01T00:00:00.000Z"


def test_ids_are_uuids_whose_beginnings_tell_neighbours_apart(project):
    project.start("<Approve>Go?</Approve>")
    with locked_run(project.store, "r") as run:
        ids = [run.writer.append("{}") for _ in range(1_000)]
    assert len(set(ids)) == 1_000
    assert all(uuid.UUID(text).version == 4 and str(uuid.UUID(text)) == text for text in ids)
    assert len({text[:8] for text in ids[:32]}) == 32


def test_the_last_record_is_replaced_though_other_statements_follow_it(project):
    project.start("<Approve>Go?</Approve>")
    printed, skipped = codec.encode(Printed(at=AT)), codec.encode(CleanupSkipped(at=AT))
    with locked_run(project.store, "r") as run:
        ids = [run.writer.append(printed), run.writer.append(printed)]
        run.writer.set_status("suspended", None, AT)
        run.writer.replace_last(skipped)
        run.writer.commit()
    rows = project.sql("SELECT event_id, record FROM journal_events ORDER BY sequence")[-2:]
    assert rows == [(ids[0], printed), (ids[1], skipped)]
