"""The real server, beside the command line."""

import json
import os
import shutil
import signal
import sys

import pytest

from perdure import limits
from perdure.server.service import Service
from perdure.store.sqlite import index
from support.project import fence, is_running, until
from support.workfiles import hanging, listening, noted, parallel, sh

GATED = fence("echo one >> ledger") + "<Approve>Go on?</Approve>\n\n" + fence("echo two >> ledger")
YES = '{"approved": true}'


def workfile(project, *steps, file="flow.json", **more):
    project.write(file, json.dumps({"steps": steps} | more))


def gated(id):
    return noted(id, f"echo $$ > {id}.pid; until [ -e go ]; do sleep 0.02; done")


def reaches(project, state, id="r"):
    until(lambda: project.status(id).state == state, f"run {id} to be {state}")


def queue(project, id="r", file="flow.json", env=None):
    return Service(project.store, project.dir, project.env | (env or {})).start(file, {}, id, "tester")


def executor_of(pid):
    with os.popen(f"ps -o ppid= -p {pid}") as told:
        return int(told.read())


def test_an_answer_wakes_only_the_runs_that_were_handed_over(project, serve):
    project.write("flow.md", GATED)
    serve()
    started = project.cli("start", "flow.md", "--id", "r", "--served")
    assert (started.code, "`perdure serve` carries it on then" in started.err) == (2, True)
    assert project.cli("start", "flow.md", "--id", "own").code == 2
    for id in ("own", "r"):
        assert project.cli("answer", id, YES).code == 0
    reaches(project, "completed")
    assert (project.status("own").state, project.lines()) == ("ready", ["one", "one", "two"])
    until(lambda: not project.store.files("r").served.exists())


@pytest.mark.slow
def test_resume_hands_a_run_over_and_what_came_while_no_server_ran_counts(project, serve):
    workfile(project, listening("a"), noted("one"), listening("b", "more"), noted("two"))
    project.cli("start", "flow.json", "--id", "r")
    project.cli("send", "go", "{}")
    assert project.cli("resume", "r", "--served").code == 2
    assert project.cli("status", "r", "--json").json()["served"]["by"]["actor"] == "tester"
    project.cli("send", "more", "{}")
    serve()
    reaches(project, "completed")
    assert project.lines() == ["one", "two"]


@pytest.mark.slow
def test_a_timer_wakes_its_run_while_another_branch_still_waits(project, serve):
    timed = [{"id": "nap", "wait": f"{limits.SERVED_SLEEP_SECONDS * 1000 + 500}ms"}, noted("woke")]
    workfile(project, parallel("both", timed=timed, asking=[listening("ask")]))
    assert project.cli("start", "flow.json", "--id", "r", "--served").code == 2
    serve()
    until(lambda: project.lines() == ["woke"] and project.status().record.status == "suspended")
    assert (project.status().state, len(project.status().executions)) == ("waiting", 2)


@pytest.mark.slow
def test_a_killed_server_cuts_off_no_step_and_the_next_does_not_repeat_it(project, serve):
    workfile(project, gated("first"), listening("ask"), noted("last"))
    queue(project)
    server = serve()
    project.pid("first")
    server.kill()
    server.wait()
    serve()
    project.write("go", "")
    until(lambda: project.status().waits)
    project.cli("send", "go", "{}")
    reaches(project, "completed")
    assert project.lines() == ["first", "last"]


@pytest.mark.slow
def test_a_dead_executors_write_is_held_and_a_decision_wakes_the_run(project, serve):
    project.write(
        "flow.md", fence("echo pay >> ledger; echo $$ > pay.pid; exec sleep 60") + fence("echo end >> ledger")
    )
    queue(project, file="flow.md")
    serve()
    command = project.pid("pay")
    os.kill(executor_of(command), signal.SIGKILL)
    until(lambda: project.status().record.status == "suspended")
    assert (project.status().state, project.lines()) == ("held", ["pay"])
    assert project.cli("resolve", "r", "--done", "--kill").code == 0
    reaches(project, "completed")
    assert project.lines() == ["pay", "end"]


def test_a_safe_step_is_repeated_only_once_its_survivor_has_ended(project, serve):
    project.write(
        "flow.md",
        fence("echo try >> ledger; [ -e go ] || { echo $$ > a.pid; exec sleep 60; }", "bash idempotent exec"),
    )
    queue(project, file="flow.md")
    serve()
    os.kill(executor_of(command := project.pid("a")), signal.SIGKILL)
    reaches(project, "held")
    assert project.lines() == ["try"]
    project.write("go", "")
    os.kill(command, signal.SIGKILL)
    reaches(project, "completed")
    assert project.lines() == ["try", "try"]


