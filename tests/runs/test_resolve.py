"""One decision on several held steps, after a real kill, through each front end."""

import json
import re
import shlex

import pytest

import perdure
from perdure.errors import WorkflowRequestError, WorkflowStepAliveError
from perdure.web import urls
from support.project import is_running, until
from support.served import shared
from support.workfiles import hanging, noted, parallel

STEPS = ["a", "b", "c"]


def write_workfile(project, names=STEPS, *more):
    branches = {name: [hanging(name)] for name in names} | {step["id"]: [step] for step in more}
    project.write("flow.json", json.dumps({"steps": [parallel("all", False, **branches)]}))
    return ["flow.json"]


def write_graph(project, names=STEPS):
    nodes = [{"id": name, "provider": "shell.run", "parameters": hanging(name)["with"]} for name in names]
    project.write("graph.json", json.dumps({"workflow": {"id": "wide"}, "nodes": nodes}))
    return ["graph.json", "--jobs", str(len(names))]


def crash(project, words, names=STEPS, run_id="r"):
    """Kills perdure once all the steps have begun. Their commands survive, and their IDs are returned."""
    for name in ("go", "ledger", *(f"{name}.pid" for name in names)):
        (project.dir / name).unlink(missing_ok=True)
    process = project.spawn("start", *words, "--id", run_id)
    pids = [project.pid(name) for name in names]
    process.kill()
    process.wait()
    project.write("go", "")
    return pids


def decisions(project, run_id="r"):
    return {hold.path.rpartition(".")[2]: hold.decision for hold in project.status(run_id).holds}


@pytest.fixture
def api(project, monkeypatch):
    monkeypatch.setenv("PERDURE_RUNS", str(project.store.root))
    return perdure


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared(tmp_path_factory) as served:
        yield served


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("write", [write_graph, write_workfile])
@pytest.mark.parametrize(("decision", "code", "runs"), [("done", 0, 1), ("again", 0, 2), ("fail", 1, 1)])
def test_the_printed_command_decides_on_all_steps(project, write, decision, code, runs):
    crash(project, write(project))
    assert project.cli("resolve", "r", "--all", "--kill").out.count("killed") == 3
    held = project.cli("resume", "r")
    offered = re.findall(r"^  perdure (resolve r --all .*)", held.err, re.M)
    assert (held.code, offered) == (4, [f"resolve r --all --{each}" for each in ("done", "again", "fail")])
    resolved = project.cli("resolve", "r", "--all", f"--{decision}")
    assert (len(resolved.out.splitlines()), resolved.err) == (3, "Go on with:\n  perdure resume r\n")
    assert "resolved already" in project.cli("resolve", "r", "--all", "--fail").err
    assert (project.cli("resume", "r").code, sorted(project.lines())) == (code, sorted(STEPS * runs))


def test_named_steps_are_decided_and_the_rest_stay_held(project):
    crash(project, write_workfile(project))
    assert "decide on all of them with --all" in project.cli("resolve", "r", "--done").err
    resolved = project.cli("resolve", "r", "a", "c", "a", "--done", "--kill")
    assert (resolved.code, len(resolved.out.splitlines())) == (0, 2)
    assert re.search(r"still holds \S*b\. ", resolved.err)
    assert decisions(project) == {"a": "done", "b": None, "c": "done"}
    assert project.cli("resolve", "r", "--all", "--again", "--kill").code == 0
    assert (project.cli("resume", "r").code, sorted(project.lines())) == (0, ["a", "b", "b", "c"])


def test_a_refusal_decides_nothing_and_kills_nothing(project):
    pids = crash(project, write_workfile(project, STEPS))
    for words, message in [
        ("a b nope --done --kill", "does not hold a step nope"),
        ("a --all --done --kill", "but not both"),
        ("--all --again", "may still be running"),
        ("--all --done --kill --result '{\"stdout\": 1}'", "none of the 3 steps is resolved"),
    ]:
        refused = project.cli("resolve", "r", *shlex.split(words))
        assert (refused.code, message in refused.err) == (1, True), refused.err
    assert decisions(project) == dict.fromkeys(STEPS) and all(map(is_running, pids))


