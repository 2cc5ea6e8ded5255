"""A command never uses a file of the bundle that someone has edited on disk while the run waited."""

import json
import time

import pytest

from perdure.errors import WorkflowEnvironmentError
from support.project import fence, until

HEAD = "---\nworkflow: {files: [ops/job.sh]}\n---\n"
GATE = "<Approve>Go on?</Approve>\n"


def edit(project):
    """Later than the last step by more than a file's clock may lag."""
    started = time.time()
    until(lambda: project.write("ops/job.sh", "echo edited >> ledger").stat().st_ctime > started + 0.05)


@pytest.fixture
def project(project):
    project.write("ops/job.sh", "echo original >> ledger")
    return project


@pytest.mark.parametrize("script", ["bash ops/job.sh", ". ./ops/job.sh", 'cat "ops/job.sh" | sh'])
def test_it_is_refused_until_the_file_is_put_back(project, script):
    project.start(HEAD + fence(script) + GATE + fence(script))
    edit(project)
    with pytest.raises(WorkflowEnvironmentError, match=r"names ops/job\.sh, which has been edited"):
        project.approve()
    project.write("ops/job.sh", "echo original >> ledger")
    assert (project.resume().status, project.lines()) == ("completed", ["original"] * 2)


def test_so_is_a_workfiles(project):
    run = {"id": "job", "action": "shell.run", "with": {"script": "bash ops/job.sh"}}
    flow = {"files": ["ops/job.sh"], "steps": [{"id": "gate", "wait_for": {"event": "go"}}, run]}
    project.start(json.dumps(flow), file="flow.json")
    edit(project)
    assert project.cli("send", "go", "1").code == 0
    refused = project.cli("resume", "r")
    assert (refused.code, "$PERDURE_BUNDLE/ops/job.sh" in refused.err, project.lines()) == (1, True, [])


def test_the_runs_own_copy_is_always_there(project):
    project.start(HEAD + GATE + fence('bash "$PERDURE_BUNDLE/ops/job.sh" "${PERDURE_BUNDLE}"/ops/job.sh'))
    edit(project)
    assert (project.approve().status, project.lines()) == ("completed", ["original"])


def test_what_the_runs_own_step_has_changed_is_used(project):
    change, use = fence("echo 'echo changed >> ledger' > ops/job.sh"), fence("bash ops/job.sh")
    project.start(HEAD + change + use + GATE + use)
    assert (project.approve().status, project.lines()) == ("completed", ["changed"] * 2)
