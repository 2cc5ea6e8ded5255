"""`cancel` runs a run's clean-up whether or not anything is executing it."""

import json
import signal

import pytest

import perdure
from support.project import fence, until

GATE = "<Approve>Go on?</Approve>\n"
HANGING = fence("echo $$ > work.pid; exec sleep 60", "bash exec id=work")


def noting(word, more=""):
    return fence(f"echo {word} >> ledger{more}")


def guarded(body, cleanup=None):
    work = noting("lock") + body + noting("never")
    return f"<Try>\n{work}<Finally>\n{cleanup or noting('unlock')}</Finally>\n</Try>\n"


def cancel(project, id="r", **more):
    perdure.cancel(id, store=project.store.root, **more)
    return project.status(id).state


def test_clean_up_runs_from_the_inside_out_with_the_run_s_values(project):
    made = fence("echo box-7", 'bash exec as="box"')
    project.start(made + guarded(guarded(GATE, fence("echo drop {box.stdout} | tee -a ledger"))))
    project.answer({"approved": True})
    cancelled = project.cli("cancel", "r", "--reason", "Wrong day", cwd=project.root)
    assert (cancelled.code, cancelled.out) == (0, "workflow cancel: r (cancelled)\n")
    assert (project.lines(), "drop box-7" in cancelled.err) == (
        ["lock", "lock", "drop box-7", "unlock"],
        True,
    )
    assert [each["description"]["perdure"]["by"]["reason"] for each in project.records("cancel_request")] == [
        "Wrong day"
    ]
    assert (cancel(project), len(project.lines())) == ("cancelled", 4)
    assert project.cli("replay", "r", "--reevaluate").code == 0


@pytest.mark.parametrize(
    "body", [GATE, '<Sleep for="2h" />\n', f"<All><Spawn>{GATE}</Spawn><Spawn>{GATE}</Spawn></All>\n"]
)
def test_the_python_api_runs_it_wherever_the_run_waits(project, body):
    project.start(guarded(body))
    assert (cancel(project), project.lines()) == ("cancelled", ["lock", "unlock"])


def test_a_child_s_clean_up_runs_under_a_workfile(project):
    project.write("child.md", guarded(GATE))
    project.start(json.dumps({"steps": [{"id": "c", "call": "child.md"}]}), file="flow.json")
    with pytest.raises(perdure.PerdureError, match="only a whole run ends without its clean-up"):
        cancel(project, "r/c", cleanup=False)
    assert (cancel(project), project.lines()) == ("cancelled", ["lock", "unlock"])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("is_held", [False, True])
def test_after_a_signal_or_a_crash_it_runs_once_the_command_has_ended(project, number, is_held):
    project.write(
        "flow.md", guarded(HANGING, noting("unlock", '; ps -o stat= -p "$(cat work.pid)" > seen; :'))
    )
    process = project.spawn("start", "flow.md", "--id", "r")
    project.pid("work")
    process.send_signal(number)
    process.wait()
    if is_held:
        project.resume()
    cancelled = project.cli("cancel", "r")
    assert (cancelled.code, project.lines(), project.read("seen").strip()[:1] in "Z") == (
        0,
        ["lock", "unlock"],
        True,
    )
    assert "Step work at" in cancelled.err


def test_it_says_why_clean_up_cannot_run_and_leaves_the_run_as_it_was(project):
    project.env |= {"TOKEN": "a-long-enough-secret", "CLUSTER": "staging"}
    project.start("---\nworkflow: {secrets: [TOKEN], env: [CLUSTER]}\n---\n" + guarded(GATE))
    before = project.records()
    drifted = project.cli("cancel", "r", env={"CLUSTER": "prod"})
    del project.env["TOKEN"]
    lacking = project.cli("cancel", "r")
    assert (drifted.code, "$CLUSTER was 'staging'" in drifted.err, "drift" in drifted.err) == (1, True, False)
    assert (lacking.code, "$TOKEN" in lacking.err, "perdure cancel r --no-cleanup" in lacking.err) == (
        1,
        True,
        True,
    )
    assert (project.records(), project.status().state) == (before, "waiting")
    assert not list(project.store.files("r").inbox.glob("*"))

    assert project.cli("cancel", "r", "--no-cleanup").code == 0
    assert "tester cancelled it without its clean-up" in project.cli("status", "r").out
    assert project.cli("status", "r", "--json").json()["cleanupSkipped"]["actor"] == "tester"
    assert project.lines() == ["lock"]


def test_a_directory_that_is_gone_refuses_it(project):
    home = project.write("home/file", "").parent
    project.start(guarded(GATE), directory=home)
    home.rename(project.dir / "moved")
    with pytest.raises(perdure.PerdureError, match=r"clean-up cannot run.*directory, which is gone"):
        cancel(project)
    assert (project.status().state, project.status().progress.cancel_requested) == ("waiting", False)


