"""Runs under a low limit on open files."""

import json
import resource

import pytest

from support.graphs import graph, shell
from support.project import PERDURE, fence

COUNT = 40
NOTE = "echo $(ulimit -Sn) $(ulimit -Hn) >> ledger"


def limited(options):
    return ["bash", "-c", f'ulimit {options} && exec "$@"', "bash", *PERDURE]


def fan_out(action, given):
    steps = [{"id": "a", "action": action, "with": given}]
    loop = {"in": list(range(COUNT)), "as": "n", "concurrency": COUNT, "steps": steps}
    return json.dumps({"steps": [{"id": "all", "for_each": loop}]})


SCRIPT = f"sleep 0.1; {NOTE}"
WIDE = {
    "commands.json": fan_out("shell.run", {"script": SCRIPT}),
    "functions.json": fan_out("python.call", {"function": "os:system", "args": [SCRIPT]}),
    "graph.yaml": graph(*(shell(f"n{n}", SCRIPT) for n in range(COUNT))),
    "runbook.md": "<All>\n" + f"<Spawn>\n\n{fence(SCRIPT)}\n</Spawn>\n" * COUNT + "</All>\n",
}


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("name", WIDE)
def test_the_steps_for_which_there_is_no_room_wait(project, name):
    project.write(name, WIDE[name])
    jobs = ["--jobs", str(COUNT)] if name == "graph.yaml" else []
    result = project.cli("start", name, *jobs, launcher=limited("-n 64"))
    assert (result.code, project.lines()) == (0, ["64 64"] * COUNT), result.err


@pytest.mark.slow
def test_the_soft_limit_is_raised_for_perdure_and_not_for_its_commands(project):
    meet = f"{NOTE}; until (( $(wc -l < ledger) == {COUNT} )); do sleep 0.2; done"
    project.write("flow.json", fan_out("shell.run", {"script": meet}))
    assert project.cli("start", "flow.json", launcher=limited("-Sn 64")).code == 0
    assert [each.split()[0] for each in project.lines()] == ["64"] * COUNT


def test_a_step_that_waits_for_room_is_not_in_doubt_after_a_crash(project):
    project.write(
        "flow.json", fan_out("shell.run", {"script": "echo $$ > $$.pid; echo $$ > any.pid; exec sleep 60"})
    )
    runner = project.spawn("start", "flow.json", "--id", "r", launcher=limited("-n 64"))
    project.pid("any")
    runner.kill()
    runner.wait()
    assert 0 < len(project.records("step_intent")) < COUNT / 2


def test_a_program_that_embeds_perdure_keeps_its_own_limit(project):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        action = '<Action name="python.call" with={{function: "os:system", args: ["ulimit -Sn"]}} />\n\n'
        out = project.start(action + fence("ulimit -Sn")).out
        assert (out.split(), resource.getrlimit(resource.RLIMIT_NOFILE)[0]) == (["256", "256"], 256)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_a_limit_that_is_too_low_for_any_run_is_raised_or_named(project):
    project.write("flow.md", fence("ulimit -Sn"))
    assert project.cli("start", "flow.md", launcher=limited("-Sn 8")).out == "8\n"
    refused = project.cli("start", "flow.md", launcher=limited("-n 8"))
    assert refused.code == 1 and "only 8 files open" in refused.err and "ulimit -n" in refused.err
