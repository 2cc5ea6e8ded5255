"""Kills a retry that skips a step at each of its commits."""

import itertools
import sys

import pytest

from support.project import CRASHING, Project, fence

SOURCE = (
    "---\nworkflow:\n  lock: {key: db, keep_on_failure: true}\n---\n"
    + fence("echo two >> ledger; false", "bash exec id=two")
    + fence("echo three >> ledger", "bash idempotent exec id=three")
)
RETRY = "retry", "r", "--id", "s", "--skip", "two", "--reason", "why"


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_the_step_never_runs_and_the_lock_is_never_lost_or_stranded(tmp_path, side):
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.start(SOURCE)
            project.write("other.md", SOURCE.replace("false", "true").replace("ledger", "other"))
            project.cli(*RETRY, launcher=[sys.executable, CRASHING, side, "SIGKILL", str(countdown)])
            if "three" not in project.lines():
                assert "workflow.lock" in project.cli("start", "other.md").err, point
            assert project.cli(*RETRY).code == 0, point
            assert project.lines().count("two") == 1 and "two" in project.status("s").progress.skipped
            assert project.cli("start", "other.md").code == 0, point
        if int(countdown.read_text()) > 0:
            break
    assert point > 3
