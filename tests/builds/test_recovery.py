"""Builds that fail or are killed, and what comes after them."""

import json
import os
import re
import signal

from support.graphs import graph, shell
from support.project import is_running, until

HANG = "[ -e go ] || { echo $$ > a.pid; exec sleep 60; }"


def write(project, script, *others, workflow=None, **more):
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


@pytest.mark.parametrize("changed", ["s", "b.yaml"])
def test_an_old_build_that_is_resumed_leaves_a_later_ones_work(project, changed):
    project.write("s", "old")
    write(project, 'cat "$IN_X"', sources={"x": "s"})
    run_id = killed(project)
    project.write("s", "new") if changed == "s" else write(project, "printf new")
    later = build(project)
    held = project.cli("resume", run_id)
    assert (held.code, published(project)) == (4, later) and "of a later build" in held.err
    evidence = project.cli("evidence", run_id).json()
    assert (evidence["state"], codes(evidence)) == ("failed", ["run.unfinished"])

    project.cli("resolve", run_id, "--again")
    result = project.cli("resume", run_id)
    assert result.code == 1 and f"{changed} has changed" in result.err
    assert (published(project), project.read("dist/a.txt")) == (later, "new")
    assert ("node.sources.changed" in codes(project.cli("evidence", run_id).json())) == (changed == "s")
