"""The IDs that a writer gives its events, and the rewriting of a record that is not committed yet."""

import uuid

from perdure.runs.open_run import locked_run


def test_ids_are_uuids_whose_beginnings_tell_neighbours_apart(project):
    project.start("<Approve>Go?</Approve>")
    with locked_run(project.store, "r") as run:
        ids = [run.writer.append("{}") for _ in range(1_000)]
    assert len(set(ids)) == 1_000
    assert all(uuid.UUID(text).version == 4 and str(uuid.UUID(text)) == text for text in ids)
    assert len({text[:8] for text in ids[:32]}) == 32
