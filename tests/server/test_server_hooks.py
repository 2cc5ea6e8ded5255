"""The hooks of a server, and those of the runs that it carries on."""

import json
import os
import signal

import pytest

from perdure.server.enqueue import Starter
from perdure.server.schedules import Schedules
from perdure.server.server_hooks import SERVER_EVENTS, ServerHooks, read_server_hooks
from perdure.server.workflow_folder import Folder
from support.project import fence, until
from support.served import Served
from support.servers import Server, reply
from support.workfiles import sh

GATE = '<Approve id="go">Go?</Approve>\n'


def noting(file, events=SERVER_EVENTS):
    return {
        event: [{"run": f'echo "$PERDURE_EVENT $PERDURE_RUN_ID$PERDURE_TOKEN" >> {file}'}] for event in events
    }


def runbook(body, **more):
    return f"---\nworkflow: {json.dumps({'on': noting('own', SERVER_EVENTS[:5])} | more)}\n---\n{body}"


def serving(project, on=None, **options):
    path = project.write("../hooks.yaml", json.dumps({"on": on or noting("server")}))
    return Served(project, "--hooks", str(path), **options)


def reaches(project, file, *lines):
    until(lambda: len(project.lines(file)) >= len(lines), f"{lines} in {file}")
    assert project.lines(file) == list(lines)


@pytest.mark.slow
def test_both_kinds_fire_once_through_a_wait_a_restart_and_a_cancel(project):
    project.write("flow.md", runbook(GATE))
    with serving(project) as served:
        served.start("flow.md", "r")
        reaches(project, "server", "waiting r")
    with serving(project) as served:
        assert served.client.post("/api/runs/r/cancel", json={}).is_success
        reaches(project, "server", "waiting r", "cancelled r")
        reaches(project, "own", "waiting r", "cancelled r")
        until(lambda: not list(project.store.root.glob("watched/*/*")), "the run to be forgotten")


@pytest.mark.slow
def test_a_dead_executor_is_told_of_and_then_the_hold(project):
    project.write("flow.md", fence("echo $PPID > executor; echo $$ > step.pid; exec sleep 60"))
    with serving(project) as served:
        served.start("flow.md", "r")
        project.pid("step")
        os.kill(int(project.read("executor")), signal.SIGKILL)
        until(lambda: len(project.lines("server")) >= 2)
    assert sorted(project.lines("server")) == ["died r", "held r"]


@pytest.mark.slow
def test_a_server_without_hooks_fires_a_runs_own_for_a_fault_and_an_expiry(project):
    project.write("secret.md", runbook(GATE, secrets=["ONLY_HERE"]))
    project.cli("start", "secret.md", "--id", "r", "--served", env={"ONLY_HERE": "hush-hush-hush"})
    project.answer({"approved": True})
    project.write("flow.md", runbook('<Approve expires="2s">Go?</Approve>\n'))
    with Served(project) as served:
        reaches(project, "own", "waiting r", "held r")
        served.start("flow.md", "late")
        reaches(project, "own", "waiting r", "held r", "waiting late", "failed late")


@pytest.mark.slow
def test_the_servers_url_is_notified_and_kept_from_its_runs(project):
    project.write("flow.md", fence('echo "[${ONCALL_URL-}]" > seen; exit 1'))
    with Server(reply(200)) as receiver:
        env = {"ONCALL_URL": f"json://127.0.0.1:{receiver.server_port}/", "no_proxy": "127.0.0.1"}
        with serving(project, {"failed": [{"notify": "ONCALL_URL"}]}, env=env) as served:
            served.start("flow.md", "r")
            receiver.wait_for()
    assert receiver.seen[0].json["message"].endswith("Next: perdure retry r")
    assert project.lines("seen") == ["[]"]


def test_a_skip_outlasts_its_server_and_fires_once(project):
    path = project.write("../hooks.yaml", "on: {skipped: [{run: 'echo \"$PERDURE_SUMMARY\" >> told'}]}")
    hooks = read_server_hooks(path, project.env)

    def server():
        return ServerHooks(project.store, project.dir, hooks, project.env, set, print, lambda: False)

    server().skipped("flow.yaml", "tick-1", "It was missed.")
    for _ in range(2):
        (later := server()).look()
        until(lambda: not list(project.store.root.glob("watched/*.notices/*")))
        later.close()
    assert project.lines("told") == [
        "flow.yaml (run tick-1) was not started by its schedule:",
        "It was missed.",
    ]


def test_a_schedule_tells_of_each_instant_that_it_skips(project):
    trigger = {"on": "time.schedule", "as": "tick", "with": {"cron": "0 * * * *"}}
    project.write("flow.json", json.dumps({"triggers": [trigger], "steps": [sh("a", "true")]}))
    folder, told = Folder(project.dir, project.env), []
    starter = Starter(project.store, folder, project.env)
    schedules = Schedules(project.store, starter, lambda _: "earlier", print, lambda *skip: told.append(skip))
    schedules.follow(folder.offered())
    for now in (1_800_000_001, 1_800_003_601, 1_800_003_700):
        schedules.fire(now)
    assert [(file, why) for file, _, why in told] == [
        ("flow.json", "It was skipped, since run earlier had not ended.")
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("on: {dead: [{run: 'true'}]}", "on.dead is not a known event"),
        ("on: {died: [{notify: UNSET_URL}]}", "$UNSET_URL, which is not set"),
        ("failed: []", "must have only the key on"),
    ],
)
def test_bad_hooks_refuse_the_servers_start(project, text, said):
    project.write("hooks.yaml", text)
    result = project.cli("serve", "--port", "0", "--hooks", "hooks.yaml")
    assert (result.code, said in result.err) == (1, True), result.err
