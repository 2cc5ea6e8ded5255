"""Runners, workers and servers that die, and steps that are cut off."""

import json
import signal
import sys

import pytest

from perdure import limits
from support.fleet import Fleet, Temporal, free_port, gated, noting
from support.graphs import graph, shell
from support.project import fence, is_running, until
from support.served import Served
from support.workfiles import sh


def kill(process):
    process.kill()
    process.wait()


def ended(process):
    out, err = process.communicate(timeout=120)
    assert b"Traceback" not in err, err
    return process.returncode, out.decode(), err.decode()


def in_flight(project):
    return project.cli("status", "r", "--json").json().get("inFlight", [])


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_a_runner_that_was_killed_attaches_with_no_hold_and_no_second_execution(
    project, fleet, ends_meanwhile
):
    fleet.hire("one", "two")
    project.write(
        "flow.md", fence(gated("pay") + "; echo receipt", 'bash exec id=pay as="r"') + "got {r.stdout}"
    )
    runner = fleet.spawn("flow.md")
    pid = project.pid("pay")
    kill(runner)
    told = project.cli("status", "r")
    assert ("Step pay is with the workers" in told.out + told.err, project.status().holds) == (True, [])
    assert "with a worker" in project.cli("fork", "r", "--at", project.status().progress.last.id).err
    if ends_meanwhile:
        project.write("go", "")
        until(lambda: "step pay ends" in fleet.log("one") + fleet.log("two"))
        for each in fleet.workers.values():
            each.terminate()
            each.wait()
    runner = project.spawn("resume", "r")
    if not ends_meanwhile:
        until(lambda: project.status().executing)
        assert is_running(pid)
        project.write("go", "")
    code, out, err = ended(runner)
    assert (code, out.strip(), project.lines()) == (0, "got receipt", ["pay"]), err
    assert len(fleet.attempts("pay")) == 1


def test_a_runner_killed_again_and_again_in_a_fan_out_runs_each_step_once(project, fleet):
    fleet.hire("one", "two", jobs=4)
    project.write("g.yaml", graph(*(shell(f"n{n}", noting(n)) for n in range(150))))
    runner = fleet.spawn("g.yaml")
    for count in (1, 40, 80):
        until(lambda: len(project.lines()) >= count)  # noqa: B023
        kill(runner)
        runner = project.spawn("resume", "r")
    code, _, err = ended(runner)
    assert (code, sorted(map(int, project.lines()))) == (0, list(range(150))), err


def test_a_write_whose_worker_dies_is_held_and_its_command_does_not_outlive_it(project, fleet):
    first = fleet.hire("one")
    project.write("flow.md", fence(gated("pay"), "bash exec id=pay"))
    runner = fleet.spawn("flow.md")
    pid = project.pid("pay")
    fleet.hire("two")
    kill(first)
    until(lambda: not is_running(pid) and not list((project.root / "one").iterdir()))
    code, _, err = ended(runner)
    assert (code, "its outcome on one is unknown" in err, project.lines()) == (4, True, ["pay"]), err
    project.write("go", "")
    project.cli("resolve", "r", "--again")
    assert project.cli("resume", "r").code == 0
    assert [each["worker"] for each in fleet.attempts("pay")] == ["one", "two"]


def test_a_safe_step_whose_worker_dies_goes_to_another_with_the_same_key(project, fleet):
    first = fleet.hire("one")
    script = f"{noting('$PERDURE_IDEMPOTENCY_KEY')}; [ $PERDURE_WORKER = two ] || {{ {gated('a')}; }}"
    project.write("flow.md", fence(script, "bash idempotent exec"))
    runner = fleet.spawn("flow.md")
    project.pid("a")
    fleet.hire("two")
    kill(first)
    assert ended(runner)[0] == 0
    key, _, again = project.lines()
    assert key == again


def test_a_workfile_follows_on_unknown_though_no_worker_is_left(project, fleet):
    worker = fleet.hire("one")
    project.write("flow.json", json.dumps({"steps": [sh("pay", gated("pay"), on_unknown="fail")]}))
    runner = fleet.spawn("flow.json")
    project.pid("pay")
    kill(worker)
    assert (ended(runner)[0], project.status().failure.code) == (1, "flow.action_ambiguous")


