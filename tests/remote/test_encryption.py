"""Secrets reach the runner and later workers as they are, and are in clear nowhere on the way."""

import json
import os
import signal

import pytest

from support.fleet import attempt_ids, everywhere, gated, noting
from support.graphs import build, graph, shell
from support.project import fence, until
from support.workfiles import sh

SECRET = "correct-horse-battery-9"
SHAPED = "ghp_" + "a1B2c3D4e5F6" * 3
USE = 'echo {r.stdout} >> "$SHARED/ledger"'
HERE = "bash runs_on=local exec"


def declaring(more=""):
    return f"---\nworkflow: {{secrets: [API_KEY]{more}}}\n---\n"


def leaked(project, fleet, *secrets, id="r"):
    stored = everywhere(project, fleet, id) + "".join(map(fleet.log, fleet.workers)).encode()
    return [each for each in secrets if each.encode() in stored]


def test_a_credential_from_a_worker_reaches_the_runner_and_a_later_worker_after_a_wait(project, fleet):
    fleet.hire("one", env={"MADE": SHAPED})
    make = fence(f"{noting('made')}; echo $MADE", 'bash exec as="r"')
    project.write(
        "flow.md", make + fence(USE) + "<Approve>Go on?</Approve>\n\n" + fence(USE, HERE) + fence(USE)
    )
    assert fleet.start("flow.md").code == 2
    assert leaked(project, fleet, SHAPED) == []
    project.answer({"approved": True})
    result = project.cli("resume", "r")
    assert (result.code, project.lines()) == (0, ["made", SHAPED, SHAPED, SHAPED]), result.err
    assert leaked(project, fleet, SHAPED) == []


@pytest.mark.parametrize(("theirs", "ours"), [(SECRET, "the-runners-own"), ("k9-q7", None)])
def test_a_value_with_the_workers_own_secret_stays_as_it_is_and_is_masked(project, fleet, theirs, ours):
    fleet.hire("one", env={"API_KEY": theirs})
    make, show = fence('echo "key=$API_KEY"', 'bash exec as="r"'), fence("echo {r.stdout}", HERE)
    project.write("flow.md", declaring() + make + fence(USE) + fence(USE, HERE) + show)
    result = fleet.start("flow.md", env={"API_KEY": ours} if ours else None)
    assert (result.code, result.out.strip(), project.lines()) == (0, "key=***", [f"key={theirs}"] * 2), (
        result.err
    )
    assert leaked(project, fleet, theirs, "the-runners-own") == []


def test_a_machine_needs_only_the_secrets_that_its_steps_mention(project, fleet):
    fleet.hire("one", env={"API_KEY": SECRET})
    script = 'echo "$API_KEY" | tee "$SHARED/seen"; : --password "$API_KEY" "https://u:$API_KEY@h"'
    head = "---\nworkflow: {secrets: [API_KEY, UNUSED]}\n---\n"
    project.write("flow.md", head + fence(script) + fence("echo $API_KEY", HERE))
    result = fleet.start("flow.md")
    assert (result.out, project.read("seen")) == ("***\n", f"{SECRET}\n"), result.err
    assert (result.code, "needs $API_KEY" in result.err) == (1, True)
    assert leaked(project, fleet, SECRET) == []


@pytest.mark.parametrize("is_made_there", [False, True])
def test_a_secret_fences_value_is_masked_though_a_worker_comes_by_it_another_way(
    project, fleet, is_made_there
):
    fleet.hire("one")
    words = f'bash {f"runs_on={fleet.queue} " * is_made_there}secret exec as="r"'
    make = fence(f"{noting('${PERDURE_WORKER:-here}')}; echo zq$((73913 + 1))", words)
    project.write("flow.md", make + fence(USE) + fence('tail -1 "$SHARED/ledger"'))
    result = fleet.start("flow.md")
    assert (result.out.strip(), project.lines()) == ("***", ["one" if is_made_there else "here", "zq73914"])
    assert leaked(project, fleet, "zq73914") == []


def test_a_large_value_with_a_credential_is_encrypted_in_the_object_store(project, fleet):
    fleet.hire("one", env={"MADE": SHAPED})
    count = {"function": "builtins:len", "args": ["{{ make.stdout }}"]}
    steps = [sh("make", "head -c 2000000 /dev/zero | tr '\\0' ' '; printf $MADE")]
    steps += [{"id": "n", "action": "python.call", "with": count}]
    project.write("flow.json", json.dumps({"steps": steps, "outputs": {"n": "{{ n }}"}}))
    assert fleet.start("flow.json").json() == {"n": 2_000_000 + len(SHAPED)}
    assert leaked(project, fleet, SHAPED) == []


