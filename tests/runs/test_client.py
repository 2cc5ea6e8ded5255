"""The front ends agree, since one client checks and carries out what each of them is asked."""

import json

import pytest

import perdure
from perdure.errors import WorkflowRequestError
from support.project import fence
from support.workfiles import listening

GATE = '<Approve id="gate">Go on?</Approve>\n'


@pytest.fixture(autouse=True)
def _in_project(project, monkeypatch):
    monkeypatch.setenv("PERDURE_RUNS", str(project.store.root))
    monkeypatch.chdir(project.dir)


def test_python_knows_a_child_run_as_the_command_line_does(project):
    project.write("inner.json", json.dumps({"steps": [listening("w")]}))
    project.start(json.dumps({"steps": [{"id": "sub", "call": "./inner.json"}]}), file="outer.json")
    child = perdure.inspect("r/sub")
    assert (child.id, child.state, len(child.waits)) == ("r/sub", "waiting", 1)
    assert child.details == project.cli("status", "r/sub", "--json").json()
    for call in (
        lambda: perdure.resume("r/sub"),
        lambda: perdure.answer("r/sub", {}),
        lambda: perdure.send("go", run_id="r/sub"),
        lambda: perdure.resolve("r/sub", "fail"),
        lambda: perdure.recover("r/sub"),
        lambda: perdure.retry("r/sub"),
        lambda: perdure.export("r/sub", "out.xmd"),
        lambda: perdure.manifest("r/sub"),
    ):
        with pytest.raises(WorkflowRequestError, match="give the ID r instead"):
            call()


@pytest.mark.parametrize("arguments", [{"actor": 7}, {"reason": 7}, {"wait": 7}])
def test_an_argument_of_the_wrong_type_is_refused(project, arguments):
    project.start(GATE)
    with pytest.raises(WorkflowRequestError, match="must be text"):
        perdure.answer("r", {"approved": True}, **arguments)
    assert project.status().state == "waiting"


def test_a_blank_reason_is_no_reason(project):
    project.start(GATE)
    project.cli("answer", "r", '{"approved": true}', "--reason", " ")
    project.resume()
    assert '"reason"' not in json.dumps(project.cli("status", "r", "--step", "gate", "--json").json())


@pytest.mark.parametrize("served", [False, True])
def test_a_resume_is_advised_only_where_no_server_has_the_run(project, served):
    project.write("flow.json", json.dumps({"steps": [listening("w")]}))
    project.cli("start", "flow.json", "--id", "r", *(["--served"] if served else []))
    assert project.cli("send", "go").err == ("" if served else "Go on with:\n  perdure resume r\n")


def test_a_repeated_start_keeps_the_runs_secret_detection(project):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    project.write("token", token)
    project.write("flow.md", GATE + "\n" + fence("cat token"))
    project.cli("start", "flow.md", "--id", "r", "--no-secret-detection")
    perdure.answer("r", {"approved": True})
    assert token in perdure.start("flow.md", run_id="r").output


def test_python_reads_the_same_log_as_the_command_line(project):
    project.start(fence("echo one", "bash exec id=a") + fence("echo two >&2", "bash exec id=b"))
    entries = list(perdure.logs("r", step="b"))
    assert [(entry.step, entry.stream, entry.text) for entry in entries] == [("b", "stderr", "two\n")]
    assert project.cli("logs", "r", "--step", "b").err == "two\n"
