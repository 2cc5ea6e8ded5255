"""A Workfile's step that succeeds with its action is two records, and reads as if its ending had its own."""

import json

import pytest

WORKFILE = """
    steps:
      - {id: make, action: python.call, with: {function: "builtins:str.upper", args: [first-value]}}
      - {id: say, action: shell.run, with: {script: echo second-value}}
      - {id: last, action: shell.run, with: {script: test -e ok}}
"""


@pytest.fixture
def failed(project):
    assert project.start(WORKFILE, file="flow.yaml").status == "failed"
    return project


def step(project, path, run="r"):
    return project.cli("status", run, "--step", path, "--json").json()


def test_it_has_an_intent_and_a_result_and_nothing_more(failed):
    types = [(each["description"]["type"], each["description"]["name"]) for each in failed.records()[3:-1]]
    assert [kind for kind, _ in types[:4]] == ["step_intent", "call", "step_intent", "exec"]
    assert [name for kind, name in types if kind == "step"] == ["last"]
    assert step(failed, "make")["binding"] == {"state": "present", "value": '"FIRST-VALUE"'}
    assert json.loads(step(failed, "say")["binding"]["value"])["stdout"] == "second-value\n"
    assert [ending["outcome"] for ending in step(failed, "make")["endings"]] == ["succeeded"]


def test_a_retry_and_a_fork_at_the_step_end_it_once(failed):
    failed.write("ok", "")
    assert failed.cli("retry", "r", "--id", "again").code == 0
    assert failed.cli("fork", "r", "--at", "make", "--id", "forked").code == 0
    for run in ("again", "forked"):
        assert [len(step(failed, path, run)["endings"]) for path in ("make", "say", "last")] == [1, 1, 1]
        assert failed.cli("replay", run, "--reevaluate").code == 0


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("path", ["make", "say"])
@pytest.mark.parametrize("order", [("binding", "result"), ("result", "binding")])
def test_its_result_and_its_binding_are_removed_one_at_a_time(failed, path, order):
    keys = {"binding": f"binding:{path}", "result": f"result:{path}@0#1"}
    text = b"FIRST-VALUE" if path == "make" else b"second-value\\n"

    def states():
        record = step(failed, path)
        return {"binding": record["binding"]["state"], "result": record["attempts"][0]["result"]["state"]}

    assert failed.cli("reduce", "r", "--payload", keys[order[0]]).code == 0
    assert states() == {order[0]: "removed", order[1]: "present"}
    assert failed.cli("reduce", "r", "--payload", keys[order[1]]).code == 0
    assert states() == {"binding": "removed", "result": "removed"}
    stored = b"".join(failed.stored().values()).replace(b"\\\\n", b"\\n")
    assert text not in stored.replace(b"echo second-value\\n", b"")


def test_a_fork_of_a_fork_at_a_step_ends_where_that_step_first_did(failed):
    failed.write("ok", "")
    assert failed.cli("retry", "r", "--id", "again").code == 0
    assert failed.cli("fork", "again", "--at", "say", "--id", "forked").code == 0
    entries = failed.cli("status", "r", "--record", "--json").json()["entries"]
    (ending,) = (entry["event"] for entry in entries if (entry["kind"], entry["step"]) == ("ending", "say"))
    assert failed.sql("SELECT checkpoint_event_id FROM workflow_fork_lineage", id="forked") == [(ending,)]
