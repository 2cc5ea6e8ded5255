"""A lock that stays with a failed run."""

import pytest

from perdure.errors import WorkflowRunBusyError
from perdure.runs.client import LocalClient
from perdure.runs.load import Candidate, Document
from support.project import fence

SOURCE = "---\nworkflow:\n  lock: {key: db, keep_on_failure: true}\n---\n" + fence("test -e fixed")


def assert_kept_by(project, run):
    with pytest.raises(WorkflowRunBusyError, match=f"perdure unlock {run}"):
        project.start(id="other")


def test_it_passes_down_a_chain_of_retries_until_one_completes(project):
    assert project.start(SOURCE).status == "failed"
    assert_kept_by(project, "r")
    assert project.cli("retry", "r", "--id", "s").code == 1
    assert_kept_by(project, "s")
    assert "keeps no lock" in project.cli("unlock", "r").err
    project.write("fixed", "")
    assert project.cli("retry", "s").code == 0
    assert project.start(id="other").status == "completed"


def test_someone_can_release_it(project):
    project.start(SOURCE)
    assert project.cli("unlock", "r", "--reason", "restored").code == 0
    assert "tester released its lock: restored" in project.cli("status", "r").out
    assert project.start(id="next").status == "failed"
    assert "perdure unlock next" in project.cli("retry", "r").err


def test_a_plain_lock_is_free_after_a_failure(project):
    project.start(SOURCE.replace("true", "false"))
    assert project.start(id="other").status == "failed"


def test_a_retry_goes_ahead_of_a_run_that_waits_its_turn(project):
    project.start(SOURCE)
    client = LocalClient(project.store, project.env)
    client.enqueue(
        Candidate.read(Document(project.dir / "flow.md")), {}, project.dir, run_id="q", may_wait=True
    )
    with pytest.raises(WorkflowRunBusyError, match="perdure unlock r"):
        project.resume("q")
    project.write("fixed", "")
    assert project.cli("retry", "r").code == 0
    assert project.resume("q").status == "completed"
