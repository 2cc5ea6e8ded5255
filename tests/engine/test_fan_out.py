"""The fan-out policy in every form: what starts, what finishes, and what a retry takes."""

import json
import sys
from itertools import count, pairwise

import pytest
from markdown_it import MarkdownIt

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, REPOSITORY, Project, fence
from support.workfiles import noted, sh

HOSTS = ["web1", "web2", "web3", "web4"]
STOP = 'echo "stop $HOST" >> ledger'
START = '[ ! -e "broken-$HOST" ]; echo "start $HOST" >> ledger'
AFTER_THE_FAILURE = 'until perdure logs r 2>&1 | grep -q "No new item"; do [ -e go ] && break; done'


def runbook(props, start=START, hosts=HOSTS):
    steps = fence(f"HOST={{host}}; {STOP}", "bash exec id=stop")
    steps += fence(f"HOST={{host}}; {start}", "bash exec id=start")
    return f'<Each in={{{json.dumps(hosts)}}} let="host" id="restart" {props}>\n\n{steps}\n</Each>\n'


def workfile(policy, start=START):
    steps = [sh(id, script, {"HOST": "{{ item }}"}) for id, script in (("stop", STOP), ("start", start))]
    return json.dumps({"steps": [{"id": "restart", "for_each": {"in": HOSTS, "steps": steps} | policy}]})


def broken(project, *hosts):
    for path in project.dir.glob("broken-*"):
        path.unlink()
    for host in hosts:
        project.write(f"broken-{host}", "")


def taken(project):
    lines = project.lines()
    project.write("ledger", "")
    return lines


def retried(project, *more):
    return project.cli("retry", "r", *more, "--id", "again")


SLOW_FIRST = f'[ "$HOST" != web1 ] || {AFTER_THE_FAILURE}; {START}'


@pytest.mark.slow
@pytest.mark.parametrize(
    "file, source",
    [
        ("flow.md", runbook("concurrency={2}", SLOW_FIRST)),
        ("flow.json", workfile({"concurrency": 2}, SLOW_FIRST)),
    ],
    ids=["runbook", "workfile"],
)
def test_items_under_way_finish_and_a_retry_takes_the_rest(project, file, source):
    broken(project, "web2")
    message = project.start(source, file=file).failure.message
    assert sorted(taken(project)) == ["start web1", "stop web1", "stop web2"]
    assert "web2" in message.splitlines()[0]
    assert "Not started: restart[2] (web3), restart[3] (web4)" in message
    broken(project)
    assert project.cli("retry", "r", "--dry-run").code == 0
    assert retried(project).code == 0
    assert sorted(taken(project)) == ["start web2", "start web3", "start web4", "stop web3", "stop web4"]


def test_fail_fast_cancels_the_items_under_way(project):
    hang = 'if [ "$HOST" = web1 ]; then touch began; exec sleep 60; fi; until [ -e began ]; do :; done; false'
    message = project.start(runbook("concurrency={2} failFast", hang)).failure.message
    assert "restart[0].start (web1)" in message and "may have taken effect" in message
    assert sorted(project.lines()) == ["stop web1", "stop web2"]


@pytest.mark.parametrize(
    "file, source",
    [("flow.md", runbook("maxFailures={2}")), ("flow.json", workfile({"max_failures": 2}))],
    ids=["runbook", "workfile"],
)
def test_max_failures_goes_on_and_a_retry_keeps_to_the_concurrency(project, file, source):
    broken(project, "web1", "web3")
    message = project.start(source, file=file).failure.message
    assert "restart[2] (web3) failed too" in message
    assert taken(project) == ["stop web1", "stop web2", "start web2", "stop web3", "stop web4", "start web4"]
    broken(project)
    assert retried(project).code == 0
    assert taken(project) == ["start web1", "start web3"]
    events = [each["description"]["type"] for each in project.records(id="again")[:-1]]
    own = [kind for kind in events[events.index("forked") + 1 :] if kind != "printed"]
    assert ("step_intent", "step_intent") not in pairwise(own)