def test_the_files_of_an_isolated_workspace_go_both_ways_with_their_secrets(project, fleet):
    project.env["API_KEY"] = SECRET
    fleet.hire("one")
    first = "echo $API_KEY > conf; (head -c 9000000 /dev/zero; echo $API_KEY) > large"
    steps = fence(first, HERE) + fence("echo 2 >> conf; wc -c < large >> conf; cp large copy")
    steps += fence('cmp large copy; cat conf > "$SHARED/ledger"', HERE)
    project.write("flow.md", declaring(", workspace: isolated") + steps)
    result = fleet.start("flow.md")
    assert (result.code, project.lines()) == (0, [SECRET, "2", str(9_000_001 + len(SECRET))]), result.err
    assert leaked(project, fleet, SECRET) == []


@pytest.mark.parametrize("words", ["bash exec", "bash runs_on=local secret exec"])
def test_a_file_whose_secret_the_runner_never_had_stays_encrypted_after_a_wait(project, fleet, words):
    fleet.hire("one", env={"API_KEY": SECRET, "MADE": SECRET})
    steps = fence("echo $MADE > conf", words) + "<Approve>Go on?</Approve>\n\n"
    project.write("flow.md", declaring(", workspace: isolated") + steps + fence('cp conf "$SHARED/ledger"'))
    assert fleet.start("flow.md", env={"MADE": SECRET}).code == 2
    project.answer({"approved": True})
    assert (project.cli("resume", "r").code, project.lines()) == (0, [SECRET])
    assert leaked(project, fleet, SECRET) == []


def test_an_artifact_with_a_workers_secret_reaches_the_next_node_and_no_cache(project, fleet):
    fleet.hire("one", env={"API_KEY": SECRET})
    nodes = (
        shell("a", "echo tok=$API_KEY > $OUT_O", artifacts={"o": "conf.txt"}),
        shell("b", "wc -c < $IN_C > $OUT_O", inputs={"c": "a.o"}, artifacts={"o": "n.txt"}),
    )
    project.write("b.yaml", graph(*nodes, workflow={"secrets": ["API_KEY"]}, build={"targets": {"n": "b.o"}}))
    build(project, *fleet.flags)
    assert project.read("dist/n.txt").strip() == str(len(SECRET) + 5)
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    assert leaked(project, fleet, SECRET, id=run_id) == []
    assert [
        each for each in project.dir.rglob("*") if each.is_file() and SECRET.encode() in each.read_bytes()
    ] == []


def test_a_resume_opens_the_result_with_the_runs_key_and_stops_without_it(project, fleet):
    fleet.hire("one", env={"MADE": SHAPED})
    project.write("flow.md", fence(f"{gated('a')}; echo $MADE", 'bash exec as="r"') + fence(USE))
    project.env["PERDURE_KEY"] = "the right one"
    runner = fleet.spawn("flow.md")
    project.pid("a")
    runner.kill()
    runner.wait()
    project.write("go", "")
    wrong = project.cli("resume", "r", env={"PERDURE_KEY": "another"})
    assert (wrong.code, "its result is encrypted; set $PERDURE_KEY" in wrong.err) == (1, True), wrong.err
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["a", SHAPED])


def test_an_encrypted_order_whose_runner_is_gone_is_given_back_and_runs_once_on_resume(project, fleet):
    worker = fleet.hire("one")
    project.write(
        "flow.md", fence("true") + fence(f"{gated('a')}; echo $MADE", f'{HERE} as="r"') + fence(USE)
    )
    project.env["MADE"] = SHAPED
    runner = fleet.spawn("flow.md")
    project.pid("a")
    os.kill(worker.pid, signal.SIGSTOP)
    project.write("go", "")
    until(lambda: len(attempt_ids(project)) == 2)
    for id in attempt_ids(project):
        until(lambda: fleet.temporal.cli("workflow", "describe", "-w", id).returncode == 0)  # noqa: B023
    runner.kill()
    runner.wait()
    os.kill(worker.pid, signal.SIGCONT)
    until(lambda: "given back" in fleet.log("one"))
    result = project.cli("resume", "r")
    assert (result.code, project.lines()) == (0, ["a", SHAPED]), result.err


def test_no_command_on_a_worker_inherits_the_key(project, fleet):
    project.env["PERDURE_KEY"] = "neither-machines-key"
    fleet.hire("one")
    steps = [sh("a", "printf ${PERDURE_KEY:-unset}")]
    steps += [
        {"id": "b", "action": "python.call", "with": {"function": "os:getenv", "args": ["PERDURE_KEY"]}}
    ]
    project.write(
        "flow.json", json.dumps({"steps": steps, "outputs": {"a": "{{ a.stdout }}", "b": "{{ b }}"}})
    )
    assert fleet.start("flow.json").json() == {"a": "unset", "b": None}
    assert leaked(project, fleet, "neither-machines-key") == []