def test_a_decision_that_fits_only_some_steps_is_neither_offered_nor_taken(project):
    exhausted = noted("d", "false", on_fail={"recover": {"from": "d", "max": 1}})
    process = project.spawn("start", *write_workfile(project, ["a"], exhausted), "--id", "r")
    pid = project.pid("a")
    until(lambda: project.status().holds, "the recoveries to be used up")
    process.kill()
    process.wait()
    refused = project.cli("resolve", "r", "--all", "--done", "--kill")
    assert "none of the 2 steps is resolved" in refused.err and "failed for certain" in refused.err
    assert decisions(project) == {"a": None, "d": None} and is_running(pid)
    assert re.findall(r"--all (--\w+)", project.cli("status", "r").out) == ["--fail"]


def test_status_describes_only_the_first_of_many_holds(project):
    names = [f"s{number}" for number in range(12)]
    crash(project, write_graph(project, names), names)
    project.cli("resolve", "r", "--kill")
    shown = project.cli("status", "r").out
    assert (shown.count("Decide with one of"), "Also held: " in shown) == (10, True)
    assert "Or decide on all 12 steps" in shown


def test_from_python(project, api):
    pids = crash(project, write_workfile(project))
    for arguments in ({"step": []}, {"step": "a", "all": True}, {"step": [1]}, {"all": "no"}):
        with pytest.raises(WorkflowRequestError):
            api.resolve("r", "fail", **arguments)
    with pytest.raises(WorkflowStepAliveError):
        api.resolve("r", "again", all=True)
    assert len(api.resolve("r", None, step="a", kill=True)) == 1
    assert [is_running(pid) for pid in pids] == [False, True, True]
    assert len(api.resolve("r", "done", step=["a", "b"], result={"stdout": "x"}, kill=True)) == 2
    assert len(api.resolve("r", "again", all=True, kill=True)) == 1
    assert (api.resume("r").status, sorted(project.lines())) == ("completed", ["a", "b", "c", "c"])


def test_through_the_json_api(server):
    def post(**body):
        return server.client.post(
            urls.api_run("api", "resolve"), json={"decision": "done", "kill": True} | body
        )

    crash(server.project, write_graph(server.project), run_id="api")
    for body in ({"steps": []}, {"step": "a", "steps": ["b"]}, {"step": "a", "all": True}):
        assert post(**body).status_code == 400
    assert post(steps=["a", "nope"]).status_code == 422
    assert post(steps=["a"]).json() == {"runId": "api", "step": "a", "steps": ["a"], "survivors": []}
    assert sorted(post(all=True, decision="again").json()["steps"]) == ["b", "c"]
    assert decisions(server.project, "api") == {"a": "done", "b": "again", "c": "again"}


def test_on_the_page(server):
    person = server.signed_in("Ann")

    def shown():
        page = person.get(urls.run("page")).text
        boxes = re.findall(r'name="hold" value="([\w-]+)"[^>]*> <span><code>([^<]*)', page)
        return re.search(r'name="form" value="(holds-\w+)"', page)[1], {path[-1]: id for id, path in boxes}

    def post(form, **fields):
        return person.post(
            urls.run("page", "resolve"), data={"form": form, "kill": "on"} | fields
        ).status_code

    crash(server.project, write_workfile(server.project), run_id="page")
    first, boxes = shown()
    assert post(first, decision="done") == post(first, decision="done", all="on", hold=boxes["a"]) == 400
    assert post(first, decision="done", hold=boxes["a"]) == 303
    # The page counted three steps, so its form says nothing about the two that are held now.
    assert post(first, decision="fail", all="on") == 409
    assert post(shown()[0], decision="again", all="on", serve="on") == 303
    server.reaches("page", "completed")
    assert sorted(server.project.lines()) == ["a", "b", "b", "c", "c"]
