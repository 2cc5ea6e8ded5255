"""Kills a run with a shell session at each commit. Every fence must still see the same shell."""

import itertools
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, Project, fence


def safe(script):
    return fence(script, "bash idempotent exec")


SPAWNS = "".join(f"<Spawn>\n{safe(f'word+={n}')}{safe(f'say {n} $word')}</Spawn>\n" for n in (1, 2))
RUNBOOK = f"""---
workflow:
  shell: session
---
{safe('say() { echo "$*" >> "$HOME_DIR/said"; }; HOME_DIR=$PWD; list=(a "b c"); mkdir -p d; cd d')}
{fence("export TOKEN=$(echo hush-hush | tr h b)", "bash secret idempotent exec")}
<Try>
{safe("word=w; list+=(d); exit 3")}<Catch>Caught.</Catch></Try>
{fence('late=1; echo once >> "$HOME_DIR/ledger"', "bash exec id=unsafe")}
<All>
{SPAWNS}</All>
{safe('say "${#list[@]} $word $late ${PWD##*/} $(printenv TOKEN)"')}"""


def next_command(project):
    if not run_exists(project.store.files("r")):
        return ["start", "flow.md", "--id", "r"]
    run = project.status()
    if run.state == "held":
        done = ["--done", "--result", '{"variables": {"late": "1"}}']
        return ["resolve", "r", "unsafe", *(done if project.lines() else ["--again"])]
    return None if run.state == "completed" else ["resume", "r"]


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.slow
def test_a_crash_at_any_commit_leaves_the_session_as_it_was(tmp_path, side):
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        launcher = [sys.executable, CRASHING, side, "SIGKILL", str(countdown)]
        with Project(root) as project:
            project.write("flow.md", RUNBOOK)
            for words in itertools.islice(iter(lambda: next_command(project), None), 6):
                result = project.cli(*words, launcher=launcher)
                assert result.code != 1, (point, result.err)
                assert not any(b"busb" in content for content in project.stored().values())
            assert project.status().state == "completed"
            assert set(project.lines("said")) == {"1 w1", "2 w2", "3 w 1 d busb-busb"}, point
            assert project.lines() == ["once"]
        if int(countdown.read_text()) > 0:
            break
    assert point > 8