@pytest.mark.slow
def test_a_run_that_keeps_killing_its_executor_is_given_up_until_handed_over_again(project, serve):
    script = "echo try >> ledger; [ -e go ] || kill -9 $PPID"
    project.write("flow.md", fence(script, "bash idempotent exec"))
    queue(project, file="flow.md")
    server = serve()
    until(lambda: "not carried on" in server.log.read_text())
    tries = len(project.lines())
    assert tries >= limits.RECOVERIES + 1
    assert "has died 4 times in a row" in project.cli("status", "r").out
    server.terminate()
    server.wait()
    workfile(project, sh("a", ":"))
    queue(project, "other")
    serve()
    reaches(project, "completed", "other")
    assert len(project.lines()) == tries
    project.write("go", "")
    Service(project.store, project.dir, project.env).resume("r", "tester")
    reaches(project, "completed")


@pytest.mark.slow
def test_a_signal_lets_the_step_end_and_the_next_server_goes_on(project, serve):
    workfile(project, gated("first"), noted("second"))
    queue(project)
    server = serve()
    project.pid("first")
    server.terminate()
    until(lambda: "stopping" in server.log.read_text())
    project.write("go", "")
    assert server.wait(30) == 0
    assert (project.status().state, project.lines()) == ("ready", ["first"])
    serve()
    reaches(project, "completed")
    assert project.lines() == ["first", "second"]


@pytest.mark.slow
def test_a_second_signal_cuts_the_step_off_and_it_is_held(project, serve):
    workfile(project, hanging("first"), noted("second"))
    queue(project)
    server = serve()
    command = project.pid("first")
    server.terminate()
    until(lambda: "stopping" in server.log.read_text())
    server.terminate()
    assert (server.wait(30), is_running(command), project.status().state) == (0, False, "held")
    serve()
    until(lambda: len(project.status().executions) == 2 and not project.status().executing)
    assert (project.status().state, project.lines()) == ("held", ["first"])


@pytest.mark.slow
def test_a_run_that_its_user_stopped_stays_stopped(project, serve):
    project.write("flow.md", fence("echo $$ > a.pid; [ -e go ] || exec sleep 60", "bash idempotent exec"))
    workfile(project, sh("a", ":"))
    serve()
    own = project.spawn("start", "flow.md", "--id", "r", "--served")
    project.pid("a")
    own.send_signal(signal.SIGINT)
    assert own.wait() == 130
    queue(project, "later")
    reaches(project, "completed", "later")
    assert project.status().state == "stopped"
    project.write("go", "")
    Service(project.store, project.dir, project.env).resume("r", "tester")
    reaches(project, "completed")


@pytest.mark.slow
def test_no_more_runs_execute_at_once_than_the_limit(project, serve):
    workfile(project, sh("a", "echo in >> ledger; until [ -e go ]; do sleep 0.02; done; echo out >> ledger"))
    for number in range(5):
        queue(project, f"r{number}")
    serve("--max-runs", "2")
    until(lambda: len(project.lines()) == 2)
    assert project.cli("list", "--status", "ready", "-V").out.count("suspended") == 3
    project.write("go", "")
    for number in range(5):
        reaches(project, "completed", f"r{number}")
    lines = project.lines()
    assert max(lines[:at].count("in") - lines[:at].count("out") for at in range(11)) == 2


@pytest.mark.slow
def test_two_servers_execute_each_run_once(project, serve):
    workfile(project, sh("a", 'echo "$ID" >> ledger', {"ID": "{{ run.id }}"}))
    serve(), serve()
    ids = [queue(project, f"r{number}").run_id for number in range(12)]
    for id in ids:
        reaches(project, "completed", id)
    assert sorted(project.lines()) == sorted(ids)
    assert {len(project.status(id).executions) for id in ids} == {1}


@pytest.mark.slow
def test_a_run_that_the_servers_environment_cannot_resume_says_why_and_the_next_server_tries(project, serve):
    workfile(project, noted("a"), secrets=["API_KEY"], env=["REGION"])
    queue(project, env={"API_KEY": "hunter2hunter2", "REGION": "eu"})
    first = serve()
    until(lambda: "r: not carried on: workflow.secrets needs $API_KEY" in first.log.read_text())
    assert "perdure resume r --served" in project.cli("status", "r").out
    first.terminate()
    second = serve(env={"API_KEY": "hunter2hunter2", "REGION": "us"})
    until(lambda: "$REGION was 'eu' and is now 'us'" in second.log.read_text())
    assert project.lines() == []
    Service(project.store, project.dir, project.env).resume("r", "ada", accept_drift=True)
    reaches(project, "completed")
    assert project.records("drift_accepted")[0]["description"]["perdure"]["by"]["actor"] == "ada"


