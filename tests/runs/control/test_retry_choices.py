"""`retry --skip` and `--from`, dry runs of a retry and a resume, and a chain of retries."""

import json

import pytest

from support import graphs
from support.project import fence

SCRIPTS = {
    "one": 'echo "one $PERDURE_IDEMPOTENCY_KEY" >> keys; echo one >> ledger',
    "two": 'echo "$PERDURE_ORIGIN_ID" >> origins; test -e fixed; echo two >> ledger',
    "three": "echo three >> ledger",
}
RUNBOOK = "".join(fence(script, f"bash exec id={name}") for name, script in SCRIPTS.items())
STEPS = [{"id": name, "action": "shell.run", "with": {"script": script}} for name, script in SCRIPTS.items()]
GRAPH = graphs.graph(
    graphs.shell("one", SCRIPTS["one"]),
    graphs.shell("two", SCRIPTS["two"], needs=["one"]),
    graphs.shell("three", SCRIPTS["three"], needs=["two"]),
)
FORMS = {"flow.md": RUNBOOK, "flow.json": json.dumps({"steps": STEPS}), "graph.yaml": GRAPH}
SKIP = "retry", "r", "--id", "s", "--skip", "two", "--reason", "done by hand"


def fail(project, file, source):
    assert project.start(source, file=file).status == "failed"


@pytest.fixture(params=FORMS)
def failed(project, request):
    fail(project, request.param, FORMS[request.param])


def test_a_skip_is_a_recorded_decision(project, failed):
    retried = project.cli(*SKIP)
    assert retried.code == 0, retried.err
    assert project.lines() == ["one", "three"]
    assert "tester skipped step two: done by hand" in project.cli("status", "s").out
    assert project.cli("replay", "s", "--reevaluate").code == 0


@pytest.mark.slow
def test_a_skip_outlasts_an_export_and_a_reduction(project, failed):
    assert project.cli(*SKIP).code == 0
    assert project.cli("export", "s", "--output", "s.xmd").code == 0
    assert project.cli("reduce", "s", "--classes", "arguments,results").code == 0
    for source in (["s"], ["--artifact", "s.xmd"]):
        (decision,) = project.cli("status", *source, "--json").json()["decisions"]
        assert (decision["kind"], decision["step"], decision["by"]["reason"]) == (
            "skip",
            "two",
            "done by hand",
        )
    assert project.cli("report", "s", "--output", "s.html").code == 0
    assert "skipped step <code>two</code>" in project.read("s.html")


def test_going_back_lists_what_it_repeats_and_renews_its_keys(project, failed):
    project.write("fixed", "")
    retried = project.cli("retry", "r", "--id", "s", "--from", "one")
    assert retried.code == 0 and "makes these writes again" in retried.err and "step one at" in retried.err
    assert project.lines() == ["one", "one", "two", "three"]
    assert len(set(project.lines("keys"))) == 2
    assert "tester retried it from step one." in project.cli("status", "s").out


def test_a_dry_run_of_a_retry_changes_nothing(project, failed):
    shown = project.cli("retry", "r", "--dry-run", "--skip", "two", "--reason", "why")
    assert shown.code == 0, shown.err
    assert "is skipped" in shown.out and "echo three" in shown.out and "echo one" not in shown.out
    assert project.lines() == ["one"] and len(project.store.all_files()) == 1


