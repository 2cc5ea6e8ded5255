"""A worker keeps its lease with few heartbeats, and still hears of a stop at once."""

import json
import time

from support.fleet import Fleet, Temporal, attempt_ids, gated
from support.project import PERDURE, fence, is_running, until


def last_heartbeat(project, fleet):
    (attempt,) = attempt_ids(project)
    told = json.loads(fleet.temporal.cli("workflow", "describe", "-w", attempt, "-o", "json").stdout)
    return told["pendingActivities"][0].get("lastHeartbeatTime")


def test_a_long_lease_needs_no_heartbeat_each_second_for_a_prompt_cancel(project, fleet):
    project.env["PERDURE_LEASE"] = "2m"
    fleet.hire("one")
    project.write("flow.md", fence(gated("a")))
    runner = fleet.spawn("flow.md")
    pid, first = project.pid("a"), last_heartbeat(project, fleet)
    time.sleep(2.5)
    assert last_heartbeat(project, fleet) == first
    asked = time.monotonic()
    assert project.cli("cancel", "r").code == 0
    assert (is_running(pid), time.monotonic() - asked < 8) == (False, True)
    runner.communicate()


def test_a_step_outlasts_its_lease_and_ends_when_its_killed_run_is_cancelled(project, fleet):
    project.env["PERDURE_LEASE"] = "4s"
    fleet.hire("one")
    project.write("flow.md", fence(gated("a"), "bash idempotent exec"))
    runner = fleet.spawn("flow.md")
    pid = project.pid("a")
    time.sleep(6)
    assert (is_running(pid), project.lines()) == (True, ["a"])
    runner.kill()
    runner.wait()
    assert project.cli("cancel", "r").code == 0
    until(lambda: not is_running(pid))


def test_a_worker_that_is_cut_off_ends_the_steps_that_may_be_sent_elsewhere(project):
    with Temporal() as temporal, Fleet(project, temporal) as fleet:
        fleet.hire("one")
        project.write("safe.md", fence(gated("safe"), "bash idempotent exec"))
        project.write("write.md", fence(gated("write")))
        fleet.spawn("safe.md")
        project.spawn("start", "write.md", *fleet.flags)
        safe, write = project.pid("safe"), project.pid("write")
        temporal.stop()
        until(lambda: not is_running(safe), "the safe step to be ended")
        assert is_running(write)


def test_a_worker_takes_no_more_steps_than_it_has_open_files_for(project, fleet):
    limited = ["bash", "-c", 'ulimit -n 104; exec "$@"', "-", *PERDURE]
    worker = project.spawn("worker", *fleet.bare, "--queue", fleet.queue, "--jobs", "500", launcher=limited)
    assert b"takes up to 4 steps at once" in worker.stderr.readline()
