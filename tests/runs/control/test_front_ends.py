"""Skipping, going back and unlocking, through the Python API and the JSON API."""

import pytest

import perdure
from support.project import fence
from support.served import Served

SOURCE = (
    "---\nworkflow:\n  lock: {key: db, keep_on_failure: true}\n---\n"
    + fence("echo one >> ledger", "bash exec id=one")
    + fence("exit 1", "bash exec id=two")
)


def test_python(project):
    project.start(SOURCE)
    given = {"store": project.store.root, "actor": "ann", "reason": "why"}
    with pytest.warns(UserWarning, match="makes these writes again"):
        assert perdure.retry("r", run_id="s", from_step="one", **given).status == "failed"
    perdure.unlock("s", **given)
    with pytest.warns(UserWarning, match="step two is skipped"):
        assert perdure.retry("s", run_id="t", skip=["two"], **given).status == "completed"
    decisions = project.status("t").to_json()["decisions"]
    assert [(each["kind"], each["by"]["actor"]) for each in decisions] == [("from", "ann"), ("skip", "ann")]


@pytest.mark.slow
def test_json(project):
    project.start(SOURCE)
    with Served(project) as server:
        post = server.client.post
        assert post("/api/runs/r/retry", json={"skip": ["two"]}).status_code >= 400
        assert post("/api/runs/r/retry", json={"id": "s", "from": "one"}).status_code == 201
        assert server.reaches("s", "failed")["keepsLock"]
        assert post("/api/runs/s/unlock", json={"reason": "why"}).json()["lockReleased"]["reason"] == "why"
        post("/api/runs/s/retry", json={"id": "t", "skip": ["two"], "reason": "why"})
        assert server.reaches("t", "completed")["originId"] == "r"
    assert project.lines() == ["one", "one"]
