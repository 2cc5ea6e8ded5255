"""Kills the runner at every commit and every sync of a run with hooks."""

import itertools
import json
import signal
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, Project, fence

NOTE = [{"run": 'echo "$PERDURE_EVENT $PERDURE_IDEMPOTENCY_KEY" >> fired'}]
ON = dict.fromkeys(("waiting", "held", "failed", "completed", "cancelled"), NOTE)
RUNBOOK = f"---\nworkflow: {json.dumps({'on': ON})}\n---\n<Approve>Go?</Approve>\n" + fence(
    "[ ! -e broken ]", "bash idempotent exec"
)


def see_through(project, launcher, ending):
    """Resumes once more after each kill, as `status` advises. Returns how many kills there were."""
    kills, was_killed = 0, False
    for _ in range(10):
        state = project.status().state if run_exists(project.store.files("r")) else None
        if state is None:
            words = ["start", "flow.md", "--id", "r"]
        elif was_killed or state not in ("waiting", ending):
            words = ["resume", "r"]
        elif state == ending:
            return kills
        else:
            words = ["cancel", "r"] if ending == "cancelled" else ["answer", "r", '{"approved": true}']
        was_killed = project.cli(*words, launcher=launcher).code == -signal.SIGKILL
        kills += was_killed
    raise AssertionError("the run does not reach its end")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("side", "ending"), [("before+syncs", "completed"), ("after", "failed"), ("after", "cancelled")]
)
def test_a_kill_at_any_commit_loses_no_hook_and_repeats_at_most_one(tmp_path, side, ending):
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.write("flow.md", RUNBOOK)
            if ending == "failed":
                project.write("broken", "")
            kills = see_through(project, [sys.executable, CRASHING, side, "SIGKILL", str(countdown)], ending)
            fired = project.lines("fired")
        # A repeat has the key of the first.
        assert [line.split()[0] for line in dict.fromkeys(fired)] == ["waiting", ending], point
        assert len(fired) <= 2 + kills
        if not kills:
            break
    assert point > 4
