"""`evict` and `forget`."""

import json
import signal
import sys

import pytest

from perdure import errors
from support.project import CRASHING, fence

NAMED = "---\nworkflow: {name: release, lock: one}\n---\n" + fence("echo ran >> ledger")


def test_an_evicted_run_leaves_a_tombstone_until_it_is_forgotten(project):
    project.start(NAMED)
    record = project.status().record
    assert project.cli("evict", "r").out == "workflow evict: r (evicted)\n"
    left = json.loads(project.store.files("r").tombstone.read_text())
    assert left.pop("evictedAt") >= record.updated_at
    times = {"createdAt": record.created_at, "updatedAt": record.updated_at}
    assert left == {"runId": "r", "name": "release", "status": "completed"} | times
    assert not any(b"ledger" in each for each in project.stored().values())
    assert project.cli("list", "--json").json() == []
    assert project.start(id="next").status == "completed"
    for words in ["status r", "status r/child", "resume r", "evict r", "start flow.md --id r"]:
        done = project.cli(*words.split())
        assert done.code == 1 and "run-not-retained" in done.err, words
    assert "run-not-retained" in project.cli("fork", "next", "--at", "1", "--id", "r").err
    assert project.lines() == ["ran"] * 2
    assert project.cli("forget", "r").out == "workflow forget: r (forgotten)\n"
    assert "run-not-found" in project.cli("status", "r").err
    assert (project.start().status, project.lines()) == ("completed", ["ran"] * 3)


def test_refusals_change_nothing(project):
    project.start("<Approve>Go on?</Approve>")
    before = project.stored()
    for words, why in [
        ("evict r", "invalid-request"),
        ("forget r", "invalid-request"),
        ("evict nothing", "run-not-found"),
        ("forget nothing", "run-not-found"),
    ]:
        done = project.cli(*words.split())
        assert done.code == 1 and why in done.err
    assert project.stored() == before


def test_prune_evicts_and_delete_leaves_nothing(project):
    for name in ("deleted", "release-1"):
        project.start("done", id=name)
    project.cli("delete", "deleted")
    assert project.cli("prune", "--older-than", "1ms").out.endswith("1 run evicted\n")
    project.start("done", id="release-10")
    assert "run-not-retained" in project.cli("status", "release-1").err
    assert "run-not-found" in project.cli("status", "deleted").err
    assert project.cli("delete", "release-1").out == "workflow delete: release-1 (tombstone)\n"
    assert list(project.stored()) == [project.store.files("release-10").database.name]


@pytest.mark.parametrize("side", ["before", "after"])
def test_an_eviction_that_is_cut_off_leaves_the_run(project, side):
    project.start("done")
    launcher = [sys.executable, CRASHING, side, "SIGKILL", str(project.write("countdown", "1"))]
    assert project.cli("evict", "r", launcher=launcher).code == -signal.SIGKILL
    assert project.status().state == "completed"
    project.cli("delete", "r")
    with pytest.raises(errors.WorkflowRunNotFoundError, match="run-not-found"):
        project.status()
    assert project.stored() == {}