def test_one_failure_too_many_stops_the_loop(project):
    broken(project, "web1", "web2")
    project.start(runbook("maxFailures={1}"))
    assert project.lines() == ["stop web1", "stop web2"]


def test_a_retry_inherits_an_item_that_dealt_with_an_error_after_the_failure(project):
    check = fence("echo check {host} >> ledger; false") + "<Catch>\n\n" + fence("echo mend {host} >> ledger")
    body = fence("[ ! -e broken-{host} ]") + f"<Try>\n\n{check}\n</Catch></Try>"
    broken(project, "a")
    project.start(f'<Each in={{["a", "b"]}} let="host" maxFailures={{1}}>\n\n{body}\n</Each>\n')
    assert taken(project) == ["check b", "mend b"]
    broken(project)
    assert retried(project).code == 0
    assert taken(project) == ["check a", "mend a"]


@pytest.mark.parametrize(
    "source, words",
    [
        (runbook("concurrency={0}"), "concurrency must be a whole number from 1"),
        (runbook('maxFailures="2"'), "maxFailures"),
        (runbook('failFast="no"'), "failFast stands alone"),
        ('<Loop max={2}><Each in={[1]} let="n" concurrency={2}><Break /></Each></Loop>', "cannot leave"),
    ],
    ids=["concurrency", "maxFailures", "failFast", "Break"],
)
def test_a_bad_setting_refuses_the_start(project, source, words):
    project.write("flow.md", fence("echo ran >> ledger") + source)
    result = project.cli("start", "flow.md")
    assert result.code != 0 and words in result.err and not (project.dir / "ledger").exists()


# Labels


def labels(project, id="r"):
    return [each["result"].get("value") for each in project.records("items_named", id)]


def test_logs_name_the_item_and_a_reduction_removes_it(project):
    project.start(runbook("", "echo up", ["web1", "web2"]))
    assert "[web2] up" in project.cli("logs", "r", "--timestamps").out
    entries = map(json.loads, project.cli("logs", "r", "--json").out.splitlines())
    assert [entry["item"] for entry in entries if entry["step"]] == ["web1", "web2"]
    assert project.cli("reduce", "r", "--classes", "arguments").code == 0
    assert labels(project) == [None]


def test_a_retry_with_other_items_has_their_labels(project):
    broken(project, "web2")
    project.start(runbook("", hosts=["web1", "web2", "wbe3"]))
    broken(project)
    project.write("flow.md", runbook("", hosts=["web1", "web2", "web3"]))
    assert retried(project, "flow.md").code == 0
    assert labels(project, "again")[-1] == ["web1", "web2", "web3"]


def test_a_label_holds_no_part_of_a_secret(project):
    source = fence("echo hunter-$((6 * 7))x,swordfish-$((6 * 8))x", 'bash secret exec as="keys"')
    source += f'<Each in={{keys.stdout.trim().split(",")}} let="key">\n\n{fence("true")}\n</Each>\n'
    assert project.start(source + runbook("", hosts=["web1"])).failure is None
    assert labels(project) == [["web1"]]
    assert not any(b"swordfish-48x" in data for data in project.stored().values())


# Graphs and matrices


def node(id, script="true", needs=()):
    parameters = {"script": f"echo {id} >> $LEDGER; {script}"}
    return {"id": id, "provider": "shell.run", "parameters": parameters, "needs": list(needs)}


def run_graph(project, document, *more):
    project.env["LEDGER"] = str(project.dir / "ledger")
    project.write("g.json", json.dumps(document))
    return project.cli("start", "g.json", "--id", "r", *more)


def test_a_graph_goes_on_past_max_failures_nodes(project):
    nodes = [node("a", "false"), node("b"), node("c", "false"), node("d"), node("e", needs=["a"])]
    assert run_graph(project, {"workflow": {"id": "g", "max_failures": 1}, "nodes": nodes}).code == 1
    assert project.lines() == ["a", "b", "c"]