@pytest.mark.parametrize(
    "body", [GATE + guarded(""), f"<TempDir>{GATE}</TempDir>\n" + guarded(""), guarded("") + GATE]
)
def test_a_run_with_nothing_to_clean_up_needs_none_of_its_secrets(project, body):
    project.env["TOKEN"] = "a-long-enough-secret"
    project.start("---\nworkflow: {secrets: [TOKEN]}\n---\n" + body)
    before = project.lines()
    assert (cancel(project), project.lines()) == ("cancelled", before)


def test_clean_up_that_fails_is_reported_and_the_run_ends(project):
    project.start(guarded(GATE, fence("exit 7")))
    cancelled = project.cli("cancel", "r")
    assert ("its clean-up failed" in cancelled.err, project.status().state) == (True, "cancelled")


def test_clean_up_that_waits_goes_on_at_the_next_cancel(project):
    project.start(guarded(GATE, "<Approve>Really unlock?</Approve>\n" + noting("unlock")))
    waiting = project.cli("cancel", "r")
    assert (waiting.code, "Really unlock?" in waiting.err, "clean-up is waiting" in waiting.err) == (
        1,
        True,
        True,
    )
    project.answer({"approved": True})
    assert (cancel(project), project.lines()) == ("cancelled", ["lock", "unlock"])
    assert len(project.records("cancel_request")) == 1


def test_clean_up_that_a_crash_cut_off_is_held_and_not_repeated(project):
    project.start(guarded(GATE, noting("unlock", "; echo $$ > work.pid; exec sleep 60")))
    project.killed_during("work", "cancel", "r")
    with pytest.raises(perdure.PerdureError, match="held for a decision"):
        cancel(project)
    assert (cancel(project, cleanup=False), project.lines()) == ("cancelled", ["lock", "unlock"])


def test_a_live_run_ends_without_clean_up_when_told_to(project):
    project.write("flow.md", guarded(HANGING))
    process = project.spawn("start", "flow.md", "--id", "r")
    project.pid("work")
    assert (cancel(project, cleanup=False), process.wait(), project.lines()) == ("cancelled", 3, ["lock"])
    assert project.status().progress.cleanup_skipped is not None


def test_clean_up_that_hangs_can_be_cut_short(project):
    project.start(guarded(GATE, HANGING + noting("unlock")))
    first = project.spawn("cancel", "r")
    project.pid("work")
    assert (cancel(project, cleanup=False), first.wait(), project.lines()) == ("cancelled", 0, ["lock"])


def test_clean_up_runs_though_a_javascript_block_is_computing(project):
    project.write("flow.md", guarded(fence("while (true) {}", "js eval")))
    process = project.spawn("start", "flow.md", "--id", "r")
    until(lambda: project.lines() and project.records("exec"))
    assert (cancel(project), process.wait(), project.lines()) == ("cancelled", 3, ["lock", "unlock"])


def test_clean_up_does_not_run_with_changes_that_nobody_has_approved(project):
    head = "---\nprops: {target: {type: string, default: staging}}\n---\n"
    project.start(head + GATE + guarded(GATE, noting("wipe {props.target}")))
    project.approve()
    assert project.cli("replay", "r", "--continue", "--id", "s", "--props-target", "prod").code == 2
    with pytest.raises(perdure.PerdureError, match="changes that nobody has approved"):
        cancel(project, "s")
    assert (cancel(project, "s", cleanup=False), project.lines()) == ("cancelled", ["lock"])


@pytest.mark.parametrize("is_over", [False, True])
def test_a_successor_takes_over_the_clean_up(project, is_over):
    project.start(guarded(GATE))
    assert "perdure cancel r --no-cleanup" in project.cli("replay", "r", "--continue", "--id", "s").err
    if is_over:
        cancel(project, "s")
    with pytest.raises(perdure.PerdureError, match="run s has taken over"):
        cancel(project)
    assert (cancel(project, cleanup=False), cancel(project, "s")) == ("cancelled", "cancelled")
    assert project.lines() == ["lock", "unlock"]


def test_a_successor_that_was_declined_leaves_the_clean_up_to_its_source(project):
    head = "---\nprops: {target: {type: string, default: staging}}\n---\n"
    project.start(head + GATE + guarded(GATE, noting("unlock {props.target}")))
    project.approve()
    project.cli("replay", "r", "--continue", "--id", "s", "--props-target", "prod")
    project.answer({"approved": False}, "s")
    assert project.resume("s").status == "failed"
    assert (cancel(project), project.lines()) == ("cancelled", ["lock", "unlock staging"])
