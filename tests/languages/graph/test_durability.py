"""The promise, for graphs."""

import itertools
import json
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.graphs import checked, graph, install_lab, shell, states
from support.project import CRASHING, Project, is_running, until


def noted(id, script=":", **more):
    return shell(id, f"echo {id} >> ledger; {script}", **more)


def hanging(id, **more):
    return noted(id, f"[ -e go ] || {{ echo $$ > {id}.pid; exec sleep 60; }}", **more)


def test_a_cut_off_node_is_held_and_a_recorded_one_never_runs_again(project):
    project.write(
        "g.yaml",
        graph(
            noted("a", "echo said"),
            hanging("b", needs=["a"]),
            shell("c", 'echo "$IN_X"', inputs={"x": "a.stdout"}, needs=["b"]),
        ),
    )
    project.killed_during("b", "start", "g.yaml", "--id", "r")
    (project.dir / "g.yaml").unlink()
    assert project.cli("resolve", "r", "b", "--kill").code == 0
    held = project.cli("resume", "r", "--json")
    assert (held.code, json.loads(held.out)["run"]) == (4, None) and "perdure resolve r b --done" in held.err
    assert project.cli("resolve", "r", "b", "--done").code == 0
    run = project.cli("resume", "r", "--json").json()["run"]
    assert project.lines() == ["a", "b"] and run["nodes"][2]["outputs"]["stdout"] == "said\n"
    assert project.cli("resume", "r", "--json").json()["run"] == run


def test_of_parallel_nodes_only_the_idempotent_one_is_repeated(project):
    project.write("g.yaml", graph(hanging("a", idempotent=True), hanging("b"), noted("c", needs=["a"])))
    process = project.spawn("start", "g.yaml", "--id", "r", "--jobs", "2")
    pids = project.pid("a"), project.pid("b")
    process.terminate()
    assert process.wait(30) == 130
    until(lambda: not any(map(is_running, pids)))
    project.write("go", "")
    assert project.cli("resume", "r").code == 4
    assert sorted(project.lines()) == ["a", "a", "b", "c"]
    assert [hold.step for hold in project.status().holds] == ["b"]


def test_a_provider_of_freshforges_gets_the_outputs_from_before_a_crash(project):
    install_lab(project)
    lab = {"provider": "lab.add", "parameters": {"n": 2}}
    project.write(
        "g.yaml", graph({"id": "a"} | lab, hanging("b", needs=["a"]), {"id": "c", "needs": ["a", "b"]} | lab)
    )
    project.killed_during("b", "start", "g.yaml", "--id", "r")
    project.write("go", "")
    assert project.cli("resolve", "r", "b", "--kill", "--again").code == 0
    assert project.cli("resume", "r", "--json").json()["run"]["nodes"][2]["outputs"] == {"total": 4}


def test_retry_goes_on_with_a_corrected_file_and_refuses_a_changed_past(project):
    project.write("g.yaml", graph(noted("a"), noted("b", "exit 1", needs=["a"])))
    assert project.cli("start", "g.yaml", "--id", "r").code == 1
    project.write("g.yaml", graph(noted("a", "echo changed"), noted("b", needs=["a"])))
    assert project.cli("retry", "r", "g.yaml").code == 1
    project.write("g.yaml", graph(noted("a"), noted("b", needs=["a"]), noted("new", needs=["b"])))
    assert project.cli("retry", "r", "g.yaml", "--id", "s").code == 0
    assert project.lines() == ["a", "b", "b", "new"]
    assert set(states(checked(project.cli("evidence", "s").json()))) == {"a", "b", "new"}


def test_a_graph_is_forked_and_exported_like_any_run(project):
    project.write("g.yaml", graph(noted("a"), noted("b", needs=["a"])))
    assert project.cli("start", "g.yaml", "--id", "r").code == 0
    assert project.cli("fork", "r", "--at", "a").code == 0
    assert project.lines() == ["a", "b", "b"]
    assert project.cli("export", "r", "--output", "r.xmd").code == 0
    assert project.cli("evidence", "--artifact", "r.xmd").json() == project.cli("evidence", "r").json()
    for words in ("status", "history", "logs"):
        assert project.cli(words, "r").code == 0


def see_through(project, launcher):
    """As a careful operator would. Returns whether there was a crash."""
    codes = []
    while len(codes) < 8:
        run = project.status() if run_exists(project.store.files("r")) else None
        until(lambda: not run or not project.status().survivors)  # noqa: B023
        if run and run.state == "completed":
            return -9 in codes
        if run and run.state == "held":
            step = next(hold.step for hold in run.holds if not hold.decision)
            words = ["resolve", "r", step, "--done" if step in project.lines() else "--again"]
        else:
            words = ["resume", "r"] if run else ["start", "g.yaml", "--id", "r", "--jobs", "2"]
        result = project.cli(*words, launcher=launcher)
        assert result.code != 1, result.err
        codes.append(result.code)
    raise AssertionError(f"the run does not reach its end: {codes}")


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_at_any_commit_repeats_no_node(tmp_path, side):
    source = graph(
        noted("a", 'echo 1 > "$OUT_F"', artifacts={"f": "f.txt"}),
        noted("b", 'cat "$IN_F"', inputs={"f": "a.f"}),
        noted("c", needs=["a"]),
        noted("d", needs=["b", "c"]),
    )
    for moment in itertools.count(1):
        (root := tmp_path / str(moment)).mkdir()
        with Project(root) as project:
            project.write("g.yaml", source)
            (countdown := root / "countdown").write_text(str(moment))
            crashed = see_through(project, [sys.executable, CRASHING, side, "SIGKILL", str(countdown)])
            assert sorted(project.lines()) == ["a", "b", "c", "d"], moment
        if not crashed:
            break
    assert moment > 5


@pytest.mark.parametrize("words", [["retry", "r"], ["fork", "r", "--at", "a"]])
def test_inheriting_a_node_whose_source_has_changed_is_refused(project, words):
    for name in ("same", "edited", "own"):
        project.write(name, "1")
    first = noted("a", sources={"x": "same", "y": "edited"})
    project.write("g.yaml", graph(first, noted("b", "grep -q 2 own", needs=["a"], sources={"x": "own"})))
    assert project.cli("start", "g.yaml", "--id", "r").code == 1
    for name in ("edited", "own"):
        project.write(name, "2")
    refused = project.cli(*words)
    assert refused.code == 1 and "node a " in refused.err and "changed: edited. Start" in refused.err
    assert project.cli(*words, "--force").code == 0


def test_a_module_in_a_package_is_in_the_snapshot_and_its_siblings_still_import(project):
    project.write("lib/__init__.py", "WORD = 'package'")
    project.write("lib/sub/__init__.py", "")
    project.write("lib/sub/other.py", "WORD = 'sibling'")
    project.write("lib/sub/m.py", "import lib\nfrom . import other\ngo = lambda: print(lib.WORD, other.WORD)")
    spoiling = shell("a", "echo 1/0 | tee lib/__init__.py > lib/sub/m.py")
    calling = {"id": "b", "provider": "python.call", "parameters": {"function": "lib.sub.m:go"}}
    project.write("g.yaml", graph(spoiling, calling | {"needs": ["a"]}))
    assert project.cli("start", "g.yaml").out == "package sibling\n"