def test_a_safe_step_that_stops_each_worker_is_given_up(project, fleet):
    fleet.hire("one", "two", "three", "four")
    project.write(
        "flow.md",
        fence(f"{noting('a')}; kill -INT $PPID; sleep 0.3; kill -INT $PPID; sleep 9", "bash idempotent exec"),
    )
    result = fleet.start("flow.md")
    assert (result.code, "has lost its worker" in result.err, len(project.lines())) == (
        1,
        True,
        limits.LOSSES,
    )


def test_an_id_that_temporal_no_longer_knows_is_held(project, fleet):
    fleet.hire("one")
    project.write("flow.md", fence(gated("pay")))
    runner = fleet.spawn("flow.md")
    pid = project.pid("pay")
    until(lambda: not list(project.store.files("r").steps.glob("*.unsent")))
    kill(runner)
    id = in_flight(project)[0]["workflowId"]
    assert fleet.temporal.cli("workflow", "delete", "--workflow-id", id).returncode == 0
    until(lambda: not is_running(pid))
    result = project.cli("resume", "r")
    assert (result.code, project.lines()) == (4, ["pay"]), result.err


def test_temporal_rejects_a_second_workflow_for_an_attempt_that_has_ended(project, fleet):
    fleet.hire("one")
    project.write("flow.md", fence(gated("pay")))
    runner = fleet.spawn("flow.md")
    project.pid("pay")
    kill(runner)
    project.write("go", "")
    until(lambda: "ends after" in fleet.log("one"))
    id = in_flight(project)[0]["workflowId"]
    assert (
        project.cli(
            "start", launcher=SENDING, env={"ID": id, "ADDRESS": fleet.temporal.address, "QUEUE": fleet.queue}
        ).code
        == 0
    )
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["pay"])
    listed = fleet.temporal.cli("workflow", "show", "--workflow-id", id, "--output", "json").stdout
    assert "the second" not in listed


SENDING = [
    sys.executable,
    "-c",
    """
import asyncio, os
from perdure.remote.temporal import Temporal
async def main(given=os.environ):
    temporal = await Temporal.connect(given["ADDRESS"], None, given, "the second")
    await temporal.client.get_workflow_handle(given["ID"]).result()
    assert await temporal.send(given["ID"], given["QUEUE"], b"{}", 5, "") is None
asyncio.run(main())
""",
]


@pytest.mark.parametrize("how", ["timeout", "cancel", "signal", "cancel at rest", "delete"])
def test_a_stop_reaches_the_whole_process_group_and_steps_in_the_queue_never_begin(project, fleet, how):
    fleet.hire("one", jobs=1)
    script = f'sleep 60 & echo $! > "$SHARED/child.pid"; {gated("a")}'
    nodes = [
        shell(f"n{n}", script, **{"timeout": "1s"} if how == "timeout" else {})
        for n in range(1 if how == "timeout" else 4)
    ]
    project.write("g.yaml", graph(*nodes))
    runner = fleet.spawn("g.yaml")
    pids = project.pid("a"), project.pid("child")
    if how in ("cancel at rest", "delete"):
        until(lambda: not list(project.store.files("r").steps.glob("*.unsent")))
        kill(runner)
    if how == "signal":
        runner.send_signal(signal.SIGINT)
    elif how != "timeout":
        assert project.cli(how.split()[0], "r").code == 0
    code, _, err = ended(runner)
    assert code == {"timeout": 1, "cancel": 3, "signal": 130}.get(how, -9), err
    until(lambda: not any(map(is_running, pids)))
    project.write("after.md", fence("true"))
    assert project.cli("start", "after.md", *fleet.flags).code == 0
    assert project.lines() == ["a"]
    if how != "delete":
        assert len(project.status().cut_off) == (how != "timeout")