def test_a_run_does_not_get_the_servers_token_or_the_keys_of_its_webhooks(project, serve):
    hook = {"on": "http.webhook", "with": {"path": "/x", "secret": "HOOK_KEY"}}
    workfile(
        project, sh("a", 'echo "${PERDURE_TOKEN-none} ${HOOK_KEY-none} $OTHER" > ledger'), triggers=[hook]
    )
    queue(project)
    serve(env={"HOOK_KEY": "k" * 20, "OTHER": "kept"})
    reaches(project, "completed")
    assert project.lines() == ["none none kept"]


@pytest.mark.slow
def test_a_served_run_is_cancelled_from_the_command_line_and_a_queued_one_exported(project, serve):
    workfile(project, hanging("a"))
    queue(project), queue(project, "queued")
    assert project.cli("export", "queued", "--output", "q.xmd").code == 0
    assert project.cli("status", "--artifact", "q.xmd", "--json").json().get("served") is None
    assert project.cli("cancel", "queued").code == 0
    serve()
    command = project.pid("a")
    assert project.cli("cancel", "r").code == 0
    assert (project.status().state, is_running(command), project.lines()) == ("cancelled", False, ["a"])


def test_the_server_goes_on_after_its_index_is_removed(project, serve):
    project.write("flow.md", GATED)
    project.cli("start", "flow.md", "--id", "r", "--served")
    serve()
    until(index.path(project.store).exists)
    shutil.rmtree(index.path(project.store).parent, ignore_errors=True)
    project.cli("answer", "r", YES)
    reaches(project, "completed")


def test_a_port_in_use_and_a_missing_folder_are_named(project, serve):
    port = serve().log.read_text().rpartition(":")[2].strip()
    taken = project.cli("serve", "--port", port)
    assert (taken.code, f"port {port}: Address already in use" in taken.err) == (1, True)
    assert "cannot use nowhere" in project.cli("serve", "nowhere", "--port", "0").err


@pytest.mark.slow
def test_a_run_goes_on_once_its_directory_is_back(project, serve):
    (home := project.dir / "home").mkdir()
    workfile(project, listening("a"), sh("b", "touch done"))
    project.cli("start", "flow.json", "--id", "r", "--served", "--workdir", "home")
    home.rmdir()
    project.cli("send", "go", "{}")
    serve()
    assert "directory" in until(lambda: project.status().served.fault)
    home.mkdir()
    reaches(project, "completed")
    assert (home / "done").exists()


@pytest.mark.slow
def test_a_run_that_polls_gives_way_to_one_that_waits_for_its_place(project, serve):
    polling = {"id": "poll", "repeat": {"max": 1000, "interval": "2s", "steps": [noted("look")]}}
    workfile(project, polling)
    workfile(project, sh("other", "true"), file="other.json")
    queue(project)
    serve("--max-runs", "1")
    until(project.lines)
    queue(project, "other", "other.json")
    reaches(project, "completed", "other")
    project.cli("cancel", "r")


@pytest.mark.slow
def test_the_server_needs_no_temporary_folder_and_imports_no_script_of_the_workflows(project, serve):
    project.write("random.py", "open('imported', 'w').close()")
    (temporary := project.root / ("t" * 120)).mkdir()
    workfile(project, noted("one"))
    serve(env={"TMPDIR": str(temporary)}, launcher=[sys.executable, "-P", "-m", "perdure"])
    shutil.rmtree(temporary)
    queue(project)
    reaches(project, "completed")
    assert not (project.dir / "imported").exists()


def test_logs_follow_a_run_that_the_server_has_yet_to_take_up(project, serve):
    project.write("flow.md", fence("echo before") + "<Approve>Go on?</Approve>\n\n" + fence("echo after"))
    project.cli("start", "flow.md", "--id", "r", "--served")
    assert "after" not in project.cli("logs", "-f", "r").out
    project.cli("answer", "r", YES)
    following = project.spawn("logs", "-f", "r")
    assert following.stdout.readline() == b"before\n"
    serve()
    assert following.stdout.read().split() == [b"after"]
