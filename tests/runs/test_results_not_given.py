"""`resolve --done` without a result makes up no value, and a step is named by what encloses it."""

import json

import pytest

from support.project import until
from support.servers import Server, drop

JOBS = """
import os, time

def load(n):
    with open("ledger", "a") as ledger:
        print(n, file=ledger)
    while not os.path.exists("go"):
        time.sleep(0.02)
"""
SCRIPT = "echo 1 >> ledger; until test -e go; do sleep 0.02; done; printf real"
CALL = {"id": "one", "action": "python.call", "with": {"function": "jobs:load", "args": [1]}}
COMMAND = {"id": "one", "action": "shell.run", "with": {"script": SCRIPT}}
NEXT = {"id": "next", "action": "shell.run", "with": {"script": "echo next >> ledger"}}


def crash(project, steps, outputs=None, begun=1):
    project.write("jobs.py", JOBS)
    project.write("flow.json", json.dumps({"steps": steps, "outputs": outputs or {}}))
    process = project.spawn("start", "flow.json", "--id", "r")
    until(lambda: len(project.lines()) == begun)
    process.kill()
    process.wait()
    assert project.cli("resolve", "r", "--kill").code == 0
    project.write("go", "")


@pytest.fixture
def server(project):
    project.env["no_proxy"] = "127.0.0.1"
    with Server() as made:
        yield made


def loop(**more):
    return {"id": "load", "for_each": {"in": [1, 2], "as": "n", "concurrency": 2, "steps": [CALL], **more}}


def resolved(project, *words):
    decided = project.cli("resolve", "r", *words)
    assert decided.code == 0, decided.err
    return project.cli("resume", "r")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("more", [{"result": "{{ one }}"}, {}])
def test_a_loop_is_held_for_each_value_that_reaches_the_outputs(project, more):
    crash(project, [loop(**more)], {"all": "{{ load.items }}"}, begun=2)
    held = resolved(project, "--all", "--done")
    assert held.code == 4 and "flow.value_withheld" in held.err
    assert "PERDURE_KEY" not in held.err and "Give what the step gave with --result" in held.err
    assert "give its value with --result" in project.cli("resolve", "r", "--done").err
    assert resolved(project, "--done", "--result", "7").code == 4
    ended = resolved(project, "--done", "--result", "7")
    assert json.loads(ended.out) == {"all": [7, 7] if more else [{"one": 7}] * 2}
    assert len(project.lines()) == 2


@pytest.mark.parametrize(
    "step, outputs", [(CALL, {}), (COMMAND, {"code": "{{ one.exit_code }}"})], ids=["call", "command"]
)
def test_a_value_that_nothing_reads_is_not_asked_for(project, step, outputs):
    crash(project, [step, NEXT], outputs)
    ended = resolved(project, "--done")
    assert (ended.code, project.lines()) == (0, ["1", "next"])
    assert json.loads(ended.out) == dict.fromkeys(outputs, 0)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "step, read, words, value",
    [
        (COMMAND, "one.stdout", ["--done", "--result", '{"stdout": "told"}'], "told"),
        (COMMAND, "one.stdout", ["--again"], "real"),
        (CALL, "one.size", ["--done", "--result", '{"size": 3}'], 3),
        (CALL, "one", ["--again"], None),
    ],
)
def test_the_second_hold_takes_a_result_or_runs_the_step_again(project, step, read, words, value):
    crash(project, [step, NEXT], {"it": "{{ " + read + " }}"})
    assert resolved(project, "--done").code == 4
    assert json.loads(resolved(project, *words).out) == {"it": value}
    assert project.lines().count("next") == 1


def test_a_result_that_is_declared_to_be_empty_is_not_asked_for(project, server):
    action = {"effect": "write", "result": {"fields": {}}, "http": {"path": "/ring"}}
    connection = {"parameters": {"base_url": "string"}}
    manifest = {
        "connector": "bell",
        "version": "1.0.0",
        "connection": connection,
        "actions": {"ring": action},
    }
    project.write("connectors/bell.yaml", json.dumps(manifest))
    main = {"connector": "bell", "parameters": {"base_url": server.url}}
    project.write("connections.yaml", json.dumps({"main": main}))
    server.on("/ring", drop)
    flow = {"steps": [{"id": "one", "action": "bell.ring"}], "outputs": {"it": "{{ one }}"}}
    project.write("flow.json", json.dumps(flow))
    held = project.cli("start", "flow.json", "--id", "r")
    assert held.code == 4, held.err
    assert json.loads(resolved(project, "--done").out) == {"it": {}}


def test_a_value_does_not_reach_the_outputs_through_a_called_graph(project):
    node = {"id": "one", "provider": "python.call", "parameters": CALL["with"]}
    project.write("graph.json", json.dumps({"workflow": {"id": "g"}, "nodes": [node]}))
    crash(project, [{"id": "child", "call": "graph.json"}], {"it": "{{ child }}"})
    assert resolved(project, "--done").code == 4
    assert json.loads(resolved(project, "--done", "--result", '{"n": 1}').out) == {"it": {"one": {"n": 1}}}


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("words", [["--done", "--result", "null"], ["--again"]])
def test_null_is_a_value_that_a_runbook_can_be_given(project, words):
    project.write("jobs.py", JOBS)
    action = '<Action name="python.call" with={{function: "jobs:load", args: [1]}} as="got" />'
    project.write("flow.md", action + "\n\n<If condition={got === null}>It is null.</If>\n")
    process = project.spawn("start", "flow.md", "--id", "r")
    until(project.lines)
    process.kill()
    process.wait()
    project.write("go", "")
    assert resolved(project, "--done", "--kill").code == 4
    assert "It is null." in resolved(project, *words).out


def test_a_pass_names_its_one_held_step_and_any_other_name_lists_the_candidates(project):
    crash(project, [loop()], begun=2)
    for name in ("load", "load[2]", "lo"):
        refused = project.cli("resolve", "r", name, "--done")
        assert refused.code == 1 and "load[0].one" in refused.err and "load[1].one" in refused.err
    assert resolved(project, "load[0]", "load[1]", "--done").code == 0


def test_kill_refuses_a_name_that_is_no_step(project):
    crash(project, [NEXT, COMMAND], begun=2)
    refused = project.cli("resolve", "r", "one", "nxt", "--kill")
    assert refused.code == 1 and "no record of a step nxt" in refused.err
    assert project.cli("resolve", "r", "next", "--kill").code == 0