def test_a_queue_with_no_worker_is_reported_and_the_run_stays_resumable(project, fleet):
    project.write("flow.md", fence(noting("local"), "bash runs_on=local exec") + fence(noting("far")))
    result = fleet.start("flow.md")
    assert (result.code, f"--queue {fleet.queue}" in result.err, "perdure resume r" in result.err) == (
        1,
        True,
        True,
    )
    worker = fleet.hire("one")
    project.write("first.md", fence("true"))
    assert project.cli("start", "first.md", *fleet.flags).code == 0
    kill(worker)
    # Temporal still lists the dead one, so the step is sent, and has to be taken back.
    result = project.cli("resume", "r")
    assert (result.code, result.err.count("no worker takes steps"), in_flight(project)) == (1, 2, []), (
        result.err
    )
    fleet.hire("two")
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["local", "far"])


def test_with_wait_a_run_stays_until_a_worker_comes(project, fleet):
    project.write("flow.md", fence(noting("far")))
    runner = fleet.spawn("flow.md", "--wait")
    assert any(b"no worker" in line for line in runner.stderr)
    fleet.hire("one")
    assert (runner.wait(60), project.lines()) == (0, ["far"])


@pytest.mark.slow
def test_an_unreachable_server_is_reported_and_the_run_can_go_on_without_it(project):
    project.write("flow.md", fence("echo done", "bash runs_on=q exec"))
    address = f"127.0.0.1:{free_port()}"
    result = project.cli("start", "flow.md", "--id", "r", "--temporal", address)
    assert (result.code, f"cannot reach Temporal at {address}" in result.err) == (1, True), result.err
    assert f"cannot reach Temporal at {address}" in project.cli("worker", "--temporal", address).err
    assert project.cli("resume", "r", "--temporal", "none").out == "done\n"


def test_a_restart_of_the_server_loses_nothing(project):
    with Temporal(project.root / "temporal.db") as temporal, Fleet(project, temporal) as fleet:
        project.env["PERDURE_LEASE"] = "60s"
        fleet.hire("one", "two")
        project.write("flow.md", fence(gated("pay")) + fence(noting("next")))
        runner = fleet.spawn("flow.md")
        project.pid("pay")
        temporal.stop()
        assert any(b"cannot reach Temporal" in line for line in runner.stderr)
        project.write("go", "")
        temporal.start()
        assert (runner.wait(120), project.lines()) == (0, ["pay", "next"])


def test_a_server_that_stays_away_stops_the_run_and_one_that_lost_its_data_holds_it(project):
    with Temporal() as temporal, Fleet(project, temporal) as fleet:
        fleet.hire("one")
        project.write("flow.md", fence(gated("pay")))
        runner = fleet.spawn("flow.md")
        pid = project.pid("pay")
        temporal.stop()
        code, _, err = ended(runner)
        assert (code, "WorkflowFleetError" in err, len(in_flight(project))) == (1, True, 1), err
        assert ("cannot reach" in project.cli("cancel", "r").err, project.status().state) == (True, "stopped")
        temporal.start()
        result = project.cli("resume", "r")
        assert (result.code, "no longer knows it" in result.err, project.lines()) == (4, True, ["pay"])
        until(lambda: not is_running(pid))


def test_a_worker_that_is_told_to_stop_finishes_its_step_and_a_server_leaves_it_to_the_next(project, fleet):
    worker = fleet.hire("one")
    project.write("flow.md", fence(gated("pay")))
    with Served(project, *fleet.flags) as server:
        server.start("flow.md", "r")
        project.pid("pay")
    assert (project.status().state, len(in_flight(project))) == ("ready", 1)
    worker.terminate()
    until(lambda: "stopping" in fleet.log("one"))
    project.write("go", "")
    assert worker.wait(60) == 0
    with Served(project) as server:
        server.reaches("r", "completed")
    assert project.lines() == ["pay"]


def test_a_run_that_leaves_its_fleet_ends_its_steps_there(project, fleet):
    fleet.hire("one", jobs=1)
    project.write("g.yaml", graph(shell("a", gated("a")), shell("b", gated("a"))))
    runner = fleet.spawn("g.yaml")
    pid = project.pid("a")
    until(lambda: not list(project.store.files("r").steps.glob("*.unsent")))
    kill(runner)
    result = project.cli("resume", "r", "--temporal", "none")
    until(lambda: not is_running(pid))
    assert (result.code, len(project.status().holds), in_flight(project)) == (4, 1, []), result.err