def test_fail_fast_cancels_a_node_and_a_retry_takes_it_again(project):
    slow = node("a", "[ -e go ] || { touch began; exec sleep 60; }") | {"idempotent": True}
    nodes = [slow, node("b", "until [ -e began ]; do :; done; [ -e go ]")]
    document = {"workflow": {"id": "g", "fail_fast": True}, "nodes": nodes}
    assert run_graph(project, document, "--jobs", "2").code == 1
    project.write("go", "")
    assert retried(project).code == 0
    assert sorted(project.lines()) == ["a", "a", "b", "b"]


def test_a_matrix_starts_no_case_after_too_many_failures(project):
    nodes = [
        node("stop"),
        node("start", f"[ ${{matrix.case_id}} != y ] || [ -e {project.dir}/go ]", ["stop"]),
    ]
    project.write("t.json", json.dumps({"workflow": {"id": "t"}, "nodes": nodes}))
    heading = {"id": "m", "workflow_template": "t.json", "max_failures": 0}
    assert run_graph(project, {"matrix": heading, "cases": [{"id": id} for id in "xyz"]}).code == 1
    assert taken(project) == ["stop", "start"] * 2
    project.write("go", "")
    assert retried(project).code == 0
    assert taken(project) == ["start", "stop", "start"]


def test_a_bad_policy_refuses_a_graph(project):
    result = run_graph(project, {"workflow": {"id": "g", "max_failures": -1}, "nodes": [node("a")]})
    assert "max_failures is a whole number" in result.err and not (project.dir / "ledger").exists()


# Groups


def test_finally_runs_when_the_run_is_cancelled(project):
    group = {"id": "g", "steps": [noted("a"), {"id": "b", "wait": "1h"}], "finally": [noted("tidy")]}
    project.start(json.dumps({"steps": [group]}), file="flow.json")
    project.cli("cancel", "r")
    assert project.lines() == ["a", "tidy"]


def test_rethrow_is_refused_outside_a_handler(project):
    project.write("flow.json", json.dumps({"steps": [{"id": "a", "fail": {"rethrow": True}}]}))
    assert "no error to raise again" in project.cli("start", "flow.json").err


# The manual


def example(page, words):
    tokens = MarkdownIt("commonmark").parse((REPOSITORY / "docs" / page).read_text())
    return next(each.content for each in tokens if each.type == "fence" and words in each.content)


def test_the_manuals_rolling_restart(project):
    project.write("flow.md", example("rolling.md", "<Each"))
    printed = project.cli("start", "flow.md").out.strip().splitlines()
    assert sorted(printed) == [f"{verb} {host}" for verb in ("start", "stop") for host in HOSTS]


def test_the_manuals_group(project):
    for name in ("freeze", "migrate", "restore", "thaw"):
        script = f"#!/bin/sh\necho {name} >> ledger\n[ {name} != migrate ] || exit 7\n"
        project.write(f"{name}.sh", script).chmod(0o755)
    failure = project.start("steps:\n" + example("workfiles.md", "rethrow"), file="flow.yaml").failure
    assert project.lines() == ["freeze", "migrate", "restore", "thaw"]
    assert failure.code == "shell.exit" and "migrate.apply" in failure.message and "exit 7" in failure.message


# Crashes


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_at_any_commit_leaves_no_healthy_host_stopped(tmp_path, side):
    source = runbook("concurrency={2}", hosts=HOSTS[:3]).replace("bash exec", "bash idempotent exec")
    for point in count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.write("flow.md", source)
            broken(project, "web2")
            launcher = [sys.executable, CRASHING, side, "SIGKILL", str(countdown)]
            project.cli("start", "flow.md", "--id", "r", launcher=launcher)
            if not run_exists(project.store.files("r")):
                continue
            if project.status().state != "failed":
                project.cli("resume", "r")
            assert "web2" in project.status().failure.message, point
            done = [line.split() for line in project.lines()]
            stopped, started = ({host for verb, host in done if verb == each} for each in ("stop", "start"))
            assert stopped - started == {"web2"}, point
        if int(countdown.read_text()) > 0:
            break
    assert point > 4
