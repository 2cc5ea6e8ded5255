"""A build is killed around each commit and rename, and a new one repeats no write without a decision."""

import itertools
import shutil
import sys

import pytest

from perdure.errors import WorkflowCandidateError
from perdure.runs import lifecycle
from perdure.runs.build.start import build_invocation, start_build
from perdure.runs.load import Candidate, Document
from perdure.runs.status import all_runs
from support.building import making, write
from support.graphs import shell
from support.project import CRASHING, Execution, Project, until


def build_here(project):
    candidate = Candidate.read(Document(project.dir / "b.yaml"))
    plain = lifecycle.Invocation(Execution(), project.env, "tester")
    return start_build(project.store, candidate, build_invocation(candidate, plain, (), None))


def killed_at(project, side, number):
    """Returns the run, if one was stored; or False if the build came to its end first."""
    countdown = project.root / "countdown"
    countdown.write_text(str(number))
    launcher = [sys.executable, CRASHING, side, "SIGKILL", str(countdown)]
    if project.cli("build", "b.yaml", launcher=launcher).code == 0:
        return False
    until(lambda: not any(each.survivors for each in all_runs(project.store)[0]))
    return next(iter(all_runs(project.store)[0]), None)


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_kill_makes_a_new_build_repeat_a_write(tmp_path, side):
    refusals = 0
    for number in itertools.count(1):
        (root := tmp_path / str(number)).mkdir()
        with Project(root) as project:
            write(project, making("a", "echo a"), making("b", inputs={"x": "a.f"}))
            if (run := killed_at(project, side, number)) is False:
                break
            try:
                assert build_here(project) == "completed"
            except WorkflowCandidateError as refusal:
                assert refusal.code == "build.unfinished" and run.record.run_id in str(refusal)
                refusals += 1
                if project.resume(run.record.run_id).status != "completed":
                    assert project.status(run.record.run_id).holds and len(project.lines()) <= 2
                    assert len(set(project.lines())) == len(project.lines())
                    continue
                assert build_here(project) == "completed"
            assert (project.lines(), project.read("dist/b.txt")) == (["a", "b"], "a\n"), number
    assert 0 < refusals < number - 1


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("lost", ["project/.perdure", "runs/builds"])
def test_a_recorded_write_without_artifacts_is_not_repeated_whichever_note_is_lost(project, lost):
    hang = making("b", "[ -e ../go ] || { echo $$ > b.pid; exec sleep 60; }", needs=["a"], idempotent=True)
    write(project, shell("a", "echo a >> ledger"), hang)
    project.killed_during("b", "build", "b.yaml")
    run_id = all_runs(project.store)[0][0].record.run_id
    project.cli("resolve", run_id, "--kill")
    project.write("../go", "")
    shutil.rmtree(project.root / lost)
    refused = project.cli("build", "b.yaml")
    assert refused.code == 1 and "node a ran" in refused.err and f"perdure resume {run_id}" in refused.err
    assert project.cli("cancel", run_id).code == project.cli("build", "b.yaml").code == 0
    assert project.lines() == ["a", "b"] * 2 and not any((project.store.root / "builds").iterdir())
