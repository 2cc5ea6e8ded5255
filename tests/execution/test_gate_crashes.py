"""Kills each command of a two-person gate before and after everything that it commits."""

import itertools
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, Project, fence

RUNBOOK = '<Approve id="go" as="go" count={2} notStarter expires="1h">Go?</Approve>\n\n' + fence(
    "echo {go.by} > ledger", "bash idempotent exec"
)


def next_command(project):
    if not run_exists(project.store.files("r")):
        return "start", "flow.md", "--id", "r"
    run = project.status()
    if run.state == "waiting":
        assert project.lines() == []
        return "approve", "r", "go", "--actor", ("ann", "bob")[len(run.waits[0].approvals)]
    return None if run.state == "completed" else ("resume", "r")


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_neither_opens_the_gate_nor_strands_it(tmp_path, side):
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.write("flow.md", RUNBOOK)
            while words := next_command(project):
                result = project.cli(
                    *words, launcher=[sys.executable, CRASHING, side, "SIGKILL", str(countdown)]
                )
                assert result.code != 1, result.err
            (answer,) = project.records("suspension_answer")
            assert [each["by"] for each in answer["result"]["value"]["approvals"]] == ["ann", "bob"]
            assert project.lines() == ["bob"]
        if int(countdown.read_text()) > 0:
            break
    assert point > 4
