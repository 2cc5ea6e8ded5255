"""A step that was cut off is never repeated silently."""

import os
import signal

import pytest

from support.project import fence, is_running, until

# The first attempt hangs after its effect. A later one ends.
HANG = 'echo "$PERDURE_IDEMPOTENCY_KEY" >> ledger; echo working; '
HANG += "[ -e step.pid ] || { echo $$ > step.pid; exec sleep 300; }"
AFTER = fence("echo after >> rest")


def crash(project, words="bash exec id=pay", rest=AFTER, survive=False):
    project.write("flow.md", fence(HANG, words) + rest)
    pid = project.killed_during("step", "start", "flow.md", "--id", "r")
    if not survive:
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_running(pid))
    return pid


def test_a_killed_run_is_abandoned_and_then_held(project):
    crash(project)
    assert (project.status().record.status, project.status().state) == ("running", "abandoned")
    for _ in range(2):
        held = project.cli("resume", "r")
        assert (held.code, held.err.splitlines()[-1]) == (4, "workflow status: suspended")
    for text in (held.err, project.cli("status", "r").out):
        assert "Step pay at flow.md:1:1 was cut off" in text
        assert "  perdure resolve r pay --done\n  perdure resolve r pay --again\n" in text
    status = project.cli("status", "r", "--json").json()
    assert (status["state"], status["holds"][0]["code"]) == ("held", "flow.action_ambiguous")
    assert [each["stopStatus"] for each in status["executions"]] == ["interrupted", "suspended", "suspended"]
    assert (len(project.lines()), project.lines("rest")) == (1, [])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("resumed_first", [True, False])
@pytest.mark.parametrize(
    ("decision", "ending", "runs"),
    [("done", "completed", 1), ("again", "completed", 2), ("fail", "failed", 1)],
)
def test_the_operator_decides(project, resumed_first, decision, ending, runs):
    crash(project)
    if resumed_first:
        project.resume()
    resolved = project.cli("resolve", "r", f"--{decision}", "--reason", "I looked")
    assert resolved.out == f"workflow resolve: r (pay: {decision})\n"
    assert "resolved already" in project.cli("resolve", "r", "--again").err
    assert project.resume().status == ending
    assert (len(project.lines()), len(set(project.lines()))) == (runs, 1)
    facts = project.records("step_resolution")[0]["description"]["perdure"]
    assert (facts["decision"], facts["by"]["actor"], facts["by"]["reason"]) == (
        decision,
        "tester",
        "I looked",
    )


def test_one_decision_covers_one_attempt(project):
    crash(project)
    project.cli("resolve", "r", "--again")
    (project.dir / "step.pid").unlink()
    project.killed_during("step", "resume", "r")
    assert (project.resume().status, project.status().holds[0].attempt, len(project.lines())) == (
        "suspended",
        2,
        2,
    )


def test_a_result_can_be_supplied(project):
    crash(project, 'bash exec as="r"', "{r.exitCode}:{r.stdout}")
    assert project.cli("resolve", "r", "--done", "--result", '{"output": "42"}').code == 1
    project.cli("resolve", "r", "--done", "--result", '{"stdout": "42"}')
    assert project.resume().out == "0:42"


def test_a_result_that_nobody_supplied_is_not_made_up(project):
    crash(project, 'bash exec as="r"', fence("echo [{r.stdout}]"))
    project.cli("resolve", "r", "--done")
    assert (project.resume().status, project.status().holds[0].code) == ("suspended", "flow.value_withheld")
    project.cli("resolve", "r", "--done", "--result", '{"stdout": "42"}')
    assert (project.resume().out, len(project.lines())) == ("[42]\n", 1)


def test_a_safe_step_is_issued_again_with_the_same_key(project):
    crash(project, "bash idempotent exec")
    assert project.resume().status == "completed"
    assert project.lines() == [project.records("step_intent")[0]["description"]["perdure"]["key"]] * 2


def test_keys_differ_between_steps_and_between_runs_of_one_id(project):
    source = fence("echo $PERDURE_IDEMPOTENCY_KEY >> ledger") * 2
    project.start(source)
    project.cli("delete", "r")
    project.start(source)
    assert len(set(project.lines())) == 4


def test_nothing_repeats_a_survivor_until_it_is_killed(project):
    pid = crash(project, survive=True)
    assert f"may still be running, as process group {pid}" in project.cli("status", "r").out
    assert project.cli("resume", "r").code == 4
    assert "add --kill" in project.cli("resolve", "r", "--again").err
    assert project.cli("delete", "r").code == 1
    assert is_running(pid)
    assert project.cli("resolve", "r", "--again", "--kill").code == 0
    assert not is_running(pid)
    assert (project.resume().status, len(project.lines())) == ("completed", 2)


def test_not_even_a_safe_step_runs_beside_its_survivor(project):
    pid = crash(project, "bash idempotent exec", survive=True)
    held = project.cli("resume", "r")
    assert (held.code, project.status().state, len(project.lines())) == (4, "held", 1)
    assert "perdure resolve r 1 --kill" in held.err
    assert project.cli("resolve", "r", "1", "--kill").out == "workflow resolve: r (1: killed)\n"
    assert not is_running(pid)
    assert project.resume().status == "completed"


def test_a_survivor_is_found_after_its_shell_has_gone(project):
    project.write("flow.md", fence("sleep 300 & echo $! > child.pid; echo $$ > step.pid; wait"))
    shell = project.killed_during("step", "start", "flow.md", "--id", "r")
    os.kill(shell, signal.SIGKILL)
    until(lambda: not is_running(shell))
    assert [each.group.id for each in project.status().survivors] == [shell]
    cancelled = project.cli("cancel", "r")
    assert "was cut off, and may or may not have taken effect" in cancelled.err
    assert not is_running(project.pid("child"))


def test_what_a_cut_off_step_printed_is_kept(project):
    project.write("flow.md", "Paying.\n" + fence(HANG))
    process = project.spawn("start", "flow.md", "--id", "r")
    assert process.stdout.readline() + process.stdout.readline() == b"Paying.\nworking\n"
    project.pid("step")
    process.kill()
    process.wait()
    assert project.cli("logs", "r").out == "Paying.\nworking\n"
    project.resume()
    assert project.cli("logs", "r").out == "Paying.\nworking\n"
    assert project.records("outcome_unknown")[0]["result"]["value"]["stdout"] == "working\n"


def test_nobody_is_asked_about_a_value_that_the_run_lacks(project):
    project.write("flow.md", fence(HANG, 'bash exec as="n"') + "<Approve>Delete {n.stdout} rows?</Approve>")
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resolve", "r", "--done", "--kill").code == 0
    assert (project.cli("resume", "r").code, project.status().waits) == (4, [])
    assert project.cli("resolve", "r", "--done", "--result", '{"stdout": "42"}').code == 0
    assert "Delete 42 rows?" in project.cli("resume", "r").err