def test_a_chain_of_retries_has_one_origin_and_status_leads_to_its_end(project):
    fail(project, "flow.md", RUNBOOK)
    assert project.cli("retry", "r", "--id", "s").code == project.cli("retry", "s", "--id", "t").code == 1
    assert project.lines("origins") == ["r", "r", "r"]
    assert "perdure status t" in project.cli("status", "r").out
    assert project.cli("status", "r", "--json").json()["latestSuccessor"] == "t"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--skip", "two"], "needs a --reason"),
        (["--skip", "one", "--reason", "x"], "it can skip two"),
        (["--from", "three"], "it began one"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(project, words, message):
    fail(project, "flow.md", RUNBOOK)
    refused = project.cli("retry", "r", *words)
    assert refused.code == 1 and message in refused.err and len(project.store.all_files()) == 1


def test_a_later_step_can_be_skipped_by_its_id(project, failed):
    project.write("fixed", "")
    retried = project.cli("retry", "r", "--skip", "three", "--reason", "not needed")
    assert retried.code == 0 and project.lines() == ["one", "two"], retried.err


READERS = {
    "flow.md": fence("exit 1", 'bash exec id=two as="v"') + fence("echo got {v.stdout} >> ledger"),
    "flow.json": json.dumps(
        {
            "steps": [
                {"id": "two", "action": "shell.run", "with": {"script": "exit 1"}},
                {
                    "id": "use",
                    "action": "shell.run",
                    "with": {"script": "echo got $V >> ledger", "env": {"V": "{{ two.stdout }}"}},
                },
            ]
        }
    ),
}


@pytest.mark.parametrize("file", READERS)
def test_the_value_of_a_skipped_step_is_never_made_up(project, file):
    fail(project, file, READERS[file])
    held = project.cli(*SKIP)
    assert held.code == 4 and "was skipped, but the run needs its value" in held.err and not project.lines()
    assert project.cli("resolve", "s", "--done", "--result", '{"stdout": "7"}').code == 0
    assert project.cli("resume", "s").code == 0 and project.lines() == ["got 7"]


def test_a_step_in_doubt_can_be_skipped(project):
    fail(project, "flow.md", fence("sleep 9", "bash timeout=50ms exec id=two") + fence(SCRIPTS["three"]))
    assert project.cli(*SKIP).code == 0 and project.lines() == ["three"]


def test_an_approval_covers_no_second_go_and_is_never_skipped(project):
    assert project.start('<Approve id="go">Go?</Approve>\n\n' + RUNBOOK).status == "suspended"
    project.answer({"approved": True})
    shown = project.cli("resume", "r", "--dry-run")
    assert shown.code == 0 and "echo three" in shown.out and not project.lines()
    assert project.resume().status == "failed"
    assert "A gate is never skipped" in project.cli("retry", "r", "--skip", "go", "--reason", "x").err
    asked = project.cli("retry", "r", "--id", "s", "--from", "one")
    assert asked.code == 2 and "goes back to step one" in asked.err and project.lines() == ["one"]


def test_a_skip_is_put_to_those_who_approved_the_step(project):
    project.start('<Approve id="go" count={2}>Go?</Approve>\n\n' + RUNBOOK)
    for name in "ann", "bob":
        project.cli("approve", "r", "--actor", name)
    stepped = project.cli("resume", "r", "--step", input=b"s\nq\n")
    assert "[r]un or [q]uit?" in stepped.err and "[s]kip" not in stepped.err and not project.lines()
    assert project.resume().status == "failed"
    asked = project.cli("retry", "r", "--id", "s", "--skip", "two", "--reason", "x")
    assert asked.code == 2 and "step two was to be run, and is now skipped" in asked.err
    assert project.cli("approve", "s", "--actor", "ann", "--resume").code == 2 and project.lines() == ["one"]
    assert project.cli("approve", "s", "--actor", "bob", "--resume").code == 0
    assert project.lines() == ["one", "three"]


def test_a_graph_s_gate_that_is_still_to_come_is_not_skipped(project):
    gate = {"id": "go", "needs": ["two"], "provider": "gate.approve", "parameters": {"message": "Go?"}}
    fail(project, "graph.yaml", graphs.graph(graphs.shell("two", "false"), gate))
    refused = project.cli(*SKIP, "--skip", "go")
    assert refused.code == 1 and "it can skip two. A gate is never skipped" in refused.err


def test_what_a_skipped_fence_would_have_set_in_a_session_is_not_made_up(project):
    fences = fence("TARGET=eu; false", "bash exec id=two") + fence(SCRIPTS["three"])
    fail(
        project,
        "flow.md",
        f"---\nworkflow: {{shell: session}}\n---\n{fences}" + fence("echo $TARGET >> ledger"),
    )
    assert project.cli(*SKIP).code == 4 and project.lines() == ["three"]
    assert project.cli("resolve", "s", "--done", "--result", '{"variables": {"TARGET": "us"}}').code == 0
    assert project.cli("resume", "s").code == 0 and project.lines() == ["three", "us"]


def test_a_recovery_does_not_undo_a_skipped_step(project):
    undo = {"action": "shell.run", "with": {"script": "echo undo >> ledger"}}
    flaky = {"id": "ship", "action": "shell.run", "with": {"script": "test -e seen || ! touch seen"}}
    steps = [STEPS[1] | {"undo": undo}, flaky | {"on_fail": {"recover": {"from": "two"}}}]
    fail(project, "flow.json", json.dumps({"steps": steps}))
    assert project.cli(*SKIP).code == 0 and not project.lines()


def test_an_item_is_skipped_by_its_label(project):
    body = fence("test {h} != web2", "bash exec id=up") + fence("echo {h} >> ledger")
    fail(
        project,
        "flow.md",
        '<Each in={["web1", "web2", "web3"]} let="h" concurrency={2}>\n\n' + body + "</Each>\n",
    )
    retried = project.cli("retry", "r", "--skip", "web2", "--reason", "dead")
    assert retried.code == 0 and sorted(project.lines()) == ["web1", "web3"], retried.err
