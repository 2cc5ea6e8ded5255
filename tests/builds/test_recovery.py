"""Builds that fail or are killed, and what comes after them."""

import json
import os
import re
import signal

import pytest

from support.graphs import build, codes, graph, shell, states
from support.project import is_running, until

HANG = "[ -e go ] || { echo $$ > a.pid; exec sleep 60; }"


def write(project, script, *others, workflow=None, **more):
    project.write(".perdureignore", "go\n")
    node = shell("a", f'{HANG}; {{ {script}; }} > "$OUT_F"', artifacts={"f": "a.txt"}, **more)
    project.write("b.yaml", graph(node, *others, workflow=workflow, build={"targets": {"it": "a.f"}}))


def killed(project, *, with_command=True):
    """Returns the ID of a build that was killed during the node a, which will not hang again."""
    pid = project.killed_during("a", "build", "b.yaml")
    if with_command:
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_running(pid))
    project.write("go", "")
    return project.cli("list", "--json").json()[0]["record"]["runId"]


def published(project):
    return json.loads(project.read("dist/renderflow-run.json"))


@pytest.mark.slow
def test_a_build_is_built_again_rather_than_retried_or_forked(project):
    project.write("go", "")
    write(project, "false")
    failed = project.cli("build", "b.yaml", "--target", "it", "--output-dir", "out")
    run_id, again = (
        re.search(r"run: (\S+)", failed.err)[1],
        "perdure build b.yaml --target it --output-dir out",
    )
    refused = [project.cli(*words, run_id) for words in (["retry"], ["fork", "--at", "$survey"], ["resume"])]
    for result in (failed, project.cli("status", run_id), *refused):
        assert again in result.out + result.err and "perdure retry" not in result.out + result.err
    assert [each.code for each in refused] == [1, 1, 1] and len(project.cli("list", "--json").json()) == 1
    assert (
        f"perdure build {project.dir.resolve()}/b.yaml"
        in project.cli("status", run_id, cwd=project.store.root).out
    )


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("changed", ["variable", "tool", None])
def test_a_resume_writes_a_checkpoint_only_under_the_key_that_it_ran_with(project, changed):
    tool = project.write("bin/tool", "#!/bin/sh\necho v1\n")
    tool.chmod(0o755)
    project.env["MODE"] = "first"
    write(project, "echo $MODE; bin/tool", env=["MODE"], tools=["bin/tool"], idempotent=True)
    run_id = killed(project)
    tool.write_text(f"#!/bin/sh\necho v{1 + (changed == 'tool')}\n")
    assert project.cli("resume", run_id, env={"MODE": "second"} if changed == "variable" else {}).code == 0
    assert codes(published(project)) == ["cache.skipped"] * bool(changed)
    tool.write_text("#!/bin/sh\necho v1\n")
    assert states(build(project)) == {"a": "complete" if changed else "reused"}
    assert project.read("dist/a.txt") == "first\nv1\n"


def test_what_an_operator_vouches_for_has_no_checkpoint(project):
    node = shell("a", f'echo half > "$OUT_F"; {HANG}; echo whole > "$OUT_F"', artifacts={"f": "a.txt"})
    project.write("b.yaml", graph(node, build={"targets": {"it": "a.f"}}))
    run_id = killed(project)
    assert project.cli("resolve", run_id, "--done").code == project.cli("resume", run_id).code == 0
    assert (states(build(project)), project.read("dist/a.txt")) == ({"a": "complete"}, "whole\n")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("changed", ["s", "b.yaml"])
def test_an_old_build_that_is_resumed_leaves_a_later_ones_work(project, changed):
    project.write("s", "old")
    write(project, 'cat "$IN_X"', sources={"x": "s"})
    run_id = killed(project)
    assert project.cli("resolve", run_id, "--again").code == 0
    project.write("s", "new") if changed == "s" else write(project, "printf new")
    later = build(project)
    result = project.cli("resume", run_id)
    assert result.code == 1 and f"{changed} has changed" in result.err and "of a later build" in result.err
    assert (published(project), project.read("dist/a.txt")) == (later, "new")
    assert ("node.sources.changed" in codes(project.cli("evidence", run_id).json())) == (changed == "s")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("idempotent", [False, True])
def test_a_new_build_waits_for_a_surviving_command_and_says_what_it_repeats(project, idempotent):
    write(project, "echo a | tee -a ledger", idempotent=idempotent)
    run_id = killed(project, with_command=False)
    refused = project.cli("build", "b.yaml")
    assert (refused.code, project.lines()) == (1, []) and f"perdure resolve {run_id} a --kill" in refused.err
    elsewhere = project.cli("build", "b.yaml", env={"PERDURE_RUNS": str(project.root / "other")})
    assert f"PERDURE_RUNS={project.store.root} perdure resolve" in elsewhere.err
    assert project.cli("resolve", run_id, "a", "--kill").code == 0
    if not idempotent:
        assert "build.unfinished" in project.cli("build", "b.yaml").err and project.lines() == []
        assert project.cli("cancel", run_id).code == 0
    result = project.cli("build", "b.yaml")
    assert result.code == 0 and (f"node a was cut off in the build {run_id}" in result.err) != idempotent
    project.cli("cache", "invalidate", "b.yaml")
    assert "cut off" not in project.cli("build", "b.yaml").err
    assert not any((project.dir / ".perdure/cache/unfinished").iterdir())


def test_a_held_build_says_so_in_its_manifest(project):
    write(project, "echo")
    assert project.cli("resume", killed(project)).code == 4
    assert (published(project)["state"], codes(published(project))) == ("failed", ["run.unfinished"])


def test_a_cut_off_node_is_remembered_until_a_build_chooses_it(project):
    nodes = [shell(id, f'{HANG}; echo > "$OUT_F"', artifacts={"f": f"{id}.txt"}) for id in "ab"]
    project.write("b.yaml", graph(*nodes, build={"targets": {"a": "a.f", "b": "b.f"}}))
    killed(project)
    assert "cut off" not in project.cli("build", "b.yaml", "--target", "b").err
    assert "node a was cut off" in project.cli("build", "b.yaml").err


def test_a_build_that_is_alive_is_in_no_others_way(project):
    script = '[ -e a.pid ] || { echo $$ > a.pid; until [ -e go ]; do sleep 0.02; done; }; echo > "$OUT_F"'
    project.write(
        "b.yaml", graph(shell("a", script, artifacts={"f": "a.txt"}), build={"targets": {"a": "a.f"}})
    )
    first = project.spawn("build", "b.yaml")
    project.pid("a")
    second = project.cli("build", "b.yaml")
    project.write("go", "")
    assert (second.code, first.wait(30), "warning" in second.err) == (0, 0, False)
    assert project.cli("verify", "dist", "--strict").code == 0


@pytest.mark.parametrize("words", [[], ["--dry-run"]])
def test_an_unreadable_salt_is_a_fault_of_the_cache(project, words):
    write(project, "echo")
    (project.dir / ".perdure/cache/salt").mkdir(parents=True)
    result = project.cli("build", "b.yaml", *words)
    assert result.code == 1 and "The cache cannot be used" in result.err
