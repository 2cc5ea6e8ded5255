"""The processes in which Python actions run."""

import json
import os

import pytest

from support.graphs import graph
from support.project import until

LIB = """
import os, pathlib, time
def pid():
    return os.getppid()
def meet(n, count):
    pathlib.Path(f"here-{n}").touch()
    while len(list(pathlib.Path().glob("here-*"))) < count:
        time.sleep(0.01)
def meddle():
    seen = [os.environ.get(name) for name in ("LEFT", "HOME", "PERDURE_STEP")]
    os.environ["LEFT"] = "over"
    del os.environ["HOME"]
    return seen
def meddle_behind_the_mapping():
    seen = os.popen("echo $HOME ${PERDURE_RUNS:+set}").read().split()
    os.putenv("HOME", "/elsewhere")
    os.unsetenv("PERDURE_RUNS")
    os.environ = dict(os.environ)
    return seen
def write_module():
    pathlib.Path("later.py").write_text("def one(): return 1")
"""


def call(id, function, *args):
    return {"id": id, "action": "python.call", "with": {"function": function, "args": args}}


def write(project, *steps, count=1, at_once=1):
    project.write("lib.py", LIB)
    loop = {"in": list(range(count)), "as": "n", "concurrency": at_once, "steps": steps}
    flow = {"steps": [{"id": "all", "for_each": loop}], "outputs": {"all": "{{ all.items }}"}}
    project.write("flow.json", json.dumps(flow))


def given(project, *steps, **how):
    write(project, *steps, **how)
    return project.cli("start", "flow.json", env={"HOME": "/home"}).json()["all"]


@pytest.mark.slow
def test_quick_actions_share_workers(project):
    pids = {each["a"] for each in given(project, call("a", "lib:pid"), count=600, at_once=600)}
    assert len(pids) < max(300, 2 * os.cpu_count())


@pytest.mark.slow
def test_actions_that_wait_for_each_other_all_get_one(project):
    count = os.cpu_count() + 5
    assert len(given(project, call("a", "lib:meet", "{{ n }}", count), count=count, at_once=count)) == count


def test_an_action_that_fails_before_it_reaches_a_worker_leaves_none_reserved(project):
    project.write("lib.py", LIB)
    project.write("out", "a file where a folder should be")
    attempts = os.cpu_count() + 2
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "lib:pid"}}
    project.write("g.yaml", graph(node | {"artifacts": {"x": "out/x.txt"}, "retry": attempts}))
    ended = project.cli("start", "g.yaml", "--timeout", "20s")
    assert "Node a failed: Cannot prepare the node's files" in ended.err
    assert ended.err.count("trying again") == attempts - 1


def test_an_action_does_not_get_the_variables_of_the_last_but_does_the_modules_that_it_wrote(project):
    steps = (
        call("a", "lib:meddle"),
        call("b", "lib:meddle"),
        call("c", "lib:write_module"),
        call("d", "later:one"),
    )
    (told,) = given(project, *steps)
    assert (told["b"], told["d"]) == ([None, "/home", "all[0].b"], 1)


def test_nor_what_the_last_changed_behind_the_mapping(project):
    (told,) = given(project, *(call(id, "lib:meddle_behind_the_mapping") for id in "ab"))
    assert told["a"] == told["b"] == ["/home", "set"]


@pytest.mark.slow
def test_a_cancel_leaves_in_doubt_only_the_actions_that_had_a_process(project):
    write(project, call("a", "lib:meet", "{{ n }}", 9999), count=500, at_once=500)
    runner = project.spawn("start", "flow.json", "--id", "r", stderr=None)
    until(lambda: list(project.dir.glob("here-*")))
    assert (project.cli("cancel", "r").code, runner.wait(60)) == (0, 3)
    assert len(list(project.dir.glob("here-*"))) <= len(project.records("outcome_unknown")) < 500
