import json
import shlex

import pytest

from perdure.definition.canonical_json import fingerprint
from support.project import fence, until

YES = '{"approved": true}'


def gate(name):
    return f"<Approve>Do {name}?</Approve>\n" + fence(f"echo {name} >> ledger")


def test_the_printed_commands_take_a_run_through_its_gate(project):
    project.write("flow.md", gate("a"))
    started = project.cli("start", "flow.md", "--id", "-it's mine")
    wait = project.status("-it's mine").waits[0].id
    assert started.code == 2
    assert started.err.splitlines()[0] == "workflow run: -it's mine"
    assert started.err.splitlines()[-2:] == [f"workflow suspension: {wait}", "workflow status: suspended"]
    shown = project.cli("status", "--", "-it's mine").out
    assert "Waiting for approval at flow.md:1:1:\n  | Do a?" in shown
    commands = [shlex.split(line) for line in shown.splitlines() if line.startswith("  perdure")]
    assert [project.cli(*words[1:]).code for words in commands] == [0, 0]
    assert project.lines() == ["a"]


def test_a_wait_is_stored_as_xmd_stores_it(project):
    project.start('<Elicit schema={{type: "integer"}} as="n">How many?</Elicit>{n}')
    wait = fingerprint({"runId": "r", "coroutineId": "root", "index": 2})[:32]
    asked = {
        "request": {"kind": "elicitation", "message": "How many?"},
        "responseSchema": {"type": "integer"},
    }
    assert project.records("suspension_request")[0]["description"].items() >= (asked | {"name": wait}).items()
    assert project.status().record.stop_reason.event_id == project.status().progress.last.id

    assert (
        project.cli("answer", "r", "-3", "--actor", "Ada", "--reason", "why not").out
        == f"workflow answer: r ({wait})\n"
    )
    row = "SELECT request_fingerprint, answer, state FROM workflow_suspension_answers"
    assert project.sql(row) == [(fingerprint(asked), "-3", "pending")]
    assert (project.status().record.status, project.status().state) == ("suspended", "ready")
    assert project.resume().out == "-3"
    assert project.sql(row)[0][2] == "consumed"
    by = project.records("suspension_answer")[0]["description"]["perdure"]["by"]
    assert (by["actor"], by["reason"]) == ("Ada", "why not")


@pytest.mark.parametrize("value", [None, False, 0, ""])
def test_an_empty_answer_is_an_answer(project, value):
    project.start(
        '<Elicit schema={{}} as="a">?</Elicit><Let as="t" value={JSON.stringify(a)} />{t}' + gate("a")
    )
    project.answer(value)
    project.resume()
    assert project.approve().out == json.dumps(value) + "\n"


def test_no_fails_the_run(project):
    project.start(gate("a"))
    project.answer({"approved": False})
    message = "Not approved: Do a?\nDeclined by tester at 2026-01-01T00:00:00.000Z"
    assert (project.resume().failure.message, project.lines()) == (message, [])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (['{"approved": "yes"}'], '"/approved" must be boolean'),
        (["{}"], "must have required property 'approved'"),
        (["{approved: true}"], "not usable JSON"),
        (["0123", YES], "has no wait 0123"),
    ],
)
def test_a_wrong_answer_changes_nothing(project, words, message):
    project.start(gate("a"))
    before, result = project.stored(), project.cli("answer", "r", *words)
    assert (result.code, project.stored()) == (1, before)
    assert message in result.err


@pytest.mark.parametrize("named", [False, True])
def test_an_answer_typed_twice_does_not_open_the_next_gate(project, named):
    project.start(gate("a") + gate("b"))
    words = ["answer", "r", *[project.status().waits[0].id] * named, YES]
    assert [project.cli(*words).code for _ in range(2)] == [0, 1]
    project.resume()
    assert project.cli(*words).code == 1
    assert (project.resume().status, project.lines()) == ("suspended", ["a"])


def test_of_answers_given_at_once_one_is_taken(project):
    project.start(gate("a"))
    answers = {name: project.spawn("answer", "r", YES, "--actor", name) for name in "abcd"}
    (winner,) = [name for name, process in answers.items() if process.wait() == 0]
    project.resume()
    assert project.records("suspension_answer")[0]["description"]["perdure"]["by"]["actor"] == winner


def test_a_gate_is_asked_each_time_it_is_reached_and_never_when_skipped(project):
    source = """<Each in={[1, 2, 3]} let="n"><If condition={n != 2}><Approve>{n}</Approve></If></Each>"""
    execution, asked = project.start(source), []
    while execution.status == "suspended":
        asked.append(project.status().waits[0].request["message"])
        execution = project.approve()
    assert (execution.status, asked) == ("completed", ["1", "3"])


def test_resuming_without_an_answer_asks_nothing_new(project):
    project.start("text " + gate("a"))
    before = project.records()
    assert (project.resume().status, project.records()) == ("suspended", before)


def test_of_two_resumes_one_runs_and_the_other_is_told(project):
    project.start(
        "<Approve>?</Approve>\n" + fence("echo ran >> ledger; until [ -e go ]; do sleep 0.02; done")
    )
    project.answer({"approved": True})
    both = [project.spawn("resume", "r") for _ in range(2)]
    (loser,) = until(lambda: [each for each in both if each.poll() is not None])
    assert b"another process is already executing" in loser.stderr.read()
    assert project.cli("delete", "r").code == 1
    project.write("go", "")
    assert (sorted(each.wait() for each in both), project.lines()) == ([0, 1], ["ran"])


def test_a_wait_may_be_named_by_its_path(project):
    project.start('<Loop max={2} id="each"><Approve id="gate">?</Approve></Loop>')
    words = "answer", "r", "each[0].gate", '{"approved": true}'
    assert project.cli(*words).code == 0
    assert project.resume().status == "suspended"
    assert "answered already" in project.cli(*words).err
    assert project.cli("list", "--status", "waiting").out.splitlines()[1].startswith("r ")
