import shutil

import pytest

from perdure.errors import WorkflowEnvironmentError, WorkflowRunBusyError
from support.project import fence

GATE = "<Approve>Go on?</Approve>\n"


def test_a_pinned_variable_may_change_only_on_request(project):
    project.env["PROFILE"] = "staging"
    project.start("---\nworkflow: {env: [PROFILE]}\n---\n" + GATE * 2)
    project.answer({"approved": True})
    project.env["PROFILE"] = "production"
    before = project.stored()
    with pytest.raises(WorkflowEnvironmentError, match=r"'staging' and is now 'production'.*--accept-drift"):
        project.resume()
    assert project.stored() == before
    assert project.cli("resume", "r", "--accept-drift").code == 2
    assert project.records("drift_accepted")[0]["description"]["perdure"]["by"]["actor"] == "tester"
    assert "$PROFILE was" in project.status().waits[0].request["message"]
    assert [project.approve().status for _ in range(2)] == ["suspended", "completed"]


def test_a_required_program_is_looked_for_before_the_first_step(project):
    with pytest.raises(WorkflowEnvironmentError, match="needs no-such-tool to be"):
        project.start("---\nworkflow: {requires: [bash, no-such-tool]}\n---\n" + fence("echo > ledger"))
    assert project.lines() == []


LOCKED = "---\nprops: {to: {type: string}}\nworkflow: {lock: 'deploy-{props.to}'}\n---\n" + GATE


@pytest.mark.parametrize("end", ["cancel", "delete", "finish"])
def test_a_lock_key_keeps_other_runs_out_until_its_run_ends(project, end):
    project.start(LOCKED, {"to": "eu"})
    with pytest.raises(WorkflowRunBusyError, match="perdure cancel r"):
        project.start(LOCKED, {"to": "eu"}, id="second")
    assert not project.store.files("second").database.exists()
    assert project.start(LOCKED, {"to": "us"}, id="elsewhere").status == "suspended"
    project.approve() if end == "finish" else project.cli(end, "r")
    assert project.start(LOCKED, {"to": "eu"}, id="second").status == "suspended"


def test_of_runs_that_race_for_a_key_one_starts(project):
    project.write("flow.md", LOCKED)
    racers = [project.spawn("start", "flow.md", "--props-to", "eu") for _ in range(5)]
    assert sorted(each.wait() for each in racers) == [1, 1, 1, 1, 2]


def test_listed_files_come_from_the_snapshot(project):
    project.write("bin/tool.sh", "#!/bin/sh\necho original\n")
    project.start(
        "---\nworkflow: {files: [bin/tool.sh]}\n---\n" + GATE + fence('"$PERDURE_BUNDLE/bin/tool.sh"')
    )
    project.write("bin/tool.sh", "echo edited")
    assert project.approve().out == "\noriginal\n"
    assert not project.store.files("r").beside.exists()


def test_a_resume_uses_the_runs_directory_from_anywhere(project):
    project.write("flow.md", GATE + fence("pwd -P"))
    project.cli("start", "flow.md", "--id", "r")
    project.answer({"approved": True})
    assert project.cli("resume", "r", cwd=project.root).out.strip() == str(project.dir.resolve())


def test_only_a_live_step_needs_the_directory(project):
    project.start(fence("true") + GATE + GATE + fence("pwd -P"))
    shutil.rmtree(project.dir)
    assert project.approve().status == "suspended"
    project.answer({"approved": True})
    before = project.stored()
    with pytest.raises(WorkflowEnvironmentError, match="--dir"):
        project.resume()
    assert project.stored() == before
    assert project.resume(directory=project.root).out.strip() == str(project.root.resolve())
    assert project.status().retrieval.revision == 2
